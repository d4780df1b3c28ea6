"""`pad`, `generate`, `concat` and `splat` have no destination, so each gets a new buffer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from mlirlab.interfaces.bufferizable import (
    BufferizableOpInterface,
    BufferTypes,
    Rewriter,
    bufferizable,
    drop_results,
)
from mlirlab.interfaces.layouts import subview_type
from mlirlab.interfaces.ops import shape_of, sizes_in
from mlirlab.interfaces.shapes import size_of
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.value_bounds import Entry, Sum
from mlirlab.ir import Block, Builder, IntAttr, Op, Region, Type, Value, element_type


def _allocate(op: Op, rewriter: Rewriter, sizes: Sequence[Entry | Sum]) -> Value:
    """`sizes` has an entry for each dimension."""
    builder, shape = rewriter.builder, shape_of(op.result)
    unknown = [Sum.of(size) for size, known in zip(sizes, shape, strict=True) if known is None]
    buffer = rewriter.allocate(
        rewriter.types[op.result], [builder.index(size.emit(builder, "size")) for size in unknown]
    )
    buffer.name, buffer.span = op.result.name, op.result.span
    return buffer


def _sizes(builder: Builder, value: Value) -> list[Entry]:
    return [size_of(builder, value, axis) for axis in range(len(shape_of(value)))]


def _copy_to(rewriter: Rewriter, source: Value, buffer: Any, offsets: Sequence[Entry], why: str) -> None:
    window = Slice(offsets, _sizes(rewriter.builder, source), [1] * len(offsets))
    type = subview_type(buffer.type, window)
    part = rewriter.builder.create("memref.subview", [type], source=buffer, name="part", **window._asdict())
    rewriter.copy(source, part.result, why)


def _become_map(op: Op, buffer: Value) -> None:
    """A body that gives one element for each index becomes that of a `linalg.map` with no inputs."""
    builder = Builder.at_start(op.body, op.span)
    for axis, index in enumerate(list(op.body.arguments)):
        if index.uses:
            index.replace_uses(
                builder.create("linalg.index", attrs={"dim": IntAttr(axis)}, name=index.name).result
            )
        op.body.remove_argument(index)
    op.body.add_argument(element_type(buffer.type), "out")
    op.name, op.attrs, op.body.terminator.name = "linalg.map", {}, "linalg.yield"
    op.set_operands([buffer])
    drop_results(op, [buffer])


@bufferizable("tensor.generate")
class Generate(BufferizableOpInterface):
    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        _become_map(op, _allocate(op, rewriter, [size or 0 for size in sizes_in(op.result)]))


@bufferizable("tensor.splat")
class Splat(BufferizableOpInterface):
    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        buffer = _allocate(op, rewriter, [size or 0 for size in sizes_in(op.result)])
        body = Block([element_type(buffer.type)])
        Builder(body, span=op.span).create("linalg.yield", values=op.operands[:1])
        rewriter.builder.create("linalg.map", [], regions=[Region([body])], init=buffer)
        rewriter.replace(op, buffer)


@bufferizable("tensor.pad")
class Pad(BufferizableOpInterface):
    """The whole buffer is filled with padding, and then the source is copied over its middle."""

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        return types.fresh(value, types.space(value.owner.operands[0]))

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        source, low = op.operands[0], op.mixed("low")
        parts = zip(low, _sizes(rewriter.builder, source), op.mixed("high"), strict=True)
        buffer = _allocate(op, rewriter, [Sum.of(before) + size + after for before, size, after in parts])
        _become_map(op, buffer)
        rewriter.builder = Builder.after(op)
        _copy_to(rewriter, source, buffer, low, "tensor.pad copies its source into a larger buffer")


@bufferizable("tensor.concat")
class Concat(BufferizableOpInterface):
    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        builder, axis = rewriter.builder, op.attrs["dim"].value
        starts = [Sum(0)]
        for part in op.operands:
            starts.append(starts[-1] + size_of(builder, part, axis))
        sizes: list[Entry | Sum] = [*_sizes(builder, op.operands[0])]
        sizes[axis] = starts[-1]
        buffer = _allocate(op, rewriter, sizes)
        for part, start in zip(op.operands, starts, strict=False):
            offsets = [start.emit(builder, "offset") if other == axis else 0 for other in range(len(sizes))]
            _copy_to(
                rewriter, part, buffer, offsets, "tensor.concat copies each of its parts into one buffer"
            )
        rewriter.replace(op, buffer)
