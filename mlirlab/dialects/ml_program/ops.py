"""`ml_program.global`. It only declares, so it has nothing to run."""

from __future__ import annotations

from typing import Any

from mlirlab.interfaces.functions import VISIBILITIES
from mlirlab.interfaces.ods import ANY_ATTRIBUTE, FLAG, STRING, define, keyword_for, kind, maybe, require
from mlirlab.interfaces.ops import VERIFY
from mlirlab.ir import UNIT, Op, SymbolRef, Type, attribute_text
from mlirlab.syntax.forms import Form
from mlirlab.syntax.lexer import unquote
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft


def read(draft: Draft, visibility: Any, mutable: Any, name: Any, value: Any, type: Any, attrs: Any) -> Op:
    attrs |= {"sym_name": unquote(name), "sym_visibility": visibility.value, "type": type}
    if mutable:
        attrs["is_mutable"] = UNIT
    if value is not None:
        attrs["value"] = value
    return draft.make((), attrs)


def write(printer: Printer, op: Op) -> str:
    mutable = " mutable" if "is_mutable" in op.attrs else ""
    value = f"({attribute_text(op.attrs['value'])})" if "value" in op.attrs else ""
    head = f" {op.attrs.get('sym_visibility', 'public')}{mutable} {SymbolRef((op.attrs['sym_name'],))}"
    return f"{head}{value} : {op.attrs['type']}{printer.attrs(op, *PROPERTIES)}"


PROPERTIES = {
    "sym_name": STRING,
    "sym_visibility": maybe(keyword_for({word: word for word in VISIBILITIES})),
    "type": kind("type", Type),
    "is_mutable": FLAG,
    "value": maybe(ANY_ATTRIBUTE),
}
define(
    "ml_program.global",
    Form('NAME ["mutable"] SYMBOL ["(" attribute ")"] ":" type attrs', read, write),
    properties=PROPERTIES,
)


@VERIFY.register("ml_program.global")
def verify(op: Op) -> None:
    require(
        "is_mutable" in op.attrs or "value" in op.attrs, op, "immutable global must have an initial value"
    )
