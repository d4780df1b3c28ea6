"""One pass on one program: it is run, its result is verified, and `check` compares the two."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from mlirlab.ir import Error, LimitError, Module, Unsupported
from mlirlab.ir.errors import PassError, as_pass_error, blamed_on
from mlirlab.ir.limits import limits
from mlirlab.tools.check import check
from mlirlab.tools.check.verdicts import Counterexample, Verdict
from mlirlab.transforms.rewriting import Pass, run_pass
from mlirlab.transforms.steps import Transformed

Goal = Callable[[Module, Module], str | None]
"""It gets the program before and after the pass, and says what the pass has left undone, if anything."""
Outcome = Literal["unchanged", "right", "refused", "unfit", "not compared", "mistake", "wrong", "undone"]


class Subject(NamedTuple):
    """What is being tested."""

    a_pass: Pass
    goal: Goal | None = None
    then: Pass | None = None
    """A pass that runs after it, and whose result is the one that must be right."""


@dataclass(frozen=True)
class Trial:
    """A `mistake` is a pass that fails or gives invalid IR, and `undone` a goal that is missed.

    An `unfit` program fails or races even before the pass, and so says nothing about it.
    """

    program: Module
    outcome: Outcome
    result: Transformed[Any] | None = None
    final: Transformed[Any] | None = None
    """The result, or what the later pass makes of it."""
    is_changed: bool = False
    verdict: Verdict | None = None
    error: Error | None = None

    @property
    def counterexample(self) -> Counterexample | None:
        return self.verdict.counterexample if self.verdict is not None else None

    def fails_like(self, other: "Trial") -> bool:
        """While a program shrinks, its failure must not turn into another."""
        return self._failure == other._failure

    @property
    def _failure(self) -> tuple[object, ...]:
        found = self.counterexample
        return self.outcome, found.kind if found else type(self.error)


def try_pass(subject: Subject, program: Module, is_compared: bool = True, **options: Any) -> Trial:
    """The `options` are those of `check`."""
    try:
        result = run_pass(subject.a_pass, program)
    except PassError as error:
        return Trial(program, "mistake", error=error)
    except Error as error:
        return Trial(program, "refused", error=error)
    is_changed = str(result.module) != str(program)
    try:
        final = run_pass(subject.then, result.module) if subject.then else result
    except Error as error:
        if not is_changed:
            return Trial(program, "refused", error=error)
        error = as_pass_error("the later pass refuses what this one has made", error)
        return Trial(program, "mistake", result, is_changed=True, error=error)
    trial = Trial(program, "unchanged", result, final, is_changed)
    if is_compared and (is_changed or subject.then):
        trial = _compared(trial, final.module, options)
    is_right = trial.outcome in ("unchanged", "right")
    if subject.goal and is_right and (undone := _left_undone(subject.goal, program, result.module)):
        return replace(trial, outcome="undone", error=Error(undone))
    return trial


def _left_undone(goal: Goal, before: Module, after: Module) -> str | None:
    try:
        said = goal(before, after)
    except Exception as problem:
        raise blamed_on(
            "the goal was given the modules before and after the pass", problem, None
        ) from problem
    if said is not None and not isinstance(said, str):
        raise Error(f"a goal returns a sentence on what is left to do, or else None, and not {said!r:.40}")
    return said


def _compared(trial: Trial, after: Module, options: dict[str, Any]) -> Trial:
    """Whatever is amiss is the pass's fault only if the program agrees with itself."""
    try:
        verdict = check(trial.program, after, **options)
        if verdict.ok:
            return replace(trial, outcome="right", verdict=verdict)
        if verdict.doubt:
            return replace(trial, outcome="not compared", error=Error(verdict.doubt))
        failed = replace(trial, outcome="wrong", verdict=verdict)
    except Error as error:
        failed = replace(trial, outcome="mistake", error=error)
        if isinstance(error, LimitError) and "limits.steps" in error.message:
            said = f"the program stops, but after the pass it goes on for more than {limits.steps:,} steps"
            failed = replace(failed, error=LimitError(said, error.span))
        elif isinstance(error, Unsupported):
            return replace(trial, outcome="not compared", error=error)
    options = options | {"inputs": 1} | repeating(failed)
    try:
        own = check(trial.program, trial.program, **options)
    except Error as error:
        return replace(trial, outcome="unfit", error=error)
    if not own.ok:
        return replace(trial, outcome="unfit", error=Error("it has a race even before the pass"))
    return failed


def repeating(trial: Trial) -> dict[str, Any]:
    """The options with which `check` goes straight to the input that it has found."""
    found = trial.counterexample
    if found is None or found.circumstances:
        return {}
    return {"function": found.function, "arguments": found.arguments, "inputs": 1}


@contextmanager
def for_small_programs() -> Iterator[None]:
    """A run or a pass that goes on for long on a small program is endless, and nobody should wait for it."""
    before = limits.steps, limits.rewrites
    limits.steps, limits.rewrites = limits.steps // 150, limits.rewrites // 50
    try:
        yield
    finally:
        limits.steps, limits.rewrites = before
