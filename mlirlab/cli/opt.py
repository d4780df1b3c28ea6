"""`mlirlab opt`: `mlir-opt` for our op set."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from mlirlab.cli.expectations import unmet
from mlirlab.cli.files import read_source, write_output
from mlirlab.cli.passes import PASSES, Pass, make_pass
from mlirlab.dialects.gpu.launch import refuse_attributions
from mlirlab.ir import Diagnostic, Error, Module, Source
from mlirlab.parsing import parse
from mlirlab.releases import RELEASES, Release
from mlirlab.syntax.dumps import has_dumps
from mlirlab.syntax.pieces import SPLIT_MARKER, split
from mlirlab.transforms.capture import captured_for
from mlirlab.transforms.respell import spell

MLIR_DIALECTS = frozenset(
    [
        "acc",
        "affine",
        "amdgpu",
        "amx",
        "arith",
        "arm_neon",
        "arm_sme",
        "arm_sve",
        "async",
        "bufferization",
        "builtin",
        "cf",
        "complex",
        "dlti",
        "emitc",
        "func",
        "gpu",
        "index",
        "irdl",
        "linalg",
        "llvm",
        "math",
        "memref",
        "ml_program",
        "mpi",
        "nvgpu",
        "nvvm",
        "omp",
        "pdl",
        "pdl_interp",
        "ptr",
        "quant",
        "rocdl",
        "scf",
        "shape",
        "shard",
        "smt",
        "sparse_tensor",
        "spirv",
        "tensor",
        "test",
        "tosa",
        "transform",
        "ub",
        "vector",
        "wasmssa",
        "x86vector",
        "xegpu",
        "xevm",
    ]
)
"""What `mlir-opt-22 --show-dialects` lists. Ops of any other dialect need `--allow-unregistered-dialect`."""

SWITCHES = {
    "split-input-file": f"treat the pieces between '{SPLIT_MARKER}' lines as separate files",
    "verify-diagnostics": "check the diagnostics against the file's expected-error comments",
    "allow-unregistered-dialect": "accept ops from dialects that MLIR does not have",
    "mlir-print-op-generic": "print the generic form",
}


class _AddPass(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        namespace.passes = [*namespace.passes, (self.option_strings[0].lstrip("-"), values or "")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="the input; - is standard input")
    parser.add_argument("-o", "--o", dest="output", metavar="OUT", help="write here, not to standard output")
    for name, summary in SWITCHES.items():
        parser.add_argument(f"--{name}", f"-{name}", action="store_true", help=summary)
    parser.add_argument(
        "--mlir-release",
        "-mlir-release",
        type=int,
        choices=RELEASES,
        default=22,
        help="whose rules and spelling to use",
    )
    for name, summary in PASSES.items():
        parser.add_argument(
            f"--{name}", f"-{name}", action=_AddPass, metavar="OPTIONS", help=summary, dest="passes"
        )
    parser.set_defaults(passes=[])


def normalize(arguments: Sequence[str]) -> list[str]:
    """A pass takes its options only after `=`, so that the file name that follows it is left alone."""
    return [f"{word}=" if word.startswith("-") and word.lstrip("-") in PASSES else word for word in arguments]


def run(args: argparse.Namespace) -> int:
    release = RELEASES[args.mlir_release]
    passes = [make_pass(name, options, release) for name, options in args.passes]
    source = read_source(args.file)
    pieces = split(source) if args.split_input_file or has_dumps(source) else [source]
    outputs, failed = [], False
    for piece in pieces:
        output, diagnostics = _process(piece, passes, release, args)
        if args.verify_diagnostics:
            diagnostics = unmet(piece, diagnostics)
        for diagnostic in diagnostics:
            print(diagnostic, file=sys.stderr)
        failed |= any(diagnostic.severity == "error" for diagnostic in diagnostics)
        outputs.append(output)
    if not failed or args.output in (None, "-"):
        write_output(args.output, f"{SPLIT_MARKER}\n".join(outputs))
    return int(failed)


def _process(
    source: Source, passes: Sequence[Pass], release: Release, args: argparse.Namespace
) -> tuple[str, list[Diagnostic]]:
    warnings: list[Diagnostic] = []
    try:
        module = parse(source)
        _admit(module, release, args.allow_unregistered_dialect)
        module = captured_for(release, module)
        for run_pass in passes:
            transformed = run_pass(module)
            module = transformed.module
            warnings += transformed.warnings
        return spell(module, release.number, args.mlir_print_op_generic) + "\n", warnings
    except Error as error:
        return "", [*warnings, Diagnostic("error", error.message, error.span), *error.notes]


def _admit(module: Module, release: Release, allow_unregistered: bool) -> None:
    for op in module.walk():
        if not (allow_unregistered or op.definition or op.name.partition(".")[0] in MLIR_DIALECTS):
            raise op.error(
                "is from an unregistered dialect; if this is intended, pass --allow-unregistered-dialect"
            )
        if op.name == "gpu.launch" and not release.launch_attributions:
            refuse_attributions(op, release.number)
