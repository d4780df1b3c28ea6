"""A pattern: a function that looks at one op, and perhaps changes the program around it."""

import difflib
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mlirlab.ir import DEFINITIONS, Error, Op, Rewriter

Function = Callable[[Op, Any], object]
"""It gets an op and a rewriter."""


@dataclass(frozen=True, repr=False)
class Pattern:
    function: Function
    op_names: tuple[str, ...]
    """The ops that it is tried on; all, if there are none."""

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__name__", type(self.function).__name__))

    @property
    def reason(self) -> str:
        """The first paragraph of its docstring."""
        return " ".join((inspect.getdoc(self.function) or "").partition("\n\n")[0].split())

    def __call__(self, op: Op, rewriter: Rewriter | None = None) -> object:
        """One pattern can do its work by calling another."""
        if rewriter is None:
            raise Error(f"to apply a pattern to a module, write mlirlab.rewrite(module, {self.name})")
        return self.function(op, rewriter)

    def __repr__(self) -> str:
        return f"<pattern {self.name} for {', '.join(self.op_names) or 'every op'}>"


def pattern(*op_names: str) -> Callable[[Function], Pattern]:
    """A decorator that makes a pattern of a function `(op, rewriter)`, for the ops with these names.

    With no names, it is tried on every op. It has applied if it changed something; what it returns is
    ignored. Its docstring is the reason that each of its steps shows.
    """
    for name in op_names:
        _require_op_name(name)

    def make(function: Function) -> Pattern:
        try:
            inspect.signature(function).bind(None, None)
        except TypeError:
            raise Error("a pattern is a function with two parameters: the op and the rewriter") from None
        return Pattern(function, op_names)

    return make


def _require_op_name(name: object) -> None:
    """A misspelt name would never match. Any op of a dialect that we do not know may be meant."""
    if not isinstance(name, str):
        raise Error('write @mlirlab.pattern("arith.addi") for some ops, or @mlirlab.pattern() for all')
    if name in DEFINITIONS:
        return
    dialect, dot, _ = name.partition(".")
    if not dot or any(known.startswith(f"{dialect}.") for known in DEFINITIONS):
        close = difflib.get_close_matches(name, DEFINITIONS, n=1)
        raise Error(f"there is no op '{name}'" + (f"; did you mean '{close[0]}'?" if close else ""))
