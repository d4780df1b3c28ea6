"""Two functions on one input: both are run, and all that a caller can see is compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.constants import constant_array
from mlirlab.interfaces.semantics.numbers import WIDE_FLOATS, Array, is_float, unequal
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import DenseAttr, FloatType, Op, Unsupported, element_type
from mlirlab.runtime.machine import Series
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.racing import RaceDetector, with_schedules
from mlirlab.runtime.running import Outcome, execute
from mlirlab.runtime.schedule import Schedule
from mlirlab.tools.check import tolerance
from mlirlab.tools.check.coverage import Coverage
from mlirlab.tools.check.verdicts import Counterexample

Pairs = dict[str, tuple[Tensor, Tensor]]
"""Each output by name, as the first program leaves it and as the second does."""
_STEPS_TO_START = 20


class Side:
    """One of the two functions, with what its runs have in common."""

    def __init__(self, function: Op, progress: Progress) -> None:
        self.function, self.progress, self.steps = function, progress, 0
        self.module = function.parent or function
        self.coverage = Coverage(self.module)
        self.series, self._wide = Series(self.coverage), Series()
        self.float_ops = {
            op.name
            for op in self.module.walk()
            if op.name.startswith(("arith.", "math."))
            if any(isinstance(element_type(operand.type), FloatType) for operand in op.operands)
        }
        self.globals = {op.attrs["sym_name"]: op for op in self.module.walk() if op.name == "memref.global"}

    def run(
        self, arguments: Sequence[Any], schedule: Schedule | None = None, detector: RaceDetector | None = None
    ) -> Outcome:
        self.coverage.start_run()
        series = self._wide if WIDE_FLOATS.get() else self.series
        outcome = execute(
            self.function, arguments, schedule or Schedule(), self.progress, detector, series=series
        )
        self.steps += outcome.machine.steps + _STEPS_TO_START
        return outcome

    def run_wide(self, arguments: Sequence[Any], schedule: Schedule | None = None) -> Outcome:
        self._wide.most_steps = self.series.most_steps
        token = WIDE_FLOATS.set(True)
        try:
            return self.run(arguments, schedule)
        finally:
            WIDE_FLOATS.reset(token)

    def global_after(self, name: str, outcome: Outcome) -> Tensor | None:
        """What the global holds, whether or not the run has touched it."""
        op = self.globals[name]
        if op in outcome.machine.globals:
            return outcome.machine.globals[op].live
        initial = op.attrs.get("initial_value")
        return Tensor(constant_array(initial, op)) if isinstance(initial, DenseAttr) else None


class Comparison:
    def __init__(self, first: Op, second: Op, progress: Progress) -> None:
        self.first, self.second = Side(first, progress), Side(second, progress)
        self.name: str = first.attrs["sym_name"]
        self.runs = 0
        self.only_reordered = self.first.float_ops == self.second.float_ops

    @property
    def steps(self) -> int:
        return self.first.steps + self.second.steps

    def compare(self, arguments: Sequence[Any], expected: Outcome, rival: Schedule) -> Counterexample | None:
        """`expected` is the first program's outcome. If the second has threads, it runs under `rival` too."""
        detector = RaceDetector()
        actual = self.second.run(arguments, detector=detector)
        case = Counterexample("race", self.name, tuple(arguments), Schedule())
        if found := with_schedules(detector.finish()[:8], actual, arguments, self.second.progress):
            self.runs += 1
            race = next((race for race in found if race.schedule), found[0])
            return replace(case, race=race, schedule=race.schedule or Schedule())
        difference = self._difference(case, expected, actual)
        if difference or not detector.saw_threads:
            return difference
        return self._difference(replace(case, schedule=rival), expected, self.second.run(arguments, rival))

    def _difference(self, case: Counterexample, expected: Outcome, actual: Outcome) -> Counterexample | None:
        if isinstance(actual.error, Unsupported):
            raise actual.error.note("the second program passed a limit of mlirlab, so nothing was compared")
        self.runs += 1
        if actual.error:
            return replace(case, kind="error", error=actual.error)
        judge = _Judge(self, case.arguments, case.schedule)
        for name, (wanted, got) in self.outputs(expected, actual).items():
            details: dict[str, Any] = {"kind": "difference"}
            if wanted.shape != got.shape:
                pass
            elif got.marks is not None and (lost := _lost(wanted, got)).any():
                details = {
                    "kind": "undefined",
                    "wrong": lost,
                    "error": actual.machine.blame(int(got.marks[lost][0])),
                }
            elif (wrong := judge.differing(name, wanted, got)).any():
                details["wrong"] = wrong
            else:
                continue
            return replace(case, output=name, expected=wanted.to_numpy(), actual=got.to_numpy(), **details)
        first, second = ("".join(outcome.machine.output) for outcome in (expected, actual))
        if case.schedule == Schedule() and first != second:
            return replace(case, kind="difference", output="the printed text", expected=first, actual=second)
        return None

    def outputs(self, expected: Outcome, actual: Outcome) -> Pairs:
        """What both runs leave behind. The buffer of an argument that was a tensor is free to overwrite."""
        results = zip(expected.results or (), actual.results or (), strict=True)
        pairs = {f"result {number}": pair for number, pair in enumerate(results)}
        attributes = expected.function.attrs.get("arg_attrs", ())
        for number, parameter in enumerate(expected.function.body.arguments):
            kept = bool(attributes) and attributes[number].get("bufferization.writable") is False
            if number in expected.buffers or (kept and number in actual.buffers):
                pairs[f"argument {number} ({parameter!r})"] = expected.final(number), actual.final(number)
        touched = {op.attrs["sym_name"] for outcome in (expected, actual) for op in outcome.machine.globals}
        for name, op in self.first.globals.items():
            if name not in touched or "constant" in op.attrs:
                continue
            wanted, got = self.first.global_after(name, expected), None
            if name in self.second.globals:
                got = self.second.global_after(name, actual)
            if got is None and op in expected.machine.globals:
                got = expected.machine.globals[op].buffer.allocation.start
            if wanted is not None and got is not None:
                pairs[f"@{name}"] = wanted, got
        return pairs


def _lost(wanted: Tensor, got: Tensor) -> Array:
    return np.asarray(~np.ma.getmaskarray(wanted.to_numpy()) & np.ma.getmaskarray(got.to_numpy()))


class _Judge:
    """Says which elements differ on one input. It runs the programs again only where floats call for it."""

    def __init__(self, comparison: Comparison, arguments: Sequence[Any], schedule: Schedule) -> None:
        self.comparison, self.arguments, self.schedule = comparison, arguments, schedule
        self._again: dict[int, Pairs] = {}

    def again(self, nudge: int) -> Pairs:
        """Both programs' outputs in `f64`; with a `nudge` above 0, the first's alone on nudged inputs."""
        if nudge not in self._again:
            first, second = self.comparison.first, self.comparison.second
            if nudge:
                expected = actual = first.run_wide(
                    tolerance.nudged(self.arguments, np.random.default_rng(nudge))
                )
            else:
                expected, actual = (
                    first.run_wide(self.arguments),
                    second.run_wide(self.arguments, self.schedule),
                )
            self._again[nudge] = (
                {} if expected.error or actual.error else self.comparison.outputs(expected, actual)
            )
        return self._again[nudge]

    @np.errstate(all="ignore")
    def differing(self, name: str, wanted: Tensor, got: Tensor) -> Array:
        comparison, real = self.comparison, (wanted.data, got.data)
        wrong = self._unequal(*real)
        if wanted.marks is not None:
            wrong = wrong & (wanted.marks == 0)
        if not wrong.any() or not comparison.first.float_ops | comparison.second.float_ops:
            return np.asarray(wrong)
        wide = [tensor.data for tensor in self.again(0).get(name, ())]
        if [array.shape for array in wide] != [wanted.shape] * 2:
            return np.asarray(wrong)
        if not is_float(wanted.data):
            return np.asarray(wrong & unequal(*wide))
        wide = [array.astype(np.float64) for array in wide]
        certain = (real[0] == real[1]) & self._unequal(*wide) & (wide[0] == wide[1])  # zeros of two signs
        if tolerance.is_ordinary(self.arguments, comparison.only_reordered):
            certain = certain | tolerance.overflows(*real, wide[0])
        doubtful = wrong & self._unequal(*wide) & tolerance.beyond_rounding(real, wide, [])
        if doubtful.any():
            nearby = [self.again(nudge)[name][0].data for nudge in (1, 2) if name in self.again(nudge)]
            doubtful &= tolerance.beyond_rounding(
                real, wide, [each for each in nearby if each.shape == wanted.shape]
            )
        return np.asarray(wrong & (certain | doubtful))

    def _unequal(self, first: Array, second: Array) -> Array:
        """Reordering alone can change the sign of a zero, or turn an infinite input into NaN."""
        differs = unequal(first, second)
        if not is_float(first):
            return differs
        if not self.comparison.only_reordered:
            return np.asarray(differs | ((first == 0) & (np.signbit(first) != np.signbit(second))))
        if differs.any() and any(np.isinf(array).any() for array in tolerance.floats_of(self.arguments)):
            return np.asarray(
                differs & ~(np.isnan(first) & np.isinf(second)) & ~(np.isinf(first) & np.isnan(second))
            )
        return differs
