"""Constants become read-only globals. A select picks between two buffers."""

from mlirlab.interfaces.bufferizable import (
    Alias,
    AnalysisState,
    BufferizableOpInterface,
    BufferTypes,
    Rewriter,
    View,
    bufferizable,
)
from mlirlab.ir import I1, Op, Type, Use, Value, element_type, with_element


@bufferizable("arith.constant")
class Constant(BufferizableOpInterface):
    def is_writable(self, value: Value) -> bool:
        return False

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        rewriter.replace(op, rewriter.constant(op.attrs["value"], rewriter.types[op.result]))


@bufferizable("arith.index_cast")
class IndexCast(View):
    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        source = types.get(value.owner.operands[0])
        return source and with_element(source, element_type(value.type))


@bufferizable("arith.select")
class Select(View):
    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        return [Alias(use, use.op.result, definite=False)]

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        return types.join(value, value.owner.operands[1:])

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        if op.operands[0].type != I1:
            error = op.error("only i1 condition values are supported; write it as a linalg op")
            raise error.note("mlir-opt --convert-elementwise-to-linalg does that")
        rewriter.retype(op)
        for use in op.uses()[1:]:
            rewriter.convert(use, op.result.type)
