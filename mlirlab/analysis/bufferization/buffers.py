"""The reads and writes of each alias set, kept so that a decision need not look at all of them.

MLIR compares every read of a buffer with every write, for each operand anew. Two shortcuts give the same
answers in about linear time. A set has no conflict within itself, so only pairs across two sets are new.
And a write can only hurt a read if it starts before the read's last run is over, and ends after the
read's definition starts. Both lists are sorted by those times, and a search stops at the first miss.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mlirlab.analysis.bufferization.facts import Facts, region_of
from mlirlab.ir import Op, Use, Value


class Timed(NamedTuple):
    """A write and when it runs, or a read and the time in which a write could hurt it."""

    start: int
    end: int
    use: Use


def _start(timed: Timed) -> int:
    return timed.start


@dataclass
class Buffer:
    """One alias set."""

    reads: list[Timed] = field(default_factory=list)
    writes: list[Timed] = field(default_factory=list)
    """Only those that are in place."""
    read_only: list[Value] = field(default_factory=list)
    racy: list[Use] = field(default_factory=list)
    """Writes by threads to contents that were defined outside their loop."""

    def absorb(self, other: Buffer) -> None:
        for mine, theirs in ((self.reads, other.reads), (self.writes, other.writes)):
            for timed in theirs:
                bisect.insort(mine, timed, key=_start)
        self.read_only += other.read_only
        self.racy += other.racy


def overlapping(reads: list[Timed], writes: list[Timed]) -> Iterator[tuple[Use, Use]]:
    """The pairs of a read and a write whose times overlap."""
    few, many = sorted((reads, writes), key=len)
    for one in few:
        for other in itertools.takewhile(lambda other: other.start <= one.end, many):  # noqa: B023
            if other.end >= one.start:
                yield (one.use, other.use) if few is reads else (other.use, one.use)


class Timeline:
    """Numbers the ops in the order of the text. With `exact` off, everything overlaps everything."""

    def __init__(self, root: Op, facts: Facts, exact: bool) -> None:
        self.facts = facts
        self.times: dict[Op, tuple[int, int]] = {}
        self._clock = itertools.count() if exact else itertools.repeat(0)
        self._number(root, None)

    def _number(self, op: Op, tangle: list[Op] | None) -> None:
        """Between several blocks or regions, the text has no order: all ops in there share one time."""
        blocks = [block for region in op.regions for block in region.blocks]
        group = [] if tangle is None and len(blocks) > 1 else tangle
        start = next(self._clock)
        for inner in (inner for block in blocks for inner in block.ops):
            self._number(inner, group)
        self.times[op] = (start, next(self._clock))
        if tangle is not None:
            tangle.append(op)
        elif group:
            self.times.update(dict.fromkeys(group, self.times[op]))

    def write(self, use: Use) -> Timed:
        return Timed(*self.times[use.op], use)

    def read(self, use: Use) -> Timed:
        definitions = self.facts.definitions(use.value)
        loops = [region.op for region in self.facts.repeating_around(region_of(use.op)) if region.op]
        repeats = [loop for loop in loops if not all(loop.contains(d.block.owner) for d in definitions)]
        start = min(
            (self.times[definition.owner][0] for definition in definitions), default=self.times[use.op][0]
        )
        return Timed(start, self.times[(repeats or [use.op])[-1]][1], use)


class Buffers:
    """The `Buffer` of each alias set of one function."""

    def __init__(self, facts: Facts, timeline: Timeline) -> None:
        self.facts, self.timeline = facts, timeline
        self._buffers: dict[Value, Buffer] = {}  # by the first value of the set

    def of(self, value: Value) -> Buffer:
        values = self.facts.sharing(value)
        if values[0] not in self._buffers:
            uses = [use for alias in values for use in alias.uses]
            buffer = self.with_writes(
                use for use in uses if use in self.facts.in_place and self.facts.writes(use)
            )
            buffer.reads = sorted(
                map(self.timeline.read, filter(self.facts.counts_as_read, uses)), key=_start
            )
            buffer.read_only = [alias for alias in values if not self.facts.is_writable(alias)]
            self._buffers[values[0]] = buffer
        return self._buffers[values[0]]

    def with_writes(self, uses: Iterable[Use]) -> Buffer:
        writes = sorted(map(self.timeline.write, uses), key=_start)
        checked = self.facts.release.privatize_written and self.facts.options.check_parallel_regions
        racy = [write.use for write in writes if checked and outside_definition(self.facts, write.use)]
        return Buffer(writes=writes, racy=racy)

    def touched_by(self, use: Use) -> list[Buffer]:
        """What would become one buffer if `use` were in place. Its own write is a part by itself."""
        values = [use.value, *(alias.value for alias in self.facts.aliases(use))]
        parts = list({id(buffer): buffer for buffer in map(self.of, values)}.values())
        return [*parts, self.with_writes([use] if self.facts.writes(use) else [])]

    def place(self, use: Use, parts: list[Buffer]) -> None:
        largest = max(parts, key=lambda part: len(part.reads) + len(part.writes))
        for part in parts:
            if part is not largest:
                largest.absorb(part)
        self.facts.place(use)
        self._buffers[self.facts.sharing(use.value)[0]] = largest


def outside_definition(facts: Facts, write: Use) -> Value | None:
    """Where the written contents come from, if that is not the parallel loop that the write is in."""
    loop = facts.threads_around(region_of(write.op))
    origins = itertools.chain(*facts.trace_back(write.value, facts.is_definition)) if loop else ()
    return next((value for value in origins if facts.threads_around(value.block.region) is not loop), None)
