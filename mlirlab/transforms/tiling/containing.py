"""Fusing producers into a loop that is already there, in the three ways that MLIR tries in turn."""

from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.analysis.dominance import Dominance
from mlirlab.dialects.linalg.tiling import tileable
from mlirlab.interfaces.ops import DESTINATIONS, LOOP, effects, is_parallel_loop, loop_of
from mlirlab.interfaces.subsets import INSERTION, Slice, extracts_from, place_before
from mlirlab.interfaces.tiling import OffsetsAndSizes, TilingInterface, TilingResult
from mlirlab.interfaces.value_bounds import known
from mlirlab.ir import BlockArgument, Builder, Op, Result, Trait, Use, Value
from mlirlab.transforms.tiling.coverage import Reach, coverage
from mlirlab.transforms.tiling.effects import memory_hazard
from mlirlab.transforms.tiling.fusion import loops_for_slice, tile_for_slice, tile_hazard
from mlirlab.transforms.tiling.operands import is_read_in_body
from mlirlab.transforms.tiling.own_tiles import is_overwritten, may_slice, same_window
from mlirlab.transforms.tiling.session import Session, label


class Hazard(NamedTuple):
    """A use that has to keep the producer outside the loop."""

    use: Use
    reason: str


def fuse_into_op(session: Session, producers: Sequence[Op], container: Op) -> list[Op]:
    """Fuse each use of each producer, and give the new ops. One producer may feed another.

    A producer that has to stay outside is given itself, so that a script can go on with it.
    """
    remaining, fused, skipped = list(dict.fromkeys(producers)), [], set[Use]()
    while remaining:
        producer = next((op for op in remaining if _uses_in(container, op, skipped)), None)
        if producer is None and (stranded := _stranded(session, remaining)):
            session.leave_unfused(stranded, "an earlier fusion was left out, so this loop does not use it")
            remaining.remove(stranded)
            fused.append(stranded)
            continue
        if producer is None or container.contains(producer):
            error = (producer or remaining[0]).error(
                "is not a producer that the loop uses: could not find next producer to fuse into container"
            )
            raise error.note("the containing op", container.span)
        uses = _uses_in(container, producer, skipped)
        session.count_tile(producer, container)
        if len(uses) == 1:
            remaining.remove(producer)
        outcome = (
            _through_slice(session, uses, container)
            or _through_shared_output(session, uses, container)
            or _by_copying(session, producer, uses, container)
        )
        if isinstance(outcome, Hazard):
            session.leave_unfused(producer, outcome.reason)
            skipped.add(outcome.use)
        fused.append(producer if isinstance(outcome, Hazard) else outcome)
        session.leftovers.append(producer)
    return fused


def _stranded(session: Session, producers: Sequence[Op]) -> Op | None:
    """One that was not fused before, or that feeds such an op."""
    unfused = session.evidence.unfused
    for op in producers:
        users = [user for result in op.results for user in result.users]
        if any(other.contains(user) for other in unfused for user in [op, *users]):
            return op
    return None


def _uses_in(container: Op, producer: Op, skipped: set[Use]) -> list[Use]:
    """The latest use first, as in MLIR's use lists."""
    uses = (use for result in producer.results for use in reversed(result.uses))
    return [use for use in uses if container.contains(use.op) and use not in skipped]


def _plan_tile(source: Result, slice: Op) -> tuple[TilingInterface, OffsetsAndSizes] | None:
    """How a tile of the producer can compute a slice of `source`, if one can."""
    tiling = tileable(source.op)
    loops = loops_for_slice(tiling, source.index, slice) if tiling else None
    return (tiling, loops) if tiling and loops is not None else None


def _tile_at(
    session: Session, source: Result, tiling: TilingInterface, loops: OffsetsAndSizes, slice: Op
) -> TilingResult:
    strided = any(known(stride) != 1 for stride in slice.mixed("strides"))
    tile = tile_for_slice(session, tiling, source.index, loops, slice)
    if strided and not session.release.respect_strides:
        session.warn(
            source.op, "as in MLIR, the fused tile ignores the strides of the slice that it replaces"
        )
    return tile


def _through_slice(session: Session, uses: list[Use], container: Op) -> Op | Hazard | None:
    use = next((use for use in uses if extracts_from(use)), None)
    if use is None:
        return None
    source, window, loop = use.value, Slice.of(use.op), use.op.parent
    assert isinstance(source, Result)
    plan = _plan_tile(source, use.op)
    if plan is None:
        return None
    tiling, loops = plan
    if reason := tile_hazard(session, tiling, loops, use.op, container):
        return Hazard(use, reason)
    tile = _tile_at(session, source, tiling, loops, use.op)
    if loop and loop in LOOP:
        _reuse_loop_outputs(session, tiling, tile, loop, container)
    session.recorder.step(
        f"Fuse {label(source.op)}",
        "The loop takes only a slice of its result, so it computes just that slice.",
    )
    if tiling.may_leave_loop and loop is container and is_parallel_loop(container):
        _add_shared_output(session, source, tile, window, container)
    return tile.op


def _reuse_loop_outputs(
    session: Session, tiling: TilingInterface, tile: TilingResult, loop: Op, container: Op
) -> None:
    """A destination that the loop also starts from is cut from the loop's own tensor, to save a buffer."""
    for destination in DESTINATIONS[tiling.op](tiling.op):
        entries = loop_of(loop).iter_args
        matching = [entry for entry in entries if _starts_as(entry.init.value, destination.value)]
        if not matching or destination.number not in tile.slices:
            continue
        slice, argument = tile.slices[destination.number], matching[-1].argument
        if session.release.slice_own_tiles_only:
            if may_slice(slice, argument, destination.value):
                slice.use(0).set(argument)
            continue
        slice.use(0).set(argument)
        written = [Slice.of(op) for op in argument.users if op in INSERTION]
        own_tile = all(window.same_as(Slice.of(slice)) for window in written)
        covered = coverage(Slice.of(slice), argument, slice, container)
        if tiling.reads(destination.number) and (not own_tile or (covered and covered.repeats)):
            session.warn(
                tiling.op,
                f"as in MLIR, the fused tile reads {argument!r} in place of {destination.value!r}, "
                "though other iterations write there",
            )


def _starts_as(value: Value, tensor: Value) -> bool:
    """Whether `value` is `tensor`, or is carried by loops that start from it."""
    if value is tensor or not isinstance(value, BlockArgument) or value.owner not in LOOP:
        return value is tensor
    return any(_starts_as(entry.init.value, tensor) for entry in loop_of(value.owner).iter_args)


def _add_shared_output(
    session: Session, source: Result, tile: TilingResult, window: Slice, forall: Op
) -> None:
    """Ops after the loop that use the producer get its result from the threads' tiles."""
    dominance = Dominance(session.module)
    outside = [use for use in source.uses if not forall.contains(use.op)]
    later = [use for use in outside if dominance.dominates(forall, use.op)]
    if not later:
        return
    init = DESTINATIONS[source.op](source.op)[source.index].value
    window, rules = window._replace(strides=[1] * len(window.sizes)), session.release
    covered = coverage(window, init, tile.op, forall)
    if rules.fuse_only_covered and (covered is None or covered.misses):
        _keep_for_later(session, source, "The threads' tiles may not cover it.")
        return
    if rules.slice_own_tiles_only and (covered is None or covered.repeats):
        _keep_for_later(session, source, "Several threads may compute the same tile of it.")
        return
    shared = forall.body.add_argument(init.type, "shared")
    for use in [use for use in init.uses if use.op is not forall and forall.contains(use.op)]:
        taken = extracts_from(use)
        if not rules.slice_own_tiles_only or use.op.has(Trait.DIM) or (taken and same_window(taken, window)):
            use.set(shared)
    forall.set_group("outputs", [*forall.group("outputs"), init])
    forall.results.append(Result(forall, len(forall.results), init.type))
    forall.results[-1].name = source.name
    inserts = Builder.at_start(forall.body.terminator.body, source.op.span)
    inserts.create(
        "tensor.parallel_insert_slice", source=tile.values[source.index], dest=shared, **window._asdict()
    )
    for use in later:
        use.set(forall.results[-1])
    if covered is None or covered.misses:
        doubt = "which do not cover" if covered else "and it is unknown whether they cover"
        warning = f"as in MLIR, later ops now get this result from the threads' tiles, {doubt} all of it"
        session.warn(source.op, warning)
    session.recorder.step(
        "Add a shared output", f"Ops after the loop need all of {source!r}, so the threads put it together."
    )


def _keep_for_later(session: Session, source: Result, reason: str) -> None:
    session.recorder.step(
        f"Keep {label(source.op)} for the ops after the loop", f"They need all of {source!r}. {reason}"
    )


def _through_shared_output(session: Session, uses: list[Use], container: Op) -> Op | Hazard | None:
    """The producer makes a shared output. The loop starts from the producer's own destination instead."""
    outputs = loop_of(container).iter_args if is_parallel_loop(container) else ()
    entry = next((entry for use in uses for entry in outputs if entry.init == use), None)
    if entry is None or not (slices := [use.op for use in entry.argument.uses if extracts_from(use)]):
        return None
    slice, source = slices[-1], entry.init.value
    assert isinstance(source, Result)
    others = [op for op in entry.argument.users if op is not slice]
    readers = [op for op in others if op not in INSERTION and not op.has(Trait.DIM)]
    plan = _plan_tile(source, slice)
    if plan is None:
        return None
    (tiling, loops), rules = plan, session.release
    inserts = [use.op for use in entry.argument.uses if use.op in INSERTION and use.number == 1]
    problem = _unwritten([coverage(Slice.of(op), source, op, container) for op in inserts])
    hazard = tile_hazard(session, tiling, loops, slice, container)
    if rules.fuse_only_covered and problem:
        hazard = f"{problem}, and the other elements need its work too"
    if rules.respect_shared_readers and _has_second_reader(entry.argument, slice):
        hazard = "another op in the loop reads the shared output too, and would miss its work"
    if hazard:
        return Hazard(entry.init, hazard)
    tile = _tile_at(session, source, tiling, loops, slice)
    destination = DESTINATIONS[source.op](source.op)[source.index].value
    entry.init.set(_new_init(session, source))
    for number, cut in tile.slices.items():
        if source.op.operands[number] is destination and (
            not rules.slice_own_tiles_only or may_slice(cut, entry.argument, entry.init.value)
        ):
            cut.use(0).set(entry.argument)
    if readers and not rules.respect_shared_readers:
        problem = "another op in the loop reads the shared output too"
    if problem:
        session.warn(
            source.op, f"as in MLIR, only one slice still gets the work of '{source.op.name}', but {problem}"
        )
    reason = (
        f"It produces a shared output. The loop now starts from {entry.init.value!r}, "
        "and each thread does the producer's work on its slice."
    )
    session.recorder.step(f"Fuse {label(source.op)} through {entry.argument!r}", reason)
    return tile.op


def _has_second_reader(shared: Value, slice: Op) -> bool:
    for use in shared.uses:
        only_writes = use.op in INSERTION and use.number == 1 and not use.op.results
        if use.op is not slice and not (only_writes or use.op.has(Trait.DIM) or is_overwritten(use.op)):
            return True
    return False


def _unwritten(inserts: Sequence[Reach | None]) -> str | None:
    if any(covered and not covered.misses for covered in inserts):
        return None
    if None in inserts:
        return "it is unknown whether the threads write all of the shared output"
    return "the threads do not write all of the shared output"


def _new_init(session: Session, source: Result) -> Value:
    """MLIR takes the producer's first destination, whichever of its results the loop started from."""
    destinations = [use.value for use in DESTINATIONS[source.op](source.op)]
    first, own = destinations[0], destinations[source.index]
    if first is own or first.type != own.type or session.release.start_from_own_destination:
        return own
    session.warn(
        source.op,
        f"as in MLIR, the loop now starts from {first!r}, this op's first destination, "
        f"though {source!r} is computed on top of {own!r}",
    )
    return first


def _by_copying(session: Session, producer: Op, uses: list[Use], container: Op) -> Op | Hazard:
    if session.release.respect_tile_offsets and is_read_in_body(uses[0]):
        return Hazard(uses[0], "the tile reads single elements of its result, and takes no slice")
    if any(use.op is container for use in uses):
        raise producer.error("could not be fused: the loop itself uses it, and no slice of it can be tiled")
    use = uses[0]
    assert isinstance(use.value, Result)
    anchor = place_before(use.op)
    if anchor is not use.op and use.role == "dest":
        raise producer.error("could not be fused: it is the destination of a parallel insert")
    if session.release.respect_effects and (reason := memory_hazard(producer, container)):
        return Hazard(use, reason)
    if producer.name == "tensor.pad" and extracts_from(use):
        session.warn(
            producer, "mlirlab cannot tile 'tensor.pad', so each iteration pads all; MLIR pads one tile"
        )
    copy = Builder.before(anchor).insert(producer.clone())
    use.set(copy.results[use.value.index])
    if producer.definition and effects(producer) and not session.release.respect_effects:
        session.warn(
            producer, f"'{producer.name}' touches memory, and its copy in the loop does so in each iteration"
        )
    session.evidence.fused.append(copy)
    session.recorder.step(
        f"Copy {label(producer)} into the loop",
        "It cannot be tiled for this use, so each iteration computes all of it.",
    )
    return copy
