"""The search for an input on which two functions differ.

Ordinary numbers come first, on sizes that grow one dimension at a time. Then come zeros, the numbers at the
edges, and changes to those inputs that have reached something new. What is found is then made plain.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from mlirlab.ir import (
    I1,
    INDEX,
    Error,
    IndexType,
    IntType,
    LimitError,
    ShapedType,
    Type,
    Unsupported,
    element_type,
    is_memref,
    is_scalar,
)
from mlirlab.runtime.arguments import signature
from mlirlab.runtime.running import Outcome
from mlirlab.runtime.schedule import RIVALS
from mlirlab.tools.check.comparison import Comparison
from mlirlab.tools.check.coverage import arithmetic
from mlirlab.tools.check.edges import Edges
from mlirlab.tools.check.inputs import KINDS, Sizes, draw_arguments, telling_sizes
from mlirlab.tools.check.situations import Situations
from mlirlab.tools.check.variations import MOST_ELEMENTS, Input, Variations
from mlirlab.tools.check.verdicts import Counterexample

_ATTEMPTS = 8
"""How often an ordinary input is drawn again, if the first program fails on it."""
_ENOUGH_STEPS = 1_000_000
"""Slow programs get fewer runs: none is started after this much work."""
_CHEAP_STEPS = 40_000
"""So much work is over in a moment."""
_MOST_GAPS = 6


class Budget:
    """Whether the two programs have taken no more than `steps` since this was made."""

    def __init__(self, comparison: Comparison, steps: int) -> None:
        self.comparison, self.end = comparison, comparison.steps + steps

    def __bool__(self) -> bool:
        return self.comparison.steps <= self.end


class Search:
    def __init__(self, comparison: Comparison, count: int, seed: int) -> None:
        self.comparison, self.count, self.rng = comparison, count, np.random.default_rng(seed)
        self.sides = comparison.first, comparison.second
        self.function = comparison.first.function
        types = zip(*(signature(side.function).inputs for side in self.sides), strict=False)
        self.sizes = Sizes([_most_static(a, b) for a, b in types])
        self.corpus: list[Input] = []
        """The inputs that reached something new."""
        self.failure: Error | None = None
        """Why the first program refused the last input; None if it took it."""
        self.tried = self.too_long = self.longest = 0
        self.saw_output = False
        self.called: set[str] = set()
        self.limits: list[str] = []
        self.whole_budget = Budget(comparison, _ENOUGH_STEPS)
        self.situations = Situations(self.function, comparison.second.function, seed)
        self.sides[0].series.surroundings = self.situations.ordinary("small", 0)

    @cached_property
    def edges(self) -> Edges:
        return Edges(*(side.module for side in self.sides))

    @cached_property
    def is_same_text(self) -> bool:
        first, second = (side.module for side in self.sides)
        return first is second or str(first) == str(second)

    def run(self, edge_values: bool = True, own: Sequence[Any] | None = None) -> Counterexample | None:
        """The user's `own` arguments are tried first."""
        if own is not None:
            if found := self._try(Input({}, list(own))):
                return found
            if self.failure:
                raise self.failure.note(
                    "the first program fails on the given inputs, so nothing was compared"
                )
            self.corpus.clear()  # its sizes are not among those that the search varies
        self.sizes.learn(lambda shapes: self.sides[0].run(self._drawn(shapes, "small")).error)
        if self.sides[0].is_native:  # such a run tells us neither of unfit sizes nor of undefined results
            self.sizes.make_equal()
        found = self._ordinary_inputs()
        if self.sides[0].is_native:
            edge_values = False
            self.limits.append("the first program ran natively, so it got no edge values or unequal sizes")
        refusal = self.failure
        has_inputs = self.function.body.arguments or self.situations.types
        if not found and edge_values and self.count > 1 and has_inputs:
            found = self._zeros() or self._edge_inputs() or self._meeting_indices() or self._long_inputs()
        if refusal and not self.tried:
            is_ours = isinstance(refusal, Unsupported)
            why = "could not be run" if is_ours else "fails on every input that was tried"
            raise refusal.note(f"the first program {why}, so nothing was compared")
        return found

    def _ordinary_inputs(self) -> Counterexample | None:
        plan = self._planned_sizes()
        flags = [each.index for each in self.function.body.arguments if each.type == I1 and self.count > 1]
        for number, choices in enumerate(plan):
            if not self.whole_budget:
                self.limits.append(
                    f"the search was cut short after {number} of {len(plan)} inputs, at its limit of work"
                )
                break
            for attempt, chosen in enumerate(choices):
                kind = KINDS[(number + attempt // 2) % len(KINDS)]
                given = Input(chosen, self._drawn(self.sizes.shapes_with(chosen), kind))
                given.surroundings = self.situations.ordinary(kind, number, is_retry=attempt % 2 == 1)
                for position, flag in enumerate(flags):  # chance alone might never try both values
                    given.arguments[flag] = np.bool_(number >> position % 3 & 1)
                if found := self._try(given):
                    return self._smaller(given, found)[1] if self.count > 1 else found
                if not self.failure or not self.whole_budget:
                    break
        return None

    def _planned_sizes(self) -> list[list[dict[int, int]]]:
        """For each ordinary input, the sizes to try in turn until the first program takes one."""
        if not self.function.body.arguments and not self.situations.types:
            return [[{}]] * min(self.count, len(RIVALS))
        if not self.sizes.free:
            return [[{}] * _ATTEMPTS] * self.count
        ladder = telling_sizes([side.function for side in self.sides], self.count)
        together = [
            [self.sizes.choose(size, step == 0 or attempt % 2 == 1, self.rng) for attempt in range(_ATTEMPTS)]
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

    def _zeros(self) -> Counterexample | None:
        """One zero often guards another: a loop that never runs may hold a division by zero."""
        if self.is_same_text:
            return None
        everything = [parameter.index for parameter in self.function.body.arguments]
        scalars = [each.index for each in self.function.body.arguments if is_scalar(each.type)]
        groups = [
            scalars,
            everything,
            *([other for other in everything if other != kept] for kept in scalars),
        ]
        budget = self._as_much_again(share=0.25)
        for group, size in itertools.product(
            dict.fromkeys(map(tuple, groups)), (4, 0) if self.sizes.free else (4,)
        ):
            given = self._plain_input(size=size)
            for number in group:
                given.arguments[number] = np.zeros_like(given.arguments[number])[()]
            if budget and (found := self._try(given, self._short_run())):
                return found
        return None

    def _edge_inputs(self) -> Counterexample | None:
        """Many if the two compute otherwise, fewer while something is left to reach or they differ at all."""
        first, second = (arithmetic(side.function, side.coverage.dependent) for side in self.sides)
        budget = self._as_much_again(share=0.5)
        variations = Variations(self.function, self.sizes, self.edges, self.rng)
        plain = self._plain_input()
        for number in range(40 * self.count):
            goals = (side.coverage.missed() or side.coverage.missed_blocks() for side in self.sides)
            wants_many = first != second or (number < 20 * self.count and any(goals))
            wants_many |= number < 6 * self.count and not self.is_same_text
            is_among_first = number < self.count // 2 and self.whole_budget
            if wants_many and not budget and not is_among_first:
                if number < 4 * self.count:
                    self.limits.append(
                        f"only {number} inputs with edge values fitted the search's limit of work"
                    )
                break
            if not wants_many and not is_among_first:
                break
            parents = self.corpus or [plain]
            parent = parents[-1 - min(self.rng.integers(len(parents), size=2))]  # the newer ones more often
            given = variations.next(parent, number)
            given.surroundings = self.situations.at_the_edges(self.edges, number)
            if found := self._try(given, self._short_run()):
                return self._plainer(*self._smaller(given, found))
        return None

    def _meeting_indices(self) -> Counterexample | None:
        """Random indices hardly ever meet. So the arguments that may become indices are all made small."""
        names = {op.name for op in self.sides[0].module.walk()}
        casts = any(name.startswith(("arith.index_cast", "index.cast")) for name in names)
        types = [element_type(parameter.type) for parameter in self.function.body.arguments]
        indices = [
            n for n, type in enumerate(types) if type == INDEX or (casts and isinstance(type, IntType))
        ]
        if not indices or not self.whole_budget:
            return None
        budget, plain = self._as_much_again(share=0.5), self._plain_input("wide")
        for numbers in itertools.islice(itertools.product((0, 1, 2), repeat=len(indices)), 27):
            given = Input(plain.sizes, list(plain.arguments))
            for index, number in zip(indices, numbers, strict=True):
                given.arguments[index] = np.full_like(given.arguments[index], number)[()]
            if budget and (found := self._try(given, self._short_run())):
                return found
        return None

    def _long_inputs(self) -> Counterexample | None:
        """Each dynamic size and each integer argument, past the range of the programs' narrow types."""
        budget = Budget(self.comparison, _ENOUGH_STEPS)
        for size in self.edges.long_sizes:
            for given in self._inputs_of_size(size):
                if not budget:
                    self.limits.append(f"a size of {size:,} did not fit the search's limit of work")
                    return None
                if found := self._try(given, _ENOUGH_STEPS if size < _ENOUGH_STEPS else self._short_run()):
                    return self._smaller(given, found)[1]
        return None

    def _inputs_of_size(self, size: int) -> Iterator[Input]:
        counts = []
        for parameter in self.function.body.arguments:
            if isinstance(parameter.type, IntType | IndexType) and parameter.type.width > size.bit_length():
                counts.append(parameter.index)
        free = sorted(self.sizes.free)
        for sizes in [dict.fromkeys(free, 2) | {grown: size} for grown in free] or [{}]:
            if sizes and self._elements(sizes) > 10 * MOST_ELEMENTS:
                self.limits.append(f"a size of {size:,} or more passes the search's limit, and was not tried")
                continue
            arguments = self._drawn(self.sizes.shapes_with(sizes), "small")
            if sizes:
                yield Input(sizes, arguments)
            for number in counts:
                count = np.full_like(arguments[number], size - 1)[()]  # the last index, if it is one
                yield Input(sizes, [*arguments[:number], count, *arguments[number + 1 :]])

    def _plain_input(self, kind: str = "small", size: int = 4) -> Input:
        sizes = dict.fromkeys(self.sizes.free, size)
        return Input(sizes, self._drawn(self.sizes.shapes_with(sizes), kind))

    def _short_run(self) -> int:
        return max(_CHEAP_STEPS // 4, 2 * self.longest)

    def _as_much_again(self, share: float = 1) -> Budget:
        """A later phase may do this share of the work that was done so far, and what is cheap in any case."""
        steps = int(share * min(self.comparison.steps, _ENOUGH_STEPS))
        return Budget(self.comparison, max(_CHEAP_STEPS, steps))

    def _try(self, given: Input, most_steps: int | None = None) -> Counterexample | None:
        """An input with edge values may ask for any amount of work, so its run gets `most_steps`."""
        first, second = self.sides
        before, is_bounded = [set(side.coverage.seen) for side in self.sides], most_steps is not None
        surroundings = given.surroundings or self.situations.ordinary("small", 0)
        if self.comparison.is_native:
            surroundings = replace(surroundings, writes=False)
        first.series.surroundings = second.series.surroundings = surroundings
        first.series.most_steps = most_steps
        expected = first.run(given.arguments)
        self.failure = expected.error
        if expected.error:
            first.coverage.seen = before[0]  # nothing was compared, so nothing counts as exercised
            self.too_long += isinstance(expected.error, Unsupported)
            return None
        given.gaps = dict(first.coverage.gaps)
        second.series.most_steps = max(4 * most_steps, 20 * self.longest) if most_steps else None
        start = second.steps
        try:
            found = self.comparison.compare(given.arguments, expected, RIVALS[self.tried % len(RIVALS)])
        except LimitError:
            if not self.tried:
                raise
            first.coverage.seen, second.coverage.seen = before
            self.too_long += 1
            return None
        self.tried += 1
        if not is_bounded:
            self.longest = max(self.longest, expected.machine.steps, second.steps - start)
        self.saw_output = self.saw_output or _shows_something(expected)
        self.called.update(call.callee for call in expected.machine.outside.calls)
        given.gaps |= second.coverage.gaps
        missed = {op for side in self.sides for op, _ in side.coverage.missed()}
        given.gaps = {op: gap for op, gap in given.gaps.items() if op in missed} or given.gaps
        if not is_bounded or before != [side.coverage.seen for side in self.sides]:
            self.corpus.append(given)
        return found

    def _smaller(self, given: Input, found: Counterexample) -> tuple[Input, Counterexample]:
        """Halve each dynamic size, and then take ever less off, while the programs still differ."""
        budget = self._as_much_again()
        for name in sorted(given.sizes):
            step = given.sizes[name] // 2
            while step and budget:
                fewer = given.sizes | {name: given.sizes[name] - step}
                pairs = zip(given.arguments, self.sizes.shapes_with(fewer), strict=True)
                arguments = [np.array(old)[tuple(map(slice, shape))] for old, shape in pairs]
                shorter = replace(given, sizes=fewer, arguments=arguments)
                if fewer[name] > 0 and (again := self._try(shorter, self._short_run())):
                    given, found = shorter, again
                else:
                    step //= 2
        return given, found

    def _plainer(self, given: Input, found: Counterexample) -> Counterexample:
        """Put ones in place of ever smaller parts of each argument, while the programs still differ."""
        budget, arguments = self._as_much_again(), list(given.arguments)
        for number in range(len(arguments)):
            size = np.size(arguments[number])
            parts = [(0, size)]
            while parts and budget:
                low, high = parts.pop()
                plain = np.array(arguments[number])
                plain.reshape(-1)[low:high] = 1
                changed = [*arguments[:number], plain[()], *arguments[number + 1 :]]
                if again := self._try(replace(given, arguments=changed), self._short_run()):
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
            gaps = [] if side.is_native else list(dict.fromkeys(side.coverage.gaps_in_words()))
            for gap in gaps[:_MOST_GAPS]:
                yield f"in the {which} program, {gap}"
            if len(gaps) > _MOST_GAPS:
                yield f"in the {which} program, {len(gaps) - _MOST_GAPS} more such gaps are left"
        for callee in sorted(self.called):
            writes = "nothing" if self.comparison.is_native else "all that it can reach"
            yield f"@{callee} has no body, so it was taken to give made-up numbers, and to write {writes}"
        for limit in self.limits:
            yield f"for {name}, {limit}"
        if self.too_long:
            yield f"for {name}, some inputs were skipped: they passed a limit on a run's size or length"
        if self.edges.assumes_finite:
            yield "NaN and infinity were not tried, because the first program has fastmath flags"
        buffers = [parameter for parameter in self.function.body.arguments if is_memref(parameter.type)]
        if len(buffers) > 1:
            yield f"aliased arguments were not tried: each memref of {name} had a buffer of its own"

    def _drawn(self, shapes: Sequence[Sequence[int]], kind: str) -> list[Any]:
        return draw_arguments(self.function, shapes, kind, self.rng)

    def _elements(self, chosen: dict[int, int]) -> int:
        """In the largest argument whose shape is not fixed."""
        shapes = zip(self.sizes.shapes_with(chosen), self.sizes.shapes, strict=True)
        return max(math.prod(size or 1 for size in shape) for shape, written in shapes if None in written)


def _shows_something(outcome: Outcome) -> bool:
    if outcome.machine.output or outcome.machine.outside.calls or outcome.machine.globals:
        return True
    return any(np.ma.count(tensor.to_numpy()) for tensor in outcome.outputs().values())


def _most_static(first: Type, second: Type) -> Type:
    if isinstance(first, ShapedType) and isinstance(second, ShapedType):
        return first.with_shape(b if a is None else a for a, b in zip(first.shape, second.shape, strict=True))
    return second if isinstance(second, ShapedType) else first
