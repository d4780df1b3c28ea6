"""Folding views of buffers."""

from mlirlab.interfaces.folding import (
    before_cast,
    cast_of_cast,
    fold,
    known_dimension,
    same_type,
    with_constants,
)
from mlirlab.interfaces.ops import shape_of, sizes_in
from mlirlab.interfaces.shapes import reassociation
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.tiling import cast, take
from mlirlab.ir import Op, Rewriter

fold("memref.dim")(known_dimension)
fold("memref.cast")(same_type)
fold("memref.cast")(cast_of_cast)


@fold("memref.subview")
def constant_indices(op: Op, rewriter: Rewriter) -> None:
    """Constant offsets, sizes and strides become part of the type."""
    source, window = op.operands[0], with_constants(Slice.of(op), op.operands[0])
    if window == Slice.of(op) or len(shape_of(source)) != len(shape_of(op.result)):
        return
    rewriter.replace_op(op, cast(rewriter, take(rewriter, source, window).result, op.result.type))


@fold("memref.copy")
def onto_itself(op: Op, rewriter: Rewriter) -> None:
    """A copy of a buffer onto itself does nothing."""
    if op.operands[0] is op.operands[1]:
        rewriter.erase_op(op)


@fold("memref.copy")
def nothing_to_copy(op: Op, rewriter: Rewriter) -> None:
    """The buffer has no elements."""
    if any(0 in shape_of(value) for value in op.operands):
        rewriter.erase_op(op)


@fold("memref.copy", "memref.load", "memref.store", "memref.dim", "memref.dealloc")
def through_cast(op: Op, rewriter: Rewriter) -> None:
    """The op can as well work on the buffer from before a cast."""
    for number, operand in enumerate(op.operands):
        rewriter.set_operand(op, number, before_cast(operand))


@fold("memref.subview")
def whole_view(op: Op, rewriter: Rewriter) -> None:
    """The view is the whole buffer."""
    source, shape = op.operands[0], shape_of(op.operands[0])
    is_view = source.producer is not None and source.producer.name == op.name
    sizes = [size for size in (sizes_in(source) if is_view else shape) if size is not None]
    if len(shape) != len(shape_of(op.result)) or (None in shape and source.type != op.result.type):
        return
    is_all = Slice.of(op).same_as(Slice([0] * len(shape), sizes, [1] * len(shape)))
    if is_all:
        rewriter.replace_op(op, cast(rewriter, source, op.result.type))


@fold("memref.store", "memref.dealloc")
def never_read(op: Op, rewriter: Rewriter) -> None:
    """Nothing ever reads the buffer."""
    buffer = op.operand("memref")
    if buffer.producer is None or buffer.producer.name not in ("memref.alloc", "memref.alloca"):
        return
    harmless = ("memref.store", "memref.dealloc")
    unread = all(use.op.name in harmless and use.role == "memref" for use in buffer.uses)
    if unread:
        rewriter.erase_op(op)


@fold("memref.collapse_shape", "memref.expand_shape")
def reshaped_back(op: Op, rewriter: Rewriter) -> None:
    """The reshape undoes the one before it."""
    first = op.operands[0].producer
    if first is None or {first.name, op.name} != {"memref.collapse_shape", "memref.expand_shape"}:
        return
    source = first.operands[0]
    undoes = reassociation(first) == reassociation(op) and source.type == op.result.type
    is_plain = op.name == "memref.collapse_shape" or shape_of(source).count(None) < 2
    if undoes and is_plain:
        rewriter.replace_op(op, source)
