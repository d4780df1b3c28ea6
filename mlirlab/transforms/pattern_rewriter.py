"""The rewriter that a learner's pattern gets. It also reads MLIR text, and explains each slip at once."""

import difflib
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mlirlab.ir import (
    DEFINITIONS,
    I64,
    Attribute,
    Block,
    Definition,
    Error,
    FloatAttr,
    IntAttr,
    Op,
    Region,
    Rewriter,
    Source,
    Type,
    Value,
)
from mlirlab.ir.attributes import KINDS, number_attribute
from mlirlab.ir.rewriter import as_value, as_values
from mlirlab.ir.types import F64
from mlirlab.syntax.formats import Spelled
from mlirlab.syntax.reader import read_ops


@dataclass
class PatternRewriter(Rewriter):
    def create(
        self,
        op_name: str,
        types: Sequence[Type | str] | None = None,
        *unnamed: object,
        attrs: Mapping[str, Any] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
        name: str | None = None,
        **operands: Any,
    ) -> Op:
        """A new op, with its operands given by name: `create("arith.addi", lhs=a, rhs=b)`.

        `types` are those of its results, and can be left out where the operands imply them. `name` names the
        results. An op that has regions gets empty ones; `create_block` fills them.
        """
        definition = DEFINITIONS.get(op_name)
        if definition is None:
            close = difflib.get_close_matches(str(op_name), DEFINITIONS, n=1)
            raise Error(f"there is no op '{op_name}'" + (f"; did you mean '{close[0]}'?" if close else ""))
        if unnamed or isinstance(types, Value):
            raise Error(
                f"the operands of '{op_name}' are given by name: {'=..., '.join(definition.operands)}=..."
            )
        result_types = None if types is None else self.types_of(types)
        attributes = {}
        for key, given in (attrs or {}).items():
            attributes[key] = _attribute(definition, key, given, result_types)
        if result_types is None and isinstance(value := attributes.get("value"), IntAttr | FloatAttr):
            result_types = [value.type] if op_name == "arith.constant" else None
        regions = list(regions) or [Region() for _ in range(definition.regions or 0)]
        if any(region.op for region in regions):
            raise Error("a region belongs to one op; inline_region_before moves its blocks to another")
        if not isinstance(successors, list | tuple) or not all(isinstance(b, Block) for b in successors):
            raise Error("`successors` is a list of blocks")
        return super().create(
            op_name,
            result_types,
            attrs=attributes,
            regions=regions,
            successors=successors,
            name=name,
            **_operands(definition, operands),
        )

    def create_from_text(self, text: str, /, **values: Any) -> Op:
        """Create the ops of some MLIR text, and return the last of them.

        With `x=value`, `%x` in the text stands for that value, and with `exit=block`, `^exit` for that block.
        Put types in with an f-string: `create_from_text(f"arith.addi %x, %x : {x.type}", x=x)`.
        """
        if not isinstance(text, str):
            raise Error(f"expected MLIR text, not a {type(text).__name__}")
        given: dict[str, Value | Block] = {}
        for name, value in values.items():
            if isinstance(value, Block):
                given[f"^{name}"] = value
            else:
                given[f"%{name}"] = as_value(value)
        ops = read_ops(Source(textwrap.dedent(text).strip(), "<text>"), given)
        if not ops:
            raise Error("the text has no op")
        for op in ops:
            for inner in op.walk():  # errors point into the program, and the printer keeps new names apart
                inner.span, inner.operand_spans = self.span, ()
                for value in inner.defined_values():
                    value.span = None
            self.insert(op.detach())
        return ops[-1]

    def constant(self, value: Any, type: Type | str | None = None, name: str | None = None) -> Value:
        return super().constant(value, None if type is None else self.types_of([type])[0], name)

    def set_attribute(self, op: Op, name: str, attribute: Any) -> None:
        """Set one attribute, given as for `create`. `None` removes it."""
        if attribute is not None and isinstance(op, Op):
            attribute = _attribute(op.definition, name, attribute, [result.type for result in op.results])
        super().set_attribute(op, name, attribute)

    def types_of(self, types: Sequence[Type | str]) -> list[Type]:
        if isinstance(types, list | tuple):
            types = [_read_type(type) if isinstance(type, str) else type for type in types]
        return super().types_of(types)  # type: ignore[arg-type]


def _read_type(text: str) -> Type:
    (op,) = read_ops(Source(f'"some.op"() : () -> ({text})', "<type>"), {})
    return op.result.type


def _operands(definition: Definition, given: Mapping[str, Any]) -> dict[str, Any]:
    """An op stands for its results, and only a list such as `offsets` takes plain numbers."""
    operands = dict(given)
    for name, constraint in definition.operands.items():
        entry: Any = given.get(name)
        if name not in given or (entry is None and constraint.count != "one"):
            if constraint.count == "one" and given.keys() <= definition.operands.keys():
                names = ", ".join(definition.operands)
                raise Error(f"'{definition.name}' needs the operand '{name}'; its operands are {names}")
        elif constraint.static and isinstance(entry, Sequence):
            operands[name] = [each if isinstance(each, int) else as_value(each) for each in entry]
        else:
            operands[name] = as_values(entry) if constraint.count == "many" else as_value(entry)
    return operands


def _attribute(
    definition: Definition | None, name: str, given: Any, types: Sequence[Type] | None
) -> Attribute:
    """A plain number or a keyword, such as "slt", becomes the attribute that it stands for."""
    property = definition.properties.get(name) if definition else None
    if isinstance(given, str) and isinstance(property, Spelled) and property.choices:
        if given not in property.choices:
            raise Error(f"the attribute '{name}' is {property.description}, and not '{given}'")
        return property.choices[given]
    if isinstance(given, int | float) and name == "value" and types:
        return number_attribute(given, types[0])
    if isinstance(given, int | float) and not isinstance(given, bool):
        return number_attribute(given, I64 if isinstance(given, int) else F64)
    if isinstance(given, list | tuple):
        return tuple(_attribute(None, name, item, None) for item in given)
    if not isinstance(given, KINDS):
        raise Error(f"the attribute '{name}' cannot be a {type(given).__name__}")
    return given
