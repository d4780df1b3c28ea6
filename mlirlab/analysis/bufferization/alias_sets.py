"""The reads and writes of each alias set, kept so that a decision need not look at all of them.

MLIR compares every read of a buffer with every write, for each operand anew. Two shortcuts give the same
answers in about linear time. A set has no conflict within itself, so only pairs across two sets are new.
And of those, only the pairs that overlap in time are tried; see `timeline.py`.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.analysis.bufferization.timeline import Timed, Timeline, by_start, overlapping
from mlirlab.ir import Use, Value


@dataclass(eq=False)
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
        found = self.with_writes(use for use in uses if use in state.in_place and state.writes(use))
        reads = [self.timeline.read(use) for use in uses if state.counts_as_read(use)]
        found.reads = sorted(reads, key=by_start)
        found.read_only = [value for value in values if not state.is_writable(value)]
        return found

    def with_writes(self, uses: Iterable[Use]) -> AliasSet:
        writes = sorted(map(self.timeline.write, uses), key=by_start)
        return AliasSet(writes=writes, racy=[write.use for write in writes if self.is_racy(write.use)])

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
