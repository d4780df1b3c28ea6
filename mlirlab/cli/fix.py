"""`mlirlab fix`: write the same program with fewer copies, and say what was done."""

import argparse
import sys

import mlirlab
from mlirlab.analysis.bufferization.yields import yield_errors
from mlirlab.cli.files import read_source, write_output
from mlirlab.cli.passes import parse_options
from mlirlab.cli.programs import add_bufferize_options, add_files, add_real_option
from mlirlab.syntax.pieces import SPLIT_MARKER, programs
from mlirlab.tools import real
from mlirlab.transforms.respell import spell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_files(parser)
    add_bufferize_options(parser)
    add_real_option(parser)
    parser.epilog = (
        "What was done, and its effect, goes to standard error. "
        "Exit status: 1 if the file cannot be read, or if MLIR would still refuse the result."
    )


def run(args: argparse.Namespace) -> int:
    options, texts, status = parse_options(args.options), [], 0
    mlir_opt = real.require(args.mlir_release) if args.real else None
    for piece in programs(read_source(args.file), input_of="one-shot-bufferize"):
        result = mlirlab.fix(real.read(piece, mlir_opt), args.mlir_release, **options)
        texts.append(spell(result.module, args.mlir_release, locations=True))
        print(result.evidence, file=sys.stderr)
        if mlir_opt and "loc(" in piece.text and "loc(" not in texts[-1]:
            print("The locations are lost, because mlir-opt had to read the program.", file=sys.stderr)
        for error in yield_errors(result.evidence.after.analysis):
            print(f"MLIR still refuses the program:\n{error}", file=sys.stderr)
            status = 1
        if any("--cse" in trial.rewrite.reason for trial in result.evidence.trials):
            advice = "Do not run --cse before bufferization: it would merge the new fills and empty tensors."
            print(advice, file=sys.stderr)
    write_output(args.output, f"{SPLIT_MARKER}\n".join(texts))
    return status
