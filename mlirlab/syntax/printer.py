"""Prints IR as text that `mlir-opt` reads."""

import itertools
from collections.abc import Iterable, Sequence

from mlirlab.ir import SEGMENTS, FunctionType, Module, Op, OpaqueAttr, Region, Value
from mlirlab.ir.attributes import dictionary_text, quoted
from mlirlab.ir.types import result_list, type_list
from mlirlab.syntax.forms import FORMS, IMPLIED
from mlirlab.syntax.frames import location_of
from mlirlab.syntax.names import Names

RESOURCES = " resources"
"""Under this key, a module keeps the `{-# ... #-}` section of its file."""


def print_op(op: Op, generic: bool = False, release: int = 22, locations: bool = False) -> str:
    """`op` with all inside it. `release` only picks among forms; see `transforms/respell.py` for the rest."""
    text = Printer(op, generic, release, locations).op(op)
    if locations and op.span:  # an alias for a location may use the others, so those come first
        written = op.span.source.locations.items()
        aliases = [f"{name} = {location}\n" for name, location in written if isinstance(name, str)]
        text = "".join(sorted(aliases, key=lambda alias: alias.split()[2].startswith("loc"))) + text
    if RESOURCES in op.attrs:
        text += f"\n\n{op.attrs[RESOURCES]}"
    return text + "\n" if isinstance(op, Module) else text


def print_without_weights(module: Module) -> str:
    """For a person to read. It lacks the resources, and the bytes of large constants."""
    return _WithoutWeights(module).op(module) + "\n"


class Printer:
    """The pieces from which an op's text is put together. Optional pieces bring their own leading space."""

    is_brief = False
    """Whether the text is for a figure, and has no types. See `brief.py`."""

    def __init__(self, root: Op, generic: bool = False, release: int = 22, locations: bool = False) -> None:
        *_, outermost = root.ancestors()
        self.names = Names(outermost)
        self.generic = generic
        self.release = release
        self.locations = locations
        self.indent = ""
        self.dialect = "builtin"

    def op(self, op: Op) -> str:
        form = None if self.generic else FORMS.get(op)
        outer, self.dialect = self.dialect, form.default_dialect if form else ""
        short = op.name.removeprefix(f"{outer}.")
        text = short + form.write(self, op) if form else self._generic(op)
        self.dialect = outer
        return self._results(op) + text + self.location(op)

    def location(self, part: Op | Value) -> str:
        """The `loc(...)` that followed an op or an argument in its text, if locations are wanted."""
        if not self.locations:
            return ""
        if isinstance(part, Op):
            location = location_of(part)
            return f" {location[1]}" if location else ""
        found = part.span and part.span.source.locations.get(part.span.end)
        return f" {found}" if found else ""

    def _results(self, op: Op) -> str:
        runs = itertools.groupby(self.names[result].partition("#")[0] for result in op.results)
        counted = [(name, len(list(run))) for name, run in runs]
        text = ", ".join(name if n == 1 else f"{name}:{n}" for name, n in counted)
        return f"{text} = " if text else ""

    def _generic(self, op: Op) -> str:
        inherent: Iterable[str] = op.inherent
        if definition := op.definition:
            inherent = [*definition.properties, *definition.statics, SEGMENTS] if self.release > 16 else []
        attrs = IMPLIED[op](op) | op.attrs if op in IMPLIED else op.attrs
        properties = sorted(item for item in attrs.items() if item[0] in inherent)
        text = f"{quoted(op.name)}({self.values(op.operands)})"
        if op.successors:
            text += f"[{', '.join(self.names[block] for block in op.successors)}]"
        if properties:
            text += f" <{dictionary_text(properties)}>"
        if op.regions:
            text += f" ({', '.join(self.region(region, header=True).lstrip() for region in op.regions)})"
        others = sorted(item for item in op.attrs.items() if item[0] not in inherent and item[0] != RESOURCES)
        if others:
            text += f" {dictionary_text(others)}"
        return text + self.colon(self.signature(op))

    def value(self, value: Value) -> str:
        return self.names[value]

    def values(self, entries: Iterable[int | Value]) -> str:
        return ", ".join(str(entry) if isinstance(entry, int) else self.names[entry] for entry in entries)

    def types(self, values: Iterable[Value]) -> str:
        return type_list(value.type for value in values)

    def colon(self, types: object) -> str:
        """` : f32`"""
        return "" if self.is_brief else f" : {types}"

    def typed(self, values: Sequence[Value]) -> str:
        """`%a, %b : f32, i1`"""
        return self.values(values) + self.colon(self.types(values))

    def arguments(self, values: Iterable[Value]) -> str:
        """`(%a: f32, %b: i1)`"""
        if self.is_brief:
            return f"({self.values(values)})"
        return f"({', '.join(f'{self.names[v]}: {v.type}{self.location(v)}' for v in values)})"

    def bindings(self, inner: Iterable[Value], outer: Iterable[Value]) -> str:
        """`(%inner = %outer)`"""
        pairs = [f"{self.names[a]} = {self.names[b]}" for a, b in zip(inner, outer, strict=False)]
        return f"({', '.join(pairs)})"

    def arrow(self, op: Op, brackets: bool = False) -> str:
        """` -> f32`. Without `brackets`, the types have them only where they must."""
        if self.is_brief or not op.results:
            return ""
        types = [result.type for result in op.results]
        return f" -> ({type_list(types)})" if brackets else f" -> {result_list(types)}"

    def signature(self, op: Op) -> str:
        return str(FunctionType(tuple(v.type for v in op.operands), tuple(v.type for v in op.results)))

    def attrs(self, op: Op, *shown: str, keyword: str = "") -> str:
        """The attribute dictionary, without those that the form has `shown` in its own way."""
        statics = op.definition.statics if op.attrs and op.definition else []
        hidden = {*shown, *statics, SEGMENTS, RESOURCES}
        entries = sorted(item for item in op.attrs.items() if item[0] not in hidden)
        return f" {keyword}{' ' if keyword else ''}{dictionary_text(entries)}" if entries else ""

    def wrap(self, depth: int = 4) -> str:
        """Goes on with the same op on a new line."""
        return f"\n{self.indent}{' ' * depth}"

    def region(self, region: Region, header: bool = False, elide: str = "") -> str:
        """`header` shows the entry block's arguments. `elide` names a terminator that goes without saying."""
        outer, lines = self.indent, []
        for number, block in enumerate(region.blocks):
            if number or (header and (block.arguments or not block.first)):
                arguments = self.arguments(block.arguments) if block.arguments else ""
                lines.append(f"{outer}{self.names[block]}{arguments}:")
            self.indent = outer + "  "
            shown = [op for op in block.ops if op.name != elide or op.operands or op.attrs]
            lines += [self.indent + self.op(op) for op in shown]
            self.indent = outer
        return "\n".join([" {", *lines, outer + "}"])


class _WithoutWeights(Printer):
    LONGEST = 10_000

    def op(self, op: Op) -> str:
        if any(isinstance(it, OpaqueAttr) and len(it.text) > self.LONGEST for it in op.attrs.values()):
            return f"{self._results(op)}{op.name} ...{self.colon(self.types(op.results))}"
        return super().op(op)
