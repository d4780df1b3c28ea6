"""When each read and write can happen. This only makes the analysis fast, and decides nothing.

A write can hurt a read only between the start of the read's definition and the end of the read's last run.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from mlirlab.analysis.bufferization.state import OneShotAnalysisState, region_of
from mlirlab.analysis.dominance import straight_blocks
from mlirlab.ir import Block, Op, Use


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
    for one in few:
        for other in many:
            if other.start > one.end:
                break
            if other.end >= one.start:
                yield (one.use, other.use) if few is reads else (other.use, one.use)


class Timeline:
    """Numbers the ops in the order of the text. With `timed` off, everything overlaps everything."""

    def __init__(self, root: Op, state: OneShotAnalysisState, timed: bool) -> None:
        self.state = state
        self.times: dict[Op, tuple[int, int]] = {}
        self._clock = itertools.count() if timed else itertools.repeat(0)
        self._number(root)

    def _number(self, op: Op) -> None:
        """The ops of a block that may be skipped or repeated last until `op` ends."""
        start = since = next(self._clock)
        earliest = {block: start for region in op.regions for block in region.blocks}
        in_order: dict[Block, bool] = straight_blocks(op.regions[0]) if len(op.regions) == 1 else {}
        for block, runs_once in in_order.items():
            earliest[block] = since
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
        for region in self.state.repeating_around(region_of(use.op)):
            if region.op and not all(region.op.contains(value.block.owner) for value in definitions):
                last = region.op  # this loop repeats the read, and not the definition
        starts = [self.times[definition.owner][0] for definition in definitions]
        return Timed(min(starts, default=self.times[use.op][0]), self.times[last][1], use)
