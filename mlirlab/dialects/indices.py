"""Index arithmetic as sums of multiples, to see that `%i * 2` and `%i + %i` are the same offset."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from mlirlab.dialects.interfaces import LOOP, constant_int
from mlirlab.ir import INDEX, AffineExpr, Binary, BlockArgument, Const, Dim, Interface, Op, Symbol, Value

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
        return _plus(left, right)
    for scale, terms in ((left, right), (right, left)):
        if expr.operator == "*" and set(scale) <= {None}:
            return {term: factor * scale[None] for term, factor in terms.items()} if scale else {}
    return {(expr.operator, frozenset(left.items()), frozenset(right.items())): 1}


def _plus(left: Sum, right: Sum, times: int = 1) -> Sum:
    return {term: n for term in left | right if (n := left.get(term, 0) + times * right.get(term, 0))}


def form_within_loops(entry: int | Value) -> Sum:
    """Also knows that the counter of a loop with one round is the loop's start.

    In a loop with no round, MLIR can show nothing about the counter, not even that it equals itself.
    """
    form = linear_form(entry)
    for term, factor in list(form.items()):
        if bounds := _bounds(term):
            lower, upper, step = bounds
            extent = _greatest(_plus(linear_form(upper), linear_form(lower), -1))
            if extent is not None and extent <= (constant_int(step) or 1):
                start = form_within_loops(lower) if extent > 0 else {object(): 1}
                form = _plus(_plus(form, {term: -factor}), start, factor)
    return form


def _bounds(term: Hashable) -> tuple[int | Value, int | Value, int | Value] | None:
    """The start, end and step of a loop counter."""
    if not isinstance(term, BlockArgument) or term.owner not in LOOP:
        return None
    loop = LOOP[term.owner](term.owner)
    return dict(zip(loop.counters, zip(loop.lower, loop.upper, loop.steps, strict=True), strict=True)).get(
        term
    )


def _greatest(form: Sum) -> int | None:
    """The most that a sum of numbers and loop counters can be."""
    term = next((term for term in form if term is not None), None)
    if term is None:
        return form.get(None, 0)
    if not (bounds := _bounds(term)):
        return None
    extreme = _plus(linear_form(bounds[1]), {None: -1}) if form[term] > 0 else linear_form(bounds[0])
    return _greatest(_plus(_plus(form, {term: -form[term]}), extreme, form[term]))
