"""Testing a pass: on many programs, of which the first that goes wrong is shrunk and explained."""

import contextlib
import io
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from mlirlab.ir import Error, Module, count, require_module
from mlirlab.parsing import parse
from mlirlab.runtime.progress import Progress
from mlirlab.tools.check import check, require_whole_number
from mlirlab.tools.check_pass.shrinking import shrink, without_unused_arguments
from mlirlab.tools.check_pass.trial import Goal, Subject, Trial, for_small_programs, repeating, try_pass
from mlirlab.tools.check_pass.verdict import PassVerdict
from mlirlab.tools.random_programs import FAMILIES, Family
from mlirlab.transforms.rewriting import Pass, require_pass, run_pass
from mlirlab.transforms.steps import Step

RANDOM_INPUTS = 3
"""Fewer than `check` takes by default: another program finds more than another input does."""
SKIPPED = {
    "refused": "the pass refused {}",
    "unfit": "nothing could be learned from {}",
    "not compared": "the result could not be compared for {}",
}


def check_pass(
    a_pass: Pass,
    *programs: Module | str,
    seed: int = 0,
    effort: int = 1,
    goal: Goal | None = None,
    then: Pass | None = None,
) -> PassVerdict:
    """Run a pass on the given programs, or on random ones. Verify each result, and `check` it.

    A pass is a pattern, or any function from a module to a module or a transformation's result. The first
    program that it breaks is shrunk. With `effort=3`, three times as many random programs are tried.

    `goal(before, after)` may return a sentence on what the pass has left undone, which is then a failure too.
    If the pass prepares for another, give that as `then`, and its result is the one that is checked.
    """
    for each in [a_pass] if then is None else [a_pass, then]:
        require_pass(each)
    require_whole_number("seed", seed, least=0)
    require_whole_number("effort", effort, least=1)
    given = [parse(program) if isinstance(program, str) else program for program in programs]
    for program in given:
        if callable(program):
            error = Error("check_pass takes one pass, and then programs")
            raise error.note(
                "for two patterns, give it lambda module: mlirlab.rewrite(module, first, second)"
            )
        require_module(program)
    subject, seed = Subject(a_pass, goal, then), int(seed)
    if given:
        trials = (try_pass(subject, program, seed=seed) for program in given)
        return judge_trials(subject, trials, seed, are_given=True)
    families = [Family(each.draw, each.wanted * effort, each.most * effort) for each in FAMILIES]
    return judge_trials(subject, random_trials(subject, families, seed), seed)


def random_trials(subject: Subject, families: Sequence[Family], seed: int) -> Iterator[Trial]:
    for number, family in enumerate(families):
        compared = 0
        for program in family.programs(f"{seed} {number}"):
            with for_small_programs():
                trial = try_pass(subject, program, seed=seed, inputs=RANDOM_INPUTS)
            if trial.outcome == "unfit":
                continue
            yield trial
            compared += trial.is_changed
            if compared == family.wanted:
                break


def judge_trials(
    subject: Subject, trials: Iterable[Trial], seed: int, are_given: bool = False, shrinks: bool = True
) -> PassVerdict:
    """The first broken program ends the search. A missed goal counts only if no program is broken."""
    done: list[Trial] = []
    failed, step = None, None
    with Progress("checking the pass") as progress:
        for trial in trials:
            done.append(trial)
            progress.tell(f"{count(len(done), 'program')} tried")
            if trial.outcome in ("mistake", "wrong"):
                failed = trial
                break
        verdict = _tally(done, are_given)
        missed = [trial for trial in done if trial.outcome == "undone"]
        failed = failed or min(missed, key=lambda trial: len(str(trial.program)), default=None)
        if failed is None:
            return verdict
        if shrinks:
            bounds = contextlib.nullcontext() if are_given else for_small_programs()
            with bounds, contextlib.redirect_stdout(io.StringIO()):
                failed = _shrunk(subject, failed, seed, progress)
                step = _step_to_blame(subject, failed)
    return replace(
        verdict,
        counterexample=failed.counterexample,
        doubt="",
        notes=(),
        program=failed.program,
        result=failed.result,
        final=failed.final,
        step=step,
        error=failed.error,
        is_goal_missed=failed.outcome == "undone",
    )


def _tally(trials: Sequence[Trial], are_given: bool) -> PassVerdict:
    outcomes = Counter[str](trial.outcome for trial in trials)
    changed = sum(trial.is_changed for trial in trials)
    verdicts = [trial.verdict for trial in trials if trial.verdict is not None]
    notes, doubt = [], ""
    for outcome, words in SKIPPED.items():
        if first := next((trial.error for trial in trials if trial.outcome == outcome), None):
            notes.append(f"{words.format(count(outcomes[outcome], 'program'))}, as in: {first.message}")
    if are_given:
        notes += dict.fromkeys(note for verdict in verdicts for note in verdict.notes)
    if outcomes["refused"] == len(trials):
        doubt = "it stopped with an error on every program"
    elif not changed:
        doubt = f"it changed none of the {count(len(trials), 'program')} that it was tried on"
        if len(trials) == 1:
            doubt = "it did not change the one program that it was tried on"
        notes.append("a pattern changes a program only through the rewriter, and not by what it returns")
        if not are_given:
            notes.append("if its ops are rare, give it programs of your own: check_pass(a_pass, program)")
    elif outcomes["not compared"] or outcomes["unfit"]:
        doubt = "some of its results could not be compared"
    runs = sum(verdict.runs for verdict in verdicts)
    return PassVerdict(None, runs, tuple(notes), doubt=doubt, tried=len(trials), changed=changed)


def _shrunk(subject: Subject, failed: Trial, seed: int, progress: Progress) -> Trial:
    """Smaller programs are tried on the one input that has failed. Only the last gets a whole `check`."""
    is_undone = failed.outcome == "undone"
    subject = subject if is_undone else subject._replace(goal=None)
    quick: dict[str, Any] = {"seed": seed, "is_compared": not is_undone}
    quick |= {"inputs": 1} if failed.outcome == "mistake" else repeating(failed)

    def still_fails(program: Module) -> bool:
        progress.tell(f"shrinking a program that goes wrong, to {count(len(list(program.walk())), 'op')}")
        return try_pass(subject, program, **quick).fails_like(failed)

    if not still_fails(failed.program):
        quick = {"seed": seed}
    small = shrink(failed.program, still_fails)
    for program, options in (without_unused_arguments(small), {"seed": seed}), (small, quick):
        if (trial := try_pass(subject, program, **options)).fails_like(failed):
            return trial
    return failed


def _step_to_blame(subject: Subject, failed: Trial) -> Step | None:
    """Halve the steps, to find one before which the program is right and after which it is wrong."""
    if failed.outcome != "wrong" or failed.result is None or not failed.result.steps:
        return None

    def is_wrong(text: str) -> bool:
        try:
            module = run_pass(subject.then, parse(text)).module if subject.then else parse(text)
            return not check(failed.program, module, **repeating(failed)).ok
        except Error:  # a pass may leave the program invalid between two of its steps
            return False

    steps = failed.result.steps
    first = bisect_left(steps, True, hi=len(steps) - 1, key=lambda step: is_wrong(step.after))
    return None if is_wrong(steps[first].before) else steps[first]
