"""The one engine for index arithmetic. Upstream: ValueBoundsOpInterface and the composed affine ops.

`Sum.of(i) * 4 + 2` is a formula, not IR: constants fold and like terms cancel. `emit` makes at most one
op of it. `are_equal`, `largest` and `value_at` answer questions about the indices of a program, and each
says so when it does not know.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mlirlab.interfaces.ops import LOOP, constant_int, loop_of, sizes_in
from mlirlab.ir import (
    INDEX,
    AffineExpr,
    AffineMap,
    Binary,
    BlockArgument,
    Builder,
    Const,
    Dim,
    Interface,
    Op,
    Symbol,
    Trait,
    Value,
)

Entry = int | Value
"""An offset or a size: known now, or computed when the program runs."""

_LARGEST_COMPOSED = 8
"""A formula with more operands stays in its own op, so that a long chain does not grow without end."""

_DEPTH = 8
"""So many ops back, a formula is multiplied out."""


class Formula(NamedTuple):
    """What an op computes from its operands, which are the map's dimensions and then its symbols."""

    map: AffineMap
    pick: Callable[[Iterable[Any]], Any] | None = None
    """`min` or `max`, for an op that picks one of the map's results."""


FORMULA: Interface[Callable[[Op], Formula]] = Interface("which index it computes")

COUNTS_THROUGH: Interface[Callable[[BlockArgument], tuple[Entry, Entry] | None]] = Interface("its ids' range")
"""The start and end of an id that the op gives to its body. A loop need not say: `LOOP` has its bounds."""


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
        is_affine = op and op in FORMULA and "map" in op.attrs and not FORMULA[op](op).pick
        if op and is_affine and len(op.operands) <= _LARGEST_COMPOSED:
            formula = apply_map(op.attrs["map"], [_leaf(operand) for operand in op.operands])[0]
            if sum(1 for _ in formula.values()) <= _LARGEST_COMPOSED:
                return formula
        return _leaf(entry)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sum) and self.constant == other.constant and {*self.terms} == {*other.terms}

    def __hash__(self) -> int:
        return hash((self.constant, frozenset(self.terms)))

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
        terms = tuple((term, factor * scale) for term, factor in self.terms if scale)
        return Sum(self.constant * scale, terms)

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
                left, right = term.left.expression(names), term.right.expression(names)
                total += Binary(term.operator, left, right) * factor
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


def apply_map(map: AffineMap, operands: Sequence[Entry | Sum]) -> list[Sum]:
    return [substitute(expr, operands[: map.dim_count], operands[map.dim_count :]) for expr in map.results]


def formulas(op: Op) -> list[Sum]:
    """The results of an affine op's map, in terms of its operands."""
    return apply_map(op.attrs["map"], op.operands)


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


# Are two indices the same?


def expand(entry: Entry, depth: int = _DEPTH) -> Sum:
    """An index in terms of the values that it is computed from, so that `%i + %i` is `%i * 2`."""
    if isinstance(entry, int):
        return Sum(entry)
    op = entry.producer
    if op is None or op not in FORMULA or entry.type != INDEX or not depth:
        return _leaf(entry)
    map, pick = FORMULA[op](op)
    if pick:
        return _leaf(entry)
    return apply_map(map, [expand(value, depth - 1) for value in op.operands])[0]


def are_equal(a: Entry, b: Entry) -> bool:
    """True if that can be shown. False means "not known to be equal"."""
    return expand(a) == expand(b)


def are_equal_in_loops(a: Entry, b: Entry) -> bool:
    """The same, knowing too that the induction variable of a loop with one iteration is the loop's start."""
    left, right = _in_loops(a), _in_loops(b)
    return left is not None and left == right


def _in_loops(entry: Entry) -> Sum | None:
    """None in a loop that never runs: there MLIR cannot even show that an index equals itself."""
    formula = expand(entry)
    for term, factor in formula.terms:
        if not isinstance(term, Value) or not (bounds := _loop_bounds(term)):
            continue
        lower, upper, step = bounds
        extent = _Ranges().of_sum(expand(upper) - expand(lower))[1]
        if extent <= (constant_int(step) or 1):
            start = _in_loops(lower)
            if extent <= 0 or start is None:
                return None
            formula += (start - _leaf(term)) * factor
    return formula


def _loop_bounds(value: Value) -> tuple[Entry, Entry, Entry] | None:
    """The start, end and step of an induction variable."""
    if not isinstance(value, BlockArgument) or value.owner not in LOOP:
        return None
    return loop_of(value.owner).bounds.get(value)


# How large can an index get?

Range = tuple[float, float]
"""The least and the greatest value."""
_ANYTHING: Range = (-math.inf, math.inf)


def largest(entry: Entry) -> int | None:
    """A number that `entry` never exceeds, if one can be found."""
    most = _Ranges().of(entry)[1]
    return max(int(most), 0) if math.isfinite(most) else None


def value_at(entries: Iterable[Entry], given: Mapping[Value, int]) -> list[int] | None:
    """What the indices are when some values are `given`. None if that is not enough to tell."""
    ranges = _Ranges()
    ranges.found.update({value: (number, number) for value, number in given.items()})
    found = [ranges.of(entry) for entry in entries]
    if any(least != most for least, most in found):
        return None
    return [int(least) for least, _ in found]


class _Ranges:
    """Interval arithmetic. The range of each value is worked out once."""

    def __init__(self) -> None:
        self.found: dict[Value, Range] = {}
        self.depth = 3 * _DEPTH

    def of(self, entry: Entry) -> Range:
        if (number := constant_int(entry)) is not None:
            return number, number
        assert isinstance(entry, Value)
        if entry not in self.found and self.depth:
            self.depth -= 1
            self.found[entry] = self._of_value(entry)
            self.depth += 1
        return self.found.get(entry, _ANYTHING)

    def _of_value(self, value: Value) -> Range:
        op = value.owner
        if isinstance(value, BlockArgument):
            bounds = COUNTS_THROUGH[op](value) if op in COUNTS_THROUGH else _loop_bounds(value)
            return (self.of(bounds[0])[0], self.of(bounds[1])[1] - 1) if bounds else _ANYTHING
        if op.has(Trait.DIM):
            size = dict(enumerate(sizes_in(op.operands[0]))).get(constant_int(op.operands[1]))  # type: ignore[arg-type]
            return _ANYTHING if size is None else self.of(size)
        if op not in FORMULA:
            return _ANYTHING
        map, pick = FORMULA[op](op)
        sums = apply_map(map, [_leaf(operand) for operand in op.operands])
        lows, highs = zip(*(self.of_sum(sum) for sum in sums), strict=True)
        return (pick or min)(lows), (pick or min)(highs)

    def of_sum(self, sum: Sum) -> Range:
        least = most = 0.0
        for term, factor in sum.terms:
            ends = self._of_opaque(term) if isinstance(term, Opaque) else self.of(term)
            least += min(end * factor for end in ends)
            most += max(end * factor for end in ends)
        return least + sum.constant, most + sum.constant

    def _of_opaque(self, term: Opaque) -> Range:
        left, right = self.of_sum(term.left), self.of_sum(term.right)
        if term.operator == "*":
            products = [a * b if a and b else 0 for a in left for b in right]
            return min(products), max(products)
        if right[0] != right[1] or right[0] <= 0:
            return _ANYTHING
        if term.operator == "mod" and left[0] != left[1]:
            return 0, right[0] - 1
        by = Const(int(right[0]))
        least, most = (
            Binary(term.operator, Const(int(end)), by).evaluate(()) if math.isfinite(end) else end
            for end in left
        )
        return least, most
