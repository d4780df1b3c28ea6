"""Creating ops at a place in a program."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from mlirlab.ir.attributes import Attribute, DenseAttr, FloatAttr, IntAttr, number_attribute
from mlirlab.ir.core import Block, Op, Region, flatten_groups
from mlirlab.ir.definition import DEFINITIONS, Definition
from mlirlab.ir.location import Error, Span
from mlirlab.ir.types import INDEX, Type
from mlirlab.ir.values import Value


@dataclass
class Builder:
    """Adds ops to `block`, in front of `anchor` or at the end.

    New ops get `span`, so an error in one points at the text that it was made from.
    """

    block: Block
    anchor: Op | None = None
    span: Span | None = None
    replaces: Op | None = None
    """The op that the new ones stand for. They get its identity."""

    @classmethod
    def replacing(cls, op: Op) -> Self:
        assert op.block
        return cls(op.block, op, op.span, replaces=op)

    @classmethod
    def before(cls, op: Op) -> Self:
        assert op.block
        return cls(op.block, op, op.span)

    @classmethod
    def after(cls, op: Op) -> Self:
        assert op.block
        return cls(op.block, op.next, op.span)

    @classmethod
    def at_start(cls, block: Block, span: Span | None = None) -> Self:
        return cls(block, block.first, span)

    def insert(self, op: Op) -> Op:
        return self.block.insert(op, self.anchor)

    def create(
        self,
        op_name: str,
        types: Sequence[Type] | None = None,
        *,
        attrs: Mapping[str, Attribute] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
        name: str | None = None,
        **operands: Any,
    ) -> Op:
        """Add an op, with its operands given by name: `create("tensor.dim", source=t, index=i)`.

        `types` can be left out where the declaration implies them. `name` names the results.
        """
        definition = DEFINITIONS.get(op_name)
        if definition is None:
            raise Error(f"there is no op '{op_name}'", self.span)
        if unknown := operands.keys() - definition.operands.keys():
            known = ", ".join(definition.operands) or "none"
            raise Error(f"'{op_name}' has no operand called '{min(unknown)}'; it has {known}", self.span)
        attributes = dict(attrs or {})
        values = flatten_groups(definition, operands, attributes)
        types = _implied_types(definition, operands) if types is None else types
        op = Op(op_name, values, types, attributes, regions, successors, self.span)
        if self.replaces:
            op.identity = self.replaces.identity
        for result in op.results:
            result.name = f"{name}#{result.index}" if name and len(op.results) > 1 else name
        return self.insert(op)

    def constant(
        self,
        value: float | IntAttr | FloatAttr | DenseAttr,
        type: Type | None = None,
        name: str | None = None,
    ) -> Value:
        """The result of a new `arith.constant`. A plain number needs its `type`."""
        if not isinstance(value, IntAttr | FloatAttr | DenseAttr):
            value = number_attribute(value, type)
        return self.create("arith.constant", [value.type], attrs={"value": value}, name=name).result

    def index(self, value: int | Value) -> Value:
        """A number as a value of type `index`. A value stays as it is."""
        return self.constant(value, INDEX, f"c{value}") if isinstance(value, int) else value


def _implied_types(definition: Definition, operands: Mapping[str, Any]) -> list[Type]:
    types = []
    for constraint in definition.results.values():
        if constraint.count != "one":
            continue
        if constraint.follows:
            types.append(constraint.follows[1](operands[constraint.follows[0]].type))
        elif constraint.fixed:
            types.append(constraint.fixed)
        else:
            raise Error(f"'{definition.name}' needs its result types, as in types=[value.type]")
    return types
