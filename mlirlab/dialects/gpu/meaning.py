"""The GPU simulator. A launch starts its blocks, and each block starts its threads.

That nesting is all there is to GPU memory: a workgroup buffer is allocated by the block, before its
threads start, and a private buffer by each thread.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from mlirlab.bounds import limits
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Fault
from mlirlab.interfaces.semantics.protocol import Barrier, Fork, Running, Thread, Values, pass_on, runs
from mlirlab.interfaces.semantics.values import Tensor, fill_in
from mlirlab.ir import Op, ShapedType, Value

Point = tuple[int, ...]
_CONFIGURATION = ("block_id", "thread_id", "grid_dim", "block_dim")
"""The first twelve arguments of a launch's region, three of each."""

runs("gpu.terminator", "gpu.return")(pass_on)


@runs("gpu.launch")
def launch(op: Op, thread: Thread, *operands: Any) -> Running:
    def body(worker: Thread, buffers: Values) -> Running:
        configuration = [number for name in _CONFIGURATION for number in worker.gpu[name]]
        return worker.run_region(op.regions[0], [*configuration, *buffers])

    yield _blocks(op, thread, op, op.body.arguments[12:], body)
    return [None] * len(op.results)


@runs("gpu.launch_func")
def launch_func(op: Op, thread: Thread, *operands: Any) -> Running:
    kernel = thread.lookup(op, op.attrs["kernel"])
    if not kernel.regions or not kernel.regions[0].blocks:
        raise Fault(f"launches {op.attrs['kernel']}, which has no body to run")
    for name, prefix in (("known_grid_size", "gridSize"), ("known_block_size", "blockSize")):
        if name in kernel.attrs and (sizes := _sizes(op, thread, prefix)) != kernel.attrs[name].values:
            raise Fault(
                f"launches with the sizes {sizes}, but the kernel's {name} is {kernel.attrs[name].values}"
            )
    arguments = [operands[number] for number in op.groups()["kernelOperands"]]
    attributions = kernel.body.arguments[len(arguments) :]
    yield _blocks(
        op, thread, kernel, attributions, lambda worker, buffers: worker.call(kernel, [*arguments, *buffers])
    )
    return [None] * len(op.results)


def _blocks(
    op: Op, host: Thread, kernel: Op, attributions: Sequence[Value], body: Callable[[Thread, Values], Running]
) -> Fork:
    if host.gpu:
        raise Fault("is inside a kernel, and only the host can launch one")
    if op.group("clusterSizeX"):
        raise Fault("uses clusters of blocks, which the simulator does not have")
    grid, block = _sizes(op, host, "gridSize"), _sizes(op, host, "blockSize")
    if min(*grid, *block) < 0:
        raise Fault(f"has a negative size: {grid} blocks of {block} threads")
    if (count := math.prod(grid) * math.prod(block)) > limits.threads:
        raise Fault(f"starts {count:,} threads; {limits.describe('threads')}")
    shared = kernel.attrs["workgroup_attributions"].value if "workgroup_attributions" in kernel.attrs else 0

    def run_block(leader: Thread, block_id: Point) -> Running:
        workgroup = [_attribution(kernel, leader, value, "workgroup") for value in attributions[:shared]]

        def run_thread(worker: Thread, thread_id: Point) -> Running:
            worker.gpu = dict(zip(_CONFIGURATION, (block_id, thread_id, grid, block), strict=True))
            private = [_attribution(kernel, worker, value, "private") for value in attributions[shared:]]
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
    contents = Tensor.unwritten(fill_in(value.type, ()), value.type.element, owner.mark(kernel))
    return owner.allocate(kernel, value, kind, contents)


@runs(*(f"gpu.{name}" for name in _CONFIGURATION))
def configuration(op: Op, thread: Thread) -> Values:
    if not thread.gpu:
        raise Fault("runs outside a kernel")
    axis = "xyz".index(op.attrs["dimension"].parameter[-1])
    return [thread.gpu[op.name.removeprefix("gpu.")][axis]]


@runs("gpu.barrier")
def barrier(op: Op, thread: Thread) -> Running:
    if not thread.gpu:
        raise Fault("runs outside a kernel")
    yield Barrier(op)
    return ()


@runs("gpu.wait")
def wait(op: Op, thread: Thread, *tokens: None) -> Values:
    """A launch has always finished when the next op starts, so a token carries nothing."""
    return [None] * len(op.results)
