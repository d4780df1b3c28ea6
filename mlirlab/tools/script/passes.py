"""The transforms that run one of our passes on some ops."""

import math
import operator
from collections.abc import Sequence

from mlirlab.dialects.gpu.launch import BLOCK, GRID
from mlirlab.dialects.linalg.ops import generalize
from mlirlab.interfaces.ops import STRUCTURED, constant_int, effects
from mlirlab.interfaces.options import LAYOUTS
from mlirlab.ir import Builder, Op, Trait
from mlirlab.tools.script.state import TRANSFORMS, Handles, Script
from mlirlab.transforms.bufferize import bufferize_in_place
from mlirlab.transforms.cleanup import simplify
from mlirlab.transforms.gpu.hardware import Mapped, mapped, new_launch, only_below
from mlirlab.transforms.gpu.mapping import MOST_ALONG_Z, MOST_THREADS, dissolve, map_threads, require_grid
from mlirlab.transforms.steps import Recorder


@TRANSFORMS.register("transform.structured.generalize")
def generalize_ops(script: Script, transform: Op) -> Handles:
    ops = script.consume(transform)
    for op in ops:
        if op not in STRUCTURED:
            raise transform.error("applies only to structured ops").note(f"this is a {op.name}", op.span)
        title = f"Generalize {op.name}"
        generalize(op)
        script.session.recorder.step(
            title, "A named op is a linalg.generic whose maps and body go without saying."
        )
    return [ops]


def _payload(script: Script, transform: Op) -> list[Op]:
    ops = script.read(transform)
    if any(op.contains(transform) for op in ops):
        error = transform.error("cannot apply transform to itself (or one of its ancestors)")
        raise error.note("match the functions first, and apply it to those")
    return ops


@TRANSFORMS.register("transform.apply_cse")
def apply_cse(script: Script, transform: Op) -> Handles:
    for op in _payload(script, transform):
        simplify(op, script.session.recorder, fold=False, merge=True)
    return []


@TRANSFORMS.register("transform.apply_patterns")
def apply_patterns(script: Script, transform: Op) -> Handles:
    for pattern in list(transform.walk())[1:]:
        if pattern.name != "transform.apply_patterns.canonicalization":
            raise pattern.error("is not a set of patterns that mlirlab has; it has canonicalization")
    for op in _payload(script, transform):
        simplify(op, script.session.recorder, fold=True, merge="apply_cse" in transform.attrs)
    return []


@TRANSFORMS.register("transform.bufferization.one_shot_bufferize")
def one_shot_bufferize(script: Script, transform: Op) -> Handles:
    options = {"bufferize_function_boundaries": False} | transform.attrs
    for name in "memcpy_op", "dump_alias_sets", "print_conflicts", "test_analysis_only":
        if options.pop(name, False) not in (False, "memref.copy"):
            raise transform.error(f"sets '{name}', which mlirlab does not support in a script")
    if layout := transform.attrs.get("function_boundary_type_conversion"):
        options["function_boundary_type_conversion"] = LAYOUTS[layout.value]
    targets = script.consume(transform)
    script.session.leftovers.clear()
    for op in targets:
        if not op.has(Trait.ISOLATED):
            raise transform.error("expected module or function target").note(f"this is a {op.name}", op.span)
        bufferize_in_place(op, script.release, options, script.session.recorder)
    return [targets]


@TRANSFORMS.register("transform.gpu.map_forall_to_blocks")
def to_blocks(script: Script, transform: Op) -> Handles:
    grid = transform.attrs["grid_dims"].values if "grid_dims" in transform.attrs else None
    generate, recorder = "generate_gpu_launch" in transform.attrs, script.session.recorder
    targets = script.consume(transform)
    return [[map_forall_to_blocks(op, grid, generate, recorder) for op in targets]]


@TRANSFORMS.register("transform.gpu.map_nested_forall_to_threads")
def to_threads(script: Script, transform: Op) -> Handles:
    block, waits = transform.attrs["block_dims"].values, transform.attrs.get("sync_after_distribute", True)
    launches = script.consume(transform)
    for launch in launches:
        map_nested_forall_to_threads(launch, block, waits, script.session.recorder)
    return [launches]


# The GPU mapping does what MLIR does, and warns where that is unsafe. Unlike `map_to_gpu`, it makes no
# attributions, and it lets every thread run what stands outside the loops over threads.


def map_forall_to_blocks(target: Op, grid: Sequence[int] | None, generate: bool, recorder: Recorder) -> Op:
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
        _resize(launch, GRID, grid)
    ids = launch.body.arguments[:3]
    spare = [(id, needed) for id, needed, size in zip(ids, counts, grid, strict=True) if needed != size]
    dissolve(loop, ids, only_below(Builder.before(loop.op), spare))
    recorder.step(
        f"Launch {'×'.join(map(str, grid))} blocks",
        "Each block runs one iteration, with its ids for the counters.",
    )
    return launch


def map_nested_forall_to_threads(launch: Op, block: Sequence[int], waits: bool, recorder: Recorder) -> None:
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
    _resize(launch, BLOCK, block)
    if math.prod(block) > 1:
        _warn_of_block_code(launch, {loop.op for loop in loops}, recorder)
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


def _warn_of_block_code(launch: Op, thread_loops: set[Op], recorder: Recorder) -> None:
    for op in launch.walk():
        is_in_thread_loop = not thread_loops.isdisjoint(op.ancestors())
        if is_in_thread_loop or op.has(Trait.RECURSIVE_EFFECTS) or op.name == "gpu.barrier":
            continue
        if effects(op) == {"allocate"}:
            recorder.warn(
                op,
                "the block made this buffer once for all its threads. As in MLIR, each thread now makes "
                "its own, and does not see what the others write. "
                "mlirlab.map_to_gpu makes it workgroup memory",
            )
        elif "write" in effects(op):
            recorder.warn(
                op,
                f"'{op.name}' is in no loop over threads. As in MLIR, every thread now runs it, "
                "which is a race. mlirlab.map_to_gpu leaves it to one thread",
            )
