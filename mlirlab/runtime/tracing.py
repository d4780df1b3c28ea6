"""Recording a run."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mlirlab.interfaces.ops import DESTINATIONS, shape_of
from mlirlab.interfaces.semantics.memory import Allocation, Buffer, ThreadId
from mlirlab.interfaces.semantics.protocol import Values
from mlirlab.interfaces.semantics.shapes import slice_reader
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.interfaces.subsets import kept_axes
from mlirlab.ir import Op
from mlirlab.runtime.accesses import Access
from mlirlab.runtime.arguments import find_function
from mlirlab.runtime.interpreter import Interpreter
from mlirlab.runtime.machine import Observer
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.records import Event, History, Memory, Phase, Tile, Trace, Traffic, Turn
from mlirlab.runtime.running import execute
from mlirlab.runtime.schedule import Schedule, as_schedule

EVENT_BYTES = 400_000_000
"""Events keep the tensors that they saw alive. Once those are about this large, no more are recorded."""


class Tracer(Observer):
    """Builds a trace while a program runs."""

    watches_memory = watches_ops = True

    def __init__(self, keep_events: bool) -> None:
        self.history = History()
        self.threads: dict[ThreadId, None] = {}
        self.turns: list[Turn] = []
        self.events: list[Event] = []
        self.phases: list[Phase] = []
        self.counts = dict.fromkeys(("global", "workgroup", "private"), Traffic())
        self.room = EVENT_BYTES if keep_events else 0
        self._pending: list[tuple[Access, Buffer]] = []
        self._block_turns: dict[tuple[int, ...], list[Turn]] = defaultdict(list)
        self._blocks: dict[tuple[int, ...], tuple[int, list[Allocation]]] = {}
        """For each GPU block, the number of its launch and its buffers."""
        self._launches = itertools.count()
        self._tiles: dict[Any, tuple[Tile, list[int]]] = {}
        """For a value that is a tile: which, and the dimensions of the whole that it has."""

    @property
    def memory(self) -> Memory:
        return Memory(self.history, len(self.turns))

    def started(self, threads: Sequence[Interpreter]) -> None:
        self.threads |= dict.fromkeys(thread.id for thread in threads)
        if threads and threads[0].id.kinds[-1] == "block":
            launch = next(self._launches)
            self._blocks |= {block.id.path: (launch, []) for block in threads}

    def allocated(self, buffer: Buffer) -> None:
        self.history.born[buffer.allocation] = len(self.turns)
        if block := _block_of(buffer.allocation.thread):
            self._blocks[block][1].append(buffer.allocation)

    def accessed(self, thread: Interpreter, access: Access, buffer: Buffer) -> None:
        self._pending.append((access, buffer))

    def executed(self, thread: Interpreter, op: Op, operands: Values, results: Values) -> None:
        before = len(self.turns)
        if self._pending:
            self._end_turn(thread.id, op)
        if self.room > 0:
            tiles = tuple(self._tiles[value][0] if value in self._tiles else None for value in operands)
            window = self._follow_tiles(op, operands, results)
            memories = Memory(self.history, before), self.memory
            event = Event(op, thread.id, thread.iteration, tiles, window, operands, results, *memories)
            self.events.append(event)
            owned = [r.data for r in results if isinstance(r, Tensor) and r.data.base is None]
            self.room -= 1_000 + sum(array.nbytes for array in owned)

    def met(self, parent: Interpreter, threads: Sequence[Interpreter], barrier: Op | None) -> None:
        if parent.id.kinds[-1:] == ("block",):
            turns = self._block_turns.pop(parent.id.path, ())
            launch, buffers = self._blocks[parent.id.path]
            self.phases.append(Phase(parent.id, barrier, tuple(turns), self.memory, launch, tuple(buffers)))

    def _end_turn(self, thread: ThreadId, op: Op) -> None:
        for access, buffer in self._pending:
            addresses, allocation = access.addresses, access.buffer
            if access.writes:
                written = Tensor(buffer.data[addresses], buffer.marks[addresses])
                self.history.writes.setdefault(allocation, []).append((len(self.turns), addresses, written))
            if allocation.kind != "result" and buffer.ended_by is not op:
                reads, writes = self.counts[allocation.space]
                more = (0, len(addresses)) if access.writes else (len(addresses), 0)
                self.counts[allocation.space] = Traffic(reads + more[0], writes + more[1])
        accesses = tuple(access for access, _ in self._pending)
        self.turns.append(Turn(thread, op, accesses, Memory(self.history, len(self.turns) + 1)))
        self._pending.clear()
        if block := _block_of(thread):
            self._block_turns[block].append(self.turns[-1])

    def _follow_tiles(self, op: Op, operands: Values, results: Values) -> Tile | None:
        """Note which results are tiles, and give the window of a slice op."""
        groups = op.groups()
        window = None
        if {"offsets", "sizes", "strides"} <= groups.keys():
            number = groups.get("dest", groups["source"]).start
            whole = operands[number]
            ranges = slice_reader(op)(operands, whole.shape)
            everything = Tile(op.operands[number], whole.shape, tuple(map(range, whole.shape)))
            outer, axes = self._tiles.get(whole) or (everything, list(range(len(ranges))))
            parts = list(outer.ranges)
            for axis, part in zip(axes, ranges, strict=True):
                start, step = parts[axis].start, parts[axis].step
                parts[axis] = range(start + part.start * step, start + part.stop * step, part.step * step)
            window = Tile(outer.source, outer.shape, tuple(parts))
            if "dest" not in groups:
                self._tiles[results[0]] = window, [axes[axis] for axis in kept_axes(op, shape_of(op.result))]
        for use, result in zip(DESTINATIONS[op](op) if op in DESTINATIONS else (), results, strict=False):
            if operands[use.number] in self._tiles:
                self._tiles[result] = self._tiles[operands[use.number]]
        return window


def _block_of(thread: ThreadId) -> tuple[int, ...]:
    """The path of the GPU block that a thread is in; empty on the host."""
    return thread.path[: thread.kinds.index("block") + 1] if "block" in thread.kinds else ()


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
    entry, tracer = find_function(module, function), Tracer(events)
    with Progress(f"tracing @{function}") as progress:
        outcome = execute(entry, arguments, as_schedule(schedule), progress, tracer)
    finished = outcome.results is not None
    return Trace(
        results=outcome.returned(),
        finished=finished,
        error=outcome.undefined_output() if finished else outcome.error,
        printed="".join(outcome.machine.output),
        threads=tuple(sorted(tracer.threads, key=lambda thread: thread.path)),
        waiting=tuple(outcome.waiting),
        allocations=tuple(tracer.history.born),
        turns=tuple(tracer.turns),
        memory=tracer.memory,
        events=tuple(tracer.events),
        events_complete=tracer.room > 0,
        phases=tuple(tracer.phases),
        counts=tracer.counts,
    )
