"""Fusing producers into a loop that is already there, in the three ways that MLIR tries in turn."""

from collections.abc import Sequence

from mlirlab.analysis.dominance import Dominance
from mlirlab.dialects.linalg.tiling import tileable
from mlirlab.interfaces.ops import DESTINATIONS, LOOP, effects, is_parallel_loop, loop_of
from mlirlab.interfaces.subsets import INSERTION, Slice, extracts_from, place_before
from mlirlab.interfaces.tiling import TilingInterface, TilingResult
from mlirlab.interfaces.value_bounds import known
from mlirlab.ir import BlockArgument, Builder, Op, Result, Trait, Use, Value
from mlirlab.transforms.tiling.coverage import Reach, coverage
from mlirlab.transforms.tiling.fusion import tile_for_slice
from mlirlab.transforms.tiling.session import Session, label


def fuse_into_op(session: Session, producers: Sequence[Op], container: Op) -> list[Op]:
    """Fuse each use of each producer, and give the new ops. One producer may feed another."""
    remaining, fused = list(dict.fromkeys(producers)), []
    while remaining:
        producer = next((op for op in remaining if _uses_in(container, op)), None)
        if producer is None or container.contains(producer):
            error = (producer or remaining[0]).error(
                "is not a producer that the loop uses: could not find next producer to fuse into container"
            )
            raise error.note("the containing op", container.span)
        uses = _uses_in(container, producer)
        if len(uses) == 1:
            remaining.remove(producer)
        new = _through_slice(session, uses, container) or _through_shared_output(session, uses, container)
        fused.append(new or _by_copying(session, producer, uses, container))
        session.leftovers.append(producer)
    return fused


def _uses_in(container: Op, producer: Op) -> list[Use]:
    """The latest use first, as in MLIR's use lists."""
    return [use for result in producer.results for use in reversed(result.uses) if container.contains(use.op)]


def _tile_at(session: Session, source: Value, slice: Op) -> tuple[TilingInterface, TilingResult] | None:
    assert isinstance(source, Result)
    strided = any(known(stride) != 1 for stride in slice.mixed("strides"))
    tiling = tileable(source.op)
    if tiling is None or (tile := tile_for_slice(session, tiling, source.index, slice)) is None:
        return None
    if strided:
        session.warn(
            source.op, "as in MLIR, the fused tile ignores the strides of the slice that it replaces"
        )
    return tiling, tile


def _through_slice(session: Session, uses: list[Use], container: Op) -> Op | None:
    use = next((use for use in uses if extracts_from(use)), None)
    if use is None:
        return None
    source, window, loop = use.value, Slice.of(use.op), use.op.parent
    assert isinstance(source, Result)
    made = _tile_at(session, source, use.op)
    if made is None:
        return None
    tiling, tile = made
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
        if matching and destination.number in tile.slices:
            slice, argument = tile.slices[destination.number], matching[-1].argument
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
    shared = forall.body.add_argument(init.type, "shared")
    init.replace_uses(shared, lambda use: use.op is not forall and forall.contains(use.op))
    forall.set_group("outputs", [*forall.group("outputs"), init])
    forall.results.append(Result(forall, len(forall.results), init.type))
    forall.results[-1].name = source.name
    window = window._replace(strides=[1] * len(window.sizes))
    inserts = Builder.at_start(forall.body.terminator.body, source.op.span)
    insert = inserts.create(
        "tensor.parallel_insert_slice", source=tile.values[source.index], dest=shared, **window._asdict()
    )
    for use in later:
        use.set(forall.results[-1])
    covered = coverage(window, init, insert, forall)
    if covered is None or covered.misses:
        doubt = "which do not cover" if covered else "and it is unknown whether they cover"
        warning = f"as in MLIR, later ops now get this result from the threads' tiles, {doubt} all of it"
        session.warn(source.op, warning)
    session.recorder.step(
        "Add a shared output", f"Ops after the loop need all of {source!r}, so the threads put it together."
    )


def _through_shared_output(session: Session, uses: list[Use], container: Op) -> Op | None:
    """The producer makes a shared output. The loop starts from the producer's own destination instead."""
    outputs = loop_of(container).iter_args if is_parallel_loop(container) else ()
    entry = next((entry for use in uses for entry in outputs if entry.init == use), None)
    if entry is None or not (slices := [use.op for use in entry.argument.uses if extracts_from(use)]):
        return None
    slice, source = slices[-1], entry.init.value
    assert isinstance(source, Result)
    others = [op for op in entry.argument.users if op is not slice]
    readers = [op for op in others if op not in INSERTION and not op.has(Trait.DIM)]
    made = _tile_at(session, source, slice)
    if made is None:
        return None
    destination, tile = DESTINATIONS[source.op](source.op)[source.index], made[1]
    for number, cut in tile.slices.items():
        if source.op.operands[number] is destination.value:
            cut.use(0).set(entry.argument)
    entry.init.set(_start_as_in_mlir(session, source))
    inserts = [op for op in entry.argument.users if op in INSERTION]
    problem = _unwritten([coverage(Slice.of(op), source, op, container) for op in inserts])
    if readers:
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


def _unwritten(inserts: Sequence[Reach | None]) -> str | None:
    if any(covered and not covered.misses for covered in inserts):
        return None
    if None in inserts:
        return "it is unknown whether the threads write all of the shared output"
    return "the threads do not write all of the shared output"


def _start_as_in_mlir(session: Session, source: Result) -> Value:
    """MLIR takes the producer's first destination, whichever of its results the loop started from."""
    destinations = [use.value for use in DESTINATIONS[source.op](source.op)]
    first, own = destinations[0], destinations[source.index]
    if first is own or first.type != own.type:
        return own
    session.warn(
        source.op,
        f"as in MLIR, the loop now starts from {first!r}, this op's first destination, "
        f"though {source!r} is computed on top of {own!r}",
    )
    return first


def _by_copying(session: Session, producer: Op, uses: list[Use], container: Op) -> Op:
    if any(use.op is container for use in uses):
        raise producer.error("could not be fused: the loop itself uses it, and no slice of it can be tiled")
    use = uses[0]
    assert isinstance(use.value, Result)
    anchor = place_before(use.op)
    if anchor is not use.op and use.role == "dest":
        raise producer.error("could not be fused: it is the destination of a parallel insert")
    copy = Builder.before(anchor).insert(producer.clone())
    use.set(copy.results[use.value.index])
    if producer.definition and effects(producer):
        session.warn(
            producer, f"'{producer.name}' touches memory, and its copy in the loop does so in each iteration"
        )
    session.evidence.fused.append(copy)
    session.recorder.step(
        f"Copy {label(producer)} into the loop",
        "It cannot be tiled for this use, so each iteration computes all of it.",
    )
    return copy
