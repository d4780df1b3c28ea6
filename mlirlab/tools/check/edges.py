"""The numbers at which programs tend to go wrong: their own constants, and the ends of each type."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mlirlab.interfaces.ops import LOOP
from mlirlab.interfaces.semantics.numbers import exact_dtype, rounded, width_of, wrap
from mlirlab.ir import (
    INDEX,
    DenseAttr,
    FloatAttr,
    FloatType,
    IntAttr,
    IntType,
    Op,
    Trait,
    Type,
    element_type,
    is_scalar,
)
from mlirlab.runtime.rounding import DIGITS
from mlirlab.tools.check.inputs import written_sizes

_FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 12.0, -12.0, 100.0, -100.0, 1000.0, -1000.0, 1e-3)
"""`exp` overflows at 12 in `f16`, at 100 in `f32`, and at 1000 in `f64`."""
_MOST_CONSTANTS = 24


class Edges:
    """The telling sizes and values for a pair of modules. Constants that only one of them has come first."""

    def __init__(self, first: Op, second: Op) -> None:
        ours, theirs = set(_constants(first)), set(_constants(second))
        self.constants = (sorted(ours ^ theirs) + sorted(ours & theirs))[:_MOST_CONSTANTS]
        self.written = sorted(written_sizes([first, second]) - {0, 1})
        attrs = [item for op in first.walk() for item in op.attrs.items()]
        flags = " ".join(str(value) for name, value in attrs if name != "value")
        self.assumes_finite = bool(re.search(r"fastmath<[^>]*(fast|nnan|ninf|nsz)", flags))
        self._has_loops = any(op in LOOP for module in (first, second) for op in module.walk())
        self._values: dict[Type, list[Any]] = {}
        unlike = _typed_ops(first) ^ _typed_ops(second)
        self.long_sizes = sorted({size for name, type in unlike for size in _beyond(name, type)})
        """Sizes that a narrow type cannot count to, if the two programs do not use that type alike."""

    def sizes(self) -> list[int]:
        """The most telling first: two tiles and a partial one, no tile, whole tiles, their neighbours."""
        found = [2 * number + 1 for number in self.written] + [0, 1, *self.written]
        for times, more in ((2, 0), (1, 1), (1, -1), (2, -1), (3, 1)):
            found += [times * number + more for number in self.written]
        return list(dict.fromkeys([*found, 4, 5, 7]))

    def values(self, type: Type) -> list[Any]:
        if type not in self._values:
            self._values[type] = self._floats(type) if isinstance(type, FloatType) else self._integers(type)
        return self._values[type]

    def _floats(self, type: FloatType) -> list[Any]:
        found = [] if self.assumes_finite else [math.nan, math.inf, -math.inf]
        dtype = exact_dtype(type)
        with np.errstate(all="ignore"):
            for constant in self.constants:
                exact = rounded(float(constant), type)
                if constant and abs(float(exact)) < 1e100:  # beyond that, f64 cannot tell a reordering either
                    found += [exact, *(np.nextafter(exact, dtype.type(end)) for end in (math.inf, -math.inf))]
                    found += [constant + 1, constant - 1, -constant]
            by_text = {repr(float(number)): float(number) for number in rounded([*found, *_FLOATS], type)}
        return list(by_text.values())

    def _integers(self, type: Type) -> list[int]:
        width = width_of(type)
        found = [0, 1, -1, 2]
        for constant in self.constants:
            found += [int(constant), int(constant) + 1, int(constant) - 1, -int(constant)]
        if type == INDEX:
            found += self.sizes()[:_MOST_CONSTANTS]
        if not (type == INDEX and self._has_loops):
            for bits in (bits for bits in (width, 32, 16, 8) if bits <= width):
                top = 1 << (bits - 1)
                found += [top - 1, -top, top, 2 * top - 1, 2 * top]
            found.append(-(1 << (width - 1)) + 1)
        return list(dict.fromkeys(wrap(number, width) for number in found))


def _typed_ops(module: Op) -> set[tuple[str, Type]]:
    """The kinds of op that compute or count, each with an element type on which it does so."""
    found = set()
    for op in module.walk():
        for value in (*op.operands, *op.results):
            computes = op.has(Trait.ELEMENTWISE) or op.name.startswith("index.")
            if computes or (op in LOOP and is_scalar(value.type)):
                found.add((op.name, element_type(value.type)))
    return found


def _beyond(op_name: str, type: Type) -> list[int]:
    """Just past the signed and the unsigned range, or well past the point where adding 1 changes nothing."""
    widest = 32 if op_name.startswith(("arith.index_cast", "index.cast")) else 16
    if isinstance(type, IntType) and 1 < type.width <= widest:
        return [2 ** (type.width - 1) + 1, 2**type.width + 1]
    digits = DIGITS.get(str(type), 64)
    return [2 ** (digits + 2) + 1] if digits < 16 else []


def _constants(module: Op) -> Iterator[int | float]:
    for op in module.walk():
        value = op.attrs.get("value", op.attrs.get("initial_value"))
        elements: Sequence[Any] = value.elements[:4] if isinstance(value, DenseAttr) else [value]
        for element in elements:
            if isinstance(element, IntAttr | FloatAttr) and math.isfinite(element.value):
                yield element.value
