"""The passes of `mlirlab opt`, and their options.

Each is imported only when it runs, so that plain reading and printing starts quickly.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

import mlirlab
from mlirlab.ir import Error, Module
from mlirlab.releases import Release
from mlirlab.transforms.steps import Transformed

Pass = Callable[[Module], Transformed[Any]]

PASSES = {
    "one-shot-bufferize": 'turn tensors into buffers; takes options as in ="bufferize-function-boundaries"',
    "transform-interpreter": "run the transform script in the file",
    "gpu-kernel-outlining": "move each gpu.launch into a gpu.func",
    "gpu-launch-sink-index-computations": "copy cheap index computations into each gpu.launch",
    "cse": "merge ops that compute the same value",
    "canonicalize": "fold constants and remove dead code",
}


def make_pass(name: str, text: str, release: Release) -> Pass:
    options = parse_options(text)
    if name == "one-shot-bufferize":
        return functools.partial(_bufferize, release=release, options=options)
    if options:
        raise Error(f"--{name} has no option '{next(iter(options)).replace('_', '-')}'")
    passes: dict[str, Pass] = {
        "transform-interpreter": lambda module: mlirlab.apply_script(module, release),
        "gpu-kernel-outlining": lambda module: mlirlab.outline(module, release),
        "gpu-launch-sink-index-computations": _sink,
    }
    return passes.get(name) or getattr(mlirlab, name)


def parse_options(text: str) -> dict[str, Any]:
    """`a-flag b-flag=0 c-name=x` as `{"a_flag": True, "b_flag": False, "c_name": "x"}`."""
    options: dict[str, Any] = {}
    for name, value in re.findall(r"""([^\s={}"']+)(?:=["']?([^\s}"']*))?""", text):
        truth = {"": True, "1": True, "true": True, "0": False, "false": False}.get(value.lower())
        if truth is None and not name.endswith("conversion"):
            raise Error(f"the option '{name}' is unknown, or is a switch and cannot be '{value}'")
        options[name.replace("-", "_")] = value if name.endswith("conversion") else truth
    if "allow_return_allocs" in options:  # its name in MLIR 15 and 16
        options["allow_return_allocs_from_loops"] = options.pop("allow_return_allocs")
    return options


def _bufferize(module: Module, release: Release, options: dict[str, Any]) -> Transformed[Any]:
    from mlirlab.transforms.bufferize.annotate import annotate

    options = {"bufferize_function_boundaries": False} | options
    analysis_only, print_conflicts = (
        options.pop(name, False) for name in ("test_analysis_only", "print_conflicts")
    )
    if print_conflicts and not analysis_only:
        raise Error("invalid option: 'print-conflicts' requires 'test-analysis-only'")
    if analysis_only and options.get("copy_before_write"):
        raise Error("invalid option: 'copy-before-write' cannot be used with 'test-analysis-only'")
    if analysis_only:
        return annotate(mlirlab.analyze(module, release, **options), print_conflicts)
    return mlirlab.bufferize(module, release, **options)


def _sink(module: Module) -> Transformed[Any]:
    from mlirlab.transforms.sink import sink

    return sink(module)
