"""One pass on one program: it is run, its result is verified, and `check` compares the two."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

from mlirlab.ir import Error, LimitError, Module, Unsupported
from mlirlab.ir.errors import PassError
from mlirlab.ir.limits import limits
from mlirlab.tools.check import check
from mlirlab.tools.check.verdicts import Verdict
from mlirlab.transforms.rewriting import Pass, run_pass
from mlirlab.transforms.steps import Transformed

Goal = Callable[[Module, Module], str | None]
"""It gets the program before and after the pass, and says what the pass has left undone, if anything."""
Outcome = Literal["unchanged", "right", "refused", "not compared", "mistake", "wrong", "undone"]


@dataclass(frozen=True)
class Trial:
    """A `mistake` is a pass that fails or gives invalid IR, and `undone` a goal that is missed."""

    program: Module
    outcome: Outcome
    result: Transformed[Any] | None = None
    verdict: Verdict | None = None
    error: Error | None = None

    @property
    def is_changed(self) -> bool:
        return self.result is not None and str(self.result.module) != str(self.program)

    def fails_like(self, other: "Trial") -> bool:
        """While a program shrinks, its failure must not turn into another."""
        return self._failure == other._failure

    @property
    def _failure(self) -> tuple[object, ...]:
        found = self.verdict.counterexample if self.verdict is not None else None
        return self.outcome, found.kind if found else type(self.error)


def try_pass(
    a_pass: Pass, program: Module, goal: Goal | None, is_compared: bool = True, **options: Any
) -> Trial:
    """The `options` are those of `check`."""
    try:
        trial = Trial(program, "unchanged", run_pass(a_pass, program))
    except PassError as error:
        return Trial(program, "mistake", error=error)
    except Error as error:
        return Trial(program, "refused", error=error)
    assert trial.result
    if is_compared and trial.is_changed:
        trial = _compared(trial, trial.result.module, options)
    assert trial.result
    if goal and trial.outcome in ("unchanged", "right") and (undone := goal(program, trial.result.module)):
        return replace(trial, outcome="undone", error=Error(undone))
    return trial


def _compared(trial: Trial, after: Module, options: dict[str, Any]) -> Trial:
    """Whatever is amiss is the pass's fault only if the program agrees with itself."""
    try:
        verdict = check(trial.program, after, **options)
        if verdict.ok:
            return replace(trial, outcome="right", verdict=verdict)
        if verdict.doubt:
            return replace(trial, outcome="not compared", error=Error(verdict.doubt))
        failed = replace(trial, outcome="wrong", verdict=verdict)
    except LimitError as error:
        said = f"the program stops, but after the pass it goes on for more than {limits.steps:,} steps"
        is_endless = "limits.steps" in error.message
        failed = replace(
            trial, outcome="mistake", error=LimitError(said, error.span) if is_endless else error
        )
    except Unsupported as error:
        return replace(trial, outcome="not compared", error=error)
    except Error as error:
        failed = replace(trial, outcome="mistake", error=error)
    try:
        own = check(trial.program, trial.program, **_on_its_input(failed, options))
    except Error as error:
        return replace(trial, outcome="not compared", error=error)
    if not own.ok:
        return replace(trial, outcome="not compared", error=Error("it has a race even before the pass"))
    return failed


def _on_its_input(trial: Trial, options: dict[str, Any]) -> dict[str, Any]:
    return options | {"inputs": 1} | repeating(trial)


def repeating(trial: Trial) -> dict[str, Any]:
    """The options with which `check` goes straight to the input that it has found."""
    found = trial.verdict.counterexample if trial.verdict is not None else None
    if found is None or found.circumstances:
        return {}
    return {"function": found.function, "arguments": found.arguments, "inputs": 1}


@contextmanager
def at_most(steps: int) -> Iterator[None]:
    """A small program that goes on for so long is in an endless loop, and nobody should wait for it."""
    before, limits.steps = limits.steps, min(steps, limits.steps)
    try:
        yield
    finally:
        limits.steps = before
