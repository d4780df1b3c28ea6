"""One op's reading or writing of a buffer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from mlirlab.interfaces.semantics.memory import Allocation, ThreadId, row_major
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import Op


class Window(NamedTuple):
    """A slice of a flat array. However many elements it has, it takes a few numbers to store."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @staticmethod
    def whole(shape: tuple[int, ...]) -> Window:
        return Window(0, shape, row_major(shape))

    def part(self, ranges: Sequence[range]) -> Window:
        pairs = list(zip(ranges, self.strides, strict=True))
        offset = self.offset + sum(part.start * stride for part, stride in pairs)
        return Window(offset, tuple(map(len, ranges)), tuple(part.step * stride for part, stride in pairs))

    def of(self, flat: Array) -> Array:
        """The elements themselves, and not a copy."""
        return as_strided(flat[self.offset :], self.shape, [step * flat.strides[0] for step in self.strides])


Where = int | Array | Window
"""Some elements of a flat array: one address, any addresses, or a slice."""


def size_of(where: Where) -> int:
    return math.prod(where.shape) if isinstance(where, Window) else int(np.size(where))


def addresses_of(where: Where) -> Array:
    if not isinstance(where, Window):
        return np.ravel(where)
    indices = np.indices(where.shape, sparse=True)
    return np.ravel(where.offset + sum(i * stride for i, stride in zip(indices, where.strides, strict=True)))


def take(flat: Array, where: Where) -> Array:
    """A flat copy of these elements."""
    return where.of(flat).flatten() if isinstance(where, Window) else flat[np.ravel(where)]


def put(flat: Array, where: Where, values: Array | int) -> None:
    """`values` is one number, or one for each element."""
    if isinstance(where, Window):
        where.of(flat)[...] = np.reshape(values, where.shape) if np.ndim(values) else values
    else:
        flat[np.ravel(where)] = np.ravel(values)


def store(target: Tensor, where: Where, values: Tensor) -> None:
    """The same for a flat tensor, with the marks of undefined elements."""
    put(target.data, where, values.data)
    if values.marks is not None and target.marks is None:
        target.marks = np.zeros(target.shape, values.marks.dtype)
    if target.marks is not None:
        put(target.marks, where, 0 if values.marks is None else values.marks)


@dataclass(slots=True, eq=False)
class Access:
    """`op`, in `thread`, read or wrote some elements of `buffer`."""

    op: Op
    thread: ThreadId
    buffer: Allocation
    writes: bool
    turn: int
    """Which of its own turns the thread was taking, counted from 1."""
    where: Where = field(repr=False)
    values: Tensor | None = field(default=None, repr=False)
    """What was read or written, if the record keeps that."""
    frees: bool = False

    @property
    def addresses(self) -> Array:
        """The elements' positions in the flattened buffer."""
        return addresses_of(self.where)

    @property
    def elements(self) -> list[tuple[int, ...]]:
        return [element_at(self.buffer, address) for address in self.addresses]

    def __str__(self) -> str:
        return f"{self.thread} {'writes' if self.writes else 'reads'} it with {op_text(self.op)}"


def element_at(buffer: Allocation, address: int) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(address, buffer.shape)))


def op_text(op: Op) -> str:
    return f"{op.name} (line {op.span.line})" if op.span else op.name
