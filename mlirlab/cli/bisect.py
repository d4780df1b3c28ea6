"""`mlirlab bisect`: name the pass that changed what a program means."""

from __future__ import annotations

import argparse

import mlirlab
from mlirlab.cli.check import add_search_arguments
from mlirlab.cli.files import read_source, write_output
from mlirlab.ir import Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", metavar="PROGRAM", help="the program that went into the pipeline")
    parser.add_argument(
        "dumps", metavar="DUMPS", help="what --mlir-print-ir-after-all printed; - is standard input"
    )
    parser.add_argument(
        "-o", "--output", metavar="PAGE.html", help="also write an offline page of all passes"
    )
    add_search_arguments(parser)
    parser.epilog = (
        "Exit status: 0 if no difference was found, 1 with the pass that made one, 2 if nothing was compared."
    )


def run(args: argparse.Namespace) -> int:
    if args.program == args.dumps == "-":
        raise Error("only one of the two files can come from standard input")
    program = read_source(args.program)
    found = mlirlab.bisect(
        mlirlab.parse(program), read_source(args.dumps), args.function, inputs=args.inputs, seed=args.seed
    )
    print(found)
    if args.output:
        from mlirlab_widgets import Passes, page  # text alone should not wait for the widgets

        write_output(args.output, page(f"The passes on {program.name}", Passes(found)))
    if found.suspects:
        return 1
    return 2 if len(found.unchecked) == len(found.passes) else 0
