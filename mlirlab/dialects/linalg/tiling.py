"""Tiling a structured op. Its indexing maps say which part of each operand a tile of the loops touches."""

import itertools
import math
from collections.abc import Sequence

from mlirlab.dialects.linalg.rare import pack_tiling as pack_tiling
from mlirlab.dialects.linalg.rare import winograd_tiling as winograd_tiling
from mlirlab.interfaces.ops import STRUCTURED, shape_of
from mlirlab.interfaces.tiling import TILING, OffsetsAndSizes, Samples, TilingInterface, TilingResult, extent
from mlirlab.interfaces.value_bounds import Entry, Sum, substitute
from mlirlab.ir import AffineExpr, Builder, Const, Dim, Op, Use, Value, is_memref, is_tensor


def tileable(op: Op) -> TilingInterface | None:
    """Any op that says which loops it stands for can be tiled, and so can a few others."""
    return TILING[op](op) if op in TILING else StructuredTiling(op) if op in STRUCTURED else None


class StructuredTiling(TilingInterface):
    """The tiling of every structured op."""

    def __init__(self, op: Op) -> None:
        super().__init__(op)
        self.nest = STRUCTURED[op](op)
        self.iterators = self.nest.iterators
        self.may_leave_loop = op.name == "linalg.generic"

    def extents(self, builder: Builder) -> list[Entry]:
        return [extent(builder, use.value, dimension) for use, dimension in self.nest.loop_sources()]

    def operand_boxes(self, builder: Builder, loops: OffsetsAndSizes) -> list[OffsetsAndSizes | None]:
        """Even an operand that is needed whole gets a slice, since fusion finds producers through slices."""
        boxes: list[OffsetsAndSizes | None] = []
        for use, map in zip(self.op.uses(), self.nest.maps, strict=True):
            is_result = use in self.nest.outputs and is_tensor(use.value.type)
            is_container = is_tensor(use.value.type) or is_memref(use.value.type)
            if is_result or (is_container and any(expr.dims() for expr in map.results)):
                spans = [
                    _span(builder, expr, loops, use.value, axis) for axis, expr in enumerate(map.results)
                ]
                boxes.append(OffsetsAndSizes.of(spans))
            else:
                boxes.append(None)
        return boxes

    def tile(self, builder: Builder, loops: OffsetsAndSizes) -> TilingResult:
        """Inside a tile the loops count from 0 again, so `linalg.index` needs the tile's offset added."""
        tile = super().tile(builder, loops)
        for op in list(tile.op.walk()):
            if op.name == "linalg.index" and op.parent is tile.op:
                uses = list(op.result.uses)
                offset = loops.offsets[op.attrs["dim"].value]
                shifted = (Sum.of(op.result) + offset).emit(Builder.after(op), "index")
                for use in uses:
                    use.set(builder.index(shifted))
        return tile

    def loops_for_result(
        self, builder: Builder, number: int, part: OffsetsAndSizes
    ) -> OffsetsAndSizes | None:
        map = self.nest.maps[self.nest.outputs[number].number]
        if not map.is_projected_permutation:
            return None
        spans: list[tuple[Entry, Entry]] = []
        for loop, (use, dimension) in enumerate(self.nest.loop_sources()):
            if loop in map.positions:
                axis = map.positions.index(loop)
                spans.append((part.offsets[axis], part.sizes[axis]))
            else:  # a loop that the result does not have runs in full
                spans.append((0, extent(builder, use.value, dimension)))
        return OffsetsAndSizes.of(spans)

    def revisits(self, number: int, loop: int) -> bool:
        map = self.nest.maps[self.nest.outputs[number].number]
        return loop not in map.positions

    def covers(self, number: int) -> bool:
        """A dimension with a constant index is in each tile in full."""
        moving = [expr for expr in self.nest.maps[self.nest.outputs[number].number].results if expr.dims()]
        return all(isinstance(expr, Dim) for expr in moving) and len(set(moving)) == len(moving)

    def fills(self, number: int) -> bool:
        return self.nest.maps[self.nest.outputs[number].number].is_projected_permutation

    def reads(self, operand: int) -> bool:
        return self.nest.reads(self.op.use(operand))

    def warnings(self, tiled_loops: Sequence[int]) -> list[str]:
        warnings = []
        for expr in (expr for map in self.nest.maps for expr in map.results):
            if set(expr.dims()) & set(tiled_loops):
                if _runs_backwards(expr):
                    raise self.op.error(f"cannot be tiled along a loop in '{expr}', which runs backwards")
                if expr.divisors():
                    warnings.append(
                        f"as in MLIR, each tile evaluates '{expr}' as if it were the first; "
                        "that is right only if the tile size is a multiple of the divisor"
                    )
        return warnings

    def misplaced(self, loops: OffsetsAndSizes, samples: Samples) -> list[Use]:
        found = []
        for use, map in zip(self.op.uses(), self.nest.maps, strict=True):
            for expr, length in zip(map.results, shape_of(use.value), strict=False):
                if expr.divisors() and use not in found and not _is_exact(expr, length, loops, samples):
                    found.append(use)
        return found


def _is_exact(expr: AffineExpr, length: int | None, loops: OffsetsAndSizes, samples: Samples) -> bool:
    """Whether each tile, which counts from 0 again, finds in its slice the element that the op means."""
    if _runs_backwards(expr) or (length is not None and _start(expr, loops.offsets).number == 0):
        return True  # the slice is the whole dimension
    dims = sorted(set(expr.dims()))
    rows = samples([entry for dim in dims for entry in (loops.offsets[dim], loops.sizes[dim])])
    if rows is None:
        return False

    def index(counters: Sequence[int]) -> int:
        given = dict(zip(dims, counters, strict=True))
        return int(expr.evaluate([given.get(dim, 0) for dim in range(len(loops.offsets))]))

    # The pattern repeats, so it is enough to try one period at each end of a tile.
    period = math.prod(divisor.value for divisor in expr.divisors() if isinstance(divisor, Const))
    for row in rows:
        offsets, sizes = row[::2], row[1::2]
        start, last = index(offsets) - index([0] * len(dims)), index([size - 1 for size in sizes])
        for inside in itertools.product(*({*range(size)[:period], *range(size)[-period:]} for size in sizes)):
            meant = index([offset + counter for offset, counter in zip(offsets, inside, strict=True)])
            if start < 0 or index(inside) > last or start + index(inside) != meant:
                return False
    return True


def _start(expr: AffineExpr, offsets: Sequence[Entry]) -> Sum:
    return substitute(expr, offsets) - substitute(expr, [0] * len(offsets))


def _span(
    builder: Builder, expr: AffineExpr, loops: OffsetsAndSizes, operand: Value, axis: int
) -> tuple[Entry, Entry]:
    """The tile keeps its maps, so its slice starts where the index would be 0 and ends at the last index."""
    if isinstance(expr, Dim):
        return loops.offsets[expr.position], loops.sizes[expr.position]
    if not expr.dims() or _runs_backwards(expr):
        return 0, extent(builder, operand, axis)
    offset = _start(expr, loops.offsets)
    size = substitute(expr, [Sum.of(size) - 1 for size in loops.sizes]) + 1
    if expr.divisors() and offset.number == 0 and shape_of(operand)[axis] is not None:
        return 0, extent(builder, operand, axis)
    return offset.emit(builder, "offset"), size.emit(builder, "size")


def _runs_backwards(expr: AffineExpr) -> bool:
    return any(isinstance(factor, Const) and factor.value < 0 for factor in expr.right_operands("*"))
