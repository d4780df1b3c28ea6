"""What slices of tensors and views of buffers share: offsets, sizes and strides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlirlab.dialects.declare import require
from mlirlab.dialects.indices import Sum, linear_form
from mlirlab.dialects.ports import mixed
from mlirlab.ir import Op, ShapedType, Size, Value

SLICE = {
    "offsets": mixed("static_offsets"),
    "sizes": mixed("static_sizes"),
    "strides": mixed("static_strides"),
}
SLICE_FORMAT = "$offsets $sizes $strides attr-dict"


class Slice(NamedTuple):
    """In each dimension, `size` elements, from `offset` on, `stride` apart."""

    offsets: Sequence[int | Value]
    sizes: Sequence[int | Value]
    strides: Sequence[int | Value]

    @staticmethod
    def of(op: Op) -> Slice:
        return Slice(*map(op.mixed, SLICE))

    def same_as(self, other: Slice, form: Callable[[int | Value], Sum] = linear_form) -> bool:
        """Whether the two are the same elements, as far as index arithmetic can show."""
        return all(list(map(form, a)) == list(map(form, b)) for a, b in zip(self, other, strict=True))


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


def verify_slice(op: Op, whole: Value, part: Value) -> None:
    assert isinstance(whole.type, ShapedType)
    assert isinstance(part.type, ShapedType)
    offsets, sizes, strides = map(static, Slice.of(op))
    for name, entries in (("offset", offsets), ("size", sizes), ("stride", strides)):
        require(
            len(entries) == whole.type.rank,
            op,
            f"expected {whole.type.rank} {name} values, got {len(entries)}",
        )
        negative = name != "stride" and any(entry is not None and entry < 0 for entry in entries)
        require(not negative, op, f"expected {name}s to be non-negative")
    require(
        whole.type.element == part.type.element, op, f"expected element type to be '{whole.type.element}'"
    )
    problem = (
        f"expected type to be '{part.type.with_shape(sizes)}' or a rank-reduced version. (size mismatch)"
    )
    require(dropped_dimensions(sizes, part.type.shape) is not None, op, problem)
    for dimension, (extent, offset, size, stride) in enumerate(
        zip(whole.type.shape, offsets, sizes, strides, strict=True)
    ):
        if extent is not None and offset is not None:
            require(offset < extent, op, f"offset {dimension} is out-of-bounds: {offset} >= {extent}")
            if size is not None and stride is not None:
                last = offset + (size - 1) * stride
                require(
                    last < extent,
                    op,
                    f"slice along dimension {dimension} runs out-of-bounds: {last} >= {extent}",
                )
