"""Folding tensor ops. The folds of `insert_slice` mostly hold for `parallel_insert_slice` too."""

import itertools
from collections.abc import Sequence

from mlirlab.interfaces.folding import (
    before_cast,
    cast_of_cast,
    fits,
    fold,
    is_whole,
    known_dimension,
    same_type,
    with_constants,
)
from mlirlab.interfaces.ops import shape_of, sizes_in
from mlirlab.interfaces.subsets import Slice, kept_axes, place_before, static
from mlirlab.interfaces.tiling import cast, take
from mlirlab.interfaces.value_bounds import Entry, known
from mlirlab.ir import Builder, IntAttr, Op, Rewriter, ShapedType, Type, Value, sizes_agree

INSERTS = ("tensor.insert_slice", "tensor.parallel_insert_slice")

fold("tensor.dim")(known_dimension)
fold("tensor.cast")(same_type)
fold("tensor.cast")(cast_of_cast)


@fold("tensor.empty")
def constant_sizes(op: Op, rewriter: Rewriter) -> None:
    """Constant sizes become part of the type."""
    sizes = [known(size or 0) for size in sizes_in(op.result)]
    dynamic = [size for size in sizes if isinstance(size, Value)]
    if len(dynamic) == len(op.operands) or any(isinstance(size, int) and size < 0 for size in sizes):
        return
    type = _resized(op.result, static(sizes))
    empty = rewriter.create("tensor.empty", [type], dynamicSizes=dynamic, name=op.result.name)
    rewriter.replace_op(op, cast(rewriter, empty.result, op.result.type))


@fold("tensor.extract")
def just_inserted(op: Op, rewriter: Rewriter) -> None:
    """The element that is read has just been inserted."""
    insert = op.operands[0].producer
    same_place = insert and insert.name == "tensor.insert" and insert.operands[2:] == op.operands[1:]
    if insert and same_place:
        rewriter.replace_op(op, insert.operands[0])


def _resized(value: Value, shape: Sequence[int | None]) -> Type:
    assert isinstance(value.type, ShapedType)
    return value.type.with_shape(shape)


def _part_type(op: Op, part: Value, sizes: Sequence[Entry]) -> Type:
    return _resized(part, static([sizes[axis] for axis in kept_axes(op, shape_of(part))]))


@fold("tensor.extract_slice")
def whole_slice(op: Op, rewriter: Rewriter) -> None:
    """The slice is the whole tensor."""
    if is_whole(op, op.operands[0], op.result):
        rewriter.replace_op(op, op.operands[0])


@fold("tensor.extract_slice")
def slice_just_inserted(op: Op, rewriter: Rewriter) -> None:
    """The slice that is taken has just been inserted."""
    insert = op.operands[0].producer
    if not insert or insert.name != "tensor.insert_slice" or insert.operands[0].type != op.result.type:
        return
    if Slice.of(insert).same_as(Slice.of(op)):
        rewriter.replace_op(op, insert.operands[0])


@fold("tensor.extract_slice")
def static_slice(op: Op, rewriter: Rewriter) -> None:
    """Constant indices become numbers, and a cast that only forgets sizes is looked through."""
    if new := more_static_slice(op, rewriter):
        rewriter.replace_op(op, new)


def more_static_slice(op: Op, builder: Builder) -> list[Value] | None:
    source = before_cast(op.operands[0])
    source = source if fits(Slice.of(op), source) else op.operands[0]
    window = with_constants(Slice.of(op), source)
    if source is op.operands[0] and window == Slice.of(op):
        return None
    slice = take(builder, source, window, _part_type(op, op.result, window.sizes))
    slice.result.name = op.result.name
    return [cast(builder, slice.result, op.result.type)]


@fold("tensor.insert_slice")
def whole_insert(op: Op, rewriter: Rewriter) -> None:
    """The insert replaces the whole tensor.

    This must not be done to a `parallel_insert_slice`. It has no result that its source could stand
    for, and without it the loop would give its shared output unchanged.
    """
    if is_whole(op, op.operands[1], op.operands[0]):
        rewriter.replace_op(op, op.operands[0])


@fold("tensor.insert_slice")
def slice_put_back(op: Op, rewriter: Rewriter) -> None:
    """The slice goes back, unchanged, to where it came from."""
    slice, dest = op.operands[0].producer, op.operands[1]
    if not slice or slice.name != "tensor.extract_slice" or slice.operands[0] is not dest:
        return
    if Slice.of(slice).same_as(Slice.of(op)):
        rewriter.replace_op(op, dest)


@fold(*INSERTS)
def static_insert(op: Op, rewriter: Rewriter) -> None:
    """Constant indices become numbers, and a cast that only forgets the source's sizes goes away."""
    old, dest = op.operands[:2]
    source, window = before_cast(old), with_constants(Slice.of(op), dest)
    sizes = list(window.sizes)
    for axis, size in zip(kept_axes(op, shape_of(old)), shape_of(source), strict=True):
        if size is not None and isinstance(sizes[axis], Value):
            sizes[axis] = size
    type, window = _part_type(op, old, sizes), window._replace(sizes=sizes)
    assert isinstance(type, ShapedType)
    if window == Slice.of(op) or not fits(window, dest) or not sizes_agree(type.shape, shape_of(source)):
        return
    rewriter.set_insertion_point(place_before(op))
    _insert_again(op, rewriter, cast(rewriter, source, type), window)


def rank_reduce_insert(op: Op, rewriter: Rewriter) -> None:
    """The source's dimensions of size 1 are dropped: an insert can put them back by itself."""
    source, shape = op.operands[0], shape_of(op.operands[0])
    kept = [axis for axis, size in enumerate(shape) if size != 1]
    if len(kept) == len(shape):
        return
    starts = [0, *(axis + 1 for axis in kept[:-1]), len(shape)] if kept else []
    groups = tuple(tuple(map(IntAttr, range(start, end))) for start, end in itertools.pairwise(starts))
    type, attrs = _resized(source, [shape[axis] for axis in kept]), {"reassociation": groups}
    rewriter.set_insertion_point(place_before(op))
    collapsed = rewriter.create("tensor.collapse_shape", [type], src=source, attrs=attrs, name="collapsed")
    _insert_again(op, rewriter, collapsed.result, Slice.of(op))


def _insert_again(op: Op, rewriter: Rewriter, source: Value, window: Slice) -> None:
    rewriter.set_operand(op, 0, source)
    with rewriter.modify_op_in_place(op):
        for name, entries in window._asdict().items():
            op.set_group(name, entries)
