"""The GPU simulator. A launch starts its blocks, and each block starts its threads.

That nesting is all there is to GPU memory: a workgroup buffer is allocated by the block, before its
threads start, and a private buffer by each thread.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from mlirlab.dialects.arith.meaning import combiner
from mlirlab.dialects.gpu.launch import WORKGROUP_COUNT
from mlirlab.dialects.memref.meaning import copy, dealloc
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Fault
from mlirlab.interfaces.semantics.protocol import (
    Barrier,
    Fork,
    Run,
    Running,
    Thread,
    Values,
    on_memrefs,
    pass_on,
    prepares,
    runs,
    unwritten,
)
from mlirlab.interfaces.semantics.values import Tensor, defined
from mlirlab.ir import LimitError, Op, ShapedType, Value
from mlirlab.ir.limits import limits

Point = tuple[int, ...]
_CONFIGURATION = ("block_id", "thread_id", "grid_dim", "block_dim")
"""The first twelve arguments of a launch's region, three of each."""

runs("gpu.terminator", "gpu.return", "gpu.yield")(pass_on)


@runs("gpu.launch")
def launch(op: Op, thread: Thread, *operands: Any) -> Running:
    def body(worker: Thread, buffers: Values) -> Running:
        configuration = [number for name in _CONFIGURATION for number in worker.gpu[name]]
        return worker.run_region(op.regions[0], [*configuration, *buffers])

    yield _blocks(op, thread, op, 12, body)
    return [None] * len(op.results)


@runs("gpu.launch_func")
def launch_func(op: Op, thread: Thread, *operands: Any) -> Running:
    kernel = thread.lookup(op, op.attrs["kernel"])
    if not kernel.regions or not kernel.regions[0].blocks:
        raise Fault(f"launches {op.attrs['kernel']}, which has no body to run")
    for name, prefix in (("known_grid_size", "gridSize"), ("known_block_size", "blockSize")):
        if name in kernel.attrs and (sizes := _sizes(op, thread, prefix)) != kernel.attrs[name].values:
            known = kernel.attrs[name].values
            raise Fault(f"launches with the sizes {sizes}, but the kernel's {name} is {known}")
    arguments = [operands[number] for number in op.groups()["kernelOperands"]]

    def body(worker: Thread, buffers: Values) -> Running:
        return worker.call(kernel, [*arguments, *buffers])

    yield _blocks(op, thread, kernel, len(arguments), body)
    return [None] * len(op.results)


def _blocks(
    op: Op, host: Thread, kernel: Op, leading: int, body: Callable[[Thread, Values], Running]
) -> Fork:
    """The kernel may be any kind of function. Its buffers come after its `leading` other arguments."""
    if host.gpu:
        raise Fault("is inside a kernel, and only the host can launch one")
    if op.group("clusterSizeX"):
        raise Fault("uses clusters of blocks, which the simulator does not have")
    grid, block = _sizes(op, host, "gridSize"), _sizes(op, host, "blockSize")
    if min(*grid, *block) < 0:
        raise Fault(f"has a negative size: {grid} blocks of {block} threads")
    if (count := math.prod(grid) * math.prod(block)) > limits.threads:
        raise Fault(f"starts {count:,} threads; {limits.describe('threads')}", LimitError)
    middle = leading + (kernel.attrs[WORKGROUP_COUNT].value if WORKGROUP_COUNT in kernel.attrs else 0)
    shared, own = kernel.body.arguments[leading:middle], kernel.body.arguments[middle:]

    def run_block(leader: Thread, block_id: Point) -> Running:
        workgroup = [_attribution(kernel, leader, value, "workgroup") for value in shared]

        def run_thread(worker: Thread, thread_id: Point) -> Running:
            worker.gpu = dict(zip(_CONFIGURATION, (block_id, thread_id, grid, block), strict=True))
            private = [_attribution(kernel, worker, value, "private") for value in own]
            return body(worker, [*workgroup, *private])

        yield Fork(op, "thread", _points(block), run_thread)
        return ()

    return Fork(op, "block", _points(grid) if count else [], run_block)


def _sizes(op: Op, thread: Thread, prefix: str) -> Point:
    return tuple(thread.values[op.operand(prefix + axis)].__index__() for axis in "XYZ")


def _points(sizes: Point) -> list[Point]:
    """In the order that GPUs number them: x runs fastest."""
    return [(x, y, z) for z in range(sizes[2]) for y in range(sizes[1]) for x in range(sizes[0])]


def _attribution(kernel: Op, owner: Thread, value: Value, kind: str) -> MemRef:
    if not (isinstance(value.type, ShapedType) and value.type.is_static):
        raise Fault(f"cannot allocate the attribution {value!r}, because {value.type} has no static size")
    return owner.allocate(kernel, value, kind, unwritten(kernel, owner, value.type))


@runs("gpu.global_id", *(f"gpu.{name}" for name in _CONFIGURATION))
def configuration(op: Op, thread: Thread) -> Values:
    if not thread.gpu:
        raise Fault("runs outside a kernel")
    axis = "xyz".index(op.attrs["dimension"].parameter[-1])
    if op.name == "gpu.global_id":
        return [thread.gpu["block_id"][axis] * thread.gpu["block_dim"][axis] + thread.gpu["thread_id"][axis]]
    return [thread.gpu[op.name.removeprefix("gpu.")][axis]]


@runs("gpu.barrier")
def barrier(op: Op, thread: Thread) -> Running:
    if not thread.gpu:
        raise Fault("runs outside a kernel")
    yield Barrier(op)
    return ()


@runs("gpu.wait", "gpu.host_register")
def wait(op: Op, thread: Thread, *tokens: None) -> Values:
    """A launch has always finished when the next op starts, so a token carries nothing.

    And host and device share one memory here.
    """
    return [None] * len(op.results)


@runs("gpu.alloc")
def alloc(op: Op, thread: Thread, *operands: Any) -> Values:
    memref, *token = op.results
    contents = unwritten(op, thread, memref.type, [operands[at] for at in op.groups()["dynamicSizes"]])
    return [thread.allocate(op, memref, "alloc", contents), *[None] * len(token)]


@runs("gpu.dealloc", touches_memory=on_memrefs)
def free(op: Op, thread: Thread, *operands: Any) -> Values:
    dealloc(op, thread, operands[-1])
    return [None] * len(op.results)


@runs("gpu.memcpy", touches_memory=on_memrefs)
def memcpy(op: Op, thread: Thread, *operands: Any) -> Values:
    copy(op, thread, source=operands[-1], target=operands[-2])
    return [None] * len(op.results)


@runs("gpu.printf")
def printf(op: Op, thread: Thread, *operands: Any) -> Values:
    """Python's `%` knows C's formats, but for the letters that give a width in bits."""
    numbers = tuple(defined(Tensor.of(value, np.asarray(value).dtype)).item() for value in operands)
    format = re.sub(r"(%[-+ #0-9.]*)(?:hh?|ll?|z)(?=[diuxXofeg])", r"\1", op.attrs["format"])
    try:
        thread.print(format % numbers)
    except (TypeError, ValueError) as problem:
        raise Fault(f"has a format that does not fit its operands: {problem}") from None
    return ()


@prepares("gpu.all_reduce", suspends=True)
def all_reduce(op: Op) -> Run:
    """All threads of a block hand in a value and wait. The first combines them, and all take the result."""
    offers: dict[Point, dict[int, Any]] = defaultdict(dict)
    totals: dict[Point, Any] = {}
    combine = combiner(op.attrs["op"].parameter.split()[-1], op.result.type, op) if "op" in op.attrs else None

    def run(thread: Thread, value: Any) -> Running:
        if not thread.gpu:
            raise Fault("runs outside a kernel")
        block, number = thread.id.path[:-1], thread.id.path[-1]
        offers[block][number] = value
        yield Barrier(op)
        if number == 0:
            for _, other in sorted(offers.pop(block).items())[1:]:
                if combine:
                    value = combine(thread, value, other)
                else:
                    (value,) = yield from thread.run_region(op.regions[0], (value, other))
            totals[block] = value
        yield Barrier(op)
        return [totals[block]]

    return run
