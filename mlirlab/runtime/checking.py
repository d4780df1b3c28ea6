"""Comparing two programs by running both."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from mlirlab.bounds import is_limit
from mlirlab.interfaces.semantics.numbers import WIDE_FLOATS, Array, is_float, unequal
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import Error, Op, ShapedType, Type, element_type, is_memref, is_tensor, sizes_agree
from mlirlab.runtime.arguments import find_function, functions, signature
from mlirlab.runtime.inputs import KINDS, Sizes, draw_arguments, telling_sizes
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.racing import RaceDetector, with_schedules
from mlirlab.runtime.running import Outcome, execute
from mlirlab.runtime.schedule import RIVALS, Schedule
from mlirlab.runtime.verdicts import Compared, Counterexample, Verdict

Pairs = dict[str, tuple[Tensor, Tensor]]
"""Each output by name, as the first program leaves it and as the second does."""
_ATTEMPTS = 8
"""How often an input is drawn again, if the first program fails on it."""
_ENOUGH_STEPS = 1_000_000
"""Slow programs get fewer runs: none is started after this much work."""


def check(before: Op, after: Op, function: str | None = None, *, inputs: int = 10, seed: int = 0) -> Verdict:
    """Look for an input on which `after` does not do what `before` does.

    Every public function is compared, or only the one named. Each gets up to `inputs` generated inputs,
    and `after` runs on them under several schedules. Where `before` has a tensor, `after` may have a
    memref, and may overwrite it.
    """
    if inputs < 1 or seed < 0:
        raise Error("check needs at least one input, and a seed that is not negative")
    runs, notes = 0, list[str]()
    with Progress("checking") as progress:
        for first, second in _pairs(before, after, function):
            _check_signatures(first, second)
            comparison = Comparison(first, second, progress, np.random.default_rng(seed))
            found = comparison.search(inputs)
            runs, notes = runs + comparison.runs, [*notes, *comparison.notes]
            if found:
                return Verdict(found, runs, tuple(notes))
    return Verdict(None, runs, tuple(notes))


def side_by_side(before: Op, after: Op, function: str, *arguments: Any) -> list[Compared]:
    """Every output of both programs on one given input, judged as `check` does."""
    first, second = find_function(before, function), find_function(after, function)
    _check_signatures(first, second)
    with Progress("comparing") as progress:
        return Comparison(first, second, progress, np.random.default_rng(0)).on(arguments)


def _pairs(before: Op, after: Op, name: str | None) -> list[tuple[Op, Op]]:
    if name is not None:
        return [(find_function(before, name), find_function(after, name))]
    first, second = functions(before), functions(after)
    if len(first) == len(second) == 1:
        return list(zip(first.values(), second.values(), strict=True))
    public = [name for name, op in first.items() if op.attrs.get("sym_visibility") != "private"] or list(
        first
    )
    if not public:
        raise Error("the first program has no function to run")
    for name in public:
        if name not in second:
            raise Error(f"the second program has no function @{name}", first[name].span)
    return [(first[name], second[name]) for name in public]


def _check_signatures(first: Op, second: Op) -> None:
    def alike(a: Type, b: Type) -> bool:
        if not all(is_tensor(type) or is_memref(type) for type in (a, b)):
            return a == b
        ranked = isinstance(a, ShapedType) and isinstance(b, ShapedType)
        return element_type(a) == element_type(b) and (not ranked or sizes_agree(a.shape, b.shape))  # type: ignore[attr-defined]

    a, b = signature(first), signature(second)
    for mine, theirs in ((a.inputs, b.inputs), (a.results, b.results)):
        if len(mine) != len(theirs) or not all(map(alike, mine, theirs)):
            error = Error(f"the two programs cannot be compared: this function has the type {b}", second.span)
            raise error.note(f"in the first program it has the type {a}", first.span)


@dataclass
class Comparison:
    """The search for a counterexample to one pair of functions."""

    first: Op
    second: Op
    progress: Progress
    lots: np.random.Generator
    runs: int = 0
    steps: int = 0
    notes: dict[str, None] = field(default_factory=dict)

    def search(self, count: int) -> Counterexample | None:
        """Inputs grow, so the first counterexample is a small one."""
        saw_something = False
        for number, (arguments, expected) in enumerate(self._inputs(count)):
            outputs = expected.outputs().values()
            saw_something |= bool(expected.machine.output or expected.machine.globals)
            saw_something |= any(np.ma.count(tensor.to_numpy()) for tensor in outputs)
            if found := self._compare(arguments, expected, RIVALS[number % len(RIVALS)]):
                return found
            if self.steps > _ENOUGH_STEPS:
                break
        if not saw_something:
            self.notes[f"@{self.first.attrs['sym_name']} gives nothing defined to compare"] = None
        return None

    def on(self, arguments: Sequence[Any]) -> list[Compared]:
        expected, actual = self._run(self.first, arguments), self._run(self.second, arguments)
        if error := expected.error or actual.error:
            raise error
        wide, found = cache(partial(self._wide_outputs, arguments, Schedule())), []
        for name, (wanted, got) in _outputs(expected, actual).items():
            wrong = np.ones(got.shape, bool)
            if wanted.shape == got.shape:
                wrong = _lost(wanted, got) | _differing(name, wanted, got, wide)
            found.append(Compared(name, wanted.to_numpy(), got.to_numpy(), np.asarray(wrong)))
        return found

    def _inputs(self, count: int) -> Iterator[tuple[list[Any], Outcome]]:
        """Arguments that the first program accepts, with its outcome."""
        types = zip(signature(self.first).inputs, signature(self.second).inputs, strict=True)
        sizes = Sizes([_most_static(a, b) for a, b in types])
        sizes.learn(
            lambda shapes: self._run(self.first, draw_arguments(self.first, shapes, "small", self.lots)).error
        )
        ladder = telling_sizes([self.first, self.second], count) if sizes.free else [1] * count
        failure, accepted = None, False
        for number, size in enumerate(ladder if self.first.body.arguments else ladder[: len(RIVALS)]):
            for attempt in range(_ATTEMPTS if self.first.body.arguments else 1):
                shapes = sizes.draw(size, number == 0 or attempt % 2 == 1, self.lots)
                arguments = draw_arguments(
                    self.first, shapes, KINDS[(number + attempt // 2) % len(KINDS)], self.lots
                )
                outcome = self._run(self.first, arguments)
                if not outcome.error:
                    accepted = True
                    yield arguments, outcome
                    break
                failure = outcome.error
                if self.steps > _ENOUGH_STEPS and not accepted:
                    raise _nothing_to_compare(failure)
        if failure and not accepted:
            raise _nothing_to_compare(failure)

    def _run(
        self,
        function: Op,
        arguments: Sequence[Any],
        schedule: Schedule | None = None,
        detector: RaceDetector | None = None,
    ) -> Outcome:
        outcome = execute(function, arguments, schedule or Schedule(), self.progress, detector)
        self.steps += outcome.machine.steps
        return outcome

    def _run_wide(self, function: Op, arguments: Sequence[Any], schedule: Schedule) -> Outcome:
        token = WIDE_FLOATS.set(True)
        try:
            return self._run(function, arguments, schedule)
        finally:
            WIDE_FLOATS.reset(token)

    def _compare(self, arguments: list[Any], expected: Outcome, rival: Schedule) -> Counterexample | None:
        detector = RaceDetector()
        actual = self._run(self.second, arguments, detector=detector)
        case = Counterexample("race", self.first.attrs["sym_name"], tuple(arguments), Schedule())
        if found := with_schedules(detector.finish()[:8], actual, arguments, self.progress):
            self.runs += 1
            race = next((race for race in found if race.schedule), found[0])
            return replace(case, race=race, schedule=race.schedule or Schedule())
        difference = self._difference(case, expected, actual)
        if difference or not detector.saw_threads:
            return difference
        return self._difference(
            replace(case, schedule=rival), expected, self._run(self.second, arguments, rival)
        )

    def _difference(self, case: Counterexample, expected: Outcome, actual: Outcome) -> Counterexample | None:
        self.runs += 1
        if actual.error and is_limit(actual.error):
            raise actual.error.note("the second program passed a limit of mlirlab, so nothing was compared")
        if actual.error:
            return replace(case, kind="error", error=actual.error)
        case = replace(case, kind="difference")
        wide = cache(partial(self._wide_outputs, case.arguments, case.schedule))
        for name, (wanted, got) in _outputs(expected, actual).items():
            case = replace(case, output=name, expected=wanted.to_numpy(), actual=got.to_numpy())
            if wanted.shape != got.shape:
                return case
            if got.marks is not None and (lost := _lost(wanted, got)).any():
                error = actual.machine.blame(int(got.marks[lost][0]))
                return replace(case, kind="undefined", wrong=lost, error=error)
            if (wrong := _differing(name, wanted, got, wide)).any():
                return replace(case, wrong=wrong)
        printed = ["".join(outcome.machine.output) for outcome in (expected, actual)]
        if case.schedule == Schedule() and printed[0] != printed[1]:
            return replace(case, output="the printed text", expected=printed[0], actual=printed[1])
        return None

    def _wide_outputs(self, arguments: Sequence[Any], schedule: Schedule) -> Pairs:
        expected = self._run_wide(self.first, arguments, Schedule())
        actual = self._run_wide(self.second, arguments, schedule)
        return {} if expected.error or actual.error else _outputs(expected, actual)


def _most_static(first: Type, second: Type) -> Type:
    if isinstance(first, ShapedType) and isinstance(second, ShapedType):
        return first.with_shape(b if a is None else a for a, b in zip(first.shape, second.shape, strict=True))
    return second if isinstance(second, ShapedType) else first


def _nothing_to_compare(failure: Error) -> Error:
    if is_limit(failure):
        return failure.note("the first program passed a limit of mlirlab, so nothing was compared")
    return failure.note("the first program fails on every input that was tried, so nothing was compared")


def _outputs(expected: Outcome, actual: Outcome) -> Pairs:
    """What both runs leave behind. The buffer of an argument that was a tensor is free to overwrite."""
    results = zip(expected.results or (), actual.results or (), strict=True)
    pairs = {f"result {number}": pair for number, pair in enumerate(results)}
    attributes = expected.function.attrs.get("arg_attrs", ())
    for number, parameter in enumerate(expected.function.body.arguments):
        kept = bool(attributes) and attributes[number].get("bufferization.writable") is False
        if number in expected.buffers or (kept and number in actual.buffers):
            pairs[f"argument {number} ({parameter!r})"] = expected.final(number), actual.final(number)
    theirs = {op.attrs["sym_name"]: memref for op, memref in actual.machine.globals.items()}
    for op, mine in expected.machine.globals.items():
        if "constant" not in op.attrs:
            other = theirs.get(op.attrs["sym_name"])
            pairs[mine.buffer.allocation.name] = (
                mine.live,
                other.live if other else mine.buffer.allocation.start,
            )
    return pairs


def _lost(wanted: Tensor, got: Tensor) -> Array:
    return np.asarray(~np.ma.getmaskarray(wanted.to_numpy()) & np.ma.getmaskarray(got.to_numpy()))


def _differing(name: str, wanted: Tensor, got: Tensor, wide: Callable[[], Pairs]) -> Array:
    wrong = ~np.ma.getmaskarray(wanted.to_numpy()) & unequal(wanted.data, got.data)
    if wrong.any() and is_float(wanted.data) and name in wide():
        wrong &= _beyond_rounding(wide()[name], wanted)
    return np.asarray(wrong)


def _beyond_rounding(wide: tuple[Tensor, Tensor], original: Tensor) -> Array:
    """Both programs were run in `f64`. Another order of summing now changes next to nothing, and a wrong
    term is as wrong as it was. So the tolerance can be tight, however long the sums are."""
    first, second = wide[0].data, wide[1].data
    if not first.shape == second.shape == original.shape:
        return np.ones(original.shape, bool)
    sizes = np.abs(first[np.isfinite(first)])
    floor = max(1e-13, 1e-11 * float(np.median(sizes))) if sizes.size else 0.0
    tolerance = (
        1e-10 if original.data.dtype == np.float64 else 2.5e-7
    )  # constants are still rounded to their own type
    with np.errstate(all="ignore"):
        return np.asarray(~np.isclose(second, first, rtol=tolerance, atol=floor, equal_nan=True))
