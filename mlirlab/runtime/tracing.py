"""A trace: the record of a run, as plain data for people. In every array, undefined elements are masked."""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mlirlab.analysis.verifier import verify
from mlirlab.interfaces.semantics.memory import Allocation, MemRef, ThreadId
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.semantics.values import Tensor, Undefined
from mlirlab.ir import Error, LimitError, Op
from mlirlab.runtime.accesses import Access, Window, size_of, store
from mlirlab.runtime.arguments import find_function
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.racing import Race, races_in
from mlirlab.runtime.record import Detail, Execution, Iteration, Record
from mlirlab.runtime.running import Outcome, execute
from mlirlab.runtime.schedule import Schedule, as_schedule

_TOO_LONG = "the run is too long for all its values to be kept"


class History:
    """Memory at any moment is rebuilt from the writes, so a trace stores no snapshots.

    A moment is a position in the record's timeline.
    """

    def __init__(self, record: Record) -> None:
        self.born: dict[Allocation, int] = {}
        self._writes: dict[Allocation, list[tuple[int, Access]]] = defaultdict(list)
        self._latest: dict[Allocation, tuple[int, Tensor]] = {}
        for moment, entry in enumerate(record.timeline):
            if isinstance(entry, Allocation):
                self.born[entry] = moment
                continue
            for access in entry.accesses:
                if access.writes and not access.frees:
                    self._writes[access.buffer].append((moment, access))

    def contents(self, allocation: Allocation, moment: int) -> Tensor:
        """The flattened buffer just before that moment. Stepping forwards goes on from the last answer."""
        writes = self._writes[allocation]
        wanted = bisect.bisect_left(writes, moment, key=lambda write: write[0])
        done, contents = self._latest.get(allocation, (0, None))
        if contents is None or done > wanted:
            done, contents = 0, allocation.start.map(lambda array: array.flatten())
        for _, access in writes[done:wanted]:
            if access.values is None:
                raise LimitError(_TOO_LONG)
            store(contents, access.where, access.values)
        self._latest[allocation] = wanted, contents
        return contents


@dataclass(frozen=True, eq=False)
class Memory(Mapping[Allocation, Array]):
    """The contents of every buffer that has been allocated by some moment."""

    history: History = field(repr=False)
    moment: int

    def __getitem__(self, allocation: Allocation) -> Array:
        if self.history.born[allocation] >= self.moment:
            raise KeyError(allocation)
        return self.history.contents(allocation, self.moment).to_numpy().reshape(allocation.shape)

    def __iter__(self) -> Iterator[Allocation]:
        return (allocation for allocation, born in self.history.born.items() if born < self.moment)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def show(self, value: Any) -> Any:
        """A value of the interpreter as an array or a number."""
        if isinstance(value, MemRef):
            flat = self.history.contents(value.buffer.allocation, self.moment)
            value = flat.map(Window(value.offset, value.shape, value.strides).of)
        if isinstance(value, Tensor):
            return value.to_numpy()
        return np.ma.masked if isinstance(value, Undefined) else value


@dataclass(frozen=True, eq=False)
class Event:
    """One execution of one op."""

    op: Op
    thread: ThreadId
    iteration: Iteration
    accesses: Sequence[Access]
    memory: Memory
    """As it is afterwards."""
    _execution: Execution = field(repr=False)

    @property
    def operands(self) -> tuple[Any, ...]:
        """What the op saw. A memref is shown by its contents."""
        return tuple(map(Memory(self.memory.history, self.memory.moment - 1).show, self._execution.operands))

    @property
    def results(self) -> tuple[Any, ...]:
        return tuple(map(self.memory.show, self._execution.results))


class Traffic(NamedTuple):
    """How many elements were read and written."""

    reads: int = 0
    writes: int = 0


class Trace:
    """One run, whole or partial."""

    def __init__(self, outcome: Outcome, record: Record) -> None:
        self.outcome, self.record = outcome, record
        self.finished = outcome.results is not None
        self.printed = "".join(outcome.machine.output)
        self.waiting = tuple(outcome.waiting)
        """In a partial run, who could take the next turn, and with which op."""

    @cached_property
    def results(self) -> tuple[Any, ...]:
        """Empty unless the run has finished."""
        return self.outcome.returned()

    @cached_property
    def error(self) -> Error | None:
        """What `run` would have raised. Everything up to it is recorded."""
        return self.outcome.undefined_output() if self.finished else self.outcome.error

    @cached_property
    def threads(self) -> tuple[ThreadId, ...]:
        """Those of parallel loops and kernels, GPU blocks included, in the order of their paths."""
        return tuple(sorted(self.record.threads, key=lambda thread: thread.path))

    @cached_property
    def allocations(self) -> tuple[Allocation, ...]:
        return tuple(entry for entry in self.record.timeline if isinstance(entry, Allocation))

    @property
    def bytes_allocated(self) -> int:
        """What the program itself allocated: not its arguments, globals or tensors."""
        return sum(a.bytes for a in self.allocations if a.kind in ("alloc", "alloca", "workgroup", "private"))

    @cached_property
    def memory(self) -> Memory:
        """As it is at the end."""
        return Memory(History(self.record), len(self.record.timeline))

    @property
    def events(self) -> tuple[Event, ...]:
        """Every op that ran. An op with regions comes after the ops inside it."""
        if self.record.room <= 0:
            raise LimitError(_TOO_LONG)
        return self._events if self.record.detail >= Detail.OPS else ()

    @cached_property
    def turns(self) -> tuple[Event, ...]:
        """The ops that touched memory."""
        return tuple(event for event in self._events if event.accesses)

    @cached_property
    def _events(self) -> tuple[Event, ...]:
        events = []
        for moment, entry in enumerate(self.record.timeline, 1):
            if isinstance(entry, Execution):
                memory = Memory(self.memory.history, moment)
                events.append(Event(entry.op, entry.thread, entry.iteration, entry.accesses, memory, entry))
        return tuple(events)

    @cached_property
    def counts(self) -> Mapping[str, Traffic]:
        """For `global`, `workgroup` and `private` memory."""
        totals = {space: [0, 0] for space in ("global", "workgroup", "private")}
        for entry in self.record.timeline:
            for access in entry.accesses if isinstance(entry, Execution) else ():
                if access.buffer.kind != "result" and not access.frees:
                    totals[access.buffer.space][access.writes] += size_of(access.where)
        return {space: Traffic(*total) for space, total in totals.items()}

    @cached_property
    def races(self) -> list[Race]:
        return races_in(self.outcome)

    def __repr__(self) -> str:
        state = "failed" if self.error else "finished" if self.finished else "stopped"
        return f"<trace: {len(self.threads)} threads, {len(self.turns)} turns, {state}>"


def trace(
    module: Op,
    function: str,
    *arguments: Any,
    schedule: Schedule | str | Sequence[int] | None = None,
    events: bool = True,
) -> Trace:
    """Run a function and record what happens. The arguments stay as they are.

    A fault in the program does not raise: it ends the trace, and is its `error`. Without `events`, only
    memory is followed, which is faster.
    """
    verify(module)
    entry, record = find_function(module, function), Record(Detail.OPS if events else Detail.MEMORY)
    with Progress(f"tracing @{function}") as progress:
        return Trace(execute(entry, arguments, as_schedule(schedule), progress, record), record)
