"""The passes of `mlirlab opt`, and their options."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from mlirlab.ir import Error, Module
from mlirlab.releases import Release
from mlirlab.transforms.steps import Transformed

Pass = Callable[[Module], Transformed[Any]]

PASSES = {
    "transform-interpreter": "run the transform script in the file",
    "cse": "merge ops that compute the same value",
    "canonicalize": "fold constants and remove dead code",
}


def make_pass(name: str, text: str, release: Release) -> Pass:
    """A pass is imported only if it is asked for, so that plain reading and printing starts quickly."""
    options = {key: value or "true" for key, value in re.findall(r"([^\s={}]+)(?:=(\S*[^\s}]))?", text)}
    if options:
        raise Error(f"--{name} has no option '{next(iter(options))}'")
    if name == "transform-interpreter":
        from mlirlab.transforms.script import apply_script

        return lambda module: apply_script(module, release)
    from mlirlab.transforms import cleanup

    return cleanup.cse if name == "cse" else cleanup.canonicalize
