"""Affine maps: index arithmetic such as `(d0, d1)[s0] -> (d0 * 4 + s0, d1)`.

Expressions are built with Python's operators, which fold constants on the way. `evaluate` works on
anything with those operators: integers, NumPy arrays, or other expressions (which composes maps).
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: a.ceildiv(b) if isinstance(a, AffineExpr) else -(-a // b),
}


class AffineExpr:
    """A dimension, a symbol, a constant, or two expressions joined by an operator."""

    def evaluate(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
        raise NotImplementedError

    def walk(self) -> Iterator[AffineExpr]:
        """All that is inside the expression, innermost first, and then the expression itself."""
        yield self

    def dims(self) -> list[int]:
        """The positions of the dimensions that appear in the expression."""
        return [part.position for part in self.walk() if isinstance(part, Dim)]

    def right_operands(self, *operators: str) -> list[AffineExpr]:
        """What stands to the right of these operators, anywhere in the expression."""
        return [part.right for part in self.walk() if isinstance(part, Binary) and part.operator in operators]

    def divisors(self) -> list[AffineExpr]:
        return self.right_operands("mod", "floordiv", "ceildiv")

    def __add__(self, other: AffineExpr | int) -> AffineExpr:
        return _combine("+", self, as_expr(other))

    def __mul__(self, other: AffineExpr | int) -> AffineExpr:
        return _combine("*", self, as_expr(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> AffineExpr:
        return self * -1

    def __sub__(self, other: AffineExpr | int) -> AffineExpr:
        return self + -as_expr(other)

    def __rsub__(self, other: int) -> AffineExpr:
        return -self + other

    def __mod__(self, other: AffineExpr | int) -> AffineExpr:
        return _combine("mod", self, as_expr(other))

    def __rmod__(self, other: int) -> AffineExpr:
        return Const(other) % self

    def __floordiv__(self, other: AffineExpr | int) -> AffineExpr:
        return _combine("floordiv", self, as_expr(other))

    def __rfloordiv__(self, other: int) -> AffineExpr:
        return Const(other) // self

    def ceildiv(self, other: AffineExpr | int) -> AffineExpr:
        return _combine("ceildiv", self, as_expr(other))


@dataclass(frozen=True)
class Dim(AffineExpr):
    position: int

    def evaluate(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
        return dims[self.position]

    def __str__(self) -> str:
        return f"d{self.position}"


@dataclass(frozen=True)
class Symbol(AffineExpr):
    position: int

    def evaluate(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
        return symbols[self.position]

    def __str__(self) -> str:
        return f"s{self.position}"


@dataclass(frozen=True)
class Const(AffineExpr):
    value: int

    def evaluate(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
        return self.value

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True)
class Binary(AffineExpr):
    """`operator` is one of `+`, `*`, `mod`, `floordiv` and `ceildiv`. `a - b` is `a + b * -1`."""

    operator: str
    left: AffineExpr
    right: AffineExpr

    def evaluate(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
        left, right = self.left.evaluate(dims, symbols), self.right.evaluate(dims, symbols)
        return _OPERATORS[self.operator](left, right)

    def walk(self) -> Iterator[AffineExpr]:
        yield from self.left.walk()
        yield from self.right.walk()
        yield self

    def __str__(self) -> str:
        match self:
            case Binary("+", left, Const(value)) if value < 0:
                return f"{left} - {-value}"
            case Binary("+", left, Binary("*", term, Const(factor))) if factor < 0:
                return f"{left} - {_grouped(term)}" + (f" * {-factor}" if factor != -1 else "")
            case Binary("+", left, Binary("+") as right):
                return f"{left} + ({right})"
            case Binary("+", left, right):
                return f"{left} + {right}"
            case Binary("*", term, Const(-1)):
                return f"-{_grouped(term)}"
        return f"{_grouped(self.left)} {self.operator} {_grouped(self.right)}"


def _grouped(expr: AffineExpr) -> str:
    return f"({expr})" if isinstance(expr, Binary) else str(expr)


def as_expr(value: AffineExpr | int) -> AffineExpr:
    return value if isinstance(value, AffineExpr) else Const(value)


def _combine(name: str, left: AffineExpr, right: AffineExpr) -> AffineExpr:
    match name, left, right:
        case _, Const(a), Const(b) if name in "+*" or b > 0:
            return Const(_OPERATORS[name](a, b))
        case "+" | "*", Const(), _:
            return _combine(name, right, left)
        case ("+", _, Const(0)) | ("*" | "floordiv" | "ceildiv", _, Const(1)):
            return left
        case ("*", _, Const(0)) | ("mod", _, Const(1)):
            return Const(0)
        case "+" | "*", Binary(inner, term, Const() as first), Const() if inner == name:
            return _combine(name, term, _combine(name, first, right))
    return Binary(name, left, right)


@dataclass(frozen=True)
class AffineMap:
    """A function from `dim_count` dimensions and `symbol_count` symbols to a tuple of indices."""

    dim_count: int
    symbol_count: int
    results: tuple[AffineExpr, ...]

    @staticmethod
    def projection(dim_count: int, positions: Sequence[int]) -> AffineMap:
        """The map that picks these dimensions, in this order."""
        return AffineMap(dim_count, 0, tuple(map(Dim, positions)))

    @staticmethod
    def identity(rank: int) -> AffineMap:
        return AffineMap.projection(rank, range(rank))

    def evaluate(self, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> tuple[Any, ...]:
        return tuple(result.evaluate(dims, symbols) for result in self.results)

    @property
    def positions(self) -> list[int]:
        """The dimensions that are results all by themselves, in result order."""
        return [result.position for result in self.results if isinstance(result, Dim)]

    @cached_property
    def is_projected_permutation(self) -> bool:
        """Whether each result is a dimension of its own."""
        return not self.symbol_count and len(set(self.positions)) == len(self.results)

    @property
    def is_permutation(self) -> bool:
        return self.is_projected_permutation and len(self.results) == self.dim_count

    @property
    def is_linear(self) -> bool:
        """Whether it only adds and multiplies."""
        return not any(result.divisors() for result in self.results)

    @property
    def is_identity(self) -> bool:
        return self.results == AffineMap.identity(self.dim_count).results

    def __str__(self) -> str:
        dims = ", ".join(f"d{i}" for i in range(self.dim_count))
        symbols = ", ".join(f"s{i}" for i in range(self.symbol_count))
        results = ", ".join(map(str, self.results))
        return f"affine_map<({dims}){f'[{symbols}]' if symbols else ''} -> ({results})>"
