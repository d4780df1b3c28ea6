"""How large an index can get. Hardware needs fixed sizes, even where the last tile is smaller."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

from mlirlab.dialects.gpu.launch import BLOCK, GRID, sizes_of
from mlirlab.dialects.indexing import Entry
from mlirlab.dialects.indices import FORMULA
from mlirlab.dialects.interfaces import LOOP, constant_int, shape_of
from mlirlab.dialects.slices import Slice
from mlirlab.ir import AffineExpr, Binary, BlockArgument, Const, Op, Value

Range = tuple[float, float]
"""The least and the greatest value."""
ANYTHING: Range = (-math.inf, math.inf)
_DEPTH = 24


def largest(entry: Entry) -> int | None:
    """A number that `entry` never exceeds, if one can be found."""

    @cache
    def range_of(entry: Entry, depth: int) -> Range:
        if (number := constant_int(entry)) is not None:
            return number, number
        assert isinstance(entry, Value)
        op = entry.producer
        if not depth:
            return ANYTHING
        if isinstance(entry, BlockArgument) and (bounds := _counts_through(entry)):
            return range_of(bounds[0], depth - 1)[0], range_of(bounds[1], depth - 1)[1] - 1
        if op and op.name == "memref.dim" and (axis := constant_int(op.operands[1])) is not None:
            sizes = sizes_in(op.operands[0])
            size = sizes[axis] if 0 <= axis < len(sizes) else None
            return ANYTHING if size is None else range_of(size, depth - 1)
        return _computed(op, [range_of(value, depth - 1) for value in op.operands]) if op else ANYTHING

    most = range_of(entry, _DEPTH)[1]
    return max(int(most), 0) if math.isfinite(most) else None


def sizes_in(memref: Value) -> list[Entry | None]:
    """The size of each dimension, as far as the type or the op that made the memref tells."""
    op = memref.producer
    groups = op.groups() if op else {}
    given = Slice.of(op).sizes if op and "offsets" in groups else []
    given = op.group("dynamicSizes") if op and "dynamicSizes" in groups else given
    dynamic = (size for size in given if isinstance(size, Value))
    return [next(dynamic, None) if size is None else size for size in shape_of(memref)]


def _counts_through(argument: BlockArgument) -> tuple[Entry, Entry] | None:
    """The bounds of a loop's counter, or of a block's or thread's id."""
    op, number = argument.owner, argument.index
    if op in LOOP and argument in (loop := LOOP[op](op)).counters:
        return loop.lower[number], loop.upper[number]
    if op.name == "gpu.launch" and argument in op.body.arguments[:6]:
        return 0, sizes_of(op, GRID + BLOCK)[number]
    return None


def _computed(op: Op, operands: Sequence[Range]) -> Range:
    if op in FORMULA:
        expr, dims = FORMULA[op](op)
        return _evaluate(expr, operands[:dims], operands[dims:])
    pick = {"affine.min": min, "arith.minsi": min, "affine.max": max, "arith.maxsi": max}.get(op.name)
    if map := op.attrs.get("map") if pick else None:
        operands = [_evaluate(e, operands[: map.dim_count], operands[map.dim_count :]) for e in map.results]
    return (pick(low for low, _ in operands), pick(high for _, high in operands)) if pick else ANYTHING


def _evaluate(expr: AffineExpr, dims: Sequence[Range], symbols: Sequence[Range]) -> Range:
    if not isinstance(expr, Binary):
        return (expr.value, expr.value) if isinstance(expr, Const) else expr.evaluate(dims, symbols)
    left, right = _evaluate(expr.left, dims, symbols), _evaluate(expr.right, dims, symbols)
    if expr.operator == "+":
        return left[0] + right[0], left[1] + right[1]
    if expr.operator == "*":
        products = [a * b if a and b else 0 for a in left for b in right]
        return min(products), max(products)
    if right[0] != right[1] or right[0] <= 0:
        return ANYTHING
    if expr.operator == "mod":
        return 0, right[0] - 1
    by = Const(int(right[0]))
    low, high = (
        Binary(expr.operator, Const(int(n)), by).evaluate(()) if math.isfinite(n) else n for n in left
    )
    return low, high
