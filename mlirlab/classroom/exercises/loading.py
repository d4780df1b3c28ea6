"""A teacher's own exercises: loading them, and trying them before a student has to."""

import contextlib
import runpy
import traceback
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from mlirlab.classroom.exercises.catalog import built_in
from mlirlab.classroom.exercises.exercise import LESSON, OWN, Exercise, ExerciseTask
from mlirlab.ir import Error

MOST_VARIANTS = 500
"""Of an exercise that has more, only those that are handed out are tried."""


def load(path: Path) -> list[Exercise]:
    """Run a teacher's file, and give the exercises that it defines."""
    before = dict(OWN)
    with _blaming(path, "cannot load the exercises of {place}"):
        runpy.run_path(str(path))
        defined = [each for id, each in OWN.items() if before.get(id) is not each]
        for each in defined:
            if each.id in built_in():
                raise Error(f"mlirlab has an exercise '{each.id}' already; choose another id")
            _task_of(each, each.given(LESSON))
    if not defined:
        raise Error(f"'{path}' defines no exercise")
    return defined


def try_out(path: Path, exercise: Exercise, handed_out: Sequence[str]) -> str:
    """Raise the first mistake in any variant, or else say what was tried."""
    names, total = list(exercise.parameters), prod(map(len, exercise.parameters.values()))
    if total <= MOST_VARIANTS:
        variants = [dict(zip(names, each, strict=True)) for each in product(*exercise.parameters.values())]
        report = f"Tried {exercise.id} in every variant ({total})."
    else:
        variants = [exercise.given(variant) for variant in handed_out]
        report = f"Tried {exercise.id} in the variants that students get, of {total:,}."
    for given in variants:
        which = exercise.id
        if given:
            which += " with " + ", ".join(f"{name}={value!r}" for name, value in given.items())
        with _blaming(path, "{place}: cannot hand out " + which):
            task = _task_of(exercise, given)
            task.verify()
            if task.mark(task.starter).right and "Warning" not in report:
                report += f" Warning: the starter of {which} is right already, so any small edit passes."
    return report


def _task_of(exercise: Exercise, given: dict[str, Any]) -> ExerciseTask:
    task = exercise.build(**given)
    if not isinstance(task, ExerciseTask):
        raise Error("an exercise must return its task, such as Repair(...)")
    return task


@contextlib.contextmanager
def _blaming(path: Path, headline: str) -> Iterator[None]:
    """Whatever goes wrong becomes an error at the last line of the teacher's file that ran."""
    try:
        yield
    except (Exception, SystemExit) as problem:
        lines = [at.lineno for at in traceback.extract_tb(problem.__traceback__) if at.filename == str(path)]
        place = f"{path}:{lines[-1]}" if lines else str(path)
        cause = f"{type(problem).__name__}: {problem}"
        if isinstance(problem, Error):
            cause = problem.message
            if problem.line:
                cause += f" (line {problem.line} of its program)"
        raise Error(f"{headline.replace('{place}', place)}: {cause}") from None
