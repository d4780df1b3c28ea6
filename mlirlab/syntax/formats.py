"""Declarative formats: one line that gives an op both its grammar and its printer.

    "$tensor[$indices] attr-dict : type($tensor)"

`$name` is an operand or a property, `type($name)` the type of an operand or a result, `attr-dict` the
other attributes, `functional-type` all types at once, and `region` a body. What stands between `{{` and
`}}` is optional. Everything else is literal, and is printed with the spaces that it has here.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mlirlab.ir import Attribute, Definition, Error, Op, Property, Type, Value, attribute_text
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

_PIECE = re.compile(
    r"(\s*)(?:\{\{(.*?)\}\}(?!\})|type\(\$(\w+)\)|\$(\w+)|(attr-dict|functional-type|region\b)|(\w+|->|\S))"
)


@dataclass(frozen=True)
class Spelled(Property):
    """A property that a format writes in its own way: `slt`, say, in place of `2 : i64`."""

    grammar: str = "attribute"
    read: Callable[[Any], Attribute] = lambda parsed: parsed
    write: Callable[[Attribute], str] = attribute_text


class Piece(NamedTuple):
    space: str
    kind: str
    text: str
    inner: Sequence[Piece] = ()


class Format:
    def __init__(self, definition: Definition, text: str) -> None:
        self.definition = definition
        self.constraints = {**definition.operands, **definition.results}
        self.pieces = list(self._cut(text if text.startswith(("(", "{{(")) else f" {text}"))
        self.shown = [piece.text for piece in _flatten(self.pieces) if piece.kind == "property"]

    def form(self) -> Form:
        return Form(" ".join(map(self._grammar, self.pieces)), self.read, self.write)

    def _cut(self, text: str) -> Iterator[Piece]:
        for space, optional, typed, name, directive, literal in _PIECE.findall(text):
            if optional:
                yield Piece(space, "optional", "", list(self._cut(optional)))
            elif directive or literal:
                yield Piece(space, directive or "literal", literal)
            elif typed in self.constraints or name in self.definition.operands:
                yield Piece(space, "type" if typed else "operand", typed or name)
            elif name in self.definition.properties:
                yield Piece(space, "property", name)
            else:
                raise Error(f"the format of '{self.definition.name}' has an unknown name, ${typed or name}")

    def _spelling(self, name: str) -> Spelled:
        property = self.definition.properties[name]
        return property if isinstance(property, Spelled) else Spelled("", property.accepts)

    def _grammar(self, piece: Piece, opens_optional: bool = False) -> str:
        match piece.kind:
            case "optional":
                parts = [self._grammar(inner, inner is piece.inner[0]) for inner in piece.inner]
                return f"[{' '.join(parts)}]"
            case "operand":
                constraint = self.constraints[piece.text]
                several = "some_values" if opens_optional else "values"
                return "mixed" if constraint.static else several if constraint.count == "many" else "VALUE"
            case "type":
                return "types" if self.constraints[piece.text].count == "many" else "type"
            case "property":
                return self._spelling(piece.text).grammar
        return {"attr-dict": "attrs", "functional-type": "function_type", "region": "region"}.get(
            piece.kind, f'"{piece.text}"'
        )

    # Reading

    def read(self, draft: Draft, *parts: Any) -> Op:
        tokens: dict[str, Any] = {}
        types: dict[str, Any] = {}
        attrs: dict[str, Attribute] = {}
        regions = []
        for piece, part in _match(self.pieces, parts):
            if piece.kind == "attr-dict":
                attrs |= part
            elif piece.kind == "region":
                regions.append(draft.region(part))
            elif piece.kind == "property":
                attrs[piece.text] = self._read_property(draft, piece.text, part)
            elif piece.kind == "functional-type":
                types = self._spread(draft, part.inputs, tokens)
                return draft.make(part.results, attrs, regions, **self._operands(draft, tokens, types))
            else:
                (tokens if piece.kind == "operand" else types)[piece.text] = part
        results = [self._type(draft, name, types) for name in self.definition.results]
        flat = [type for entry in results for type in (entry if isinstance(entry, list) else [entry])]
        return draft.make(flat, attrs, regions, **self._operands(draft, tokens, types))

    def _read_property(self, draft: Draft, name: str, part: Any) -> Attribute:
        value = self._spelling(name).read(part)
        if value is None:
            raise draft.error(f"expected '{name}' to be {self.definition.properties[name].description}")
        return value

    def _spread(self, draft: Draft, types: Sequence[Type], tokens: dict[str, Any]) -> dict[str, Any]:
        """Share out the input types of a `functional-type` among the operands."""
        spread: dict[str, Any] = {}
        remaining, needed = list(types), 0
        for name, constraint in self.definition.operands.items():
            given = tokens.get(name, [])
            count = sum(not isinstance(entry, int) for entry in given) if isinstance(given, list) else 1
            taken, remaining, needed = remaining[:count], remaining[count:], needed + count
            spread[name] = taken if constraint.count == "many" else next(iter(taken), None)
        if needed != len(types):
            raise draft.error(f"{needed} operands present, but expected {len(types)}")
        return spread

    def _type(self, draft: Draft, name: str, types: dict[str, Any]) -> Any:
        constraint = self.constraints[name]
        if name in types:
            return types[name]
        if name in self.definition.results and constraint.count != "one":
            return []
        if constraint.fixed:
            return constraint.fixed
        if constraint.follows:
            return constraint.follows[1](self._type(draft, constraint.follows[0], types))
        if constraint.count == "one":
            raise draft.error(f"has a format that does not give the type of ${name}")
        return []

    def _operands(self, draft: Draft, tokens: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
        groups = {}
        for name, given in tokens.items():
            constraint, type = self.constraints[name], self._type(draft, name, types)
            resolve: Any = (
                draft.mixed if constraint.static else draft.uses if constraint.count == "many" else draft.use
            )
            groups[name] = resolve(given, type)
        return groups

    # Writing

    def write(self, printer: Printer, op: Op) -> str:
        return self._write_all(printer, op, self.pieces)

    def _write_all(self, printer: Printer, op: Op, pieces: Sequence[Piece]) -> str:
        texts = ((piece.space, self._write(printer, op, piece)) for piece in pieces)
        return "".join(space + text for space, text in texts if text)

    def _write(self, printer: Printer, op: Op, piece: Piece) -> str:
        match piece.kind:
            case "optional":
                anchor = next(inner for inner in piece.inner if inner.kind != "literal")
                present = (
                    anchor.text in op.attrs if anchor.kind == "property" else self._values(op, anchor.text)
                )
                return self._write_all(printer, op, piece.inner) if present else ""
            case "operand":
                text = printer.values(self._values(op, piece.text))
                return f"[{text}]" if self.constraints[piece.text].static else text
            case "type":
                is_operand = piece.text in self.definition.operands
                return printer.types(op.group(piece.text) if is_operand else self._results(op, piece.text))
            case "property":
                return self._spelling(piece.text).write(op.attrs[piece.text])
            case "attr-dict":
                return printer.attrs(op, *self.shown).lstrip()
            case "region":
                return printer.region(op.regions[0], header=True).lstrip()
            case "functional-type":
                return printer.signature(op)
        return piece.text

    def _values(self, op: Op, name: str) -> Sequence[int | Value]:
        if name in self.definition.results:
            return self._results(op, name)
        return op.mixed(name) if self.constraints[name].static else op.group(name)

    def _results(self, op: Op, name: str) -> Sequence[Value]:
        index = list(self.definition.results).index(name)
        return op.results[index : index + 1 if self.constraints[name].count == "one" else None]


def _flatten(pieces: Sequence[Piece]) -> Iterator[Piece]:
    for piece in pieces:
        yield from piece.inner or [piece]


def _match(pieces: Sequence[Piece], parts: Sequence[Any]) -> Iterator[tuple[Piece, Any]]:
    """Pair each piece with what the parser found for it. Literals leave nothing behind."""
    for piece, part in zip((piece for piece in pieces if piece.kind != "literal"), parts, strict=True):
        if piece.kind != "optional":
            yield piece, part
        elif part is not None:
            several = sum(inner.kind != "literal" for inner in piece.inner) > 1
            yield from _match(piece.inner, part if several else [part])
