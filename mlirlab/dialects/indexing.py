"""Index arithmetic for transformations: write it with Python's operators, and get at most one op.

`Sum.of(i) * 4 + 2` is a formula, not IR. Constants fold, like terms cancel, and a value that is itself
an `affine.apply` is replaced by its formula. `emit` then gives a number, an existing value, or a new op.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mlirlab.dialects.interfaces import constant_int
from mlirlab.ir import INDEX, AffineExpr, AffineMap, Binary, Builder, Const, Dim, Op, Symbol, Value

Entry = int | Value
"""An offset or a size: known now, or computed when the program runs."""

_LARGEST_COMPOSED = 8
"""A formula with more operands stays in its own op, so that a long chain does not grow without end."""


class Opaque(NamedTuple):
    """A product or a quotient that cannot be multiplied out."""

    operator: str
    left: Sum
    right: Sum


@dataclass(frozen=True)
class Sum:
    """A constant plus some terms, each with a factor."""

    constant: int = 0
    terms: tuple[tuple[Value | Opaque, int], ...] = ()

    @staticmethod
    def of(entry: Entry | Sum) -> Sum:
        if isinstance(entry, Sum):
            return entry
        if (number := constant_int(entry)) is not None:
            return Sum(number)
        assert isinstance(entry, Value)
        op = entry.producer
        if op and op.name == "affine.apply" and len(op.operands) <= _LARGEST_COMPOSED:
            map, leaves = op.attrs["map"], [_leaf(operand) for operand in op.operands]
            formula = substitute(map.results[0], leaves[: map.dim_count], leaves[map.dim_count :])
            if sum(1 for _ in formula.values()) <= _LARGEST_COMPOSED:
                return formula
        return _leaf(entry)

    @property
    def number(self) -> int | None:
        return None if self.terms else self.constant

    def __add__(self, other: Entry | Sum) -> Sum:
        other, factors = Sum.of(other), dict(self.terms)
        for term, factor in other.terms:
            factors[term] = factors.get(term, 0) + factor
        return Sum(self.constant + other.constant, tuple(item for item in factors.items() if item[1]))

    def __sub__(self, other: Entry | Sum) -> Sum:
        return self + Sum.of(other) * -1

    def __mul__(self, other: Entry | Sum) -> Sum:
        other = Sum.of(other)
        if other.terms:
            return _opaque("*", self, other) if self.terms else other * self
        scale = other.constant
        return Sum(
            self.constant * scale, tuple((term, factor * scale) for term, factor in self.terms if scale)
        )

    def __floordiv__(self, other: Entry | Sum) -> Sum:
        return self.divide("floordiv", Sum.of(other))

    def __mod__(self, other: Entry | Sum) -> Sum:
        return self.divide("mod", Sum.of(other))

    def ceildiv(self, other: Entry | Sum) -> Sum:
        return self.divide("ceildiv", Sum.of(other))

    def divide(self, operator: str, by: Sum) -> Sum:
        if by.terms or by.constant <= 0 or any(factor % by.constant for _, factor in self.terms):
            return _opaque(operator, self, by)
        constant = Binary(operator, Const(self.constant), Const(by.constant)).evaluate(())
        return Sum(constant, () if operator == "mod" else tuple((t, f // by.constant) for t, f in self.terms))

    def values(self, only_symbols: bool = False) -> Iterator[Value]:
        """The values in the formula. An affine map may multiply or divide only by its symbols."""
        for term, _ in self.terms:
            if isinstance(term, Opaque):
                yield from term.left.values(only_symbols)
                yield from term.right.values()
            elif not only_symbols:
                yield term

    def expression(self, names: dict[Value, AffineExpr]) -> AffineExpr:
        """Positive terms come first, as people write them."""
        total: AffineExpr = Const(0)
        for term, factor in sorted(self.terms, key=lambda item: item[1] < 0):
            if isinstance(term, Opaque):
                total += (
                    Binary(term.operator, term.left.expression(names), term.right.expression(names)) * factor
                )
            else:
                total += names[term] * factor
        return total + self.constant

    def emit(self, builder: Builder, name: str | None = None) -> Entry:
        return _emit(builder, "affine.apply", [self], name)


def _leaf(value: Value) -> Sum:
    number = constant_int(value)
    return Sum(0, ((value, 1),)) if number is None else Sum(number)


def _opaque(operator: str, left: Sum, right: Sum) -> Sum:
    return Sum(0, ((Opaque(operator, left, right), 1),))


def substitute(expr: AffineExpr, dims: Sequence[Entry | Sum], symbols: Sequence[Entry | Sum] = ()) -> Sum:
    """An affine expression, with formulas in place of its dimensions and symbols."""
    if not isinstance(expr, Binary):
        return Sum.of(expr.evaluate(dims, symbols))
    left, right = substitute(expr.left, dims, symbols), substitute(expr.right, dims, symbols)
    if expr.operator in ("+", "*"):
        return left + right if expr.operator == "+" else left * right
    return left.divide(expr.operator, right)


def formulas(op: Op) -> list[Sum]:
    """The results of an affine op's map, in terms of its operands."""
    map = op.attrs["map"]
    return [
        substitute(expr, op.operands[: map.dim_count], op.operands[map.dim_count :]) for expr in map.results
    ]


def as_map(sums: Sequence[Sum]) -> tuple[AffineMap, list[Value]]:
    symbols = list(dict.fromkeys(value for sum in sums for value in sum.values(only_symbols=True)))
    dims = list(dict.fromkeys(value for sum in sums for value in sum.values() if value not in symbols))
    names: dict[Value, AffineExpr] = {value: Dim(position) for position, value in enumerate(dims)}
    names |= {value: Symbol(position) for position, value in enumerate(symbols)}
    return AffineMap(len(dims), len(symbols), tuple(sum.expression(names) for sum in sums)), dims + symbols


def deciding(sums: Iterable[Sum], pick: Any) -> list[Sum]:
    """Of formulas that differ only in their constant, `min` or `max` needs just one."""
    best: dict[frozenset[Any], Sum] = {}
    for sum in sums:
        key = frozenset(sum.terms)
        best[key] = pick(best.get(key, sum), sum, key=lambda other: other.constant)
    return list(best.values())


def minimum(builder: Builder, entries: Iterable[Entry | Sum], name: str | None = None) -> Entry:
    return _emit(builder, "affine.min", deciding(map(Sum.of, entries), min), name)


def maximum(builder: Builder, entries: Iterable[Entry | Sum], name: str | None = None) -> Entry:
    return _emit(builder, "affine.max", deciding(map(Sum.of, entries), max), name)


def _emit(builder: Builder, op_name: str, sums: list[Sum], name: str | None) -> Entry:
    match sums:
        case [Sum(constant, ())]:
            return constant
        case [Sum(0, ((Value() as value, 1),))]:
            return value
    map, operands = as_map(sums)
    op = Op(op_name if len(sums) > 1 else "affine.apply", operands, [INDEX], {"map": map}, span=builder.span)
    op.result.name = name
    return builder.insert(op).result


def known(entry: Entry) -> Entry:
    """A constant value as its number."""
    return entry if (number := constant_int(entry)) is None else number
