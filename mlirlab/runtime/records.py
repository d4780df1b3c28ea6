"""The record of a run, as plain data for pictures. In every array, undefined elements are masked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mlirlab.interfaces.semantics.memory import Allocation, Buffer, MemRef, ThreadId
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.semantics.values import Tensor, Undefined
from mlirlab.ir import Error, Op, Value
from mlirlab.runtime.accesses import Access


class History:
    """Every write of a run. Memory at any moment is rebuilt from them, so a trace stores no snapshots."""

    def __init__(self) -> None:
        self.born: dict[Allocation, int] = {}
        """How many turns came before each allocation."""
        self.writes: dict[Allocation, list[tuple[int, Array, Tensor]]] = {}
        """The turn's number, the addresses, and what went there."""
        self._replays: dict[Allocation, tuple[int, Buffer]] = {}

    def buffer_after(self, allocation: Allocation, turns: int) -> Buffer:
        """Stepping forwards goes on from the last answer."""
        writes = self.writes.get(allocation, [])
        done, buffer = self._replays.get(allocation) or (0, Buffer(allocation))
        if done and writes[done - 1][0] >= turns:
            done, buffer = 0, Buffer(allocation)
        while done < len(writes) and writes[done][0] < turns:
            _, addresses, contents = writes[done]
            Tensor(buffer.data, buffer.marks).assign(addresses, contents)
            done += 1
        self._replays[allocation] = done, buffer
        return buffer


@dataclass(frozen=True, eq=False)
class Memory(Mapping[Allocation, Array]):
    """The contents of every buffer that has been allocated by some moment."""

    history: History = field(repr=False)
    turns: int
    """How many turns have been taken."""

    def __getitem__(self, allocation: Allocation) -> Array:
        if self.history.born[allocation] > self.turns:
            raise KeyError(allocation)
        buffer = self.history.buffer_after(allocation, self.turns)
        return Tensor(buffer.data, buffer.marks).to_numpy().reshape(allocation.shape)

    def __iter__(self) -> Iterator[Allocation]:
        return (allocation for allocation, born in self.history.born.items() if born <= self.turns)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def show(self, value: Any) -> Any:
        """A value of the interpreter as an array or a number."""
        if isinstance(value, MemRef):
            buffer = self.history.buffer_after(value.buffer.allocation, self.turns)
            value = MemRef(buffer, value.offset, value.shape, value.strides).live
        if isinstance(value, Tensor):
            return value.to_numpy()
        return np.ma.masked if isinstance(value, Undefined) else value


@dataclass(frozen=True, eq=False)
class Turn:
    """One op that touched memory."""

    thread: ThreadId
    op: Op
    accesses: tuple[Access, ...]
    memory: Memory
    """As it is after the turn."""


@dataclass(frozen=True)
class Tile:
    """A part of a larger tensor or memref."""

    source: Value
    """The whole, found by looking through any slices of slices."""
    shape: tuple[int, ...]
    """The whole's shape."""
    ranges: tuple[range, ...]
    """The part's indices in each dimension of the whole."""

    @property
    def mask(self) -> Array:
        mask = np.zeros(self.shape, bool)
        mask[np.ix_(*(np.array(part, int) for part in self.ranges))] = True
        return mask


@dataclass(frozen=True, eq=False)
class Event:
    """One execution of one op. An op with regions comes after the ops inside it."""

    op: Op
    thread: ThreadId
    iteration: tuple[tuple[Op, tuple[int, ...]], ...]
    """The loops around it, outermost first, each with its counters."""
    tiles: tuple[Tile | None, ...]
    """For each operand, the tile that it is, or that it was computed into."""
    window: Tile | None
    """For a slice op, the part that it takes or replaces."""
    _operands: Sequence[Any] = field(repr=False)
    _results: Sequence[Any] = field(repr=False)
    _before: Memory = field(repr=False)
    _after: Memory = field(repr=False)

    @property
    def operands(self) -> tuple[Any, ...]:
        """What the op saw. A memref is shown by its contents."""
        return tuple(map(self._before.show, self._operands))

    @property
    def results(self) -> tuple[Any, ...]:
        return tuple(map(self._after.show, self._results))


@dataclass(frozen=True, eq=False)
class Phase:
    """What the threads of one GPU block did from one barrier to the next."""

    block: ThreadId
    barrier: Op | None
    """The barrier that ends it; None for the end of the kernel."""
    turns: tuple[Turn, ...]
    memory: Memory
    """As it is at the end."""
    launch: int
    """How many launches of the run came before this block's."""
    buffers: tuple[Allocation, ...]
    """Those that the block and its threads have by then."""

    @property
    def start(self) -> Memory:
        """As it was before the first turn."""
        return Memory(self.memory.history, self.turns[0].memory.turns - 1) if self.turns else self.memory


class Traffic(NamedTuple):
    """How many elements were read and written."""

    reads: int = 0
    writes: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """One run, whole or partial."""

    results: tuple[Any, ...]
    """Empty unless the run has finished."""
    finished: bool
    error: Error | None
    """What `run` would have raised. Everything up to it is recorded."""
    printed: str
    threads: tuple[ThreadId, ...]
    """Those of parallel loops and kernels, GPU blocks included, in the order of their paths."""
    waiting: tuple[tuple[ThreadId, Op], ...]
    """In a partial run, who could take the next turn, and with which op."""
    allocations: tuple[Allocation, ...]
    turns: tuple[Turn, ...]
    memory: Memory
    """As it is at the end."""
    events: tuple[Event, ...]
    events_complete: bool
    """False if the run was too long for all its events to be kept."""
    phases: tuple[Phase, ...]
    counts: Mapping[str, Traffic]
    """For `global`, `workgroup` and `private` memory."""

    @property
    def bytes_allocated(self) -> int:
        """What the program itself allocated: not its arguments, globals or tensors."""
        return sum(a.bytes for a in self.allocations if a.kind in ("alloc", "alloca", "workgroup", "private"))

    def __repr__(self) -> str:
        state = "failed" if self.error else "finished" if self.finished else "stopped"
        return f"<trace: {len(self.threads)} threads, {len(self.turns)} turns, {state}>"
