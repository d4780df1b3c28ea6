"""How an op is declared: its operands, results, properties and traits, and its custom form."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from mlirlab.ir import DEFINITIONS, Definition, Op, Port, Property, Trait
from mlirlab.syntax.formats import Format
from mlirlab.syntax.forms import FORMS, Form


def define(
    name: str,
    format: str | Form | None = None,
    *,
    operands: Mapping[str, Port] | None = None,
    results: Mapping[str, Port] | None = None,
    properties: Mapping[str, Property] | None = None,
    traits: Iterable[Trait] = (),
    regions: int = 0,
    successors: int = 0,
    parents: Iterable[str] = (),
) -> Definition:
    """Make an op known. `format` is its custom form; see `syntax/formats.py` for the notation."""
    definition = Definition(
        name,
        operands or {},
        results or {},
        properties or {},
        regions,
        successors,
        frozenset(traits),
        tuple(parents),
    )
    form = Format(definition, format).form() if isinstance(format, str) else format
    DEFINITIONS[name] = definition
    FORMS.table.pop(name, None)
    if form:
        FORMS.table[name] = form
    return definition


def require(condition: Any, op: Op, message: str) -> None:
    """One rule of a verifier."""
    if not condition:
        raise op.error(message)
