"""New inputs from old ones: edge values, equal arguments, and steps towards a comparison's turning point."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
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
from mlirlab.runtime.arguments import as_array
from mlirlab.runtime.rounding import DIGITS
from mlirlab.runtime.surroundings import Surroundings
from mlirlab.tools.check.inputs import Sizes, draw_arguments, written_sizes

MOST_ELEMENTS = 300_000
"""No dynamic size is grown so far that an argument has more."""


@dataclass
class Input:
    sizes: dict[int, int]
    """The dynamic sizes, as `Sizes` names them."""
    arguments: list[Any]
    gaps: dict[Op, float] = field(default_factory=dict)
    """How far the run was from turning each comparison that still lacks an outcome, or else any."""
    surroundings: Surroundings | None = None
    """Until they are chosen, None."""


class Variations:
    """Indices are changed apart from other numbers, since a wild one ends a run before it shows much."""

    def __init__(self, function: Op, sizes: Sizes, edges: Edges, rng: np.random.Generator) -> None:
        self.function, self.sizes, self.edges, self.rng = function, sizes, edges, rng
        self.types = [parameter.type for parameter in function.body.arguments]
        self.indices = [number for number, type in enumerate(self.types) if element_type(type) == INDEX]
        self.others = [number for number in range(len(self.types)) if number not in self.indices]
        self.swept = 0
        self.probe: tuple[Input, Op, int, float] | None = None

    @np.errstate(all="ignore")
    def next(self, parent: Input, number: int) -> Input:
        """The input of this number in the series. The first few are those that any pair gets."""
        if not self.types:
            return Input({}, [])
        if aimed := self._followed_up():
            return aimed
        opening = [self.mixed, self.equal_indices, self.with_specials, self.one_changed, self.sweep]
        later = [self.sweep, self.one_changed, self.steered, self.sweep, self.mixed, self.steered, self.equal]
        later += [self.with_specials, self.sweep]
        vary = opening[number] if number < len(opening) else later[number % len(later)]
        given = Input(parent.sizes, list(parent.arguments), parent.gaps)
        vary(given)
        return given

    def mixed(self, given: Input) -> None:
        """Each element is a finite edge value."""
        for number in self.others or self.indices:
            self._scatter(given, number, [value for value in self._values(number) if math.isfinite(value)], 1)

    def with_specials(self, given: Input) -> None:
        """Few enough are NaN or infinite that not every sum is."""
        for number in self.others or self.indices:
            share = 1 / math.sqrt(1 + np.size(given.arguments[number]))
            self._scatter(given, number, self._values(number)[:3], share)

    def sweep(self, given: Input) -> None:
        """Each argument takes each edge value in turn: first all the same one, and then out of step."""
        for position, number in enumerate(self.others or self.indices):
            values = self._values(number)
            value = values[(self.swept + position * (self.swept // len(values))) % len(values)]
            self._scatter(given, number, [value], 0.5 if np.size(given.arguments[number]) > 1 else 1)
        self.swept += 1

    def one_changed(self, given: Input) -> None:
        number = self._pick(self.indices * 2 + self.others)
        values = self._values(number)
        if number in self.indices and self.rng.random() < 0.5:
            extents = [size for argument in given.arguments for size in np.shape(argument)]
            values = [0, *extents, *(size - 1 for size in extents)]
        self._scatter(given, number, [self._pick(values)], 0)

    def equal_indices(self, given: Input) -> None:
        """The other numbers are drawn from a wide range, so that a wrong one is not right by chance."""
        indices = [number for number in self.indices if self.types[number] == INDEX]
        if len(indices) < 2:
            self.equal(given)
            return
        fresh = draw_arguments(self.function, self.sizes.shapes_with(given.sizes), "wide", self.rng)
        smallest = min(given.arguments[number] for number in indices)
        for number in self.others:
            given.arguments[number] = fresh[number]
        for number in indices:
            given.arguments[number] = smallest

    def equal(self, given: Input) -> None:
        """An argument is copied to some others of its type and shape. One array would be one buffer."""
        source = self._pick(range(len(self.types)))
        for number, type in enumerate(self.types):
            same_shape = np.shape(given.arguments[number]) == np.shape(given.arguments[source])
            if type == self.types[source] and same_shape and self.rng.random() < 0.8:
                given.arguments[number] = np.copy(given.arguments[source])[()]

    def steered(self, given: Input) -> None:
        """Add one to an argument or a size. What that does to a comparison's gap says how far to go next."""
        if not given.gaps:
            self.one_changed(given)
            return
        op, knob = self._pick(list(given.gaps)), self._pick(range(len(self.types) + len(given.sizes)))
        self.probe = given, op, knob, given.gaps[op]
        self._move(given, knob, 1)

    def _followed_up(self) -> Input | None:
        """The input at which the probed comparison would turn, if its gap went on changing as it did."""
        if self.probe is None:
            return None
        (probed, op, knob, before), self.probe = self.probe, None
        after = probed.gaps.get(op, before)
        if after == before or not math.isfinite(distance := after / (before - after)):
            return None
        given = Input(probed.sizes, list(probed.arguments))
        self._move(given, knob, distance + self._pick([0, 0, 0, 1, -1]))
        return given

    def _move(self, given: Input, knob: int, distance: float) -> None:
        """The knobs are the arguments, and then the dynamic sizes."""
        if knob >= len(self.types):
            name = sorted(given.sizes)[knob - len(self.types)]
            sizes = given.sizes | {name: max(0, given.sizes[name] + round(distance))}
            if max(map(math.prod, shapes := self.sizes.shapes_with(sizes))) < MOST_ELEMENTS:
                given.sizes, given.arguments = sizes, draw_arguments(self.function, shapes, "small", self.rng)
            return
        element, old = element_type(self.types[knob]), np.asarray(given.arguments[knob])
        if isinstance(element, FloatType):
            self._set(given, knob, old.astype(np.float64) + distance)
        else:
            moved = np.atleast_1d(old).astype(np.int64) + wrap(round(distance), 64)
            self._set(given, knob, wrap(moved, width_of(element)).reshape(old.shape))

    def _values(self, number: int) -> list[Any]:
        return self.edges.values(element_type(self.types[number]))

    def _pick(self, options: Sequence[Any]) -> Any:
        return options[int(self.rng.integers(len(options)))]

    def _scatter(self, given: Input, number: int, values: Sequence[Any], share: float) -> None:
        """Put some of `values` in this share of the elements: one at least, and all only if it is 1."""
        old = np.asarray(given.arguments[number])
        if old.size:
            chosen = np.asarray(self.rng.random(old.shape) < share)
            at = self.rng.integers(old.size)
            chosen.reshape(-1)[at - 1] = share == 1
            chosen.reshape(-1)[at] = True
            new = np.asarray(self.rng.choice(values, old.shape))
            self._set(given, number, np.where(chosen, new, old.astype(new.dtype)))

    def _set(self, given: Input, number: int, array: Any) -> None:
        given.arguments[number] = as_array(array, self.types[number])[()]


# The numbers at which programs tend to go wrong: their own constants, and the ends of each type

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
