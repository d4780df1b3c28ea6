"""mlirlab: see how MLIR's tensor compiler reasons.

`__init__.pyi` lists the public names. Each is imported on first use, so that reading and printing a
file does not wait for NumPy or Graphviz.
"""

import functools
import types
from collections.abc import Callable
from typing import Any

import lazy_loader

from mlirlab import dialects  # noqa: F401 (this declares the ops)
from mlirlab.ir import Module

__version__ = "0.1.0"
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
_TAKE_INVALID_MODULES = ("verify", "dominance", "draw")


def __getattr__(name: str) -> Any:
    found = _load(name)
    if isinstance(found, types.FunctionType) and name not in _TAKE_INVALID_MODULES:
        found = _verifying(found)
    globals()[name] = found
    return found


def _verifying(function: Callable[..., Any]) -> Callable[..., Any]:
    """A user may have changed a module in any way. Inside the library, modules are taken to be valid."""
    from mlirlab.analysis.verifier import verify

    @functools.wraps(function)
    def public(*arguments: Any, **options: Any) -> Any:
        for given in (*arguments, *options.values()):
            if isinstance(given, Module):
                verify(given)
        return function(*arguments, **options)

    public.__module__ = __name__  # where pickle looks for it
    return public
