"""Where the elements of a view are: the layouts that slicing and reshaping a buffer lead to."""

from collections.abc import Sequence
from dataclasses import replace

from mlirlab.interfaces.subsets import Slice, static
from mlirlab.ir import (
    MemRefType,
    Size,
    StridedLayout,
    TensorType,
    Type,
    UnrankedType,
    element_type,
    product,
    sizes_agree,
)

_IDENTITIES = (None, StridedLayout((1,)))
"""The layouts whose affine map is the identity."""


def _times(a: Size, b: Size) -> Size:
    return 0 if a == 0 or b == 0 else product([a, b])


def subview_type(source: MemRefType, window: Slice, dropped: Sequence[int] = ()) -> MemRefType:
    layout = source.strided
    assert layout
    offsets, sizes, strides = map(static, window)
    terms = [layout.offset, *map(_times, offsets, layout.strides)]
    offset = None if None in terms else sum(term or 0 for term in terms)
    kept = [dimension for dimension in range(source.rank) if dimension not in dropped]
    steps = tuple(_times(strides[dimension], layout.strides[dimension]) for dimension in kept)
    shape = tuple(sizes[dimension] for dimension in kept)
    return replace(source, shape=shape, layout=StridedLayout(steps, offset))


def expanded_type(source: MemRefType, shape: Sequence[Size], groups: Sequence[Sequence[int]]) -> MemRefType:
    layout = source.strided
    if source.layout in _IDENTITIES or layout is None:
        return replace(source, shape=tuple(shape), layout=None)
    strides = [
        _times(stride, product([shape[inner] for inner in group[position + 1 :]]))
        for group, stride in zip(groups, layout.strides, strict=True)
        for position in range(len(group))
    ]
    expanded = StridedLayout(tuple(strides or [1] * len(shape)), layout.offset)
    return replace(source, shape=tuple(shape), layout=expanded)


def collapsed_type(
    source: MemRefType, groups: Sequence[Sequence[int]], certain: bool = False
) -> MemRefType | None:
    """None if the merged dimensions are not next to each other in memory, or with `certain`, may not be."""
    shape = tuple(product([source.shape[dimension] for dimension in group]) for group in groups)
    if source.layout in _IDENTITIES:
        return replace(source, shape=shape, layout=None)
    if (layout := source.strided) is None:
        return None
    strides = []
    for group in groups:
        last = next((dimension for dimension in reversed(group) if source.shape[dimension] != 1), group[0])
        stride = None if source.shape[last] is None and last != group[0] else layout.strides[last]
        strides.append(stride)
        for dimension in reversed(group[1:]):
            stride, outer = _times(stride, source.shape[dimension]), layout.strides[dimension - 1]
            unknown = stride is None or outer is None
            if source.shape[dimension - 1] != 1 and (certain if unknown else stride != outer):
                return None
    return replace(source, shape=shape, layout=StridedLayout(tuple(strides), layout.offset))


def can_cast(before: Type, after: Type) -> bool:
    """Whether the two types can describe the same buffer."""
    if not isinstance(before, MemRefType | UnrankedType) or not isinstance(after, MemRefType | UnrankedType):
        return False
    if element_type(before) != element_type(after) or before.space != after.space:
        return False
    if isinstance(before, UnrankedType) or isinstance(after, UnrankedType):
        return type(before) is not type(after)
    if not sizes_agree(before.shape, after.shape):
        return False
    first, second = before.strided, after.strided
    if before.layout == after.layout or not first or not second:
        return before.layout == after.layout
    return sizes_agree([first.offset, *first.strides], [second.offset, *second.strides])


def can_cast_tensor(before: Type, after: Type) -> bool:
    """The same for tensors, which have no layout."""
    if isinstance(before, TensorType) and isinstance(after, TensorType):
        return before.element == after.element and sizes_agree(before.shape, after.shape)
    return element_type(before) == element_type(after)
