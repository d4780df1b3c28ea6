"""The reads and writes of each alias set, kept so that a decision need not look at all of them.

MLIR compares every read of a buffer with every write, for each operand anew. Two shortcuts give the same
answers in about linear time. A set has no conflict within itself, so only pairs across two sets are new.
And of those, only the pairs that overlap in time are tried; see `Timeline`.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.analysis.dominance import straight_blocks
from mlirlab.ir import Block, Op, Use, Value


@dataclass(eq=False)
class AliasSet:
    """The reads and writes of the values that may share one buffer."""

    reads: list[Timed] = field(default_factory=list)
    writes: list[Timed] = field(default_factory=list)
    """Only those that are in place."""
    read_only: list[Value] = field(default_factory=list)
    racy: list[Use] = field(default_factory=list)
    """Writes by threads to contents that were defined outside their loop."""
    holders: list[Timed] = field(default_factory=list)
    """Those of the writes that are a whole loop or call."""

    def absorb(self, other: AliasSet) -> None:
        lists = (self.reads, other.reads), (self.writes, other.writes), (self.holders, other.holders)
        for mine, theirs in lists:
            for timed in theirs:
                bisect.insort(mine, timed, key=by_start)
        self.read_only += other.read_only
        self.racy += other.racy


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

    def uses_against_holders(self) -> Iterator[tuple[Use, Use]]:
        """Every read or write with every loop or call that writes at the same time."""
        for user, holder in self._pairs:
            if holder.holders:
                yield from overlapping(user.writes, holder.holders)
                yield from overlapping(user.reads, holder.holders)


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
            self._sets[values[0]] = self._collect(values)
        return self._sets[values[0]]

    def _collect(self, values: Sequence[Value]) -> AliasSet:
        state, uses = self.state, [use for value in values for use in value.uses]
        found = self.with_writes(use for use in uses if state.writes_in_place(use))
        reads = [self.timeline.read(use) for use in uses if state.counts_as_read(use)]
        found.reads = sorted(reads, key=by_start)
        found.read_only = [value for value in values if not state.is_writable(value)]
        return found

    def with_writes(self, uses: Iterable[Use]) -> AliasSet:
        writes = sorted(map(self.timeline.write, uses), key=by_start)
        racy = [write.use for write in writes if self.is_racy(write.use)]
        holders = [write for write in writes if self.state.bufferizable(write.use.op).holds_buffers]
        return AliasSet(writes=writes, racy=racy, holders=holders)

    def touched_by(self, use: Use) -> list[AliasSet]:
        """The set of the operand, and those of the results that would reuse its buffer."""
        values = [use.value, *(alias.value for alias in self.state.aliases(use))]
        return list(dict.fromkeys(self.of(value) for value in values))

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


# When each read and write can happen. This only makes the analysis fast, and decides nothing.
# A write can hurt a read only between the start of the read's definition and the end of the read's last run.


class Timed(NamedTuple):
    """A write and when it runs, or a read and the time in which a write could hurt it."""

    start: int
    end: int
    use: Use


def by_start(timed: Timed) -> int:
    return timed.start


def overlapping(reads: list[Timed], writes: list[Timed]) -> Iterator[tuple[Use, Use]]:
    """The pairs of a read and a write whose times overlap. Both lists are sorted by their starts."""
    few, many = sorted((reads, writes), key=len)
    over = 0  # so many have ended before this one starts, and so before all later ones
    for one in few:
        while over < len(many) and many[over].end < one.start:
            over += 1
        for number in range(over, len(many)):
            other = many[number]
            if other.start > one.end:
                break
            if other.end >= one.start:
                yield (one.use, other.use) if few is reads else (other.use, one.use)


class Timeline:
    """Numbers the ops in the order of the text. With `timed` off, everything overlaps everything."""

    def __init__(self, root: Op, state: OneShotAnalysisState, timed: bool) -> None:
        self.state = state
        self.times: dict[Op, tuple[int, int]] = {}
        self.entered: dict[Block, int] = {}
        """The earliest time at which a block may get its arguments."""
        self._clock = itertools.count() if timed else itertools.repeat(0)
        self._number(root)

    def _number(self, op: Op) -> None:
        """The ops of a block that may be skipped or repeated last until `op` ends."""
        start = since = next(self._clock)
        earliest = dict.fromkeys(op.blocks, start)
        in_order: dict[Block, bool] = straight_blocks(op.regions[0]) if len(op.regions) == 1 else {}
        for block, runs_once in in_order.items():
            earliest[block] = self.entered[block] = since
            if runs_once:
                for inner in block.ops:
                    self._number(inner)
                since = next(self._clock)
                del earliest[block]
        end = next(self._clock)
        self.times[op] = (start, end)
        for block, since in earliest.items():
            self.times.update((inner, (since, end)) for outer in block.ops for inner in outer.walk())

    def write(self, use: Use) -> Timed:
        return Timed(*self.times[use.op], use)

    def read(self, use: Use) -> Timed:
        definitions, last = self.state.definitions(use.value), use.op
        for loop in itertools.islice(use.op.ancestors(), 1, None):
            if self.state.repeats(loop) and not all(
                loop.contains(value.block.owner) for value in definitions
            ):
                last = loop  # this loop repeats the read, and not the definition
        starts = map(self._start_of, definitions)
        return Timed(min(starts, default=self.times[use.op][0]), self.times[last][1], use)

    def _start_of(self, definition: Value) -> int:
        if definition.producer is None and definition.block in self.entered:
            return self.entered[definition.block]
        return self.times[definition.owner][0]
