"""`mlirlab draw`: a picture of a program, as a file."""

import argparse
from pathlib import Path

from mlirlab.cli.files import read_source, write_output
from mlirlab.cli.programs import add_files, add_real_option, read_program
from mlirlab.diagrams.folding import DEFAULT_SIZE
from mlirlab.drawing import VIEWS, draw
from mlirlab.ir import Error
from mlirlab.tools import real

FORMATS = ("svg", "png", "dot")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, "the file to write (default: standard output)")
    parser.add_argument("--view", choices=list(VIEWS), default="ops", help="what to draw (default: ops)")
    add_real_option(parser)
    parser.add_argument("--format", choices=FORMATS, help="default: the ending of OUT, or svg")
    parser.add_argument(
        "--focus", help="the part to show and mark: %%value, ^block, @function or a line number"
    )
    parser.add_argument(
        "--size",
        type=int,
        default=DEFAULT_SIZE,
        help="about how many nodes to draw; the rest is folded (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    format = args.format or Path(args.output or "").suffix.lower().removeprefix(".") or "svg"
    if format not in FORMATS:
        raise Error(
            f"cannot tell the format of '{args.output}': end it in .svg, .png or .dot, or give --format"
        )
    module = read_program(read_source(args.file), real.require() if args.real else None)
    diagram = draw(module, args.view, focus=args.focus, size=args.size)
    write_output(args.output, getattr(diagram, format))
    return 0
