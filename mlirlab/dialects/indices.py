"""Index arithmetic as sums of multiples, to see that `%i * 2` and `%i + %i` are the same offset."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from mlirlab.dialects.interfaces import constant_int
from mlirlab.ir import INDEX, AffineExpr, Binary, Const, Dim, Interface, Op, Symbol, Value

FORMULA: Interface[Callable[[Op], tuple[AffineExpr, int]]] = Interface("which index it computes")
"""The result as an expression, and how many of the operands are its dimensions; the rest are symbols."""

Sum = dict[Hashable, int]
"""From each term to its factor. The term None is the number 1."""
_DEPTH = 8


def linear_form(entry: int | Value, depth: int = _DEPTH) -> Sum:
    if (number := constant_int(entry)) is not None:
        return {None: number} if number else {}
    assert isinstance(entry, Value)
    op = entry.producer
    if op is None or op not in FORMULA or entry.type != INDEX or not depth:
        return {entry: 1}
    expr, dim_count = FORMULA[op](op)
    operands = [linear_form(value, depth - 1) for value in op.operands]
    return _evaluate(expr, operands[:dim_count], operands[dim_count:])


def _evaluate(expr: AffineExpr, dims: Sequence[Sum], symbols: Sequence[Sum]) -> Sum:
    if isinstance(expr, Const):
        return linear_form(expr.value)
    if isinstance(expr, Dim | Symbol):
        return dict(expr.evaluate(dims, symbols))
    assert isinstance(expr, Binary)
    left, right = _evaluate(expr.left, dims, symbols), _evaluate(expr.right, dims, symbols)
    if expr.operator == "+":
        return {term: n for term in left | right if (n := left.get(term, 0) + right.get(term, 0))}
    for scale, terms in ((left, right), (right, left)):
        if expr.operator == "*" and set(scale) <= {None}:
            return {term: factor * scale[None] for term, factor in terms.items()} if scale else {}
    return {(expr.operator, frozenset(left.items()), frozenset(right.items())): 1}
