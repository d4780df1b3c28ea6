"""Declarative formats: one line that gives an op both its grammar and its printer.

    "$tensor[$indices] attr-dict : type($tensor)"

`$name` is an operand or a property, `type($name)` the type of an operand or a result, `attr-dict` the
other attributes, `functional-type` all types at once, and `result-types` those of the results. `region` is
the op's next body, and `successor($name)` a block with the operands that it gets. What stands between `{{`
and `}}` is optional. Everything else is literal, and is printed with the spaces that it has here. A list such
as `[0, %i]` brings its own square brackets; `entries($name)` is the list without them.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from mlirlab.ir import Attribute, Block, Definition, Error, Op, Property, Region, Trait, Value, attribute_text
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

_DIRECTIVES = {
    "attr-dict-with-keyword": '["attributes" dictionary]',
    "attr-dict-with-properties": "newer_attrs",
    "attr-dict": "attrs",
    "functional-type": "function_type",
    "result-types": "result_types",
    "region": "region",
}
"""Each with its grammar."""
_PIECE = re.compile(
    r"(\s*)(?:\{\{(.*?)\}\}(?!\})|(type|successor|entries)\(\$(\w+)\)|\$(\w+)|"
    rf"({'|'.join(_DIRECTIVES)})\b|(\w+|->|\S))"
)
_TYPE = r"(?:type\(\$\w+\)|functional-type|result-types)"
_TYPES = rf"(?:{_TYPE}|\({_TYPE}(?:, {_TYPE})*\))"
_TYPE_CLAUSE = re.compile(rf"\s*(?::|->) {_TYPES}(?:\s*(?:,|to|into|->) {_TYPES})*")
"""Types with the words that join them, such as `: type($source) to type($result)`."""


@dataclass(frozen=True)
class Spelled(Property):
    """A property that a format writes in its own way: `slt`, say, in place of `2 : i64`."""

    grammar: str = "attribute"
    read: Callable[[Any], Attribute | None] = lambda parsed: parsed
    write: Callable[[Any], str] = attribute_text
    unless_given: Attribute | None = None
    """What is written if the op lacks the property, and the format needs one."""
    choices: Mapping[str, Attribute] | None = field(default=None, compare=False)
    """The attribute for each word, if it is one of some words."""


class Element(NamedTuple):
    space: str
    kind: str
    text: str
    inner: Sequence[Element] = ()
    number: int = 0
    """Which region or successor it is."""


class Format:
    def __init__(self, definition: Definition, text: str, terminator: str = "") -> None:
        """`terminator` names the op that ends a body, if the text may leave that out."""
        self.definition, self.terminator = definition, terminator
        self.constraints = {**definition.operands, **definition.results}
        self.text = text if text.startswith(("(", "{{(")) else f" {text}"
        self._counts: Counter[str] = Counter()
        self.elements = list(self._cut(self.text, self._counts))
        flat = [inner for element in self.elements for inner in element.inner or [element]]
        self.shown = [element.text for element in flat if element.kind == "property"]

    def form(self) -> Form:
        dialect = "builtin" if self.definition.name == "builtin.module" else ""
        return Form(" ".join(map(self._grammar, self.elements)), self.read, self.write, dialect)

    @cached_property
    def elements_without_types(self) -> list[Element]:
        return list(self._cut(_TYPE_CLAUSE.sub("", self.text).replace("{{}}", ""), Counter()))

    def _cut(self, text: str, counts: Counter[str]) -> Iterator[Element]:
        for space, optional, wrapper, wrapped, name, directive, literal in _PIECE.findall(text):
            if optional:
                yield Element(space, "optional", "", list(self._cut(optional, counts)))
            elif directive or literal:
                yield Element(space, directive or "literal", literal, number=counts[directive])
                counts[directive] += 1
            elif wrapped in self.constraints or name in self.definition.operands:
                yield Element(space, wrapper or "operand", wrapped or name, number=counts[wrapper])
                counts[wrapper] += 1
            elif name in self.definition.properties:
                yield Element(space, "property", name)
            else:
                raise Error(f"the format of '{self.definition.name}' has an unknown name, ${wrapped or name}")

    def _spelling(self, name: str) -> Spelled:
        property = self.definition.properties[name]
        return property if isinstance(property, Spelled) else Spelled("", property.accepts)

    def _grammar(self, element: Element, opens_optional: bool = False) -> str:
        match element.kind:
            case "optional":
                parts = [self._grammar(inner, inner is element.inner[0]) for inner in element.inner]
                return f"[{' '.join(parts)}]"
            case "operand":
                constraint = self.constraints[element.text]
                several = "some_values" if opens_optional else "values"
                return "mixed" if constraint.static else several if constraint.count == "many" else "VALUE"
            case "type":
                return "types" if self.constraints[element.text].count == "many" else "type"
            case "property":
                return self._spelling(element.text).grammar
            case "successor" | "entries":
                return element.kind
        return _DIRECTIVES.get(element.kind, f'"{element.text}"')

    # Reading

    def read(self, draft: Draft, *parts: Any) -> Op:
        tokens: dict[str, Any] = {}
        types: dict[str, Any] = {}
        attrs: dict[str, Attribute] = {}
        regions = [Region() for _ in range(self._counts["region"])]
        successors, inputs, results = [], None, None
        for element, part in _match(self.elements, parts):
            if element.kind.startswith("attr-dict"):
                attrs |= part or {}
            elif element.kind == "region":
                regions[element.number] = self._read_region(draft, part)
            elif element.kind == "successor":
                successors.append(part[0])
                tokens[element.text], types[element.text] = part[1] or ([], [])
            elif element.kind == "property":
                attrs[element.text] = self._read_property(draft, element.text, part)
            elif element.kind == "functional-type":
                inputs, results = part.inputs, part.results
            elif element.kind == "result-types":
                results = part
            else:
                (types if element.kind == "type" else tokens)[element.text] = part
        if results is None:
            listed = [self._type(draft, name, types) for name in self.definition.results]
            results = [type for entry in listed for type in (entry if isinstance(entry, list) else [entry])]
        operands = self._operands(draft, tokens, types) if inputs is None else draft.spread(tokens, inputs)
        op = draft.make(results, attrs, regions, successors, **operands)
        for name, constraint in self.definition.operands.items():
            if constraint.static and name not in tokens:  # a list that is left out is not an empty one
                del op.attrs[constraint.static]
        return op

    def _read_region(self, draft: Draft, blocks: Any) -> Region:
        region = draft.region(blocks, (), self.terminator)
        if not region.blocks and Trait.NO_TERMINATOR in self.definition.traits:
            region.add(Block())
        return region

    def _read_property(self, draft: Draft, name: str, part: Any) -> Attribute:
        value = self._spelling(name).read(part)
        if value is None:
            raise draft.error(f"expected '{name}' to be {self.definition.properties[name].description}")
        return value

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
        elements = self.elements_without_types if printer.is_brief else self.elements
        return self._write_all(printer, op, elements)

    def _write_all(self, printer: Printer, op: Op, elements: Sequence[Element]) -> str:
        texts = ((element.space, self._write(printer, op, element)) for element in elements)
        return "".join(space + text for space, text in texts if text)

    def _write(self, printer: Printer, op: Op, element: Element) -> str:
        match element.kind:
            case "optional":
                anchor = next(inner for inner in element.inner if inner.kind != "literal")
                return self._write_all(printer, op, element.inner) if self._is_present(op, anchor) else ""
            case "operand":
                if self.constraints[element.text].static:
                    return f"[{printer.values(op.mixed(element.text))}]"
                return printer.values(op.group(element.text))
            case "entries":
                return printer.values(op.mixed(element.text))
            case "type":
                return printer.types(self._values(op, element.text))
            case "property":
                spelling = self._spelling(element.text)
                return spelling.write(op.attrs.get(element.text, spelling.unless_given))
            case "attr-dict" | "attr-dict-with-properties":
                return printer.attrs(op, *self.shown).lstrip()
            case "attr-dict-with-keyword":
                return printer.attrs(op, *self.shown, keyword="attributes").lstrip()
            case "region":
                header = not op.has(Trait.NO_TERMINATOR)
                return printer.region(op.regions[element.number], header, elide=self.terminator).lstrip()
            case "successor":
                passed = op.group(element.text)
                label = printer.names[op.successors[element.number]]
                return f"{label}({printer.typed(passed)})" if passed else label
            case "result-types":
                return f"({printer.types(op.results)})"
            case "functional-type":
                return printer.signature(op)
        return element.text

    def _is_present(self, op: Op, element: Element) -> bool:
        if element.kind == "region":
            return bool(op.regions[element.number].blocks)
        if element.kind == "result-types":
            return bool(op.results)
        if element.kind == "property":
            return element.text in op.attrs
        if static := self.constraints[element.text].static:
            return static in op.attrs
        return bool(self._values(op, element.text))

    def _values(self, op: Op, name: str) -> Sequence[Value]:
        if name in self.definition.operands:
            return op.group(name)
        index = list(self.definition.results).index(name)
        return op.results[index : index + 1 if self.constraints[name].count == "one" else None]


def _match(elements: Sequence[Element], parts: Sequence[Any]) -> Iterator[tuple[Element, Any]]:
    """Pair each element with what the parser found for it. Literals leave nothing behind."""
    variable = [element for element in elements if element.kind != "literal"]
    for element, part in zip(variable, parts, strict=True):
        if element.kind != "optional":
            yield element, part
        elif part is not None:
            several = sum(inner.kind != "literal" for inner in element.inner) > 1
            yield from _match(element.inner, part if several else [part])
