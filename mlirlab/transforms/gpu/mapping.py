"""Mapping parallel loops to a GPU: a loop disappears, and its counters become the ids of blocks or threads.

A loop's end used to wait for all its iterations, so a barrier takes its place. And what an iteration
allocated for itself becomes an attribution: private memory for a thread, workgroup memory for a block.
"""

import math
from collections.abc import Sequence

from mlirlab.dialects.gpu.launch import BLOCK, OWNERS, sizes_of
from mlirlab.dialects.memref.views import viewed
from mlirlab.interfaces.ops import effects, is_parallel_loop
from mlirlab.interfaces.semantics.memory import space_of
from mlirlab.interfaces.value_bounds import Entry, known, largest, maximum
from mlirlab.ir import Builder, Error, Module, Op, Trait, is_memref
from mlirlab.transforms.cleanup import remove_unused
from mlirlab.transforms.gpu.aliases import may_read_stale
from mlirlab.transforms.gpu.hardware import Mapped, mapped, new_launch, only_below, thread_number
from mlirlab.transforms.gpu.spaces import attribution_like, move_uses
from mlirlab.transforms.steps import Recorder, Transformed

MOST_BLOCKS_ALONG_Y_OR_Z = 65_535
MOST_THREADS, MOST_ALONG_Z = 1024, 64
"""In one block. These are the limits that MLIR's own mapping assumes."""


def map_to_gpu(module: Module) -> Transformed[list[Op]]:
    """Turn bufferized `scf.forall` loops with `#gpu.block` and `#gpu.thread` mappings into launches.

    A thread's allocations become private attributions, and a block's become workgroup attributions.
    The evidence is the list of new launches.
    """

    def rewrite(copy: Module, recorder: Recorder) -> list[Op]:
        nests = _nests(copy)
        if not nests:
            error = Error("the program has no scf.forall with a GPU mapping")
            raise error.note(
                "such a loop ends in {mapping = [#gpu.block<x>]} or {mapping = [#gpu.thread<x>]}"
            )
        return [_map_nest(outer, threads, recorder) for outer, threads in nests]

    return Transformed(module, rewrite)


def _nests(module: Module) -> list[tuple[Mapped, list[Mapped]]]:
    """Each outermost mapped loop, with the loops over threads that it is or holds."""
    loops = {op: loop for op in module.walk() if (loop := mapped(op))}
    nests: dict[Op, list[Mapped]] = {}
    for op, loop in loops.items():
        around = [loops[outer] for outer in op.ancestors() if outer in loops and outer is not op]
        if any(outer.name in ("gpu.launch", "gpu.func") for outer in op.ancestors()):
            raise op.error("is inside a kernel already")
        if around and (around[0].level, loop.level) != ("block", "thread"):
            raise op.error(f"is mapped to {loop.level}s inside a loop that is mapped to {around[0].level}s")
        outermost = around[-1].op if around else op
        if outermost not in nests:
            nests[outermost] = []
        if loop.level == "thread":
            nests[outermost].append(loop)
    return [(loops[op], threads) for op, threads in nests.items()]


def _map_nest(outer: Mapped, threads: Sequence[Mapped], recorder: Recorder) -> Op:
    for op in outer.op.walk():
        if op.name in ("gpu.launch", "gpu.launch_func"):
            raise op.error("would end up inside a kernel, and only the host can start one")
    launch = _map_blocks(outer, _block_size(threads), recorder)
    thread_loops = {loop.op for loop in threads}
    declare_allocations(launch, allocations_in(launch), thread_loops, recorder)
    if thread_number(launch)[1].number != 1:
        order_block_code(launch, launch, thread_loops, recorder)
    for loop in threads:
        map_threads(launch, loop, recorder)
    return launch


def _block_size(threads: Sequence[Mapped]) -> list[int]:
    """The smallest block that has a thread for each iteration of each loop."""
    size = [1, 1, 1]
    for loop in sorted(threads, key=lambda loop: loop.linear):
        counts = [count.emit(Builder.before(loop.op)) for count in loop.counts()]
        needed = [most for count in counts if (most := largest(count)) is not None]
        remove_unused(c.producer for c in counts if not isinstance(c, int) and c.producer)
        if len(needed) < 3:
            raise loop.op.error("has no known limit to its number of threads; tile by a constant")
        if loop.linear:
            needed[0] = math.ceil(needed[0] / (size[1] * size[2]))
        size = list(map(max, size, needed))
        if math.prod(size) > MOST_THREADS or size[2] > MOST_ALONG_Z:
            raise loop.op.error(
                f"needs a block of {_text(size)} threads, and a block can have at most {MOST_THREADS}, "
                f"and {MOST_ALONG_Z} along z"
            )
    return size


def require_grid(loop: Op, grid: Sequence[Entry]) -> None:
    x, y, z = (size if isinstance(size, int) else 1 for size in grid)
    if x * y * z >= 2**31 or max(y, z) > MOST_BLOCKS_ALONG_Y_OR_Z:
        raise loop.error(
            f"needs a grid of {_text(grid)} blocks, and a grid can have at most {2**31 - 1:,}, "
            f"and {MOST_BLOCKS_ALONG_Y_OR_Z:,} along y or z"
        )


def _map_blocks(outer: Mapped, block: Sequence[int], recorder: Recorder) -> Op:
    builder, grid = Builder.before(outer.op), list[Entry]([1, 1, 1])
    if outer.level == "block":
        grid = [maximum(builder, [count, 0], "blocks") for count in outer.counts()]
    require_grid(outer.op, grid)
    launch = new_launch(builder, [*grid, *block])
    inside = Builder.before(launch.body.terminator)
    if outer.level == "block":
        dissolve(outer, launch.body.arguments[:3], inside)
    else:
        inside.insert(outer.op)
    recorder.step(
        f"Launch {_text(grid)} blocks of {_text(block)} threads",
        "Each block runs one iteration of the loop over blocks, and the block's ids replace its counters."
        if outer.level == "block"
        else "No loop is mapped to blocks, so there is just one.",
    )
    return launch


def memory_for(allocation: Op, thread_loops: set[Op]) -> str:
    """Inside a loop over threads, each thread allocates. Outside, the block does so once for all of them."""
    return "private" if any(outer in thread_loops for outer in allocation.ancestors()) else "workgroup"


def allocations_in(launch: Op) -> list[Op]:
    allocations = [op for op in launch.walk() if not op.regions and effects(op) == {"allocate"}]
    return [op for op in allocations if is_memref(op.results[0].type)]


def declare_allocations(launch: Op, allocations: list[Op], thread_loops: set[Op], recorder: Recorder) -> None:
    """Whoever allocated a buffer, a thread or a block, now gets it from the launch."""
    frees = [op for op in launch.walk() if not op.regions and effects(op) == {"free"}]
    for op in (op for op in frees if viewed(op.operands[0]).producer in allocations):
        op.erase()
    for op in allocations:
        space = memory_for(op, thread_loops)
        if space_of(op.result.type) not in (space, "global"):
            raise op.error(f"asks for {space_of(op.result.type)} memory, but each {OWNERS[space]} runs it")
        for outer in filter(launch.contains, op.ancestors()):
            if is_parallel_loop(outer) and not mapped(outer):
                message = "is in a parallel loop with no mapping, whose iterations cannot share one buffer"
                raise op.error(message).note("map this loop, or make it an scf.for", outer.span)
        buffer = attribution_like(launch, space, op.result, op.result.name or "scratch", Builder.before(op))
        move_uses(list(op.result.uses), buffer)
        op.erase()
        recorder.step(
            f"Make {buffer!r} a {space} attribution",
            f"Each {OWNERS[space]} allocated this buffer for itself. That is just what {space} memory is.",
        )


def order_block_code(launch: Op, holder: Op, thread_loops: set[Op], recorder: Recorder) -> None:
    """What a block ran once, outside its loops over threads, each of its threads would now run."""
    for op in [op for block in holder.blocks for op in block.ops]:
        if op in thread_loops or op.has(Trait.TERMINATOR) or op.name == "gpu.barrier":
            continue
        has_threads = any(inner in thread_loops or inner.name == "gpu.barrier" for inner in op.walk())
        writes = effects(op) & {"write", "free"}
        if has_threads or (writes and any(result.uses for result in op.results)):
            if not op.has(Trait.RECURSIVE_EFFECTS) or (is_parallel_loop(op) and not mapped(op)):
                problem = "holds a loop over threads" if has_threads else "may write memory and has a result"
                raise op.error(f"{problem}, so it can be run neither by one thread of a block nor by all")
            order_block_code(launch, op, thread_loops, recorder)
        elif writes:
            builder = Builder.before(op)
            Builder.after(op).create("gpu.barrier")
            only_below(builder, [(thread_number(launch)[0].emit(builder, "thread"), 1)]).insert(op)
            recorder.warn(
                op,
                f"'{op.name}' is in no loop over threads, so one thread runs it while the others wait; "
                "MLIR's own mapping lets every thread run it, which is a race",
            )
            recorder.step(f"Leave {op.name} to one thread", "The block ran it once. The others wait for it.")
        elif may_read_stale(launch, op):
            Builder.after(op).create("gpu.barrier")
            recorder.step(f"Wait after {op.name}", "All threads must have read before any of them writes.")


def map_threads(launch: Op, loop: Mapped, recorder: Recorder, waits: bool = True) -> None:
    builder = Builder.before(loop.op)
    ids: Sequence[Entry] = launch.body.arguments[3:6]
    sizes: Sequence[Entry] = [known(size) for size in sizes_of(launch, BLOCK)]
    if loop.linear:
        ids, sizes = ([part.emit(builder, "thread")] for part in thread_number(launch))
    counts = [count.emit(builder, "threads") for count in loop.counts()]
    spare = [(id, count) for id, count, size in zip(ids, counts, sizes, strict=False) if count != size]
    if waits:
        Builder.after(loop.op).create("gpu.barrier")
    dissolve(loop, ids, only_below(builder, spare))
    recorder.step(
        f"Give {_text(counts)} iterations to threads",
        "The thread's ids replace the counters."
        + (" The loop's end waited for all iterations, and now a barrier does." if waits else "")
        + (" The block has threads to spare, and those skip the body." if spare else ""),
    )


def dissolve(loop: Mapped, ids: Sequence[Entry], builder: Builder) -> None:
    """Move a loop's body to `builder`, with these ids for its counters."""
    for counter, formula in zip(loop.loop.induction_variables, loop.counters(ids), strict=True):
        if counter.uses:
            counter.replace_uses(builder.index(formula.emit(builder, counter.name)))
    for op in loop.op.body.ops[:-1]:
        builder.insert(op)
    loop.op.erase()


def _text(sizes: Sequence[Entry]) -> str:
    return "×".join(map(str, sizes))
