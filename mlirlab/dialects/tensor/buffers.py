"""A slice becomes a view, an extract a load, and an insert a store or a copy into a view."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlirlab.dialects.tensor import building_buffers as building_buffers
from mlirlab.interfaces.bufferizable import (
    Alias,
    AnalysisState,
    BufferizableOpInterface,
    BufferTypes,
    Destination,
    Rewriter,
    View,
    bufferizable,
)
from mlirlab.interfaces.layouts import collapsed_type, expanded_type, subview_type
from mlirlab.interfaces.ops import constant_int, shape_of
from mlirlab.interfaces.shapes import reassociation
from mlirlab.interfaces.subsets import Slice, dropped_dimensions, static
from mlirlab.ir import Builder, MemRefType, Op, Result, TensorType, Type, Use, Value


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
        buffer, shape = (
            rewriter.allocate(rewriter.types[op.result], []),
            [size or 0 for size in shape_of(op.result)],
        )
        numbers = [rewriter.builder.index(number) for number in range(max(shape, default=0))]
        for element, indices in zip(
            op.operands, itertools.product(*(numbers[:size] for size in shape)), strict=True
        ):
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
        source = types.get(value.owner.operands[0])
        return source and (
            self.view_type(value.owner, source) or types.dynamic(value, types.space(value.owner.operands[0]))
        )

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
    if (
        view
        and view.name == "memref.subview"
        and view.operands[0] is dest
        and source.type == type
        and Slice.of(view) == window
    ):
        return
    target = rewriter.builder.create("memref.subview", [type], source=dest, name="slice", **window._asdict())
    why = f"{op.name} copies its source, which was not computed in that very slice of its destination"
    rewriter.copy(source, target.result, why)


@bufferizable("tensor.insert_slice")
class InsertSlice(Destination):
    def reads(self, use: Use, state: AnalysisState) -> bool:
        """The rest of the destination must survive, which counts as a read, unless there is no rest."""
        offsets, sizes, strides = ([constant_int(entry) for entry in part] for part in Slice.of(use.op))
        covers = (
            set(offsets) <= {0}
            and set(strides) <= {1}
            and None not in sizes
            and tuple(sizes) == shape_of(use.value)
        )
        return use.number == 0 or not covers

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
        loop = _implicit_loop(use.op)
        return (
            [Alias(use, loop.results[loop.body.terminator.body.ops.index(use.op)])]
            if loop and use.number == 1
            else []
        )

    def copy_before(self, use: Use) -> Op | None:
        """All threads must write one buffer, so a copy inside the loop would lose their results."""
        return _implicit_loop(use.op) if use.number == 1 else None

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        assert op.parent
        rewriter.builder = Builder(op.parent.block or rewriter.builder.block, op.parent, op.span)
        _copy_into_slice(op, rewriter)
        op.erase()


def _implicit_loop(insert: Op) -> Op | None:
    """The loop around an insert, if it has results but no shared outputs."""
    loop = insert.parent.parent if insert.parent else None
    return loop if loop and insert.operands[1].owner is not loop else None
