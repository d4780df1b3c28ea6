"""mlirlab: see how MLIR's tensor compiler reasons.

The names in `__all__` are the public surface. Each is imported on first use, so that reading and
printing a file does not wait for NumPy or Graphviz.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mlirlab.analysis.dominance import dominance
    from mlirlab.bounds import limits
    from mlirlab.diagrams import draw
    from mlirlab.ir import Error
    from mlirlab.parsing import parse
    from mlirlab.releases import release
    from mlirlab.runtime import Schedule, check, races, run
    from mlirlab.transforms.bufferize import analyze, bufferize
    from mlirlab.transforms.bufferize.experiments import what_if
    from mlirlab.transforms.capture import capture
    from mlirlab.transforms.cleanup import canonicalize, cse
    from mlirlab.transforms.gpu import add_attribution, map_to_gpu, stage
    from mlirlab.transforms.outline import outline
    from mlirlab.transforms.script import apply_script
    from mlirlab.transforms.tiling import fuse, fuse_into, tile, tile_forall

__version__ = "0.1.0"
__all__ = [
    "Error",
    "Schedule",
    "add_attribution",
    "analyze",
    "apply_script",
    "bufferize",
    "canonicalize",
    "capture",
    "check",
    "cse",
    "dominance",
    "draw",
    "fuse",
    "fuse_into",
    "limits",
    "map_to_gpu",
    "outline",
    "parse",
    "races",
    "release",
    "run",
    "stage",
    "tile",
    "tile_forall",
    "what_if",
]

_EXPORTS = {
    "analysis.dominance": ["dominance"],
    "bounds": ["limits"],
    "diagrams": ["draw"],
    "ir": ["Error"],
    "parsing": ["parse"],
    "releases": ["release"],
    "runtime": ["Schedule", "check", "races", "run"],
    "transforms.bufferize": ["analyze", "bufferize"],
    "transforms.bufferize.experiments": ["what_if"],
    "transforms.capture": ["capture"],
    "transforms.cleanup": ["canonicalize", "cse"],
    "transforms.gpu": ["add_attribution", "map_to_gpu", "stage"],
    "transforms.outline": ["outline"],
    "transforms.script": ["apply_script"],
    "transforms.tiling": ["fuse", "fuse_into", "tile", "tile_forall"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mlirlab' has no attribute '{name}'")
    return getattr(importlib.import_module(f"mlirlab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
