"""A teacher's own exercises: loading them, and trying them before a student has to."""

import ast
import contextlib
import os
import runpy
import shutil
import tempfile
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
ONE_FILE = "students get only this one file, so put into it the data and the code that it needs"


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


def try_out(path: Path, handed_out: Sequence[str]) -> list[str]:
    """Raise the first mistake in any variant, or else say what was tried.

    The file is tried as students will have it, alone in a folder.
    """
    _refuse_other_files(path)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copy(path, folder))
        try:
            with contextlib.chdir(folder):
                report = [_try_variants(copy, each, handed_out) for each in load(copy)]
        except Error as error:
            error.message = error.message.replace(str(copy), str(path)).replace(folder + os.sep, "")
            raise
    load(path)
    return report


def _refuse_other_files(path: Path) -> None:
    """A trial misses a file that is named by its full path, is read late, or has been imported already."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        for name in _files_named_by(node):
            with contextlib.suppress(OSError, ValueError):  # most texts are no file's name
                if (path.parent / name).is_file() and not path.samefile(path.parent / name):
                    place = f"{path}:{getattr(node, 'lineno', 1)}"
                    raise Error(f"{place}: this needs the file '{name}'").note(ONE_FILE)


def _files_named_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Constant(str(text)) if set(text) & set("./\\"):
            return [text]
        case ast.Import(names):
            return [f"{each.name}.py" for each in names]
        case ast.ImportFrom(module):
            return [f"{module}.py"]
    return []


def _try_variants(path: Path, exercise: Exercise, handed_out: Sequence[str]) -> str:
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
        error = Error(f"{headline.replace('{place}', place)}: {cause}")
        if isinstance(problem, FileNotFoundError | ModuleNotFoundError):
            error.note(ONE_FILE)
        raise error from None
