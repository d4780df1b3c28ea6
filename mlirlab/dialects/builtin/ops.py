"""`builtin.module`."""

from __future__ import annotations

from typing import Any

from mlirlab.interfaces.ods import STRING, define, maybe, require
from mlirlab.interfaces.ops import VERIFY
from mlirlab.ir import Block, Op, SymbolRef, Trait
from mlirlab.syntax.forms import Form
from mlirlab.syntax.lexer import Token, unquote
from mlirlab.syntax.printer import RESOURCES, Printer
from mlirlab.syntax.reader import Draft

MODULE_TRAITS = [Trait.ISOLATED, Trait.SYMBOL_TABLE, Trait.SINGLE_BLOCK, Trait.NO_TERMINATOR, Trait.GRAPH]


def read_module(draft: Draft, name: Token | None, attrs: dict[str, Any] | None, blocks: Any) -> Op:
    body = draft.region(blocks)
    if not body.blocks:
        body.add(Block())
    return draft.make((), (attrs or {}) | ({"sym_name": unquote(name)} if name else {}), [body])


def write_module(printer: Printer, op: Op) -> str:
    name = f" {SymbolRef((op.attrs['sym_name'],))}" if "sym_name" in op.attrs else ""
    return name + printer.attrs(op, "sym_name", keyword="attributes") + printer.region(op.regions[0])


define(
    "builtin.module",
    Form('[SYMBOL] ["attributes" dictionary] region', read_module, write_module, "builtin"),
    properties={"sym_name": maybe(STRING), "sym_visibility": maybe(STRING)},
    traits=MODULE_TRAITS,
    regions=1,
)


@VERIFY.register("builtin.module")
def verify_module(op: Op) -> None:
    verify_module_body(op)
    for name in op.attrs:
        known = "." in name or name in ("sym_name", "sym_visibility", RESOURCES)
        require(known, op, f"can only contain attributes with dialect-prefixed names, found: '{name}'")


def verify_module_body(op: Op) -> None:
    require(op.regions[0].blocks, op, "region #0 failed to verify constraint: region with 1 blocks")
    require(not op.body.arguments, op, "region should have no arguments")
