"""Folding index arithmetic."""

from mlirlab.interfaces.folding import fold
from mlirlab.interfaces.value_bounds import as_map, deciding, formulas, maximum, minimum
from mlirlab.ir import Dim, Op, Rewriter


@fold("affine.apply", "affine.min", "affine.max")
def simplify(op: Op, rewriter: Rewriter) -> None:
    """Constants and other affine ops go into the map, and what cannot matter is dropped."""
    is_max = op.name == "affine.max"
    sums = deciding(formulas(op), max if is_max else min)
    map, operands = as_map(sums)
    trivial = len(sums) == 1 and (op.name != "affine.apply" or not sums[0].terms or map.results == (Dim(0),))
    fewer = len(sums) < len(op.attrs["map"].results) or len(operands) < len(op.operands)
    if not (trivial or fewer or set(operands) != set(op.operands)):
        return
    rewriter.replace_op(op, rewriter.index((maximum if is_max else minimum)(rewriter, sums, op.result.name)))
