"""A slice becomes a view, an extract a load, and an insert a store or a copy into a view."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlirlab.interfaces.bufferizable import (
    Alias,
    AnalysisState,
    BufferizableOpInterface,
    BufferTypes,
    Destination,
    Rewriter,
    View,
    bufferizable,
    drop_results,
)
from mlirlab.interfaces.layouts import collapsed_type, expanded_type, subview_type
from mlirlab.interfaces.ops import constant_int, shape_of, sizes_in
from mlirlab.interfaces.shapes import reassociation, size_of
from mlirlab.interfaces.subsets import Slice, dropped_dimensions, static
from mlirlab.interfaces.value_bounds import Entry, Sum
from mlirlab.ir import (
    Block,
    Builder,
    IntAttr,
    MemRefType,
    Op,
    Region,
    Result,
    TensorType,
    Type,
    Use,
    Value,
    element_type,
)


@bufferizable("tensor.empty")
class Empty(BufferizableOpInterface):
    def is_undefined(self, result: Result) -> bool:
        return True

    def sizes(self, value: Value, builder: Builder) -> Sequence[Value]:
        return value.owner.operands

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        if op.result.uses:
            rewriter.replace(op, rewriter.allocate(rewriter.types[op.result], op.operands))
        else:
            op.erase()


@bufferizable("tensor.from_elements")
class FromElements(BufferizableOpInterface):
    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        buffer = rewriter.allocate(rewriter.types[op.result], [])
        shape = [size or 0 for size in shape_of(op.result)]
        numbers = [rewriter.builder.index(number) for number in range(max(shape, default=0))]
        places = itertools.product(*(numbers[:size] for size in shape))
        for element, indices in zip(op.operands, places, strict=True):
            rewriter.builder.create("memref.store", value=element, memref=buffer, indices=indices)
        rewriter.replace(op, buffer)


@bufferizable("tensor.dim")
class DimOp(BufferizableOpInterface):
    def reads(self, use: Use, state: AnalysisState) -> bool:
        return False

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        op.name = "memref.dim"


@bufferizable("tensor.extract")
class Extract(BufferizableOpInterface):
    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        op.name = "memref.load"


@bufferizable("tensor.insert")
class Insert(Destination):
    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        super().rewrite(op, rewriter)
        op.name = "memref.store"


class Reshape(View):
    """A view that has a twin of the same name among the memref ops."""

    def view_type(self, op: Op, source: Any) -> Type | None:
        raise NotImplementedError

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        source, space = types.get(value.owner.operands[0]), types.space(value.owner.operands[0])
        return source and (self.view_type(value.owner, source) or types.dynamic(value, space))

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        op.name = op.name.replace("tensor.", "memref.").replace("extract_slice", "subview")
        rewriter.retype(op)


@bufferizable("tensor.cast")
class Cast(Reshape):
    def view_type(self, op: Op, source: Any) -> Type | None:
        ranked = isinstance(source, MemRefType) and isinstance(op.result.type, TensorType)
        return source.with_shape(shape_of(op.result)) if ranked else None

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        if op.operands[0].type == rewriter.types[op.result]:
            rewriter.replace(op, op.operands[0])
        else:
            super().rewrite(op, rewriter)


@bufferizable("tensor.expand_shape")
class ExpandShape(Reshape):
    def view_type(self, op: Op, source: Any) -> Type | None:
        return expanded_type(source, shape_of(op.result), reassociation(op))


@bufferizable("tensor.collapse_shape")
class CollapseShape(Reshape):
    """Dimensions can only be merged if they are next to each other in memory. If not, it takes a copy."""

    def reads(self, use: Use, state: AnalysisState) -> bool:
        return True

    def view_type(self, op: Op, source: Any) -> Type | None:
        packed = replace(source, shape=shape_of(op.result), layout=None)
        return collapsed_type(source, reassociation(op), certain=True) or packed

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        source: Any = op.operands[0].type
        if collapsed_type(source, reassociation(op), certain=True) is None:
            rewriter.repack(op.use(0), replace(source, layout=None))
        super().rewrite(op, rewriter)


def _view_type(op: Op, whole: Any, part: Value) -> MemRefType:
    if not whole.strided:
        raise op.error(f"takes a slice of '{whole}', whose layout is not strided")
    window = Slice.of(op)
    return subview_type(whole, window, dropped_dimensions(static(window.sizes), shape_of(part)) or ())


@bufferizable("tensor.extract_slice")
class ExtractSlice(Reshape):
    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        return [Alias(use, use.op.result, equivalent=False)]

    def view_type(self, op: Op, source: Any) -> Type | None:
        return _view_type(op, source, op.result)


def _copy_into_slice(op: Op, rewriter: Rewriter) -> None:
    """If the source is that very slice, it was computed in place and there is nothing left to do."""
    source, dest = op.operands[:2]
    type, window, view = _view_type(op, dest.type, source), Slice.of(op), source.producer
    is_view_of_dest = view and view.name == "memref.subview" and view.operands[0] is dest
    if view and is_view_of_dest and source.type == type and Slice.of(view) == window:
        return
    target = rewriter.builder.create("memref.subview", [type], source=dest, name="slice", **window._asdict())
    why = f"{op.name} copies its source, which was not computed in that very slice of its destination"
    rewriter.copy(source, target.result, why)


@bufferizable("tensor.insert_slice")
class InsertSlice(Destination):
    def reads(self, use: Use, state: AnalysisState) -> bool:
        """The rest of the destination must survive, which counts as a read, unless there is no rest."""
        offsets, sizes, strides = ([constant_int(entry) for entry in part] for part in Slice.of(use.op))
        is_as_large = None not in sizes and tuple(sizes) == shape_of(use.value)
        return use.number == 0 or not (is_as_large and set(offsets) <= {0} and set(strides) <= {1})

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        _copy_into_slice(op, rewriter)
        rewriter.replace(op, op.operands[1])


@bufferizable("tensor.parallel_insert_slice")
class ParallelInsertSlice(BufferizableOpInterface):
    """It has no result: the loop around it has. In MLIR 15, its destination is that result's buffer."""

    def reads(self, use: Use, state: AnalysisState) -> bool:
        """Where the loop itself need not count as a read, this op does, to keep the other elements."""
        return use.number == 0 or not state.release.shared_outs_always_read or bool(self.aliases(use, state))

    def writes(self, use: Use, state: AnalysisState) -> bool:
        return use.number == 1

    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        if use.number == 1 and (loop := _implicit_loop(use.op)):
            return [Alias(use, loop.results[loop.body.terminator.body.ops.index(use.op)])]
        return []

    def copy_before(self, use: Use) -> Op | None:
        """All threads must write one buffer, so a copy inside the loop would lose their results."""
        return _implicit_loop(use.op) if use.number == 1 else None

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        assert op.parent
        rewriter.builder = replace(Builder.before(op.parent), span=op.span, replaces=op)
        _copy_into_slice(op, rewriter)
        op.erase()


def _implicit_loop(insert: Op) -> Op | None:
    """The loop around an insert, if it has results but no shared outputs."""
    loop = insert.parent.parent if insert.parent else None
    return loop if loop and insert.operands[1].owner is not loop else None


# `pad`, `generate`, `concat` and `splat` have no destination, so each gets a new buffer.


def _allocate(op: Op, rewriter: Rewriter, sizes: Sequence[Entry | Sum]) -> Value:
    """`sizes` has an entry for each dimension."""
    builder, shape = rewriter.builder, shape_of(op.result)
    unknown = [Sum.of(size) for size, known in zip(sizes, shape, strict=True) if known is None]
    dynamic = [builder.index(size.emit(builder, "size")) for size in unknown]
    buffer = rewriter.allocate(rewriter.types[op.result], dynamic)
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
            counter = builder.create("linalg.index", attrs={"dim": IntAttr(axis)}, name=index.name)
            index.replace_uses(counter.result)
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
        rewriter.builder = replace(Builder.after(op), replaces=op)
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
            _copy_to(rewriter, part, buffer, offsets, f"{op.name} copies each of its parts into one buffer")
        rewriter.replace(op, buffer)
