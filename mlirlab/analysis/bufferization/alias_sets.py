"""The reads and writes of each alias set, kept so that a decision need not look at all of them.

MLIR compares every read of a buffer with every write, for each operand anew. Two shortcuts give the same
answers in about linear time. A set has no conflict within itself, so only pairs across two sets are new.
And a write can only hurt a read if it starts before the read's last run is over, and ends after the
read's definition starts. Both lists are sorted by those times, and a search stops at the first miss.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mlirlab.analysis.bufferization.state import OneShotAnalysisState, region_of
from mlirlab.analysis.dominance import straight_blocks
from mlirlab.ir import Block, Op, Use, Value


class Timed(NamedTuple):
    """A write and when it runs, or a read and the time in which a write could hurt it."""

    start: int
    end: int
    use: Use


def _start(timed: Timed) -> int:
    return timed.start


@dataclass
class AliasSet:
    """The reads and writes of the values that may share one buffer."""

    reads: list[Timed] = field(default_factory=list)
    writes: list[Timed] = field(default_factory=list)
    """Only those that are in place."""
    read_only: list[Value] = field(default_factory=list)
    racy: list[Use] = field(default_factory=list)
    """Writes by threads to contents that were defined outside their loop."""

    def absorb(self, other: AliasSet) -> None:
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


class Aliases:
    """Several alias sets, seen as the one that they would become."""

    def __init__(self, parts: list[AliasSet], pairs: Sequence[Sequence[AliasSet]]) -> None:
        self.parts, self._pairs = parts, pairs
        # One example of each, if there is any
        self.write = next((part.writes[0].use for part in reversed(parts) if part.writes), None)
        self.read = next((part.reads[-1].use for part in reversed(parts) if part.reads), None)
        self.read_only = next((part.read_only[0] for part in parts if part.read_only), None)
        self.racy_write = next((part.racy[0] for part in parts if part.racy), None)

    def reads_against_writes(self) -> Iterator[tuple[Use, Use]]:
        """Every read with every write, but for the pairs that are known to be harmless."""
        for reader, writer in self._pairs:
            yield from overlapping(reader.reads, writer.writes)


class Timeline:
    """Numbers the ops in the order of the text. With `timed` off, everything overlaps everything."""

    def __init__(self, root: Op, state: OneShotAnalysisState, timed: bool) -> None:
        self.state = state
        self.times: dict[Op, tuple[int, int]] = {}
        self._clock = itertools.count() if timed else itertools.repeat(0)
        self._number(root)

    def _number(self, op: Op) -> None:
        """An op that may not run, or may run again, lasts until the op around it ends."""
        start, tangled = next(self._clock), list[tuple[int, Block]]()
        for region in op.regions:
            since, straight = start, straight_blocks(region) if len(op.regions) == 1 else {}
            for block in {**straight, **dict.fromkeys(region.blocks)}:
                if straight.get(block):
                    for inner in block.ops:
                        self._number(inner)
                    since = next(self._clock)
                else:
                    tangled.append((since if block in straight else start, block))
        end = next(self._clock)
        self.times[op] = (start, end)
        for since, block in tangled:
            self.times.update((inner, (since, end)) for outer in block.ops for inner in outer.walk())

    def write(self, use: Use) -> Timed:
        return Timed(*self.times[use.op], use)

    def read(self, use: Use) -> Timed:
        definitions = self.state.definitions(use.value)
        loops = [region.op for region in self.state.repeating_around(region_of(use.op)) if region.op]
        repeats = [loop for loop in loops if not all(loop.contains(d.block.owner) for d in definitions)]
        start = min(
            (self.times[definition.owner][0] for definition in definitions), default=self.times[use.op][0]
        )
        return Timed(start, self.times[(repeats or [use.op])[-1]][1], use)


class AliasSets:
    """The alias sets of one function, as they stand after the decisions so far."""

    def __init__(
        self, state: OneShotAnalysisState, timeline: Timeline, is_racy: Callable[[Use], bool]
    ) -> None:
        self.state, self.timeline, self.is_racy = state, timeline, is_racy
        self._sets: dict[Value, AliasSet] = {}  # by the first value of the set

    def of(self, value: Value) -> AliasSet:
        values = self.state.sharing(value)
        if values[0] not in self._sets:
            uses = [use for alias in values for use in alias.uses]
            found = self.with_writes(
                use for use in uses if use in self.state.in_place and self.state.writes(use)
            )
            found.reads = sorted(map(self.timeline.read, filter(self.state.counts_as_read, uses)), key=_start)
            found.read_only = [alias for alias in values if not self.state.is_writable(alias)]
            self._sets[values[0]] = found
        return self._sets[values[0]]

    def with_writes(self, uses: Iterable[Use]) -> AliasSet:
        writes = sorted(map(self.timeline.write, uses), key=_start)
        return AliasSet(writes=writes, racy=[write.use for write in writes if self.is_racy(write.use)])

    def touched_by(self, use: Use) -> list[AliasSet]:
        values = [use.value, *(alias.value for alias in self.state.aliases(use))]
        return list({id(found): found for found in map(self.of, values)}.values())

    def if_in_place(self, use: Use) -> Aliases:
        """What would share a buffer if `use` were in place. Its own write is a part by itself."""
        parts = [*self.touched_by(use), self.with_writes([use] if self.state.writes(use) else [])]
        return Aliases(parts, list(itertools.permutations(parts, 2)))

    def as_they_stand(self, use: Use) -> Aliases:
        """The same without that write, and with the pairs inside each set too."""
        parts = self.touched_by(use)
        return Aliases(parts, list(itertools.product(parts, parts)))

    def merge(self, use: Use, aliases: Aliases) -> None:
        largest = max(aliases.parts, key=lambda part: len(part.reads) + len(part.writes))
        for part in aliases.parts:
            if part is not largest:
                largest.absorb(part)
        self.state.place(use)
        self._sets[self.state.sharing(use.value)[0]] = largest
