"""The GPU mapping of transform scripts, which comes in two steps and is told the sizes.

MLIR only puts ids in place of the counters, so each thread also runs whatever is outside the loops. The
switches of a release add what `map_to_gpu` does about that.
"""

import math
import operator
from collections.abc import Sequence

from mlirlab.dialects.gpu.launch import BLOCK, GRID, sizes_of
from mlirlab.interfaces.ops import constant_int, effects, repeats
from mlirlab.ir import Builder, Error, Op, Trait
from mlirlab.releases import Release
from mlirlab.transforms.gpu.aliases import may_read_stale
from mlirlab.transforms.gpu.barriers import must_wait
from mlirlab.transforms.gpu.hardware import Mapped, mapped, new_launch, only_below
from mlirlab.transforms.gpu.mapping import (
    MOST_ALONG_Z,
    MOST_THREADS,
    allocations_in,
    declare_allocations,
    dissolve,
    map_threads,
    memory_for,
    order_block_code,
    require_grid,
)
from mlirlab.transforms.steps import Recorder, refusal


def map_forall_to_blocks(
    target: Op, grid: Sequence[int] | None, generate: bool, rules: Release, recorder: Recorder
) -> Op:
    """Gives the launch. Upstream: MapForallToBlocks."""
    if not generate and target.name != "gpu.launch":
        raise target.error("is not a gpu.launch; set `generate_gpu_launch` to make one")
    loops = [op for op in target.walk() if op.name == "scf.forall"]
    outermost = [op for op in loops if sum(outer.name == op.name for outer in op.ancestors()) == 1]
    if len(outermost) != 1:
        raise target.error(f"could not find a unique topLevel scf.forall: it has {len(outermost)}")
    loop = mapped(outermost[0])
    if loop is None or loop.level != "block":
        raise outermost[0].error("needs a mapping to blocks, such as {mapping = [#gpu.block<x>]}")
    counts = _static_counts(loop)
    grid = grid or counts
    _require_room(loop, counts, grid)
    require_grid(loop.op, grid)
    launch = target
    if generate:
        launch = new_launch(Builder.before(loop.op), [*grid, 1, 1, 1])
        Builder.before(launch.body.terminator).insert(loop.op)
    else:
        if rules.refuse_unsafe_launches:
            _refuse_new_ids(launch, "block", grid)
            if math.prod(grid) > 1:
                _refuse_grid_code(launch, loop.op)
        _resize(launch, GRID, grid)
    ids = launch.body.arguments[:3]
    spare = [(id, needed) for id, needed, size in zip(ids, counts, grid, strict=True) if needed != size]
    dissolve(loop, ids, only_below(Builder.before(loop.op), spare))
    recorder.step(
        f"Launch {'×'.join(map(str, grid))} blocks",
        "Each block runs one iteration, with its ids for the counters.",
    )
    return launch


def map_nested_forall_to_threads(
    launch: Op, block: Sequence[int], waits: bool, rules: Release, recorder: Recorder
) -> None:
    """Upstream: MapNestedForallToThreads."""
    if launch.name != "gpu.launch":
        raise launch.error("is not a gpu.launch")
    if len(block) != 3 or min(block) < 1 or math.prod(block) > MOST_THREADS or block[2] > MOST_ALONG_Z:
        raise launch.error(
            f"needs three block_dims, with at most {MOST_THREADS} threads and {MOST_ALONG_Z} along z"
        )
    loops = [loop for op in launch.walk() if (loop := mapped(op)) and loop.level == "thread"]
    for loop in loops:
        _require_room(loop, _static_counts(loop), [math.prod(block), 1, 1] if loop.linear else block)
    if rules.refuse_unsafe_launches:
        _refuse_new_ids(launch, "thread", block)
        _refuse_nested_threads(loops)
    # Code that already tells its threads apart was written for all of them, and not for the block.
    is_for_threads = not _changing_axes(launch, "thread", block) and _id_users(launch, "thread", range(3))
    _resize(launch, BLOCK, block)
    if math.prod(block) > 1:
        _treat_block_code(launch, {loop.op for loop in loops}, rules, bool(is_for_threads), recorder)
        if not waits and rules.keep_needed_barriers:
            _keep_barriers(launch, loops, recorder)
    for loop in loops:
        map_threads(launch, loop, recorder, waits)


def _static_counts(loop: Mapped) -> list[int]:
    if None in loop.loop.trip_counts() or any(
        constant_int(low) != 0 or constant_int(step) != 1 for low, _, step in loop.loop.bounds.values()
    ):
        raise loop.op.error("requires statically sized, normalized forall op")
    return [count.number or 0 for count in loop.counts()]


def _require_room(loop: Mapped, counts: Sequence[int], sizes: Sequence[int]) -> None:
    if len(sizes) != 3 or any(map(operator.gt, counts, sizes)):
        raise loop.op.error(
            f"needs {list(counts)} {loop.level}s along x, y and z, and the script gives it {list(sizes)}"
        )


def _resize(launch: Op, names: Sequence[str], sizes: Sequence[int]) -> None:
    for name, size in zip(names, sizes, strict=True):
        launch.uses(name)[0].set(Builder.before(launch).index(size))


def _treat_block_code(
    launch: Op, thread_loops: set[Op], rules: Release, is_for_threads: bool, recorder: Recorder
) -> None:
    _warn_of_block_code(launch, thread_loops, rules, recorder)
    if is_for_threads:
        return
    try:
        if rules.share_block_buffers:
            shared = [op for op in allocations_in(launch) if memory_for(op, thread_loops) == "workgroup"]
            declare_allocations(launch, shared, thread_loops, recorder)
        if rules.order_block_code:
            order_block_code(launch, launch, thread_loops, recorder)
    except Error as error:
        raise error.note("to see what MLIR 22 makes of it, pass release=22 or --mlir-release=22") from None


def _warn_of_block_code(launch: Op, thread_loops: set[Op], rules: Release, recorder: Recorder) -> None:
    for op in launch.walk():
        is_in_thread_loop = not thread_loops.isdisjoint(op.ancestors())
        if is_in_thread_loop or op.has(Trait.RECURSIVE_EFFECTS) or op.name == "gpu.barrier":
            continue
        if effects(op) == {"allocate"} and not rules.share_block_buffers:
            recorder.warn(
                op,
                "the block made this buffer once for all its threads. As in MLIR, each thread now makes "
                "its own, and does not see what the others write. "
                "mlirlab.map_to_gpu makes it workgroup memory",
            )
        elif "write" in effects(op) and not rules.order_block_code:
            recorder.warn(
                op,
                f"'{op.name}' is in no loop over threads. As in MLIR, every thread now runs it, "
                "which is a race. mlirlab.map_to_gpu leaves it to one thread",
            )


def _keep_barriers(launch: Op, loops: Sequence[Mapped], recorder: Recorder) -> None:
    """The last loop comes first, because its barrier may serve those before it."""
    for loop in reversed(loops):
        if later := must_wait(launch, loop):
            Builder.after(loop.op).create("gpu.barrier")
            recorder.warn(
                loop.op,
                "the script asks for no barrier after this loop, but it gets one, because in a later "
                f"'{later.name}' one thread may touch what another has touched here",
            )
            recorder.step("Keep a barrier", f"Without it, threads would race in {later.name}.")


# Requests that no barrier can make right


def _changing_axes(launch: Op, level: str, sizes: Sequence[int]) -> list[int]:
    old = sizes_of(launch, GRID if level == "block" else BLOCK)
    return [axis for axis in range(3) if constant_int(old[axis]) != sizes[axis]]


def _id_users(launch: Op, level: str, axes: Sequence[int]) -> list[Op]:
    """The ops that ask which block or thread they run in, or how many there are, along some axes."""
    first = 0 if level == "block" else 3
    values = [launch.body.arguments[start + axis] for start in (first, first + 6) for axis in axes]
    names = ("gpu.block_id", "gpu.grid_dim") if level == "block" else ("gpu.thread_id", "gpu.block_dim")
    asking = [op for op in launch.walk() if axes and op.name in names and op.result.uses]
    return [user for value in values for user in value.users] + asking


def _refuse_new_ids(launch: Op, level: str, sizes: Sequence[int]) -> None:
    if users := _id_users(launch, level, _changing_axes(launch, level, sizes)):
        raise refusal(
            users[0],
            f"depends on the number of {level}s, which the script changes to {list(sizes)}",
            f"give the script the number of {level}s that the launch has, or use the loop's counters here",
        )


def _refuse_grid_code(launch: Op, loop: Op) -> None:
    """Each block runs what is outside the loop over blocks, and blocks cannot wait for each other."""
    advice = "blocks cannot wait for each other, so move this out of the launch"
    for op in launch.walk():
        if op is launch or loop.contains(op) or op.name == "gpu.barrier":
            continue
        if op.contains(loop) and repeats(op):
            raise refusal(
                op, "repeats the loop over blocks, and one block could run ahead of another", advice
            )
        if op.has(Trait.RECURSIVE_EFFECTS):
            continue
        if "write" in effects(op) or may_read_stale(launch, op):
            raise refusal(op, "is outside the loop over blocks, so all blocks would run it and race", advice)


def _refuse_nested_threads(loops: Sequence[Mapped]) -> None:
    for loop in loops:
        if any(other is not loop and other.op.contains(loop.op) for other in loops):
            raise refusal(
                loop.op,
                "is mapped to threads inside a loop that is mapped to threads, so iterations would be lost",
                "make the two one loop, or leave one of them without a mapping",
            )
