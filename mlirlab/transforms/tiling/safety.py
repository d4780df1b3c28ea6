"""Where tiling one op can change its result, and what a release does about it: repair, refuse or warn."""

from collections.abc import Sequence
from functools import partial

from mlirlab.interfaces.ops import DESTINATIONS, STRUCTURED, VIEW
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.tiling import OffsetsAndSizes, TilingInterface, TilingResult
from mlirlab.ir import Dim, Op, Use, is_memref
from mlirlab.transforms.steps import refusal
from mlirlab.transforms.tiling.coverage import coverage, samples
from mlirlab.transforms.tiling.operands import read_in_body
from mlirlab.transforms.tiling.session import Session, tiling_of


def warn_about_loops(session: Session, tiling: TilingInterface, cut: Sequence[int]) -> None:
    warnings = tiling.warnings(cut)
    if not (session.release.respect_tile_offsets and tiling.op in STRUCTURED):
        for warning in warnings:
            session.warn(tiling.op, warning)


def with_right_operands(
    session: Session, tiling: TilingInterface, box: OffsetsAndSizes, loop: Op
) -> TilingInterface:
    """An input that a tile would index wrongly is read in the op's body instead."""
    op = tiling.op
    for use in reversed(tiling.misplaced(box, partial(samples, loop))):
        is_written = any(_overlap(use, output) for output in DESTINATIONS[op](op))
        if op not in STRUCTURED or use in DESTINATIONS[op](op) or is_written:
            raise refusal(
                op,
                f"cannot be tiled by these sizes, as a tile would use the wrong elements of {use.value!r}",
                "choose tile sizes that are multiples of the divisors in that operand's indexing map",
            )
        session.warn(
            op,
            f"each tile reads {use.value!r} inside its body and not from a slice, because a tile's "
            "indexing map would divide as if the tile were the first",
        )
        read_in_body(use)
    return tiling_of(op)


def refuse_races(tiling: TilingInterface, tile: TilingResult, forall: Op, cut: Sequence[int]) -> None:
    """No two threads may write one element. Where the indexing map leaves that open, try the threads."""
    op = tiling.op
    for number, output in enumerate(DESTINATIONS[op](op)):
        again = [n for n in cut if tiling.revisits(number, n) or tiling.warnings([n])]
        if not again:
            continue
        if output.number in tile.slices:
            reach = coverage(Slice.of(tile.slices[output.number]), output.value, tile.op, forall)
            if reach and not reach.repeats:
                continue
        problem = f"several threads would write the same elements of {output.value!r}"
        if tiling.iterators[again[0]] != "parallel":
            problem = "it is a reduction, so threads would overwrite each other's partial results"
        raise refusal(
            op,
            f"cannot be shared between threads, as tiling is not thread safe at axis #{again[0]}: {problem}",
            "give that loop a size of 0 here, and tile it with an scf.for inside each thread",
        )


def _overlap(first: Use, second: Use) -> bool:
    """Whether two operands are one buffer, or the views that an earlier tiling took of one buffer."""
    a, b = first.value, second.value
    while a is not b and all(view.owner in VIEW and view.owner.span == first.op.span for view in (a, b)):
        a, b = a.owner.operands[0], b.owner.operands[0]
    return a is b and is_memref(a.type)


def refuse_overlaps(op: Op, cut: Sequence[int], parallel: bool) -> None:
    """An op that reads one element of a buffer and writes another depends on the order of its loops."""
    nest = STRUCTURED[op](op)
    for output in nest.outputs:
        for other in (use for use in op.uses() if _overlap(use, output)):
            written, used = nest.maps[output.number], nest.maps[other.number]
            if written == used or (other in nest.inputs and not nest.reads(other)):
                continue
            pairs = zip(written.results, used.results, strict=True)
            apart = [a.position for a, b in pairs if a == b and isinstance(a, Dim)]
            ordered = [loop for loop in range(len(nest.iterators)) if loop not in apart]
            if {*cut} & {*ordered[0 if parallel else 1 :]}:
                raise refusal(
                    op,
                    f"uses some elements of {output.value!r} while it writes others, so tiles that run "
                    "in another order would give another result",
                    "give the op a copy of that buffer as its input",
                )


def warn_of_races(
    session: Session, tiling: TilingInterface, loops: Sequence[int], repeats: Sequence[int]
) -> None:
    op = tiling.op
    outputs = range(len(DESTINATIONS[op](op)))
    for loop in loops:
        unsafe = f"tiling is not thread safe at axis #{loop}"
        if tiling.iterators[loop] != "parallel":
            session.warn(
                op, f"{unsafe}: it is a reduction, so threads overwrite each other's partial results"
            )
        elif loop in repeats and any(tiling.revisits(output, loop) for output in outputs):
            session.warn(op, f"{unsafe}: an output does not depend on it, so threads write the same elements")
