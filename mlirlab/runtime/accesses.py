"""One op's reading or writing of a buffer, as race detection and traces record it."""

from dataclasses import dataclass, field

import numpy as np

from mlirlab.interfaces.semantics.memory import Allocation, MemRef, ThreadId
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.ir import Op


@dataclass(slots=True, eq=False)
class Access:
    """`op`, in `thread`, read or wrote some elements of `buffer`."""

    op: Op
    thread: ThreadId
    buffer: Allocation
    writes: bool
    turn: int
    """Which of its own turns the thread was taking, counted from 1."""
    where: int | Array | MemRef = field(repr=False)

    @property
    def addresses(self) -> Array:
        """The elements' positions in the flattened buffer."""
        return np.ravel(self.where.addresses() if isinstance(self.where, MemRef) else self.where)

    @property
    def elements(self) -> list[tuple[int, ...]]:
        return [element_at(self.buffer, address) for address in self.addresses]

    @property
    def mask(self) -> Array:
        """An array of the buffer's shape that is true at the elements."""
        mask = np.zeros(self.buffer.shape, bool)
        mask.reshape(-1)[self.addresses] = True
        return mask

    def __str__(self) -> str:
        return f"{self.thread} {'writes' if self.writes else 'reads'} it with {op_text(self.op)}"


def element_at(buffer: Allocation, address: int) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(address, buffer.shape)))


def op_text(op: Op) -> str:
    return f"{op.name} (line {op.span.line})" if op.span else op.name
