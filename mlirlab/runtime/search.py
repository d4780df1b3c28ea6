"""The search for an input on which two functions differ.

Ordinary numbers come first, on sizes that grow one dimension at a time. Then come the numbers at the edges,
and changes to those inputs that have reached something new. What is found is made as plain as it can be.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mlirlab.bounds import is_limit
from mlirlab.ir import Error, ShapedType, Type, is_memref
from mlirlab.runtime.arguments import signature
from mlirlab.runtime.comparison import Comparison
from mlirlab.runtime.coverage import arithmetic
from mlirlab.runtime.edges import Edges
from mlirlab.runtime.inputs import KINDS, Sizes, draw_arguments, telling_sizes
from mlirlab.runtime.running import Outcome
from mlirlab.runtime.schedule import RIVALS
from mlirlab.runtime.variations import MOST_ELEMENTS, Input, Variations
from mlirlab.runtime.verdicts import Counterexample

_ATTEMPTS = 8
"""How often an ordinary input is drawn again, if the first program fails on it."""
_ENOUGH_STEPS = 1_000_000
"""Slow programs get fewer runs: none is started after this much work."""
_CHEAP_STEPS = 40_000
"""So much work is over in a moment."""
_MOST_GAPS = 6


class Search:
    def __init__(self, comparison: Comparison, count: int, seed: int) -> None:
        self.comparison, self.count, self.lots = comparison, count, np.random.default_rng(seed)
        self.sides = comparison.first, comparison.second
        self.function = comparison.first.function
        types = zip(*(signature(side.function).inputs for side in self.sides), strict=True)
        self.sizes = Sizes([_most_static(a, b) for a, b in types])
        self.corpus: list[Input] = []
        """The inputs that reached something new."""
        self.failure: Error | None = None
        """Why the first program refused the last input; None if it took it."""
        self.tried = self.too_long = self.longest = 0
        self.saw_output = False
        self.limits: list[str] = []

    @cached_property
    def edges(self) -> Edges:
        return Edges(*(side.module for side in self.sides))

    def run(self) -> Counterexample | None:
        self.sizes.learn(lambda shapes: self.sides[0].run(self._drawn(shapes, "small")).error)
        found = self._ordinary_inputs()
        refusal = self.failure
        if not found and self.count > 1 and self.function.body.arguments:
            found = self._edge_inputs()
        if refusal and not self.tried:
            why = "passed a limit of mlirlab" if is_limit(refusal) else "fails on every input that was tried"
            raise refusal.note(f"the first program {why}, so nothing was compared")
        return found

    def _ordinary_inputs(self) -> Counterexample | None:
        plan = self._planned_sizes()
        for number, choices in enumerate(plan):
            if self.comparison.steps > _ENOUGH_STEPS:
                self.limits.append(
                    f"the search was cut short after {number} of {len(plan)} inputs, at its limit of work"
                )
                break
            for attempt, chosen in enumerate(choices):
                kind = KINDS[(number + attempt // 2) % len(KINDS)]
                given = Input(chosen, self._drawn(self.sizes.shapes_with(chosen), kind))
                if found := self._try(given, is_bounded=False):
                    return self._smaller(given, found)[1] if self.count > 1 else found
                if not self.failure or self.comparison.steps > _ENOUGH_STEPS:
                    break
        return None

    def _planned_sizes(self) -> list[list[dict[int, int]]]:
        """For each ordinary input, the sizes to try in turn until the first program takes one."""
        if not self.function.body.arguments:
            return [[{}]] * min(self.count, len(RIVALS))
        if not self.sizes.free:
            return [[{}] * _ATTEMPTS] * self.count
        ladder = telling_sizes([side.function for side in self.sides], self.count)
        together = [
            [
                self.sizes.choose(size, step == 0 or attempt % 2 == 1, self.lots)
                for attempt in range(_ATTEMPTS)
            ]
            for step, size in enumerate(ladder)
        ]
        free, alone, too_large = sorted(self.sizes.free), [], []
        for size, grown in itertools.product(self.edges.sizes(), free):
            choices = [dict.fromkeys(free, others) | {grown: size} for others in (2, 8, size)]
            if fitting := [chosen for chosen in choices if self._elements(chosen) <= MOST_ELEMENTS]:
                alone.append(fitting)
            else:
                too_large.append(size)
        if too_large:
            self.limits.append(
                f"a size of {min(too_large):,} or more passes the search's limit, and was not tried"
            )
        most = 10 * (self.count - 1)
        if self.count > 1 and len(alone) > most:
            self.limits.append(
                f"{len(alone) - most} sizes near the programs' numbers were left out; ask for more inputs"
            )
        rest = sorted(together[1:] + alone[:most], key=lambda choices: self._elements(choices[0]))
        rest.sort(key=lambda choices: 0 in choices[0].values())  # an empty counterexample teaches less
        return [together[0], *rest]

    def _edge_inputs(self) -> Counterexample | None:
        """A few for any pair; many if the two compute otherwise, or while something is left to reach."""
        first, second = (arithmetic(side.function, side.coverage.dependent) for side in self.sides)
        start = self.comparison.steps
        sizes = dict.fromkeys(self.sizes.free, 4)
        fallback = Input(sizes, self._drawn(self.sizes.shapes_with(sizes), "small"))
        variations = Variations(self.function, self.sizes, self.edges, self.lots)
        for number in range(40 * self.count):
            is_thorough = first != second or (number < 20 * self.count and self._has_goals())
            spent = self.comparison.steps - start
            if is_thorough and spent > max(_CHEAP_STEPS, start // 2):
                if number < 4 * self.count:
                    self.limits.append(
                        f"only {number} inputs with edge values fitted the search's limit of work"
                    )
                break
            if not is_thorough and (number >= self.count // 2 or self.comparison.steps > _ENOUGH_STEPS):
                break
            parents = self.corpus or [fallback]
            parent = parents[-1 - min(self.lots.integers(len(parents), size=2))]  # the newer ones more often
            given = variations.next(parent, number)
            if found := self._try(given, is_bounded=True):
                return self._plainer(*self._smaller(given, found))
        return None

    def _has_goals(self) -> bool:
        return any(side.coverage.missed() or side.coverage.missed_blocks() for side in self.sides)

    def _try(self, given: Input, is_bounded: bool) -> Counterexample | None:
        """An input with edge values may ask for any amount of work, so its run `is_bounded`."""
        first, second = self.sides
        before = [set(side.coverage.seen) for side in self.sides]
        first.series.most_steps = max(_CHEAP_STEPS // 4, 2 * self.longest) if is_bounded else None
        expected = first.run(given.arguments)
        self.failure = expected.error
        if expected.error:
            first.coverage.seen = before[0]  # nothing was compared, so nothing counts as exercised
            self.too_long += is_limit(expected.error)
            return None
        given.gaps = dict(first.coverage.gaps)
        second.series.most_steps = max(_CHEAP_STEPS, 20 * self.longest) if is_bounded else None
        start = second.steps
        try:
            found = self.comparison.compare(given.arguments, expected, RIVALS[self.tried % len(RIVALS)])
        except Error as error:
            if not self.tried or "the limit is" not in error.message:
                raise
            first.coverage.seen, second.coverage.seen = before
            self.too_long += 1
            return None
        self.tried += 1
        if not is_bounded:
            self.longest = max(self.longest, expected.machine.steps, second.steps - start)
        self.saw_output = self.saw_output or _shows_something(expected)
        given.gaps |= second.coverage.gaps
        missed = {op for side in self.sides for op, _ in side.coverage.missed()}
        given.gaps = {op: gap for op, gap in given.gaps.items() if op in missed} or given.gaps
        if not is_bounded or before != [side.coverage.seen for side in self.sides]:
            self.corpus.append(given)
        return found

    def _smaller(self, given: Input, found: Counterexample) -> tuple[Input, Counterexample]:
        """Halve each dynamic size, and then take ever less off, while the programs still differ."""
        start = self.comparison.steps
        for name in sorted(given.sizes):
            step = given.sizes[name] // 2
            while step and self.comparison.steps - start < max(_CHEAP_STEPS, start):
                fewer = given.sizes | {name: given.sizes[name] - step}
                pairs = zip(given.arguments, self.sizes.shapes_with(fewer), strict=True)
                shorter = Input(fewer, [np.array(old)[tuple(map(slice, shape))] for old, shape in pairs])
                if fewer[name] > 0 and (again := self._try(shorter, is_bounded=True)):
                    given, found = shorter, again
                else:
                    step //= 2
        return given, found

    def _plainer(self, given: Input, found: Counterexample) -> Counterexample:
        """Put ones in place of ever smaller parts of each argument, while the programs still differ."""
        start, arguments = self.comparison.steps, list(given.arguments)
        for number in range(len(arguments)):
            size = np.size(arguments[number])
            parts = [(0, size)]
            while parts and self.comparison.steps - start < max(_CHEAP_STEPS, start):
                low, high = parts.pop()
                plain = np.array(arguments[number])
                plain.reshape(-1)[low:high] = 1
                changed = [*arguments[:number], plain[()], *arguments[number + 1 :]]
                if again := self._try(Input(given.sizes, changed), is_bounded=True):
                    arguments, found = changed, again
                elif high - low > max(1, size // 64):
                    parts += [(low, (low + high) // 2), ((low + high) // 2, high)]
        return found

    def notes(self) -> Iterator[str]:
        """What makes "no difference" weaker than it looks."""
        name = f"@{self.comparison.name}"
        if not self.saw_output:
            yield f"{name} gives nothing defined to compare"
        for side, which in zip(self.sides, ("first", "second"), strict=True):
            gaps = list(dict.fromkeys(side.coverage.gaps_in_words()))
            for gap in gaps[:_MOST_GAPS]:
                yield f"in the {which} program, {gap}"
            if len(gaps) > _MOST_GAPS:
                yield f"in the {which} program, {len(gaps) - _MOST_GAPS} more such gaps are left"
        for limit in self.limits:
            yield f"for {name}, {limit}"
        if self.too_long:
            yield f"for {name}, some inputs were skipped: they passed a limit on a run's size or length"
        yield from self.edges.not_tried()
        buffers = [parameter for parameter in self.function.body.arguments if is_memref(parameter.type)]
        if len(buffers) > 1:
            yield f"aliased arguments were not tried: each memref of {name} had a buffer of its own"

    def _drawn(self, shapes: Sequence[Sequence[int]], kind: str) -> list[Any]:
        return draw_arguments(self.function, shapes, kind, self.lots)

    def _elements(self, chosen: dict[int, int]) -> int:
        """In the largest argument whose shape is not fixed."""
        shapes = zip(self.sizes.shapes_with(chosen), self.sizes.shapes, strict=True)
        return max(math.prod(size or 1 for size in shape) for shape, written in shapes if None in written)


def _shows_something(outcome: Outcome) -> bool:
    if outcome.machine.output or outcome.machine.globals:
        return True
    return any(np.ma.count(tensor.to_numpy()) for tensor in outcome.outputs().values())


def _most_static(first: Type, second: Type) -> Type:
    if isinstance(first, ShapedType) and isinstance(second, ShapedType):
        return first.with_shape(b if a is None else a for a, b in zip(first.shape, second.shape, strict=True))
    return second if isinstance(second, ShapedType) else first
