"""The ops that ask for a new buffer, name an existing one, or force a value into one."""

from collections.abc import Sequence

from mlirlab.interfaces.bufferizable import (
    AnalysisState,
    BufferizableOpInterface,
    BufferTypes,
    Destination,
    Insertion,
    Rewriter,
    bufferizable,
)
from mlirlab.interfaces.shapes import dynamic_sizes
from mlirlab.ir import Builder, Op, Result, Type, Use, Value, attribute_text


@bufferizable("bufferization.alloc_tensor")
class AllocTensor(BufferizableOpInterface):
    def is_undefined(self, result: Result) -> bool:
        return not result.op.group("copy")

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        op = value.owner
        if "memory_space" in op.attrs:
            space = attribute_text(op.attrs["memory_space"], nested=True)
            return types.fresh(value, None if space.partition(" ")[0] == "0" else space)
        return types.fresh(value, next((types.space(source) for source in op.group("copy")), None))

    def sizes(self, value: Value, builder: Builder) -> Sequence[Value]:
        sources = value.owner.group("copy")
        return dynamic_sizes(builder, sources[0]) if sources else value.owner.group("dynamic_sizes")

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        if not op.result.uses:
            op.erase()
            return
        buffer = rewriter.allocate(rewriter.types[op.result], self.sizes(op.result, rewriter.builder))
        for source in op.group("copy"):
            rewriter.copy(source, buffer)
        rewriter.replace(op, buffer)


@bufferizable("bufferization.to_tensor")
class ToTensor(BufferizableOpInterface):
    def is_writable(self, value: Value) -> bool:
        return "writable" in value.owner.attrs

    def check(self, op: Op) -> None:
        if "restrict" not in op.attrs and op.result.uses:
            error = op.error("to_tensor ops without `restrict` are not supported by One-Shot Analysis")
            raise error.note("`restrict` promises that no other tensor is made from the same buffer")

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        return value.owner.operands[0].type

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        rewriter.replace(op, op.operands[0])


@bufferizable("bufferization.to_buffer")
class ToBuffer(BufferizableOpInterface):
    def writes(self, use: Use, state: AnalysisState) -> bool:
        return "read_only" not in use.op.attrs

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        rewriter.convert(op.use(0), op.result.type)
        rewriter.replace(op, op.operands[0])


@bufferizable("bufferization.materialize_in_destination")
class Materialize(Destination):
    always_in_place = True

    def reads(self, use: Use, state: AnalysisState) -> bool:
        return use.number == 0

    def is_elementwise(self, read: Use, write: Use) -> bool:
        return True

    def insertion(self, op: Op) -> Insertion | None:
        return Insertion(op.use(0), op.use(1), None)

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        source, dest = op.operands
        rewriter.copy(source, dest, f"{op.name} copies its source, which was not computed in its destination")
        rewriter.replace(op, *op.operands[1 : 1 + len(op.results)])
