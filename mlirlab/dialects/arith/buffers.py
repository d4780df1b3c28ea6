"""Constants become read-only globals. A select picks between two buffers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mlirlab.dialects.bufferizable import Alias, Behaviour, View, behaviour
from mlirlab.dialects.declare import require
from mlirlab.ir import I1, Op, Type, Use, Value, element_type, with_element

if TYPE_CHECKING:
    from mlirlab.analysis.bufferization.facts import Facts
    from mlirlab.transforms.bufferize.rewriter import Rewriter
    from mlirlab.transforms.bufferize.types import BufferTypes


@behaviour("arith.constant")
class Constant(Behaviour):
    def is_writable(self, value: Value) -> bool:
        return False

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        rewriter.replace(op, rewriter.constant(op.attrs["value"], rewriter.types[op.result]))


@behaviour("arith.index_cast")
class IndexCast(View):
    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        source = types.get(value.owner.operands[0])
        return source and with_element(source, element_type(value.type))


@behaviour("arith.select")
class Select(View):
    def aliases(self, use: Use, facts: Facts) -> list[Alias]:
        return [Alias(use, use.op.result, definite=False)]

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        return types.join(value, value.owner.operands[1:])

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        require(
            op.operands[0].type == I1, op, "only i1 condition values are supported; write it as a linalg op"
        )
        rewriter.retype(op)
        for use in op.uses()[1:]:
            rewriter.convert(use, op.result.type)
