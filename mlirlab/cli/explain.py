"""`mlirlab explain`: why each copy is there, as text or as a page."""

from __future__ import annotations

import argparse

import mlirlab
from mlirlab import explanation, real
from mlirlab.cli.files import read_program, read_source, write_output
from mlirlab.cli.passes import parse_options
from mlirlab.releases import RELEASES
from mlirlab.syntax.pieces import programs
from mlirlab.transforms.bufferize.experiments import is_quick


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an MLIR file, or - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="OUT", help="write here; a name that ends in .html gives an offline page"
    )
    parser.add_argument(
        "--mlir-release", type=int, choices=RELEASES, default=22, help="whose rules to use (default: 22)"
    )
    parser.add_argument(
        "--options",
        default="",
        help="those of --one-shot-bufferize; here bufferize-function-boundaries is on unless set to 0",
    )
    parser.add_argument(
        "--real",
        action="store_true",
        help="show the decisions of an installed mlir-opt too, and let it read ops that we do not know",
    )
    parser.epilog = "Exit status: 1 if the file cannot be read, and 0 once it is explained."


def run(args: argparse.Namespace) -> int:
    source, options = read_source(args.file), parse_options(args.options)
    mlir_opt = real.require(args.mlir_release) if args.real else None
    pieces = programs(source, input_of="one-shot-bufferize")
    analyses = [
        mlirlab.analyze(read_program(piece, mlir_opt), args.mlir_release, **options) for piece in pieces
    ]
    headings = [f"From line {piece.first_line}" if len(pieces) > 1 else "" for piece in pieces]
    answers = [explanation.second_opinion(analysis, mlir_opt) if mlir_opt else [] for analysis in analyses]
    if (args.output or "").lower().endswith((".html", ".htm")):
        from mlirlab_widgets.pages.report import report  # text alone should not wait for the widgets

        text = report(f"Copies in {source.name}", list(zip(headings, analyses, answers, strict=True)))
    else:
        paragraphs = []
        for heading, analysis, answer in zip(headings, analyses, answers, strict=True):
            paragraphs += [
                heading,
                *explanation.explain(analysis, is_quick(analysis.module)),
                "\n".join(answer),
            ]
        text = "\n\n".join(filter(None, paragraphs)) + "\n"
    write_output(args.output, text)
    return 0
