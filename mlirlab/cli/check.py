"""`mlirlab check`: look for an input on which two programs differ."""

from __future__ import annotations

import argparse
import sys

from mlirlab.cli.files import read_source
from mlirlab.cli.programs import add_real_option, read_program
from mlirlab.ir import Error
from mlirlab.tools import real


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="the program that is taken to be right")
    parser.add_argument("after", metavar="AFTER", help="the program to test; - is standard input")
    add_search_arguments(parser)
    add_real_option(parser)
    parser.epilog = (
        "Exit status: 0 if no difference was found, 1 with a counterexample, 2 if nothing was compared."
    )


def add_search_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--function", metavar="NAME", help="compare only this one (default: all public ones)")
    parser.add_argument(
        "--inputs", type=int, default=10, metavar="N", help="ordinary inputs for each function (default: 10)"
    )
    parser.add_argument("--seed", type=int, default=0, help="picks the inputs (default: 0)")
    parser.set_defaults(failure=2)


def run(args: argparse.Namespace) -> int:
    from mlirlab.tools.check import check

    try:
        if args.before == args.after == "-":
            raise Error("only one of the two programs can come from standard input")
        mlir_opt = real.require() if args.real else None
        before, after = (read_program(read_source(path), mlir_opt) for path in (args.before, args.after))
        verdict = check(before, after, args.function, inputs=args.inputs, seed=args.seed)
    except Error as error:
        print(error, file=sys.stderr)
        return 2
    print(verdict)
    return 0 if verdict.ok else 1
