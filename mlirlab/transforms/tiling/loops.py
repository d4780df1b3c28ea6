"""Tiling one op: loops over the tiles, the op on slices inside them, and inserts of its results."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from mlirlab.interfaces.ops import DESTINATIONS, STRUCTURED, loop_of
from mlirlab.interfaces.tiling import OffsetsAndSizes, TilingInterface, TilingResult
from mlirlab.interfaces.value_bounds import Entry, Sum, known, maximum, minimum
from mlirlab.ir import INDEX, Attribute, Block, BlockArgument, Builder, Op, Region, Use, Value
from mlirlab.transforms.tiling.operands import make_tile
from mlirlab.transforms.tiling.rewiring import RewiringRule, destination_slice, destinations_only
from mlirlab.transforms.tiling.safety import (
    refuse_overlaps,
    refuse_races,
    warn_about_loops,
    warn_of_races,
    with_right_operands,
)
from mlirlab.transforms.tiling.session import Session, label, tiling_of

_COUNTERS = "ijklmnpqrstuvw"


@dataclass(frozen=True)
class Plan:
    """How to cut an op's loops. A size of 0, or none at all, leaves a loop whole."""

    sizes: Sequence[Entry]
    interchange: Sequence[int] = ()
    """The op's loops in the order in which they are to be nested."""
    parallel: bool = False
    """One `scf.forall`, in place of nested `scf.for`s."""
    counts_threads: bool = False
    """The sizes say how many tiles there are, not how large they are."""
    mapping: Sequence[Attribute] = ()


@dataclass
class Nest:
    """The new loops, while they are being filled."""

    loops: list[Op]
    tile: TilingResult
    tiling: TilingInterface
    repeats: list[int] = field(default_factory=list)
    """The op's loops that now have more than one tile, or may have."""

    @property
    def inits(self) -> list[Use]:
        return [entry.init for entry in loop_of(self.loops[0]).iter_args]

    @property
    def iter_args(self) -> list[BlockArgument]:
        return [entry.argument for entry in loop_of(self.loops[-1]).iter_args]

    @property
    def destinations(self) -> list[Op | None]:
        """For each result, the slice on top of which its tile is computed."""
        return [destination_slice(iter_arg) for iter_arg in self.iter_args]

    def rule(self, session: Session) -> RewiringRule:
        """The old rule was about `scf.for`. A parallel loop has only ever rewired its destinations."""
        return destinations_only if loop_of(self.loops[0]).parallel else session.rule


def build_nest(session: Session, op: Op, plan: Plan) -> Nest:
    """Replace `op` with loops. All slices, the destinations' too, are still cut from the original tensors."""
    tiling = tiling_of(op)
    order = _tiled_loops(op, tiling, plan)
    if not order:
        session.evidence.tiled.append(op)
        return Nest([], TilingResult(op, op.results, [], {}), tiling)
    warn_about_loops(session, tiling, order)
    outside = Builder.before(op)
    extents = tiling.extents(outside)
    written = DESTINATIONS[op](op)
    inits = [use.value for use in written[: len(op.results)]]
    box = OffsetsAndSizes([0] * len(extents), list(extents))
    loops, inside = (_forall if plan.parallel else _for_nest)(outside, plan, order, inits, box)
    if session.release.respect_tile_offsets:
        tiling = with_right_operands(session, tiling, box, loops[-1])
    nest = Nest(loops, make_tile(session, tiling, inside, box), tiling)
    counts = [count for loop in loops for count in loop_of(loop).trip_counts()]
    nest.repeats = [loop for loop, count in zip(order, counts, strict=True) if count != 1]
    _collect_results(inside, nest, plan.parallel)
    if plan.parallel and session.release.refuse_racing_tiles:
        refuse_races(tiling, nest.tile, loops[0], nest.repeats)
    elif plan.parallel:
        warn_of_races(session, tiling, nest.repeats if plan.counts_threads else order, nest.repeats)
    if session.release.refuse_overlapping_operands and op in STRUCTURED:
        refuse_overlaps(op, nest.repeats, plan.parallel)
    for new, old in zip(loops[0].results, op.results, strict=True):
        new.name, new.span = old.name, old.span
    title, nest.tiling = f"Tile {label(op)}", tiling_of(nest.tile.op)
    op.replace_with(loops[0].results)
    if op in session.evidence.unfused:
        session.evidence.unfused.append(loops[0])
    session.evidence.loops += loops
    session.evidence.tiled.append(nest.tile.op)
    each = "Each thread" if plan.parallel else "Each iteration"
    session.recorder.step(
        title, f"{each} takes the slices that one tile needs, and runs the same op on them."
    )
    return nest


def _tiled_loops(op: Op, tiling: TilingInterface, plan: Plan) -> list[int]:
    """The loops to cut, outermost first. Nothing has been changed yet if the plan turns out to be wrong."""
    count, sizes, interchange = len(tiling.iterators), list(map(known, plan.sizes)), list(plan.interchange)
    if len(sizes) > count:
        raise op.error(
            f"has {count} loops: too many tiles provided, expected at most {count} found {len(sizes)}"
        )
    if negative := [size for size in sizes if isinstance(size, int) and size < 0]:
        raise op.error(f"cannot be tiled by {negative[0]}: a size is positive, or 0 to leave a loop whole")
    if any(isinstance(size, int) and size >= 2**63 for size in sizes):
        raise op.error("cannot be tiled by a size that does not fit in an index")
    if sorted(interchange) != list(range(len(interchange))) or len(interchange) > count:
        raise op.error(f"has {count} loops, and the interchange {interchange} is not a permutation of them")
    nested = [*interchange, *range(len(interchange), count)]
    order = [loop for loop in nested if loop < len(sizes) and sizes[loop] != 0]
    if order and plan.mapping and len(plan.mapping) != len(order):
        raise op.error(f"gets {len(order)} parallel loops, but the mapping has {len(plan.mapping)} entries")
    return order


def counter_name(loop: int) -> str:
    return _COUNTERS[loop % len(_COUNTERS)]


def _new_block(order: Sequence[int], inits: Sequence[Value], names: Sequence[str]) -> Block:
    block = Block()
    for loop in order:
        block.add_argument(INDEX, counter_name(loop))
    for init, name in zip(inits, names, strict=True):
        block.add_argument(init.type, name)
    return block


def _narrow(
    builder: Builder, box: OffsetsAndSizes, loop: int, offset: Entry, size: Entry, may_overshoot: bool = False
) -> None:
    """Make `box` one tile long in one loop. The last tile is cut short, unless the size divides."""
    offsets, sizes, size = box.offsets, box.sizes, known(size)
    assert isinstance(offsets, list)
    assert isinstance(sizes, list)
    whole, name = sizes[loop], f"{counter_name(loop)}_size"
    if may_overshoot:
        size = maximum(builder, [0, minimum(builder, [size, Sum.of(whole) - offset], name)], name)
    elif isinstance(whole, int) and isinstance(size, int) and (size >= whole or whole % size == 0):
        size = min(size, whole)
    elif size != 1:
        size = minimum(builder, [size, Sum.of(whole) - offset], name)
    offsets[loop], sizes[loop] = offset, size


def _for_nest(
    builder: Builder, plan: Plan, order: list[int], inits: list[Value], box: OffsetsAndSizes
) -> tuple[list[Op], Builder]:
    """Each loop hands its `iter_args` to the next, and yields what that one gives."""
    loops: list[Op] = []
    index = cache(builder.index)  # one constant for each number
    bounds = [[index(entry) for entry in (0, box.sizes[loop], plan.sizes[loop])] for loop in order]
    for loop, (lower, upper, step) in zip(order, bounds, strict=True):
        names = [f"acc{n if len(inits) > 1 else ''}_{counter_name(loop)}" for n in range(len(inits))]
        body, types = _new_block([loop], inits, names), [init.type for init in inits]
        new = builder.create(
            "scf.for",
            types,
            lowerBound=lower,
            upperBound=upper,
            step=step,
            initArgs=inits,
            regions=[Region([body])],
            name=f"after_{counter_name(loop)}",
        )
        if loops:
            builder.create("scf.yield", results=new.results)
        loops.append(new)
        builder, inits = Builder(body, span=builder.span), list(body.arguments[1:])
    for loop, new in zip(order, loops, strict=True):
        _narrow(builder, box, loop, new.body.arguments[0], plan.sizes[loop])
    return loops, builder


def _forall(
    builder: Builder, plan: Plan, order: list[int], inits: list[Value], box: OffsetsAndSizes
) -> tuple[list[Op], Builder]:
    """Given the number of threads, the tile size follows, and the other way round."""
    given = [known(plan.sizes[loop]) for loop in order]
    derived, kind = [], "step" if plan.counts_threads else "tiles"
    for loop, entry in zip(order, given, strict=True):
        derived.append(Sum.of(box.sizes[loop]).ceildiv(entry).emit(builder, f"{counter_name(loop)}_{kind}"))
    counts, sizes = (given, derived) if plan.counts_threads else (derived, given)
    body = _new_block(order, inits, [f"shared{n if len(inits) > 1 else ''}" for n in range(len(inits))])
    forall = builder.create(
        "scf.forall",
        [init.type for init in inits],
        dynamicLowerBound=[0] * len(order),
        dynamicUpperBound=counts,
        dynamicStep=[1] * len(order),
        outputs=inits,
        attrs={"mapping": tuple(plan.mapping)} if plan.mapping else {},
        regions=[Region([body])],
    )
    builder = Builder(body, span=builder.span)
    for loop, counter, count, size in zip(order, body.arguments, counts, sizes, strict=False):
        left_for_last = (Sum.of(box.sizes[loop]) - (Sum.of(count) - 1) * size).number
        offset = (Sum.of(counter) * size).emit(builder, f"{counter_name(loop)}_offset")
        _narrow(builder, box, loop, offset, size, plan.counts_threads and (left_for_last or 0) <= 0)
    return [forall], builder


def _collect_results(builder: Builder, nest: Nest, parallel: bool) -> None:
    if parallel:
        inserts = Block()
        builder.create("scf.forall.in_parallel", regions=[Region([inserts])])
        builder = Builder(inserts, span=builder.span)
    name, updated = "tensor.parallel_insert_slice" if parallel else "tensor.insert_slice", []
    for value, box, iter_arg in zip(nest.tile.values, nest.tile.boxes, nest.iter_args, strict=True):
        insert = builder.create(name, source=value, dest=iter_arg, name="updated", **box.slice._asdict())
        updated += insert.results
    if not parallel:
        builder.create("scf.yield", results=updated)
