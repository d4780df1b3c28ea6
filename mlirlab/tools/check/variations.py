"""New inputs from old ones: edge values, equal arguments, and steps towards a comparison's turning point."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.numbers import width_of, wrap
from mlirlab.ir import (
    INDEX,
    FloatType,
    Op,
    element_type,
)
from mlirlab.runtime.arguments import as_array
from mlirlab.runtime.surroundings import Surroundings
from mlirlab.tools.check.edges import Edges
from mlirlab.tools.check.inputs import Sizes, draw_arguments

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
