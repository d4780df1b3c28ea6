"""`mlirlab draw`: a picture of a program, as a file."""

import argparse
from pathlib import Path
from typing import Any

from mlirlab.cli.files import read_source, write_output
from mlirlab.cli.programs import add_files, add_real_option, read_program
from mlirlab.diagrams.folding import DEFAULT_SIZE
from mlirlab.drawing import ALL_VIEWS, draw
from mlirlab.ir import Error, Module
from mlirlab.ir.errors import DominanceError
from mlirlab.tools import real

FORMATS = ("svg", "png", "dot")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser, "the file to write (default: standard output)")
    parser.add_argument("--view", choices=ALL_VIEWS, default="ops", help="what to draw (default: ops)")
    add_real_option(parser)
    parser.add_argument("--format", choices=FORMATS, help="default: the ending of OUT, or svg")
    parser.add_argument(
        "--focus", help="the part to show and mark: %%value, ^block, @function or a line number"
    )
    parser.add_argument(
        "--size",
        type=int,
        help=f"about how many nodes to draw; the rest is folded (default: {DEFAULT_SIZE})",
    )
    scene = parser.add_argument_group("for --view scene")
    scene.add_argument("--version", metavar="LABEL", help="the version of the program to run")
    scene.add_argument("--step", type=int, metavar="N", help="the step to draw (default: where it opens)")
    scene.add_argument("--animate", action="store_true", help="play all the steps in one SVG file")


def run(args: argparse.Namespace) -> int:
    format = args.format or Path(args.output or "").suffix.lower().removeprefix(".") or "svg"
    if format not in FORMATS:
        raise Error(
            f"cannot tell the format of '{args.output}': end it in .svg, .png or .dot, or give --format"
        )
    if args.view == "scene" and format != "svg":
        raise Error(f"a scene can only be written as SVG, not as {format.upper()}")
    options = _options(args)

    def write(module: Module) -> None:
        write_output(args.output, getattr(draw(module, args.view, **options), format))

    try:
        module = read_program(read_source(args.file), real.require() if args.real else None)
    except DominanceError as error:
        if error.module is None:
            raise
        if args.view != "dominance":
            raise error.note("--view dominance draws this error") from None
        try:
            write(error.module)
        except Error as other:
            error.note(f"it could not be drawn: {other.message}")
        raise
    write(module)
    return 0


def _options(args: argparse.Namespace) -> dict[str, Any]:
    """Those that were given, by their names in `mlirlab.draw`."""
    of_graphs = {"focus": args.focus, "size": args.size}
    of_scenes = {"version": args.version, "step": args.step, "animated": args.animate or None}
    if args.view == "scene" and any(value is not None for value in of_graphs.values()):
        raise Error("--focus and --size do not apply to --view scene")
    if args.view != "scene" and any(value is not None for value in of_scenes.values()):
        raise Error("--version, --step and --animate apply only to --view scene")
    return {name: value for name, value in (of_graphs | of_scenes).items() if value is not None}
