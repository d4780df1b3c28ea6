"""Tensors at run time, and elements that have no defined value.

Beside its numbers a tensor may carry a mark for each element. Zero means "defined". Any other mark is
the number of a `Cause`, which says where the element came from and which op first used it. Marks move
with the elements, and arithmetic passes them on.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from mlirlab.interfaces.semantics.numbers import Array, Fault, SizeFault, dtype_of, scalar
from mlirlab.ir import LimitError, Op, ShapedType, Type, Unsupported, VectorType, element_type
from mlirlab.ir.limits import limits

MARK = np.dtype(np.int32)


@dataclass(frozen=True)
class Cause:
    """Why an element is undefined, and what has happened to it since."""

    origin: Op
    poison: str | None = None
    """What `origin` did to get a poison value. Without it, `origin` made elements and wrote none."""
    reader: Op | None = None
    """The op that took the element out as a scalar."""
    user: Op | None = None
    """The op that first computed with it."""
    thread: str = ""


class UndefinedFault(Fault):
    """An undefined scalar was needed as an index, a size or a condition."""

    def __init__(self, mark: int) -> None:
        super().__init__("needs an element that was never written")
        self.mark = mark


@dataclass(frozen=True, slots=True)
class Undefined:
    """A scalar with no defined value. It can be passed around, but not looked at."""

    mark: int

    def __index__(self) -> NoReturn:
        raise UndefinedFault(self.mark)

    __bool__ = __index__


@dataclass(slots=True, eq=False)
class Tensor:
    """A tensor or a vector. Once an op has returned it, nobody changes its arrays."""

    data: Array
    marks: Array | None = None

    @staticmethod
    def marked(data: Array, marks: Array | None) -> Tensor:
        """A tensor that keeps `marks` only if one is set, so that later ops can take their fast way."""
        return Tensor(data, marks if marks is not None and marks.any() else None)

    @staticmethod
    def of(value: Any, dtype: np.dtype[Any]) -> Tensor:
        """A scalar as a tensor of rank 0. A tensor stays as it is."""
        if isinstance(value, Undefined):
            return Tensor(np.zeros((), dtype), np.array(value.mark, MARK))
        return value if isinstance(value, Tensor) else Tensor(np.array(value, dtype))

    @staticmethod
    def filled(element: Any, type: Type, sizes: Sequence[Any] = ()) -> Tensor:
        """A tensor of `type`, with `sizes` in place of its question marks, that repeats `element`."""
        shape = fill_in(type, sizes)
        check_size(shape)
        return Tensor.of(element, dtype_of(element_type(type))).broadcast(shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    def map(self, move: Callable[[Array], Array]) -> Tensor:
        """Rearrange the elements, and their marks with them."""
        return Tensor.marked(move(self.data), None if self.marks is None else move(self.marks))

    def broadcast(self, shape: Sequence[int]) -> Tensor:
        return self.map(lambda array: np.broadcast_to(array, shape))

    def element(self, index: tuple[int, ...]) -> Any:
        if self.marks is not None and self.marks[index]:
            return Undefined(int(self.marks[index]))
        return scalar(self.data[index])

    def updated(self, index: Any, part: Tensor) -> Tensor:
        """A copy in which `part` stands at `index`."""
        copy = Tensor(self.data.copy(), None if self.marks is None else self.marks.copy())
        copy.assign(index, part)
        return Tensor.marked(copy.data, copy.marks)

    def assign(self, index: Any, part: Tensor) -> None:
        """Change a tensor that is still being built."""
        self.data[index] = part.data
        if self.marks is None and part.marks is not None:
            self.marks = np.zeros(self.shape, MARK)
        if self.marks is not None:
            self.marks[index] = 0 if part.marks is None else part.marks

    def to_numpy(self) -> Array:
        """A copy for the user, in which undefined elements are masked."""
        if self.marks is None or not self.marks.any():
            return np.array(self.data)
        return np.ma.MaskedArray(np.array(self.data), mask=self.marks != 0, fill_value=0)


def shape_text(shape: Sequence[int | None]) -> str:
    return "x".join("?" if size is None else str(size) for size in shape) or "rank 0"


def check_size(shape: Sequence[int]) -> None:
    if any(size < 0 for size in shape):
        raise Fault(f"is given a negative size: {list(shape)}")
    if math.prod(size or 1 for size in shape) > limits.tensor_size:
        raise Fault(f"needs {shape_text(shape)} elements; {limits.describe('tensor_size')}", LimitError)


def check_shape(actual: Sequence[int], expected: Sequence[int | None], what: str) -> None:
    """`what` names the thing that has the `actual` shape."""
    if actual == expected:
        return
    message = f"finds that {what} is {shape_text(actual)}, where {shape_text(expected)} is needed"
    if len(actual) != len(expected):
        raise Fault(message)
    for size, wanted in zip(actual, expected, strict=True):
        if wanted is not None and size != wanted:
            raise SizeFault(message, size, wanted)


def check_index(index: Sequence[Any], shape: Sequence[int]) -> tuple[int, ...]:
    positions = tuple([position.__index__() for position in index])
    for position, size in zip(positions, shape, strict=True):
        if not 0 <= position < size:
            raise Fault(f"is out of bounds: element {list(positions)} of {shape_text(shape)}")
    return positions


def fill_in(type: Type, sizes: Sequence[Any]) -> tuple[int, ...]:
    """The shape of `type`, with `sizes` in place of its question marks."""
    assert isinstance(type, ShapedType)
    if isinstance(type, VectorType) and type.scalable:
        raise Fault("cannot run on a scalable vector, whose length depends on the hardware", Unsupported)
    given = iter(sizes)
    return tuple(next(given).__index__() if size is None else size for size in type.shape)


def defined(tensor: Tensor) -> Array:
    """The numbers, for an op that must look at all of them."""
    if tensor.marks is not None and tensor.marks.any():
        raise UndefinedFault(int(tensor.marks.max()))
    return tensor.data
