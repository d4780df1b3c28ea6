"""The arrays of a picture, and the reads and writes of their cells."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlirlab.interfaces.semantics.memory import ThreadId
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import Op
from mlirlab.runtime.accesses import Where, Window, addresses_of, size_of


@dataclass(eq=False)
class Cells:
    """One array of the picture."""

    name: str
    kind: str
    """`tensor`, `filled` for an `iter_arg` or a shared output, or the kind of an `Allocation`."""
    thread: ThreadId
    start: Tensor
    is_given: bool = False
    """It is an argument of the function that is run."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.start.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def whole(self) -> "View":
        return View(self, Window.whole(self.shape))


class View(NamedTuple):
    """Where in some cells the elements of a tensor or a memref are."""

    cells: Cells
    window: Window


class Bracket(NamedTuple):
    """The name of a slice, with its first and its last address."""

    name: str
    first: int
    last: int


@dataclass(eq=False)
class Touch:
    """One op read or wrote some cells."""

    op: Op
    access: Op
    """The op that really touches the memory: the insert, if the write is drawn as that of its producer."""
    thread: ThreadId
    counters: tuple[tuple[str, int], ...]
    turn: int
    """The touches of one execution of one op have the same number."""
    writes: bool
    cells: Cells
    where: Where
    values: Tensor
    """In any shape. Their row-major order is that of `addresses`."""
    role: str = "drawn"
    """`drawn`; `start` if it only gives the cells their first contents; `hidden` if another stands for it."""
    slice: Bracket | None = None

    @property
    def size(self) -> int:
        return size_of(self.where)

    @property
    def addresses(self) -> Array:
        return addresses_of(self.where)

    @property
    def fills_new_buffer(self) -> bool:
        """Whether it is part of a copy into a buffer that was allocated for that."""
        maker = self.op.previous
        if self.op.name != "memref.copy" or maker is None:
            return False
        return maker.name == "memref.alloc" and maker.result is self.op.operands[1]


def undefined(tensor: Tensor) -> Array:
    """True at each element that was never written."""
    return np.broadcast_to(False, tensor.shape) if tensor.marks is None else tensor.marks != 0


def numbers(tensor: Tensor, positions: Any = slice(None)) -> list[Any]:
    """Some elements in row-major order. One that was never written is None."""
    values, holes = tensor.data.flat[positions].tolist(), undefined(tensor).flat[positions].tolist()
    return [None if is_hole else value for value, is_hole in zip(values, holes, strict=True)]


def are_alike(a: Tensor, b: Tensor) -> bool:
    """Whether the two would be drawn with the same numbers."""
    if a is b:
        return True
    if a.shape != b.shape or not np.array_equal(undefined(a), undefined(b)):
        return False
    return bool(((a.data == b.data) | ((a.data != a.data) & (b.data != b.data)) | undefined(a)).all())
