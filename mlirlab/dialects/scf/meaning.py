"""What loops and conditionals do."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from mlirlab.interfaces.ops import loop_of
from mlirlab.interfaces.semantics.loops import counted, in_parallel, in_sequence
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Fault, unsigned, width_of, wrap
from mlirlab.interfaces.semantics.protocol import Running, Thread, pass_on, runs
from mlirlab.ir import Op, Value

runs("scf.yield", "scf.condition", "scf.reduce", "scf.reduce.return")(pass_on)


@runs("scf.for")
def for_loop(op: Op, thread: Thread, lower: Any, upper: Any, step: Any, *inits: Any) -> Running:
    counters: Iterable[Any]
    if "unsignedCmp" in op.attrs:
        width = width_of(op.operands[0].type)
        rounds = counted(*(unsigned(bound.__index__(), width) for bound in (lower, upper, step)))
        counters = (wrap(counter, width) for counter in rounds)
    else:
        counters = rounds = counted(lower, upper, step)
    return (yield from in_sequence(op, thread, rounds, counters, inits))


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
    carried = loop_of(op).iter_args
    inits = [operands[entry.init.number] for entry in carried]
    tied = zip(op.results, inits, strict=True)
    results = [thread.allocate(op, result, "result", init) for result, init in tied]
    by_argument: dict[Value, MemRef] = {entry.argument: results[entry.result.index] for entry in carried}
    targets = {insert: by_argument[insert.operand("dest")] for insert in op.body.terminator.body.ops}
    yield from in_parallel(op, _ranges(op, thread), inits, targets)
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
    yield from in_parallel(op, _ranges(op, thread), (), targets)
    return [result.live.map(lambda array: array.copy()) for result in targets.values()]


@runs("scf.parallel")
def parallel(op: Op, thread: Thread, *operands: Any) -> Running:
    """The threads' values are combined in the order in which the threads end."""
    totals = [operands[number] for number in op.groups()["initVals"]]
    for values in (yield from in_parallel(op, _ranges(op, thread))):
        for number, region in enumerate(op.body.terminator.regions):
            (totals[number],) = yield from thread.run_region(region, (totals[number], values[number]))
    return totals


def _ranges(op: Op, thread: Thread) -> list[range]:
    loop = loop_of(op)
    return [
        counted(*(thread.values[bound] if isinstance(bound, Value) else bound for bound in bounds))
        for bounds in zip(loop.lower, loop.upper, loop.steps, strict=True)
    ]
