"""`mlirlab check`: look for an input on which two programs differ."""

import argparse
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import mlirlab
from mlirlab.cli.files import read_arrays, read_source
from mlirlab.cli.programs import add_launch_options, add_real_option, to_run
from mlirlab.ir import Error, Module
from mlirlab.runtime.progress import shown_in_logs
from mlirlab.tools.check.comparison import SLOW_STEPS, has_kernels, is_slow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="the program that is taken to be right")
    parser.add_argument("after", metavar="AFTER", help="the program to test; - is standard input")
    add_search_arguments(parser)
    parser.epilog = "Exit status: 0 if no difference was found, 1 with a counterexample, and otherwise 2."


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--function", metavar="NAME", help="compare only this one (default: all public ones)")
    parser.add_argument(
        "--inputs",
        default="10",
        metavar="N|FILE.npz",
        help="how many ordinary inputs each function gets (default: 10), or your own arguments",
    )
    parser.add_argument("--tolerance", type=float, metavar="X", help="a relative tolerance in place of ours")
    add_real_option(parser, "read and run what mlirlab cannot")
    parser.add_argument("--seed", type=int, default=0, help="picks the inputs (default: 0)")
    add_launch_options(parser)
    parser.set_defaults(failure=2)


def search_options(args: argparse.Namespace) -> dict[str, Any]:
    options = {"seed": args.seed, "tolerance": args.tolerance, "real": args.real}
    options |= {"grid": args.grid, "block": args.block}
    if args.inputs.removeprefix("-").isdecimal():
        return options | {"inputs": int(args.inputs)}
    return options | {"arguments": read_arrays(args.inputs)}


def announced(real: bool, *programs: Module) -> AbstractContextManager[None]:
    """Say at once if the work will be long, and then keep showing that it goes on."""
    slow = [program for program in programs if is_slow(program)]
    is_simulated = any(map(has_kernels, slow))
    if not slow or (real and not is_simulated):
        return nullcontext()
    note = f"note: one run takes over {SLOW_STEPS:,} steps, so mlirlab's interpreter may need minutes."
    if not is_simulated:
        note += " With --real, an installed MLIR compiles the program, and a run takes seconds."
    print(note, file=sys.stderr, flush=True)
    return shown_in_logs()


def run(args: argparse.Namespace) -> int:
    if args.before == args.after == "-":
        raise Error("only one of the two programs can come from standard input")
    before, after = (to_run(read_source(path), args.real) for path in (args.before, args.after))
    with announced(args.real, before, after):
        verdict = mlirlab.check(before, after, args.function, **search_options(args))
    print(verdict)
    if verdict.counterexample:
        return 1
    return 0 if verdict.ok else 2
