"""Two functions on one input: both are run, the judge compares them, and then races are looked for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlirlab.analysis.sizes import Amount, times_run
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.ir import LimitError, Op, Unsupported
from mlirlab.ir.limits import limits
from mlirlab.runtime.judge import Judge, Mismatch
from mlirlab.runtime.machine import Series
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.racing import Race, races_in, with_schedules
from mlirlab.runtime.record import Detail, Record
from mlirlab.runtime.running import Outcome, execute
from mlirlab.runtime.schedule import Schedule
from mlirlab.tools.account.calls import Calls, function_of
from mlirlab.tools.check.coverage import Coverage
from mlirlab.tools.check.verdicts import Counterexample, circumstances
from mlirlab.tools.real import MlirOpt
from mlirlab.tools.real.native import execute_natively

_STEPS_TO_START = 20
_STEPS_TO_GIVE_UP = 30_000
"""All that the interpreter gets for a program that looks too long for it, if a native run can take over."""
SLOW_STEPS = 500_000
"""With more in one run, a check in the interpreter takes a minute or longer."""
_NOT_WRITTEN = 77
_MOST_RACES = 8
"""For so many races of one run, a schedule is sought that changes the result."""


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
        self.series = Series()
        self.looks_too_long = mlir_opt is not None and _is_for_a_native_run(self.module)

    def run(
        self, arguments: Sequence[Any], schedule: Schedule | None = None, detail: Detail = Detail.BLOCKS
    ) -> Outcome:
        outcome = None if self.is_native else self._interpret(arguments, schedule or Schedule(), detail)
        if outcome is None:
            assert self.mlir_opt
            self.is_native = True
            surroundings = self.series.surroundings
            outcome = execute_natively(
                self.mlir_opt, self.function, arguments, self.progress, self.is_first, surroundings
            )
        self.steps += outcome.machine.steps + _STEPS_TO_START
        return outcome

    def _interpret(self, arguments: Sequence[Any], schedule: Schedule, detail: Detail) -> Outcome | None:
        """None if a native run should take over. One that the search itself cut short needs none."""
        series, record = self.series, Record(detail, self.coverage.watched)
        is_bounded = series.most_steps is not None
        if self.looks_too_long and not is_bounded:
            series = replace(series, most_steps=_STEPS_TO_GIVE_UP)
        outcome = execute(self.function, arguments, schedule, self.progress, record, series=series)
        self.coverage.learn(record)
        if self.mlir_opt and isinstance(outcome.error, Unsupported):
            return outcome if is_bounded and isinstance(outcome.error, LimitError) else None
        return outcome


def _steps_of(module: Op) -> list[Amount]:
    """How often each op runs. The body of a linalg op runs on whole arrays at once, so it does not count."""
    outside = [op for op in module.walk() if not any(outer in STRUCTURED for outer in op.ancestors())]
    calls = Calls(module)
    runs = calls.runs(calls.entries)
    return [runs.get(function_of(op) or op, Amount()) * times_run(op, ()) for op in outside]


def has_kernels(module: Op) -> bool:
    """`mlir-runner` cannot run those."""
    return any(op.name in ("gpu.launch", "gpu.launch_func") for op in module.walk())


def is_slow(module: Op) -> bool:
    return sum(steps.number or 0 for steps in _steps_of(module)) > SLOW_STEPS


def _is_for_a_native_run(module: Op) -> bool:
    may_not_finish = sum(steps.guess for steps in _steps_of(module)) > limits.steps
    return may_not_finish or (is_slow(module) and not has_kernels(module))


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
        self.judge, self.runs = Judge(first, second, tolerance), 0
        self.harmless_race: Race | None = None
        """The first that was seen in which all threads store the same value."""

    @property
    def is_native(self) -> bool:
        return self.first.is_native or self.second.is_native

    @property
    def steps(self) -> int:
        return self.first.steps + self.second.steps + self.judge.steps

    def compare(self, arguments: Sequence[Any], expected: Outcome, rival: Schedule) -> Counterexample | None:
        """`expected` is the first program's outcome. If the second has threads, it runs under `rival` too."""
        assert expected.results is not None
        moved = [expected.results[number].data for number in self.judge.outputs.moved]
        given = [*arguments, *(np.full_like(result, _NOT_WRITTEN) for result in moved)]
        actual = self.second.run(given, detail=Detail.THREADS)
        if self.is_native and (surroundings := self.first.series.surroundings) and surroundings.writes:
            # A native run has just taken over, and there a declared function writes nothing.
            self.first.series.surroundings = self.second.series.surroundings = replace(
                surroundings, writes=False
            )
            expected = self.first.run(arguments)
            return None if expected.error else self.compare(arguments, expected, rival)

        schedule, mismatch = Schedule(), self._mismatch(expected, actual)
        races = races_in(actual)
        harmful = with_schedules([race for race in races if not race.is_harmless][:_MOST_RACES], actual)
        race = next((race for race in harmful if race.schedule), harmful[0] if harmful else None)
        if races and not race:
            self.harmless_race = self.harmless_race or races[0]
        if race and not mismatch:
            schedule, mismatch = race.schedule or Schedule(), Mismatch("race")
        if not mismatch and actual.machine.record and actual.machine.record.threads:
            schedule, mismatch = rival, self._mismatch(expected, self.second.run(given, rival))
        if not mismatch:
            return None
        return Counterexample(
            **vars(mismatch),
            function=self.name,
            arguments=tuple(arguments),
            schedule=schedule,
            race=race,
            circumstances=tuple(circumstances(expected)),
        )

    def _mismatch(self, expected: Outcome, actual: Outcome) -> Mismatch | None:
        if isinstance(actual.error, Unsupported):
            raise actual.error.note("the second program could not be run, so nothing was compared")
        self.runs += 1
        return next(self.judge.mismatches(expected, actual), None)
