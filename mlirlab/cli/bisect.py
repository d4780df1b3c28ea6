"""`mlirlab bisect`: name the pass that changed what a program means."""

import argparse

import mlirlab
from mlirlab.cli.check import add_search_arguments, announced, search_options
from mlirlab.cli.files import read_source, write_output
from mlirlab.cli.programs import to_run
from mlirlab.ir import Error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "program", metavar="PROGRAM", help="the program that went into the pipeline, or the log again"
    )
    parser.add_argument(
        "dumps", metavar="DUMPS", help="what --mlir-print-ir-after-all printed; - is standard input"
    )
    parser.add_argument(
        "-o", "--output", metavar="PAGE.html", help="also write an offline page of all passes"
    )
    add_search_arguments(parser)
    parser.epilog = (
        "Exit status: 0 if the last dump was compared and agrees, 1 with the pass at fault, and otherwise 2."
    )


def run(args: argparse.Namespace) -> int:
    if args.program == args.dumps == "-":
        raise Error("only one of the two files can come from standard input")
    source, dumps = read_source(args.program), read_source(args.dumps)
    program = None if source.text == dumps.text else to_run(source, args.real)
    with announced(args.real, *filter(None, [program])):
        found = mlirlab.bisect(program, dumps, args.function, **search_options(args))
    print(found)
    if args.output:
        from mlirlab_widgets import Passes, page  # text alone should not wait for the widgets

        write_output(args.output, page(f"The passes on {args.program}", Passes(found)))
    if found.suspects:
        return 1
    return 0 if found.is_cleared else 2
