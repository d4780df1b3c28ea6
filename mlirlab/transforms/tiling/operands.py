"""Repairs to a tile's operands, for an op whose indices do more than pick a loop."""

from mlirlab.dialects.linalg.ops import generalize
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.tiling import OffsetsAndSizes, TilingInterface, TilingResult, extent, take
from mlirlab.interfaces.value_bounds import Entry, Sum, maximum, minimum, substitute
from mlirlab.ir import INDEX, AffineMap, Builder, Const, Dim, IntAttr, Result, Use, is_tensor
from mlirlab.transforms.tiling.session import Session


def read_in_body(use: Use) -> None:
    """Let a structured op fetch an input's element itself, at an index that it gets from `linalg.index`.

    A tile's indexing map cannot know where the tile starts, but `linalg.index` does. The operand stays
    only if it is what tells the length of a loop.
    """
    op = use.op
    if op.name != "linalg.generic":
        generalize(op)
    maps, element = list(STRUCTURED[op](op).maps), op.body.arguments[use.number]
    map, builder = maps[use.number], Builder.at_start(op.body, op.span)
    counters: list[Entry] = [0] * map.dim_count
    for loop in sorted({loop for expr in map.results for loop in expr.dims()}):
        counters[loop] = builder.create("linalg.index", [INDEX], attrs={"dim": IntAttr(loop)}).result
    at = [builder.index(substitute(expr, counters).emit(builder, "at")) for expr in map.results]
    if is_tensor(use.value.type):
        read = builder.create("tensor.extract", [element.type], tensor=use.value, indices=at)
    else:
        read = builder.create("memref.load", [element.type], memref=use.value, indices=at)
    element.replace_uses(read.result)
    del maps[use.number]
    if len({loop for other in maps for loop in other.positions}) < map.dim_count:
        plain = tuple(expr if isinstance(expr, Dim) else Const(0) for expr in map.results)
        maps.insert(use.number, AffineMap(map.dim_count, 0, plain))
    else:
        op.set_group("inputs", [other.value for other in op.uses("inputs") if other != use])
        op.body.remove_argument(element)
    op.attrs["indexing_maps"] = tuple(maps)


def is_read_in_body(use: Use) -> bool:
    """Whether `read_in_body` has made this use. Its op then has the place of the op around it."""
    parent = use.op.parent
    return parent is not None and parent in STRUCTURED and use.op.span == parent.span


def make_tile(
    session: Session, tiling: TilingInterface, builder: Builder, loops: OffsetsAndSizes
) -> TilingResult:
    """`tiling.tile`, with care for a thread that has no work."""
    empty = {loop for loop, size in enumerate(loops.sizes) if _may_be_empty(size)}
    if not (session.release.clamp_empty_tiles and empty):
        return tiling.tile(builder, loops)
    if tiling.op not in STRUCTURED:  # such an op is safe if its empty tile starts at 0
        offsets = list(loops.offsets)
        for loop in sorted(empty):
            offset = Sum.of(offsets[loop])
            offsets[loop] = minimum(builder, [offset, offset * loops.sizes[loop]], "offset")
        return tiling.tile(builder, OffsetsAndSizes(offsets, loops.sizes))
    tile = tiling.tile(builder, loops)
    nest = STRUCTURED[tile.op](tile.op)
    for use in nest.inputs:
        exprs = enumerate(nest.maps[use.number].results)
        if axes := [n for n, expr in exprs if not isinstance(expr, Dim) and empty & {*expr.dims()}]:
            _clamp(tile, use, axes)
    return tile


def _may_be_empty(size: Entry) -> bool:
    """Tiling by a number of threads ends such a size with a maximum of 0."""
    return isinstance(size, Result) and size.op.name == "affine.max"


def _clamp(tile: TilingResult, use: Use, axes: list[int]) -> None:
    """With a map such as `i * 2 + k`, the slice of an empty tile can have a negative size, or lie outside."""
    old = tile.slices[use.number]
    builder, whole = Builder.before(old), old.operands[0]
    offsets, sizes, strides = map(list, Slice.of(old))
    for axis in axes:
        length = extent(builder, whole, axis)
        offsets[axis] = minimum(builder, [offsets[axis], length], "offset")
        inside = minimum(builder, [sizes[axis], Sum.of(length) - offsets[axis]], "size")
        sizes[axis] = maximum(builder, [0, inside], "size")
    tile.slices[use.number] = take(builder, whole, Slice(offsets, sizes, strides))
    use.set(tile.slices[use.number].result)
    old.erase()
