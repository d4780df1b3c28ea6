"""Memory at run time: a buffer is a row of elements, and a memref is a strided view of one."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from mlirlab.interfaces.semantics.numbers import Array, Fault
from mlirlab.interfaces.semantics.values import MARK, Tensor, check_size
from mlirlab.ir import MemRefType, Op, Type, Value

_SPACES = {"workgroup": "workgroup", "3": "workgroup", "private": "private", "5": "private"}


@dataclass(frozen=True)
class ThreadId:
    """Which thread: one entry for each parallel loop around it. A GPU block counts as such a loop."""

    path: tuple[int, ...] = ()
    """The thread's number in each loop, counted from 0. A schedule names threads by this."""
    coordinates: tuple[tuple[int, ...], ...] = ()
    """The values of its induction variables, or its x, y and z."""
    kinds: tuple[str, ...] = ()
    """`block` or `thread`."""

    def __str__(self) -> str:
        levels = zip(self.kinds, self.coordinates, strict=True)
        names = [f"{kind} {point[0] if len(point) == 1 else point}" for kind, point in levels]
        return " of ".join(reversed(names)) or "the main thread"


@dataclass(frozen=True, eq=False)
class Allocation:
    """A buffer as a picture shows it: where it came from, whose it is, and how large."""

    name: str
    op: Op
    value: Value | None
    kind: str
    """`argument`, `alloc`, `alloca`, `global`, `constant`, `workgroup`, `private`, or `result` for the
    tensor that the threads of a parallel loop build together."""
    space: str
    """`global`, `workgroup` or `private`."""
    thread: ThreadId
    start: Tensor = field(repr=False)
    bytes: int

    @property
    def shape(self) -> tuple[int, ...]:
        return self.start.shape

    @property
    def initial(self) -> Array:
        """The contents at the start. Elements that were never written are masked."""
        return self.start.to_numpy()


class Buffer:
    """The live contents of an allocation."""

    def __init__(self, allocation: Allocation) -> None:
        self.allocation = allocation
        start = allocation.start
        self.data = start.data.flatten()
        self.marks = np.zeros(self.data.shape, MARK) if start.marks is None else start.marks.flatten()
        self.ended_by: Op | None = None
        self.within: tuple[Buffer, int] | None = None
        """If this is a buffer of bytes seen as another type: that buffer, and the first byte."""

    def seen_as(self, dtype: np.dtype[Any], start: int, length: int) -> Buffer:
        """Some of its bytes as larger elements. Each has the mark of its first byte."""
        other = copy.copy(self)
        other.data = self.data[start : start + length].view(dtype)
        other.marks = self.marks[start : start + length : dtype.itemsize]
        other.within = self, start
        return other


@dataclass(eq=False)
class MemRef:
    """Element `(i, j)` is element `offset + i * strides[0] + j * strides[1]` of the buffer."""

    buffer: Buffer
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @cached_property
    def live(self) -> Tensor:
        """The elements themselves, not a copy: what is assigned to them goes into the buffer."""
        return Tensor(self._view(self.buffer.data), self._view(self.buffer.marks))

    def _view(self, flat: Array) -> Array:
        return as_strided(flat[self.offset :], self.shape, [step * flat.strides[0] for step in self.strides])

    def address(self, index: Sequence[Any]) -> int:
        return self.offset + sum([i * step for i, step in zip(index, self.strides, strict=True)])

    def addresses(self) -> Array:
        """Where each element is in the buffer."""
        return np.asarray(self.address(np.indices(self.shape, sparse=True)))

    def window(self, ranges: Sequence[range]) -> MemRef:
        strides = tuple(step * part.step for step, part in zip(self.strides, ranges, strict=True))
        offset = self.address([part.start for part in ranges])
        return MemRef(self.buffer, offset, tuple(map(len, ranges)), strides)

    def overlaps(self, other: MemRef) -> bool:
        return self.buffer is other.buffer and bool(np.shares_memory(self.live.data, other.live.data))

    def is_same_view(self, other: MemRef) -> bool:
        same_layout = (self.offset, self.shape, self.strides) == (other.offset, other.shape, other.strides)
        return self.buffer is other.buffer and same_layout


def row_major(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


LAYOUTS = ("dense", "spread", "transposed")
"""Ways to fill in the question marks of a layout. The last two leave gaps between the elements."""


def lay_out(contents: Tensor, type: Type, way: str = "dense") -> tuple[Tensor, int, tuple[int, ...]]:
    """What a new buffer must hold, and the offset and strides at which `type` then finds `contents`."""
    shape, dense = contents.shape, row_major(contents.shape)
    if not isinstance(type, MemRefType) or type.layout is None:
        return contents, 0, dense
    layout = type.strided
    if layout is None or any(step is not None and step < 0 for step in (*layout.strides, layout.offset)):
        raise Fault(f"cannot make a buffer with the layout {type.layout}")
    gap = LAYOUTS.index(way)
    offset, strides = 3 * gap if layout.offset is None else layout.offset, list(layout.strides)
    reach = 1 + gap + sum(max(size - 1, 0) * (step or 0) for size, step in zip(shape, strides, strict=True))
    axes = range(len(shape))
    for axis in axes if way == "transposed" else reversed(axes):
        if strides[axis] is None:  # any stride will do that keeps the elements apart
            strides[axis], reach = reach, reach * shape[axis] + gap
    steps = tuple(step or 0 for step in strides)
    if (offset, steps) == (0, dense):
        return contents, 0, dense
    check_size([offset + reach])
    flat = Tensor(np.zeros(offset + reach, contents.data.dtype))
    grids = np.indices(shape, sparse=True)
    flat.assign(offset + sum(grid * step for grid, step in zip(grids, steps, strict=True)), contents)
    return flat, offset, steps


def space_of(type: Type) -> str:
    """Spaces 3 and 5 are the numbers that GPU targets give to workgroup and private memory."""
    written = getattr(type, "space", None) or ""
    return _SPACES.get(written.rpartition("<")[2].rstrip(">").partition(":")[0].strip(), "global")
