"""Running a counted loop's body: one round after another, or each in a thread of its own."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Fault
from mlirlab.interfaces.semantics.protocol import Fork, Running, Thread, Values
from mlirlab.ir import LimitError, Op
from mlirlab.ir.limits import limits


def counted(lower: Any, upper: Any, step: Any) -> range:
    if step.__index__() <= 0:
        raise Fault(f"has the step {step}, but a step must be positive")
    return range(lower, upper, step)


def _length(counters: range) -> int:
    """Unlike `len`, this takes a range of any size."""
    return max(0, -((counters.start - counters.stop) // counters.step))


def in_sequence(op: Op, thread: Thread, rounds: range, counters: Iterable[Any], carried: Values) -> Running:
    if _length(rounds) > limits.steps:
        limit = limits.describe("steps")
        raise Fault(f"has {_length(rounds):,} iterations, which is too many; {limit}", LimitError)
    outer = thread.iteration
    for counter in counters:
        thread.iteration = (*outer, (op, (counter,)))
        carried = yield from thread.run_region(op.regions[0], (counter, *carried))
    thread.iteration = outer
    return carried


def in_parallel(
    op: Op, ranges: Sequence[range], shared: Values = (), targets: dict[Op, MemRef] | None = None
) -> Running:
    """Gives what each thread's terminator was handed, in the order in which the threads ended."""
    count, ends = math.prod(map(_length, ranges)), []
    if count > limits.threads:
        raise Fault(f"starts {count:,} threads; {limits.describe('threads')}", LimitError)

    def body(thread: Thread, point: tuple[int, ...]) -> Running:
        thread.shared_outs = targets or {}
        thread.iteration = (*thread.iteration, (op, point))
        ends.append((yield from thread.run_region(op.regions[0], (*point, *shared))))
        return ()

    yield Fork(op, "thread", list(itertools.product(*ranges)) if count else [], body)
    return ends
