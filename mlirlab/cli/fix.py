"""`mlirlab fix`: write the same program with fewer copies, and say what was done."""

from __future__ import annotations

import argparse
import sys

import mlirlab
from mlirlab.cli.files import read_source, write_output
from mlirlab.cli.passes import parse_options
from mlirlab.cli.programs import add_bufferize_options, add_real_option
from mlirlab.syntax.pieces import SPLIT_MARKER, programs
from mlirlab.tools import real
from mlirlab.transforms.respell import spell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="an MLIR file, or - for standard input")
    parser.add_argument("-o", "--output", metavar="OUT", help="write here, not to standard output")
    add_bufferize_options(parser)
    add_real_option(parser)
    parser.epilog = "What was done, and its effect, goes to standard error."


def run(args: argparse.Namespace) -> int:
    options, texts = parse_options(args.options), []
    mlir_opt = real.require(args.mlir_release) if args.real else None
    for piece in programs(read_source(args.file), input_of="one-shot-bufferize"):
        result = mlirlab.fix(real.read(piece, mlir_opt), args.mlir_release, **options)
        texts.append(spell(result.module, args.mlir_release))
        print(result.evidence, file=sys.stderr)
        if any("--cse" in trial.rewrite.reason for trial in result.evidence.trials):
            print(
                "Do not run --cse before bufferization: it would merge the new fills and empty tensors.",
                file=sys.stderr,
            )
    write_output(args.output, f"{SPLIT_MARKER}\n".join(texts))
    return 0
