"""Tile and fuse: wherever the new loops take a slice of a producer's result, they compute just that slice."""

from collections import deque
from collections.abc import Callable
from functools import partial

from mlirlab.dialects.linalg.tiling import tileable
from mlirlab.dialects.tensor.hoisting import hoist
from mlirlab.interfaces.folding import is_whole
from mlirlab.interfaces.ops import DESTINATIONS, shape_of
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.tiling import OffsetsAndSizes, TilingInterface, TilingResult, cast, take
from mlirlab.interfaces.value_bounds import known
from mlirlab.ir import Builder, Op, Result, TensorType, Use, Value, count
from mlirlab.transforms.cleanup import is_unused
from mlirlab.transforms.tiling.coverage import coverage, samples
from mlirlab.transforms.tiling.effects import memory_hazard
from mlirlab.transforms.tiling.loops import Nest, Plan, build_nest
from mlirlab.transforms.tiling.operands import make_tile
from mlirlab.transforms.tiling.rewiring import rewire, wires
from mlirlab.transforms.tiling.safety import warn_about_loops
from mlirlab.transforms.tiling.session import Session, label


def tile_op(session: Session, op: Op, plan: Plan) -> Nest:
    nest = build_nest(session, op, plan)
    if nest.loops:
        _rewire(session, nest)
    return nest


def tile_and_fuse(
    session: Session,
    op: Op,
    plan: Plan,
    wanted: Callable[[Op], bool] = lambda op: True,
    cleanup: bool = False,
) -> Nest:
    """Producers are fused breadth first, once for each slice. `cleanup` looks through slices and reshapes."""
    if tileable(op) and not op.results:
        raise op.error("works on buffers, and only an op with tensor results has producers to fuse")
    nest = build_nest(session, op, plan)
    if not nest.loops:
        return nest
    _rewire(session, nest, is_final=False)
    pending, producers = deque(nest.tile.slices.values()), dict[Op, bool]()
    while pending:
        slice = pending.popleft()
        if cleanup and _looked_through(session, nest, slice, pending):
            continue
        source, carried = _source(session, nest, slice)
        if not isinstance(source, Result) or not wanted(source.op):
            continue
        if tile := _fuse(session, nest, slice, source, carried):
            pending += tile.slices.values()
            producers[source.op] = producers.get(source.op, True) and carried is not None
            session.count_tile(source.op, nest.loops[0])
    _rewire(session, nest)
    for producer, only_as_destination in producers.items():
        if only_as_destination and is_unused(producer):
            session.leftovers += (value.producer for value in producer.operands if value.producer)
            producer.erase()
        else:
            session.leftovers.append(producer)
    return nest


def _looked_through(session: Session, nest: Nest, slice: Op, pending: deque[Op]) -> bool:
    if is_whole(slice, slice.operands[0], slice.result):
        return True
    above = slice.operands[0].producer
    moved = None if slice in nest.destinations else hoist(slice, Builder.before(slice))
    if above and moved and moved[1]:
        slice.replace_with(moved[1])
        pending.append(moved[0])
        session.leftovers.append(above)
        session.recorder.step(
            f"Look through {label(above)}", "The same elements can be sliced from its operand."
        )
    return moved is not None


def _rewire(session: Session, nest: Nest, is_final: bool = True) -> None:
    """Rewire the nest, and say what came of it."""
    moved, kept = rewire(nest.loops, nest.rule(session))
    session.evidence.rewired += moved
    if is_final:
        session.evidence.kept += kept
        for wire in kept:
            _warn_if_sums_are_lost(session, nest, wire.use)
    others = [wire for wire in moved if not wire.is_destination]
    for wire in others:
        if wire.is_read:
            session.warn(
                wire.operand.op,
                f"this op needs {wire.init!r} as it was before the loop, "
                "but now reads the iter_arg, which earlier iterations may have written to",
            )
    reason = "A tile's destination is a slice of the tensor that the loop is building."
    if others:
        reason += f" This rule also moves {count(len(others), 'use')} that wanted the original tensor."
    if moved:
        arguments = dict.fromkeys(repr(wire.iter_arg) for wire in moved)
        session.recorder.step(f"Rewire to {', '.join(arguments)}", reason)


def _warn_if_sums_are_lost(session: Session, nest: Nest, kept: Use) -> None:
    """No release leaves a destination on the init, but a learner's rule may."""
    for number, destination in enumerate(nest.destinations):
        if kept.op is destination and any(nest.tiling.revisits(number, loop) for loop in nest.repeats):
            session.warn(
                nest.tile.op,
                f"each tile starts from {kept.value!r} again, "
                "so the partial results in the iter_arg are lost",
            )


def _source(session: Session, nest: Nest, slice: Op) -> tuple[Value, int | None]:
    """The tensor behind a slice, and the number of the `iter_arg` through which the slice sees it, if any."""
    iter_args, source = nest.iter_args, slice.operands[0]
    if source in iter_args:
        number = iter_args.index(source)
        return nest.inits[number].value, number
    wire = next(filter(nest.rule(session), wires(nest.loops, slice.use(0))), None)
    return source, iter_args.index(wire.iter_arg) if wire else None


def _fuse(
    session: Session, nest: Nest, slice: Op, source: Result, carried: int | None
) -> TilingResult | None:
    producer, tiling = source.op, tileable(source.op)
    if producer.name == "tensor.pad":
        session.leave_unfused(producer, "mlirlab cannot tile it; MLIR does fuse it, so its loops will differ")
    if tiling is None or any(known(stride) != 1 for stride in slice.mixed("strides")):
        return None
    was_destination = slice in nest.destinations
    loops = loops_for_slice(tiling, source.index, slice)
    if loops is None:
        return None
    reason = tile_hazard(session, tiling, loops, slice, nest.loops[0])
    if carried is not None and was_destination:
        reason = reason or _destination_hazard(session, nest, slice, carried)
    if reason:
        session.leave_unfused(producer, reason)
        return None
    tile = tile_for_slice(session, tiling, source.index, loops, slice)
    session.recorder.step(
        f"Fuse {label(producer)}",
        "The loop needs only a slice of its result, so it computes just that slice.",
    )
    if carried is not None:
        destination = DESTINATIONS[producer](producer)[source.index]
        nest.inits[carried].set(destination.value)
        _warn_about_destination(session, nest, producer, carried, was_destination)
        session.recorder.step(
            f"Start the loop from {destination.value!r}",
            f"The tiles now do the work of {source!r}, so the loop takes that producer's own destination.",
        )
    return tile


def loops_for_slice(tiling: TilingInterface, number: int, slice: Op) -> OffsetsAndSizes | None:
    """The part of a producer's loops that computes a slice of its result, if there is such a part."""
    window = Slice.of(slice)
    box = OffsetsAndSizes(window.offsets, window.sizes)
    return tiling.loops_for_result(Builder.before(tiling.op), number, box)


def tile_hazard(
    session: Session, tiling: TilingInterface, loops: OffsetsAndSizes, slice: Op, container: Op
) -> str | None:
    """Why a tile of the producer might not be the same as the slice."""
    rules, window = session.release, Slice.of(slice)
    steps = zip(window.sizes, window.strides, strict=True)
    if rules.respect_strides and any(known(size) != 1 and known(stride) != 1 for size, stride in steps):
        return "the loop takes a slice of it with strides, and a tile cannot skip elements"
    if rules.respect_tile_offsets and (uses := tiling.misplaced(loops, partial(samples, slice))):
        return f"a tile that starts where the slice does would use the wrong elements of {uses[0].value!r}"
    return memory_hazard(tiling.op, container) if rules.respect_effects else None


def tile_for_slice(
    session: Session, tiling: TilingInterface, number: int, loops: OffsetsAndSizes, slice: Op
) -> TilingResult:
    """Replace a slice of a producer's result with a tile of the producer."""
    window, builder = Slice.of(slice), Builder.before(slice)
    builder.span = tiling.op.span
    warn_about_loops(
        session, tiling, [loop for loop, offset in enumerate(loops.offsets) if known(offset) != 0]
    )
    tile = make_tile(session, tiling, builder, loops)
    value, type = tile.values[number], slice.result.type
    assert isinstance(type, TensorType)
    if len(shape_of(value)) != type.rank:
        all_of_it = OffsetsAndSizes([0] * len(window.sizes), window.sizes).slice
        value = take(builder, value, all_of_it, type).result
    slice.replace_with([cast(builder, value, type)])
    session.evidence.fused.append(tile.op)
    return tile


def _destination_hazard(session: Session, nest: Nest, slice: Op, number: int) -> str | None:
    """Moving a destination's producer into the loops is right only if each element is in exactly one tile."""
    rules, tiling = session.release, nest.tiling
    again = [loop for loop in nest.repeats if tiling.revisits(number, loop)]
    is_read = tiling.reads(DESTINATIONS[tiling.op](tiling.op)[number].number)
    if (tiling.covers(number) and not again) or (tiling.fills(number) and not is_read):
        return None
    reach = coverage(Slice.of(slice), nest.inits[number].value, slice, nest.loops[0])
    if rules.fuse_outside_reductions and again and (reach is None or reach.repeats):
        return (
            f"it would run again for each tile of axis #{again[0]}, and wipe or repeat the partial result; "
            "to fuse it, fuse under the parallel loops first, and then tile the reduction"
        )
    if rules.fuse_only_covered and not tiling.covers(number) and (reach is None or reach.misses):
        return "the tiles may not cover its result, and the other elements need its work too"
    return None


def _warn_about_destination(
    session: Session, nest: Nest, producer: Op, number: int, is_destination: bool
) -> None:
    """With its switch on, a fault has been ruled out before the producer was fused."""
    again = [loop for loop in nest.repeats if nest.tiling.revisits(number, loop)]
    if not is_destination:
        problem = "was fused through an input that reads the iter_arg, so the destination does not use it"
    elif again and not session.release.fuse_outside_reductions:
        problem = (
            f"was fused into the loop over axis #{again[0]}, a reduction, so it runs again for each tile "
            "and wipes or repeats the partial result, as it does in MLIR; "
            "fuse under the parallel loops first, then tile the reduction"
        )
    elif not nest.tiling.covers(number) and not session.release.fuse_only_covered:
        problem = "now runs only on the tiles that its consumer writes, which may not be all of the tensor"
    else:
        return
    session.warn(producer, f"'{producer.name}' {problem}")
