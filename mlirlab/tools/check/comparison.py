"""Two functions on one input: both are run, and all that a caller can see is compared."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlirlab.analysis.sizes import times_run
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.interfaces.semantics.constants import constant_array
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import WIDE_FLOATS, Array, is_float, unequal
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import (
    DenseAttr,
    Error,
    FloatType,
    LimitError,
    Op,
    Unsupported,
    element_type,
    is_memref,
    is_tensor,
)
from mlirlab.ir.limits import limits
from mlirlab.runtime.arguments import signature
from mlirlab.runtime.machine import Series
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.racing import RaceDetector, with_schedules
from mlirlab.runtime.running import Outcome, execute
from mlirlab.runtime.schedule import Schedule
from mlirlab.tools.check import tolerance
from mlirlab.tools.check.coverage import Coverage
from mlirlab.tools.check.verdicts import Counterexample
from mlirlab.tools.real import MlirOpt
from mlirlab.tools.real.native import execute_natively

Pairs = dict[str, tuple[Tensor, Tensor]]
"""Each output by name, as the first program leaves it and as the second does."""
_STEPS_TO_START = 20
_STEPS_TO_GIVE_UP = 30_000
"""All that the interpreter gets for a program that looks too long for it, if a native run can take over."""
_NOT_WRITTEN = 77


class Side:
    """One of the two functions, with what its runs have in common.

    Given `mlir_opt`, it runs natively from the first time on that the interpreter cannot finish.
    """

    def __init__(
        self, function: Op, progress: Progress, mlir_opt: MlirOpt | None = None, is_first: bool = True
    ) -> None:
        self.function, self.progress, self.steps = function, progress, 0
        self.mlir_opt, self.is_first, self.is_native = mlir_opt, is_first, False
        self.module = function.parent or function
        self.coverage = Coverage(self.module)
        self.series, self._wide = Series(self.coverage, calls_outside=True), Series(calls_outside=True)
        self.float_ops = {
            op.name
            for op in self.module.walk()
            if op.name.startswith(("arith.", "math."))
            if any(isinstance(element_type(operand.type), FloatType) for operand in op.operands)
        }
        self.symbols = {op.attrs["sym_name"]: op for op in self.module.walk() if "sym_name" in op.attrs}
        self.looks_too_long = mlir_opt is not None and _guessed_steps(self.module) > limits.steps
        self.out_parameters: dict[int, Array] = {}
        """For each result that has become a parameter, by its number, the buffer to pass."""

    def run(
        self, arguments: Sequence[Any], schedule: Schedule | None = None, detector: RaceDetector | None = None
    ) -> Outcome:
        given = [*arguments, *self.out_parameters.values()]
        outcome = None if self.is_native else self._interpret(given, schedule or Schedule(), detector)
        if outcome is None:
            assert self.mlir_opt
            self.is_native = True
            outcome = execute_natively(self.mlir_opt, self.function, given, self.progress, self.is_first)
        self.steps += outcome.machine.steps + _STEPS_TO_START
        if outcome.results is not None:
            for parameter, number in enumerate(self.out_parameters, len(arguments)):
                outcome.results.insert(number, outcome.final(parameter))
        return outcome

    def _interpret(
        self, arguments: Sequence[Any], schedule: Schedule, detector: RaceDetector | None
    ) -> Outcome | None:
        """None if a native run should take over. One that the search itself cut short needs none."""
        self.coverage.start_run()
        series = self._wide if WIDE_FLOATS.get() else self.series
        is_bounded = series.most_steps is not None
        if self.looks_too_long and not is_bounded:
            series = replace(series, most_steps=_STEPS_TO_GIVE_UP)
        outcome = execute(self.function, arguments, schedule, self.progress, detector, series=series)
        if self.mlir_opt and isinstance(outcome.error, Unsupported) and series is not self._wide:
            return outcome if is_bounded and isinstance(outcome.error, LimitError) else None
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
        op = self.symbols[name]
        if op in outcome.machine.globals:
            return outcome.machine.globals[op].live
        initial = op.attrs.get("initial_value")
        return Tensor(constant_array(initial, op)) if isinstance(initial, DenseAttr) else None


def _guessed_steps(module: Op) -> int:
    """The body of a linalg op runs on whole arrays at once, so it does not count."""
    outside = [op for op in module.walk() if not any(outer in STRUCTURED for outer in op.ancestors())]
    return sum(times_run(op, ()).guess for op in outside)


def moved_results(first: Op, second: Op) -> list[int]:
    """The numbers of the results that `--buffer-results-to-out-params` has turned into last parameters."""
    a, b = signature(first), signature(second)
    shaped = [number for number, type in enumerate(a.results) if is_tensor(type) or is_memref(type)]
    added = b.inputs[len(a.inputs) :]
    return shaped if len(added) == len(shaped) and all(map(is_memref, added)) else []


class Comparison:
    def __init__(
        self,
        first: Op,
        second: Op,
        progress: Progress,
        mlir_opt: MlirOpt | None = None,
        tolerance: float | None = None,
    ) -> None:
        self.first = Side(first, progress, mlir_opt)
        self.second = Side(second, progress, mlir_opt, is_first=False)
        self.name: str = first.attrs["sym_name"]
        self.runs, self.tolerance = 0, tolerance
        self.only_reordered = self.first.float_ops == self.second.float_ops

    @property
    def is_native(self) -> bool:
        return self.first.is_native or self.second.is_native

    @property
    def steps(self) -> int:
        return self.first.steps + self.second.steps

    def compare(self, arguments: Sequence[Any], expected: Outcome, rival: Schedule) -> Counterexample | None:
        """`expected` is the first program's outcome. If the second has threads, it runs under `rival` too."""
        for number in moved_results(self.first.function, self.second.function):
            assert expected.results
            self.second.out_parameters[number] = np.full_like(expected.results[number].data, _NOT_WRITTEN)
        detector = RaceDetector()
        actual = self.second.run(arguments, detector=detector)
        case = Counterexample("difference", self.name, tuple(arguments), Schedule())
        given = [*arguments, *self.second.out_parameters.values()]
        if found := with_schedules(detector.finish()[:8], actual, given, self.second.progress):
            self.runs += 1
            race = next((race for race in found if race.schedule), found[0])
            return replace(case, kind="race", race=race, schedule=race.schedule or Schedule())
        difference = self._difference(case, expected, actual)
        if difference or not detector.saw_threads or self.second.is_native:
            return difference
        return self._difference(replace(case, schedule=rival), expected, self.second.run(arguments, rival))

    def _difference(self, case: Counterexample, expected: Outcome, actual: Outcome) -> Counterexample | None:
        if isinstance(actual.error, Unsupported):
            raise actual.error.note("the second program could not be run, so nothing was compared")
        self.runs += 1
        if actual.error:
            return replace(case, kind="error", error=actual.error)
        if error := _freed_argument(expected, actual):
            return replace(case, kind="error", error=error)
        first, second = ([f"@{name}" for name, _ in run.machine.calls] for run in (expected, actual))
        if sorted(first) != sorted(second) or (case.schedule == Schedule() and first != second):
            calls = ", ".join(first) or "nothing", ", ".join(second) or "nothing"
            return replace(case, output="the calls", expected=calls[0], actual=calls[1])
        judge = _Judge(self, case.arguments, case.schedule)
        for name, (wanted, got) in self.outputs(expected, actual).items():
            if " of call " in name and case.schedule != Schedule():
                continue  # threads may make their calls in any order
            if found := judge.difference(replace(case, output=name), wanted, got, actual):
                return found
        texts = ["".join(outcome.machine.output) for outcome in (expected, actual)]
        if case.schedule == Schedule() and texts[0] != texts[1]:
            return replace(case, output="the printed text", expected=texts[0], actual=texts[1])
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
        calls = zip(expected.machine.calls, actual.machine.calls, strict=False)
        for count, (ours, theirs) in enumerate(calls, 1):
            for number, pair in enumerate(zip(ours[1], theirs[1], strict=False)):
                pairs[f"argument {number} of call {count}, to @{ours[0]},"] = pair
        touched = {op.attrs["sym_name"] for outcome in (expected, actual) for op in outcome.machine.globals}
        for name, op in self.first.symbols.items():
            other = self.second.symbols.get(name)
            if name not in touched or "constant" in op.attrs or (other and other.name != op.name):
                continue
            wanted = self.first.global_after(name, expected)
            got = self.second.global_after(name, actual) if other else None
            if got is None and op in expected.machine.globals:
                got = expected.machine.globals[op].buffer.allocation.start
            if wanted is not None and got is not None:
                pairs[f"@{name}"] = wanted, got
        return pairs


def _freed_argument(expected: Outcome, actual: Outcome) -> Error | None:
    parameters = actual.function.body.arguments
    for parameter, ours, theirs in zip(parameters, expected.arguments, actual.arguments, strict=False):
        is_freed = isinstance(ours, MemRef) and ours.buffer.ended_by
        if isinstance(theirs, MemRef) and (op := theirs.buffer.ended_by) and not is_freed:
            return op.error(f"frees {parameter!r}, which belongs to the caller")
    return None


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
                run = first.run if self.comparison.is_native else first.run_wide
                expected = actual = run(tolerance.nudged(self.arguments, np.random.default_rng(nudge)))
            else:
                expected = first.run_wide(self.arguments)
                actual = second.run_wide(self.arguments, self.schedule)
            has_failed = expected.error or actual.error
            self._again[nudge] = {} if has_failed else self.comparison.outputs(expected, actual)
        return self._again[nudge]

    def difference(
        self, case: Counterexample, wanted: Tensor, got: Tensor, actual: Outcome
    ) -> Counterexample | None:
        case = replace(case, expected=wanted.to_numpy(), actual=got.to_numpy())
        if wanted.shape != got.shape:
            return case
        lost = np.asarray(~np.ma.getmaskarray(case.expected) & np.ma.getmaskarray(case.actual))
        if got.marks is not None and lost.any():
            error = actual.machine.blame(int(got.marks[lost][0]))
            return replace(case, kind="undefined", wrong=lost, error=error)
        wrong = self.differing(case.output, wanted, got)
        return replace(case, wrong=wrong) if wrong.any() else None

    @np.errstate(all="ignore")
    def differing(self, name: str, wanted: Tensor, got: Tensor) -> Array:
        comparison, real = self.comparison, (wanted.data, got.data)
        wrong = self._unequal(*real)
        if wanted.marks is not None:
            wrong = wrong & (wanted.marks == 0)
        if not wrong.any():
            return np.asarray(wrong)
        if comparison.tolerance is not None or comparison.is_native:
            return np.asarray(wrong & self._beyond_tolerance(name, *real) if is_float(wanted.data) else wrong)
        if not comparison.first.float_ops | comparison.second.float_ops:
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
            doubtful &= tolerance.beyond_rounding(real, wide, self._nearby(name, wanted.shape))
        return np.asarray(wrong & (certain | doubtful))

    def _nearby(self, name: str, shape: Sequence[int]) -> list[Array]:
        arrays = [self.again(nudge)[name][0].data for nudge in (1, 2) if name in self.again(nudge)]
        return [array.astype(np.float64) for array in arrays if array.shape == shape]

    def _beyond_tolerance(self, name: str, wanted: Array, got: Array) -> Array:
        """With the user's tolerance, or with a native run, nothing is run again in `f64`."""
        wide = [array.astype(np.float64) for array in (wanted, got)]
        if (share := self.comparison.tolerance) is not None:
            return np.asarray(~np.isclose(wide[1], wide[0], rtol=share, atol=0, equal_nan=True))
        nearby = self._nearby(name, wanted.shape)
        return tolerance.beyond_rounding((wanted, got), wide, nearby, is_exact=False)

    def _unequal(self, first: Array, second: Array) -> Array:
        """Reordering alone can change the sign of a zero, or turn an infinite input into NaN."""
        differs = unequal(first, second)
        if not is_float(first):
            return differs
        if not self.comparison.only_reordered:
            return np.asarray(differs | ((first == 0) & (np.signbit(first) != np.signbit(second))))
        if differs.any() and any(np.isinf(array).any() for array in tolerance.floats_of(self.arguments)):
            nan_for_inf = (np.isnan(first) & np.isinf(second)) | (np.isinf(first) & np.isnan(second))
            return np.asarray(differs & ~nan_for_inf)
        return differs
