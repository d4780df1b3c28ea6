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
    from mlirlab.transforms.capture import capture

__version__ = "0.1.0"
__all__ = [
    "Error",
    "Schedule",
    "capture",
    "check",
    "dominance",
    "draw",
    "limits",
    "parse",
    "races",
    "release",
    "run",
]

_HOMES = {
    "Error": "ir",
    "parse": "parsing",
    "limits": "bounds",
    "release": "releases",
    "dominance": "analysis.dominance",
    "draw": "diagrams",
    **dict.fromkeys(["Schedule", "check", "races", "run"], "runtime"),
    "capture": "transforms.capture",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mlirlab' has no attribute '{name}'")
    return getattr(importlib.import_module(f"mlirlab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
