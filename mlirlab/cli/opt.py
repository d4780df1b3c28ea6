"""`mlirlab opt`: `mlir-opt` for our op set."""

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any

from mlirlab import releases
from mlirlab.cli.expectations import unmet
from mlirlab.cli.files import read_source, write_output
from mlirlab.cli.passes import PASSES, Request, RunPass, make_pass, parse_pipeline
from mlirlab.dialects.gpu.launch import refuse_attributions
from mlirlab.ir import Diagnostic, Error, Module, Source
from mlirlab.parsing import parse
from mlirlab.releases import RELEASES, Release
from mlirlab.syntax.dumps import has_dumps
from mlirlab.syntax.pieces import SPLIT_MARKER, split
from mlirlab.transforms.capture import captured_for
from mlirlab.transforms.respell import spell

MLIR_DIALECTS = {
    *("acc", "affine", "amdgpu", "amx", "arith", "arm_neon", "arm_sme", "arm_sve"),
    *("async", "bufferization", "builtin", "cf", "complex", "dlti", "emitc", "func"),
    *("gpu", "index", "irdl", "linalg", "llvm", "math", "memref", "ml_program"),
    *("mpi", "nvgpu", "nvvm", "omp", "pdl", "pdl_interp", "ptr", "quant"),
    *("rocdl", "scf", "shape", "shard", "smt", "sparse_tensor", "spirv", "tensor"),
    *("test", "tosa", "transform", "ub", "vector", "wasmssa", "x86vector", "xegpu"),
    *("xevm",),
}
"""What `mlir-opt-22 --show-dialects` lists. Ops of any other dialect need `--allow-unregistered-dialect`."""

_ONLY_IN_MLIR = (
    rf"({'|'.join(MLIR_DIALECTS)}|mlir|convert|lower|buffer|fold|expand|loop|symbol|promote|"
    r"ownership|finalize|reconcile|drop|remove|resolve|emit|debug|inline|sccp|mem2reg)(-|$)"
)
"""How the names of MLIR's own passes and flags start."""

SWITCHES = {
    "split-input-file": f"treat the pieces between '{SPLIT_MARKER}' lines as separate files",
    "allow-unregistered-dialect": "accept ops from dialects that MLIR does not have",
    "mlir-print-op-generic": "print the generic form",
    "mlir-print-debuginfo": "print the loc(...) that each op was read with, or was made from",
    "mlir-print-ir-after-all": "print the program to standard error after each pass",
}


class _AddPass(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        namespace.passes = [*namespace.passes, Request(self.option_strings[0].lstrip("-"), values or "")]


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
        help="use this release's rules and spelling, bugs included (default: 22 with its known faults fixed)",
    )
    parser.add_argument(
        "--verify-diagnostics",
        "-verify-diagnostics",
        choices=["all", "only-expected"],
        help="check the diagnostics against the file's expected-error comments (all, unless =only-expected)",
    )
    parser.add_argument(
        "--pass-pipeline", "-pass-pipeline", "-p", metavar="PIPELINE", help="such as builtin.module(cse)"
    )
    for name, row in PASSES.items():
        parser.add_argument(
            f"--{name}", f"-{name}", action=_AddPass, metavar="OPTIONS", help=row.summary, dest="passes"
        )
    parser.set_defaults(passes=[])


def normalize(arguments: Sequence[str]) -> list[str]:
    """A pass takes its options only after `=`, so that the file name that follows it is left alone."""
    defaults = dict.fromkeys(PASSES, "") | {"verify-diagnostics": "all"}
    words = []
    for word in arguments:
        name = word.lstrip("-").partition("=")[0] if word.startswith("-") else ""
        if re.match(_ONLY_IN_MLIR, name) and name not in {*defaults, *SWITCHES, "mlir-release"}:
            raise Error(f"--{name} is unsupported in mlirlab; `mlirlab opt --help` lists what it has")
        words.append(f"{word}={defaults[name]}" if name in defaults and "=" not in word else word)
    return words


def run(args: argparse.Namespace) -> int:
    if args.pass_pipeline and args.passes:
        raise Error("'--pass-pipeline' cannot be used with individual pass options")
    asked = parse_pipeline(args.pass_pipeline) if args.pass_pipeline else args.passes
    passes = [(request.name, make_pass(request, releases.release(args.mlir_release))) for request in asked]
    source = read_source(args.file)
    pieces = split(source) if args.split_input_file or has_dumps(source) else [source]
    outputs, failed = [], False
    for piece in pieces:
        output, diagnostics = _process(piece, passes, args)
        if args.verify_diagnostics:
            diagnostics = unmet(piece, diagnostics, args.verify_diagnostics == "only-expected")
        for diagnostic in diagnostics:
            print(diagnostic, file=sys.stderr)
        failed |= any(diagnostic.severity == "error" for diagnostic in diagnostics)
        outputs.append(output)
    if not failed or args.output in (None, "-"):
        write_output(args.output, f"{SPLIT_MARKER}\n".join(outputs))
    return int(failed)


def _process(
    source: Source, passes: Sequence[tuple[str, RunPass]], args: argparse.Namespace
) -> tuple[str, list[Diagnostic]]:
    release = releases.release(args.mlir_release)
    warnings: list[Diagnostic] = []
    try:
        module = parse(source)
        _admit(module, release, args.allow_unregistered_dialect)
        module = captured_for(release, module)
        for name, run_pass in passes:
            module = run_pass(module, warnings)
            if args.mlir_print_ir_after_all:
                text = spell(module, release.number, args.mlir_print_op_generic, args.mlir_print_debuginfo)
                print(f"// -----// IR Dump After {name} ({name}) //----- //\n{text}", file=sys.stderr)
        text = spell(module, release.number, args.mlir_print_op_generic, args.mlir_print_debuginfo)
        return text + "\n", warnings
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
