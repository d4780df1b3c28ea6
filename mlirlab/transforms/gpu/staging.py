"""Staging: the threads of a block copy a tile into workgroup memory together, and then read it there."""

import math
from collections.abc import Iterator
from itertools import takewhile

from mlirlab.dialects.gpu.launch import captured_values, launches
from mlirlab.dialects.memref.views import viewed
from mlirlab.interfaces.ops import LOOP, VIEW, effects, loop_of, shape_of, sizes_in
from mlirlab.interfaces.semantics.memory import space_of
from mlirlab.interfaces.value_bounds import Sum
from mlirlab.ir import (
    INDEX,
    Block,
    Builder,
    Error,
    Module,
    Op,
    Region,
    Trait,
    Use,
    Value,
    is_memref,
    require_module,
)
from mlirlab.transforms.gpu.aliases import writer_of
from mlirlab.transforms.gpu.hardware import only_below, split, thread_number
from mlirlab.transforms.gpu.spaces import attribution_like, move_uses
from mlirlab.transforms.steps import Recorder, Transformed


def stage(module: Module, *buffers: str) -> Transformed[list[Value]]:
    """Let each block copy its tile of these buffers, such as `"%A"`, into workgroup memory.

    A tile is the smallest view that all threads of a block share. The launch must only read the buffer.
    The evidence is the list of copies.
    """
    require_module(module)
    if not buffers or not all(isinstance(name, str) for name in buffers):
        raise Error('name the buffers to stage, as in stage(module, "%A", "%B")')

    def rewrite(copy: Module, recorder: Recorder) -> list[Value]:
        inputs = {launch: _inputs(launch) for launch in launches(copy)}
        known = dict.fromkeys(repr(value) for values in inputs.values() for value in values)
        for name in (name for name in buffers if name not in known):
            hint = f"they use {', '.join(known)}" if known else "stage after mapping, and before outlining"
            raise Error(f"no gpu.launch uses a buffer {name} in global memory; {hint}")
        return [
            staged
            for launch, values in inputs.items()
            for staged in _stage(launch, [value for value in values if repr(value) in buffers], recorder)
        ]

    return Transformed(module, rewrite)


def stageable(module: Module) -> list[str]:
    """The names of the buffers in global memory that launches read, and none may write."""
    uses = [(launch, value) for launch in launches(module) for value in _inputs(launch)]
    written = {repr(value) for launch, value in uses if writer_of(launch, value)}
    return [name for name in dict.fromkeys(repr(v) for _, v in uses if v.name) if name not in written]


def _inputs(launch: Op) -> list[Value]:
    return [v for v in captured_values(launch) if is_memref(v.type) and space_of(v.type) == "global"]


def _stage(launch: Op, buffers: list[Value], recorder: Recorder) -> list[Value]:
    for buffer in buffers:
        if writer := writer_of(launch, buffer):
            raise writer.error(f"may write {buffer!r}, so a copy in workgroup memory could go out of date")
    copies, uniform = [], _uniform_ops(launch)
    for tile in [tile for buffer in buffers for tile in _tiles(launch, buffer, uniform)]:
        copies.append(_copy_in(launch, tile))
        recorder.step(
            f"Copy {tile!r} into workgroup memory",
            "All threads of a block use this tile. Now each copies a share of it, and all read the copy.",
        )
    for loop, copy, readers in copies:
        _add_barriers(launch, loop, copy, readers, recorder)
    return [copy for _, copy, _ in copies]


def _inside(launch: Op, value: Value) -> list[Use]:
    return [use for use in value.uses if use.op is not launch and launch.contains(use.op)]


def _tiles(launch: Op, memref: Value, uniform: set[Op]) -> Iterator[Value]:
    """Follow views for as long as they are the same in every thread of a block."""
    users = [use.op for use in _inside(launch, memref) if use.op in VIEW or effects(use.op)]
    if all(op in VIEW and op in uniform for op in users):
        for op in users:
            yield from _tiles(launch, op.result, uniform)
    else:
        yield memref


def _uniform_ops(launch: Op) -> set[Op]:
    """The ops that all threads of a block run equally often, and with the same operands."""
    arguments, ops = launch.body.arguments, set[Op]()
    same: set[Value] = {*captured_values(launch), *arguments[:3], *arguments[6:12]}
    reached = {launch.body}
    for op in launch.walk():
        if op.block not in reached or not same.issuperset(op.operands):
            continue
        ops.add(op)
        if op in LOOP and not loop_of(op).parallel:
            same.update(loop_of(op).induction_variables)
            reached.add(op.body)
        elif op.has(Trait.CONDITIONAL):
            reached.update(op.blocks)
        elif op.has(Trait.PURE) and not op.regions and op.name != "gpu.thread_id":
            same.update(op.results)
    return ops


def _copy_in(launch: Op, tile: Value) -> tuple[Op, Value, list[Op]]:
    """Thread `t` of `n` copies elements `t`, `t + n` and so on. Gives the loop, the copy and its users."""
    view, uses = tile.producer, _inside(launch, tile)
    inside = view is not None and launch.contains(view)
    builder = Builder.after(view) if view and inside else Builder.at_start(launch.body, launch.span)
    copy = attribution_like(launch, "workgroup", tile, f"{tile.name or 'tile'}_staged", builder)
    move_uses(uses, copy)
    room = [size or 0 for size in shape_of(viewed(copy))]
    first, threads = (builder.index(part.emit(builder, "thread")) for part in thread_number(launch))
    body = Block()
    element = body.add_argument(INDEX, "element")
    count = builder.index(math.prod(room))
    loop = builder.create(
        "scf.for", [], regions=[Region([body])], lowerBound=first, upperBound=count, step=threads
    )
    builder = Builder.before(Builder(body, span=builder.span).create("scf.yield"))
    at = [builder.index(index.emit(builder, "at")) for index in split(Sum.of(element), room)]
    bounds = [(i, n) for i, n in zip(at, sizes_in(tile), strict=True) if isinstance(n, Value)]
    builder = only_below(builder, bounds)
    value = builder.create("memref.load", name="value", memref=tile, indices=at).result
    builder.create("memref.store", value=value, memref=copy, indices=at)
    return loop, copy, [use.op for use in uses]


def _add_barriers(launch: Op, loop: Op, copy: Value, users: list[Op], recorder: Recorder) -> None:
    """Nobody may read before all have copied. In a loop, nobody may copy again before all have read."""
    assert loop.block
    ops, readers = loop.block.ops, set[Op]()
    for user in users:  # grows
        users += user.result.users if user in VIEW else []
        readers.update(user.ancestors() if effects(user) else ())
    start, barriers = ops.index(loop), [n for n, op in enumerate(ops) if op.name == "gpu.barrier"]
    reads = [n for n, op in enumerate(ops) if op in readers] or [len(ops) - 1]
    if not any(start < barrier < reads[0] for barrier in barriers):
        Builder.before(ops[reads[0]]).create("gpu.barrier")
        recorder.step("Wait for the copy", f"A thread reads elements of {copy!r} that other threads copy.")
    around = takewhile(lambda op: op is not launch, loop.block.owner.ancestors())
    if any(op in LOOP for op in around) and all(start < barrier < reads[-1] for barrier in barriers):
        Builder.before(ops[-1]).create("gpu.barrier")
        recorder.step("Wait for the readers", f"The next iteration overwrites {copy!r}.")
