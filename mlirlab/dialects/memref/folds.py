"""Folding views of buffers."""

from __future__ import annotations

from mlirlab.interfaces.folding import Replacement, fold, known_dimension, same_type, with_constants
from mlirlab.interfaces.ops import shape_of
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.tiling import cast, take
from mlirlab.ir import Builder, Op

fold("memref.dim")(known_dimension)
fold("memref.cast")(same_type)


@fold("memref.subview")
def constant_indices(op: Op, builder: Builder) -> Replacement:
    """Constant offsets, sizes and strides become part of the type."""
    source, window = op.operands[0], with_constants(Slice.of(op), op.operands[0])
    if window == Slice.of(op) or len(shape_of(source)) != len(shape_of(op.result)):
        return None
    return [cast(builder, take(builder, source, window).result, op.result.type)]


@fold("memref.copy")
def onto_itself(op: Op, builder: Builder) -> Replacement:
    """A copy of a buffer onto itself does nothing."""
    return [] if op.operands[0] is op.operands[1] else None
