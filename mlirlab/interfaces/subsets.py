"""Ops that extract or insert a slice: offsets, sizes and strides. Upstream: SubsetOpInterface."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlirlab.interfaces.ods import mixed, require
from mlirlab.interfaces.value_bounds import Entry, are_equal, expand
from mlirlab.ir import Interface, Op, ShapedType, Size, Trait, Use, Value

SLICE = {name: mixed(f"static_{name}") for name in ("offsets", "sizes", "strides")}
SLICE_FORMAT = "$offsets $sizes $strides attr-dict"


class Slice(NamedTuple):
    """In each dimension, `size` elements, from `offset` on, `stride` apart."""

    offsets: Sequence[int | Value]
    sizes: Sequence[int | Value]
    strides: Sequence[int | Value]

    @staticmethod
    def of(op: Op) -> Slice:
        return Slice(*map(op.mixed, SLICE))

    def same_as(self, other: Slice, equal: Callable[[Entry, Entry], bool] = are_equal) -> bool:
        """Whether the two are the same elements, as far as index arithmetic can show."""
        for mine, theirs in zip(self, other, strict=True):
            if len(mine) != len(theirs) or not all(map(equal, mine, theirs)):
                return False
        return True

    def contains(self, other: Slice) -> bool:
        """Whether all of `other` lies in this slice, as far as index arithmetic can show."""
        for mine, theirs in zip(zip(*self, strict=True), zip(*other, strict=True), strict=True):
            if all(map(are_equal, mine, theirs)):
                continue
            start, size, stride = map(expand, mine)
            offset, length, step = map(expand, theirs)
            before = offset - start
            after = size - before - (length - 1) * step - 1
            if stride.number != 1 or (step.number or 0) < 1:
                return False
            if any(room.number is None or room.number < 0 for room in (before, after)):
                return False
        return True


EXTRACTION: Interface[Callable[[Op], Slice]] = Interface("which slice it extracts")
"""The result is that slice of operand 0."""

INSERTION: Interface[Callable[[Op], Slice]] = Interface("which slice it inserts")
"""The op writes operand 0 over that slice of operand 1, and leaves the rest."""


def extracts_from(use: Use) -> Slice | None:
    """The slice that an op takes of this operand, if it is such an op."""
    if use.number == 0 and use.op in EXTRACTION:
        return EXTRACTION[use.op](use.op)
    return None


def is_parallel_insert(op: Op) -> bool:
    """Whether the op is one of the inserts that end a parallel loop."""
    return op.parent is not None and op.parent.has(Trait.GRAPH) and op in INSERTION and not op.results


def place_before(user: Op) -> Op:
    """What an op needs is made in front of this: the op itself, or the terminator that holds it."""
    return user.parent if user.parent and is_parallel_insert(user) else user


def static(entries: Sequence[int | Value]) -> list[Size]:
    """What a type can say of these entries: an operand is `?`, even if it is a constant."""
    return [entry if isinstance(entry, int) else None for entry in entries]


def dropped_dimensions(sizes: Sequence[Size], shape: Sequence[Size]) -> list[int] | None:
    """The dimensions of size 1 to leave out of `sizes` to get `shape`, if there is a way."""
    dropped, kept = [], 0
    for dimension, size in enumerate(sizes):
        if kept < len(shape) and size == shape[kept]:
            kept += 1
        elif size == 1:
            dropped.append(dimension)
        else:
            return None
    return dropped if kept == len(shape) else None


def kept_axes(op: Op, shape: Sequence[Size]) -> list[int]:
    """The dimensions of a slice that remain in `shape`. The others have size 1 and are dropped."""
    sizes = static(op.mixed("sizes"))
    dropped = dropped_dimensions(sizes, shape) or []
    return [axis for axis in range(len(sizes)) if axis not in dropped]


def verify_slice(op: Op, whole: Value, part: Value) -> None:
    assert isinstance(whole.type, ShapedType)
    assert isinstance(part.type, ShapedType)
    offsets, sizes, strides = map(static, Slice.of(op))
    for name, entries in (("offset", offsets), ("size", sizes), ("stride", strides)):
        if len(entries) != whole.type.rank:
            raise op.error(f"expected {whole.type.rank} {name} values, got {len(entries)}")
        negative = name != "stride" and any(entry is not None and entry < 0 for entry in entries)
        require(not negative, op, f"expected {name}s to be non-negative")
    if whole.type.element != part.type.element:
        raise op.error(f"expected element type to be '{whole.type.element}'")
    if dropped_dimensions(sizes, part.type.shape) is None:
        expected = part.type.with_shape(sizes)
        raise op.error(f"expected type to be '{expected}' or a rank-reduced version. (size mismatch)")
    for dimension, extent in enumerate(whole.type.shape):
        offset, size, stride = offsets[dimension], sizes[dimension], strides[dimension]
        if extent is not None and offset is not None:
            require(offset < extent, op, f"offset {dimension} is out-of-bounds: {offset} >= {extent}")
            if size is not None and stride is not None:
                last = offset + (size - 1) * stride
                if last >= extent:
                    raise op.error(
                        f"slice along dimension {dimension} runs out-of-bounds: {last} >= {extent}"
                    )
