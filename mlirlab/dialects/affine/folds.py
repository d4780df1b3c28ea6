"""Folding index arithmetic."""

from mlirlab.interfaces.folding import Replacement, fold
from mlirlab.interfaces.value_bounds import as_map, deciding, formulas, maximum, minimum
from mlirlab.ir import Builder, Dim, Op


@fold("affine.apply", "affine.min", "affine.max")
def simplify(op: Op, builder: Builder) -> Replacement:
    """Constants and other affine ops go into the map, and what cannot matter is dropped."""
    is_max = op.name == "affine.max"
    sums = deciding(formulas(op), max if is_max else min)
    map, operands = as_map(sums)
    trivial = len(sums) == 1 and (op.name != "affine.apply" or not sums[0].terms or map.results == (Dim(0),))
    fewer = len(sums) < len(op.attrs["map"].results) or len(operands) < len(op.operands)
    if not (trivial or fewer or set(operands) != set(op.operands)):
        return None
    return [builder.index((maximum if is_max else minimum)(builder, sums, op.result.name))]
