"""Testing a pass: on many programs, of which the first that goes wrong is shrunk and explained."""

import contextlib
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from random import Random
from typing import Any

from mlirlab.ir import Error, Module, count, require_module
from mlirlab.ir.limits import limits
from mlirlab.parsing import parse
from mlirlab.runtime.progress import Progress
from mlirlab.tools.check import check
from mlirlab.tools.check_pass.shrinking import shrink, without_unused_arguments
from mlirlab.tools.check_pass.trial import Goal, Trial, at_most, repeating, try_pass
from mlirlab.tools.check_pass.verdict import PassVerdict
from mlirlab.tools.random_programs import FAMILIES, Family
from mlirlab.transforms.rewriting import Pass, require_pass
from mlirlab.transforms.steps import Step

RANDOM_STEPS = 30_000
"""No random program needs a tenth of these for an ordinary input."""
RANDOM_INPUTS = 3
"""Fewer than `check` takes by default: another program finds more than another input does."""


def check_pass(
    a_pass: Pass, *programs: Module | str, seed: int = 0, effort: int = 1, goal: Goal | None = None
) -> PassVerdict:
    """Run a pass on the given programs, or on random ones. Verify each result, and `check` it.

    A pass is a pattern, or any function from a module to a module or a transformation's result. The first
    program that it breaks is shrunk. With `effort=3`, three times as many random programs are tried.

    `goal(before, after)` may return a sentence on what the pass has left undone, which is then a failure too.
    """
    require_pass(a_pass)
    for name, value, least in ("seed", seed, 0), ("effort", effort, 1):
        if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
            raise Error(f"`{name}` must be a whole number of at least {least}, not {value!r}")
    given = [parse(program) if isinstance(program, str) else program for program in programs]
    for program in given:
        require_module(program)
    families = [] if given else [Family(it.draw, it.wanted * effort, it.most * effort) for it in FAMILIES]
    return try_programs(a_pass, given, families, int(seed), goal)


def try_programs(
    a_pass: Pass, given: Sequence[Module], families: Sequence[Family], seed: int, goal: Goal | None
) -> PassVerdict:
    trials: list[Trial] = []
    with Progress("checking the pass") as progress:
        for trial in _trials(a_pass, given, families, seed, goal):
            trials.append(trial)
            progress.tell(f"{count(len(trials), 'program')} tried")
            if trial.outcome in ("mistake", "wrong"):
                break
        verdict = _tally(trials, has_own_programs=bool(given))
        failed = trials[-1] if trials[-1].outcome in ("mistake", "wrong") else None
        missed = [trial for trial in trials if trial.outcome == "undone"]
        failed = failed or min(missed, key=lambda trial: len(str(trial.program)), default=None)
        if failed is None:
            return verdict
        steps = limits.steps if failed.program in given else RANDOM_STEPS
        with at_most(steps), contextlib.redirect_stdout(io.StringIO()):
            failed = _shrunk(a_pass, failed, seed, goal, progress)
            step = _step_to_blame(failed)
    return replace(
        verdict,
        counterexample=failed.verdict.counterexample if failed.verdict is not None else None,
        doubt="",
        notes=(),
        program=failed.program,
        result=failed.result,
        step=step,
        error=failed.error,
        is_goal_missed=failed.outcome == "undone",
    )


def _trials(
    a_pass: Pass, given: Sequence[Module], families: Sequence[Family], seed: int, goal: Goal | None
) -> Iterator[Trial]:
    for program in given:
        yield try_pass(a_pass, program, goal, seed=seed)
    for number, family in enumerate(families):
        rng, changed = Random(f"{seed} {number}"), 0
        for _ in range(family.most):
            with at_most(RANDOM_STEPS):
                trial = try_pass(a_pass, _parsed(family.draw(rng)), goal, seed=seed, inputs=RANDOM_INPUTS)
            yield trial
            changed += trial.is_changed
            if changed == family.wanted:
                break


@lru_cache(maxsize=256)
def _parsed(text: str) -> Module:
    """A learner checks many versions of a pass on the same programs."""
    return parse(text, "<random>")


def _tally(trials: Sequence[Trial], has_own_programs: bool) -> PassVerdict:
    outcomes = Counter[str](trial.outcome for trial in trials)
    changed = sum(trial.is_changed for trial in trials)
    verdicts = [trial.verdict for trial in trials if trial.verdict is not None]
    notes, doubt = [], ""
    for outcome, words in ("refused", "the pass refused {}"), ("not compared", "{} could not be compared"):
        for first in [trial for trial in trials if trial.outcome == outcome][:1]:
            assert first.error
            notes.append(f"{words.format(count(outcomes[outcome], 'program'))}, as in: {first.error.message}")
    if has_own_programs:
        notes += dict.fromkeys(note for verdict in verdicts for note in verdict.notes)
    if not changed:
        doubt = f"it changed none of the {count(len(trials), 'program')} that it was tried on"
        if len(trials) == 1:
            doubt = "it did not change the one program that it was tried on"
        notes.append("if its ops are rare, give it programs of your own: check_pass(a_pass, program, ...)")
    elif outcomes["not compared"]:
        doubt = "some of its results could not be compared"
    runs = sum(verdict.runs for verdict in verdicts)
    return PassVerdict(None, runs, tuple(notes), doubt=doubt, tried=len(trials), changed=changed)


def _shrunk(a_pass: Pass, failed: Trial, seed: int, goal: Goal | None, progress: Progress) -> Trial:
    """Smaller programs are tried on the one input that has failed. Only the last gets a whole `check`."""
    is_undone = failed.outcome == "undone"
    quick: dict[str, Any] = {"seed": seed, "is_compared": not is_undone}
    quick |= {"inputs": 1} if failed.outcome == "mistake" else repeating(failed)

    def still_fails(program: Module) -> bool:
        progress.tell(f"shrinking a program that goes wrong, to {count(len(list(program.walk())), 'op')}")
        return try_pass(a_pass, program, goal if is_undone else None, **quick).fails_like(failed)

    if not still_fails(failed.program):
        quick = {"seed": seed}
    small = shrink(failed.program, still_fails)
    for program, options in (without_unused_arguments(small), {"seed": seed}), (small, quick):
        if (trial := try_pass(a_pass, program, goal, **options)).fails_like(failed):
            return trial
    return failed


def _step_to_blame(failed: Trial) -> Step | None:
    """Halve the steps, to find one before which the program is right and after which it is wrong."""
    if failed.outcome != "wrong" or failed.result is None or not failed.result.steps:
        return None

    def is_wrong(text: str) -> bool:
        try:
            return not check(failed.program, parse(text), **repeating(failed)).ok
        except Error:  # a pass may leave the program invalid between two of its steps
            return False

    steps = failed.result.steps
    first, last = 0, len(steps) - 1
    while first < last:
        middle = (first + last) // 2
        first, last = (first, middle) if is_wrong(steps[middle].after) else (middle + 1, last)
    return None if is_wrong(steps[first].before) else steps[first]
