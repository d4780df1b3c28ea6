"""What loops and conditionals do."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

from mlirlab.bounds import limits
from mlirlab.interfaces.ops import LOOP
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Fault, unsigned, width_of, wrap
from mlirlab.interfaces.semantics.protocol import Fork, Running, Thread, pass_on, runs
from mlirlab.ir import Op, Value

runs("scf.yield", "scf.condition")(pass_on)


def _counted(lower: Any, upper: Any, step: Any) -> range:
    if step.__index__() <= 0:
        raise Fault(f"has the step {step}, but a step must be positive")
    return range(lower, upper, step)


def _length(counters: range) -> int:
    """Unlike `len`, this takes a range of any size."""
    return max(0, -((counters.start - counters.stop) // counters.step))


@runs("scf.for")
def for_loop(op: Op, thread: Thread, lower: Any, upper: Any, step: Any, *inits: Any) -> Running:
    counters: Iterable[Any]
    if "unsignedCmp" in op.attrs:
        width = width_of(op.operands[0].type)
        rounds = _counted(*(unsigned(bound.__index__(), width) for bound in (lower, upper, step)))
        counters = (wrap(counter, width) for counter in rounds)
    else:
        counters = rounds = _counted(lower, upper, step)
    if _length(rounds) > limits.steps:
        raise Fault(f"has {_length(rounds):,} rounds, which is too many steps; {limits.describe('steps')}")
    outer = thread.iteration
    carried: Sequence[Any] = inits
    for counter in counters:
        thread.iteration = (*outer, (op, (counter,)))
        carried = yield from thread.run_region(op.regions[0], (counter, *carried))
    thread.iteration = outer
    return carried


@runs("scf.while")
def while_loop(op: Op, thread: Thread, *inits: Any) -> Running:
    outer = thread.iteration
    carried: Sequence[Any] = inits
    for count in itertools.count():
        thread.iteration = (*outer, (op, (count,)))
        condition, *carried = yield from thread.run_region(op.regions[0], carried)
        if not condition:
            break
        carried = yield from thread.run_region(op.regions[1], carried)
    thread.iteration = outer
    return carried


@runs("scf.if")
def if_else(op: Op, thread: Thread, condition: Any) -> Running:
    region = op.regions[0 if condition else 1]
    return (yield from thread.run_region(region, ())) if region.blocks else ()


@runs("scf.execute_region", "scf.forall.in_parallel", "scf.foreach_thread.perform_concurrently")
def execute_region(op: Op, thread: Thread) -> Running:
    return (yield from thread.run_region(op.regions[0], ()))


@runs("scf.forall")
def forall(op: Op, thread: Thread, *operands: Any) -> Running:
    """Inside a thread, a shared output is the tensor as it was before the loop, whatever others insert."""
    carried = LOOP[op](op).iter_args
    inits = [operands[entry.init.number] for entry in carried]
    results = [
        thread.allocate(op, result, "result", init) for result, init in zip(op.results, inits, strict=True)
    ]
    by_argument: dict[Value, MemRef] = {entry.argument: results[entry.result.index] for entry in carried}
    targets = {insert: by_argument[insert.operand("dest")] for insert in op.body.terminator.body.ops}
    yield _threads(op, thread, inits, targets)
    return [result.live.map(lambda array: array.copy()) for result in results]


@runs("scf.foreach_thread")
def foreach_thread(op: Op, thread: Thread, *counts: Any) -> Running:
    """MLIR 15's loop has no shared outputs: result `i` starts as the destination of insert `i`."""
    targets = {}
    for result, insert in zip(op.results, op.body.terminator.body.ops, strict=True):
        destination = insert.operand("dest")
        if op.contains(destination.owner):
            raise Fault("inserts into a tensor made inside the loop, so its result has nothing to start from")
        targets[insert] = thread.allocate(op, result, "result", thread.values[destination])
    yield _threads(op, thread, (), targets)
    return [result.live.map(lambda array: array.copy()) for result in targets.values()]


def _threads(op: Op, parent: Thread, shared: Sequence[Any], targets: dict[Op, MemRef]) -> Fork:
    loop = LOOP[op](op)
    ranges = [
        _counted(*(bound if isinstance(bound, int) else parent.values[bound] for bound in bounds))
        for bounds in zip(loop.lower, loop.upper, loop.steps, strict=True)
    ]
    count = math.prod(map(_length, ranges))
    if count > limits.threads:
        raise Fault(f"starts {count:,} threads; {limits.describe('threads')}")

    def body(thread: Thread, point: tuple[int, ...]) -> Running:
        thread.shared_outs = targets
        thread.iteration = (*thread.iteration, (op, point))
        return thread.run_region(op.regions[0], (*point, *shared))

    return Fork(op, "thread", list(itertools.product(*ranges)) if count else [], body)
