"""Custom forms: how an op is written when it is not in the generic form."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mlirlab.ir import Attribute, Interface, Op

if TYPE_CHECKING:
    from mlirlab.syntax.printer import Printer


@dataclass(frozen=True)
class Form:
    """The custom syntax of an op."""

    grammar: str
    """What follows the op's name, in lark's notation, over the rules of `mlir.lark`. A part in square
    brackets is optional. It is read as None if absent, else as its value, its values, or True."""
    read: Callable[..., Op]
    """Takes a `Draft` and one argument for each part of the grammar."""
    write: Callable[[Printer, Op], str]
    """Gives the text that follows the op's name."""
    default_dialect: str = ""
    """Directly inside the op, this dialect's ops need no prefix: `return` is `func.return`."""


FORMS: Interface[Form] = Interface("how it is written")

IMPLIED: Interface[Callable[[Op], dict[str, Attribute]]] = Interface("which properties go without saying")
"""The properties that an op has by default. It does not store them, and only the generic form shows them."""

UPGRADE: Interface[Callable[[Op], None]] = Interface("which older spellings it has")
"""Turns an op that was just read, and is not verified yet, from an older spelling into today's."""
