"""Moving a slice above the slice or reshape that it is cut from, so that fusion can reach further."""

import math
from collections.abc import Sequence
from typing import Any

from mlirlab.dialects.tensor.folds import more_static_slice
from mlirlab.interfaces.ops import shape_of
from mlirlab.interfaces.shapes import reassociation
from mlirlab.interfaces.subsets import Slice, kept_axes, static
from mlirlab.interfaces.tiling import OffsetsAndSizes, cast, take
from mlirlab.interfaces.value_bounds import Entry, Sum, known
from mlirlab.ir import Builder, Op, TensorType, Value, element_type

Span = tuple[Entry, Entry]
Replacement = Sequence[Value] | None


def hoist(op: Op, builder: Builder) -> tuple[Op, Replacement] | None:
    """A slice of an earlier tensor, and what then replaces the slice `op`."""
    above = op.operands[0].producer
    rule = _RULES.get(above.name) if above else None
    mark = op.previous
    replacement = rule(op, above, builder) if above and rule else None
    if replacement is None:
        return None
    made = op.previous
    while made and made is not mark and made.name != op.name:
        made = made.previous
    assert made
    return made, replacement


def _past_slice(op: Op, above: Op, builder: Builder) -> Replacement:
    offsets, sizes, strides = map(list, Slice.of(above))
    kept = kept_axes(above, shape_of(above.result))
    for axis, offset, size, stride in zip(kept, *Slice.of(op), strict=True):
        offsets[axis] = (Sum.of(offset) * strides[axis] + offsets[axis]).emit(builder, "offset")
        sizes[axis], strides[axis] = size, (Sum.of(stride) * strides[axis]).emit(builder, "stride")
    return take(builder, above.operands[0], Slice(offsets, sizes, strides), op.result.type).results


def _spans(op: Op) -> list[Span] | None:
    """The offset and size in each dimension, of a slice with unit strides that keeps its rank."""
    offsets, sizes, strides = Slice.of(op)
    if any(known(stride) != 1 for stride in strides) or len(sizes) != len(shape_of(op.result)):
        return None
    return [(known(offset), known(size)) for offset, size in zip(offsets, sizes, strict=True)]


def _past_expand(op: Op, above: Op, builder: Builder) -> Replacement:
    """Within each group the slice must be one run: single indices, then a range, then whole dimensions."""
    spans, lengths = _spans(op), [known(length) for length in above.mixed("output_shape")]
    if spans is None:
        return None
    joined = []
    for group in reassociation(above):
        wide = [axis for axis in group if spans[axis][1] != 1]
        if wide and any(spans[axis] != (0, lengths[axis]) for axis in group if axis > wide[0]):
            return None
        offset, size = Sum(0), Sum(1)
        for axis in group:
            offset, size = offset * lengths[axis] + spans[axis][0], size * spans[axis][1]
        joined.append((offset, size))
    offsets = [offset.emit(builder, "offset") for offset, _ in joined]
    box = OffsetsAndSizes(offsets, [size.emit(builder, "size") for _, size in joined])
    return _reshape_slice(op, above, builder, box, "expanded", output_shape=[size for _, size in spans])


def _past_collapse(op: Op, above: Op, builder: Builder) -> Replacement:
    spans, shape = _spans(op), shape_of(above.operands[0])
    if spans is None:
        return None
    split: list[Span] = []
    for span, group in zip(spans, reassociation(above), strict=True):
        parts = _split(span, [shape[axis] for axis in group])
        if parts is None:
            return None
        split += parts
    return _reshape_slice(op, above, builder, OffsetsAndSizes.of(split), "collapsed")


def _reshape_slice(
    op: Op, above: Op, builder: Builder, box: OffsetsAndSizes, name: str, **operands: Any
) -> Replacement:
    """The reshape `above`, of only the `box` that the slice `op` needs."""
    source = take(builder, above.operands[0], box.slice).result
    type = TensorType(tuple(static([known(size) for size in op.mixed("sizes")])), element_type(source.type))
    attrs = {"reassociation": above.attrs["reassociation"]}
    reshaped = builder.create(above.name, [type], src=source, attrs=attrs, name=name, **operands)
    return [cast(builder, reshaped.result, op.result.type)]


def _split(span: Span, lengths: list[int | None]) -> list[Span] | None:
    """A range of a collapsed dimension as a box in the dimensions that were joined, if it is one."""
    offset, size = span
    if sum(length != 1 for length in lengths) == 1:
        return [(0, 1) if length == 1 else span for length in lengths]
    if not (isinstance(offset, int) and isinstance(size, int) and all(lengths)):
        return None
    parts: list[Span] = []
    counts = []
    for axis, length in enumerate(lengths):
        inner = math.prod(other or 1 for other in lengths[axis + 1 :])
        first, last = (position // inner % (length or 1) for position in (offset, offset + size - 1))
        parts.append((first, last - first + 1))
        counts.append(last - first + 1)
    return parts if min(counts) > 0 and math.prod(counts) == size else None


_RULES = {
    "tensor.cast": lambda op, above, builder: more_static_slice(op, builder),
    "tensor.extract_slice": _past_slice,
    "tensor.expand_shape": _past_expand,
    "tensor.collapse_shape": _past_collapse,
}
