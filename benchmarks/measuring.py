"""How a ratio is measured: both sides in turn, several times, and the best of each."""

from __future__ import annotations

import gc
import os
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

Work = Callable[[], object]


@dataclass(frozen=True)
class Ratio:
    what: str
    ours: float
    other: float
    target: float
    """The most that `ours / other` should be."""
    unit: str = "ms"

    def __str__(self) -> str:
        ratio = self.ours / self.other
        shown, target = (f"1/{1 / x:,.0f}" if 0 < x < 0.01 else f"{x:.3g}" for x in (ratio, self.target))
        sides = (f"{side:,.{1 if side < 100 else 0}f} {self.unit}" for side in (self.ours, self.other))
        cells = [self.what, *sides, shown, target]
        return f"| {' | '.join(cells)} |"


def milliseconds(work: Work) -> float:
    """Processor time, with that of child processes. Other load on the machine hardly changes it."""

    def clock() -> float:
        times = os.times()
        return time.process_time() + times.children_user + times.children_system

    gc.collect()
    start = clock()
    work()
    return (clock() - start) * 1000


def race(what: str, ours: Work, other: Work, target: float, rounds: int = 5) -> Ratio:
    times = [(milliseconds(ours), milliseconds(other)) for _ in range(rounds)]
    return Ratio(what, min(a for a, _ in times), min(b for _, b in times), target)


def megabytes(work: Work) -> float:
    """The most that Python held at once."""
    gc.collect()
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()
