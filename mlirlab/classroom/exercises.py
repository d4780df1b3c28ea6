"""An exercise is a function from a few parameters to a task. A *variant* picks the parameters."""

from __future__ import annotations

import hashlib
import importlib
import re
import runpy
import string
import textwrap
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar

from mlirlab.classroom.feedback import Feedback, Wrong
from mlirlab.ir import Error

LESSON = ""
"""The variant that the lessons show: the first option of each parameter."""


@dataclass
class Task:
    """One variant of an exercise. An answer to it is the text of one cell."""

    kind: ClassVar[str]
    text: str
    """What to do, in Markdown."""
    _: KW_ONLY
    hints: Sequence[str] = ()

    @property
    def starter(self) -> str:
        """What the cell holds at first."""
        raise NotImplementedError

    @property
    def statement(self) -> str:
        return textwrap.dedent(self.text).strip()

    def judge(self, answer: str) -> Feedback:
        """Praise a right answer, or raise `Wrong`."""
        raise NotImplementedError

    def is_blank(self, answer: str) -> bool:
        return answer.split() in ([], self.starter.split())

    def mark(self, answer: str) -> Feedback:
        return feedback_of(lambda: self.judge(answer))


def feedback_of(judge: Callable[[], Feedback]) -> Feedback:
    try:
        return judge()
    except Wrong as wrong:
        return wrong.feedback
    except Error as error:
        return Feedback(False, "It stops with an error.", (error,))


@dataclass(frozen=True)
class Exercise:
    id: str
    title: str
    points: int
    parameters: Mapping[str, Sequence[Any]]
    build: Callable[..., Task]

    def given(self, variant: str) -> dict[str, Any]:
        """Each parameter is drawn by itself, so that it depends on no other, and on no other exercise."""
        return {
            name: options[0 if variant == LESSON else lot(variant, self.id, name) % len(options)]
            for name, options in self.parameters.items()
        }

    def task(self, variant: str = LESSON) -> Task:
        return self.build(**self.given(variant))


def lot(*words: object) -> int:
    """A large number that is the same for the same words, on every machine and in every Python."""
    return int(hashlib.sha256("\0".join(map(str, words)).encode()).hexdigest(), 16)


_REGISTERED: dict[str, Exercise] = {}


def exercise(
    id: str, title: str, points: int = 1, **parameters: Sequence[Any]
) -> Callable[[Callable[..., Task]], Exercise]:
    """Make an exercise of a function. It gets one option of each of `parameters`, and returns the task."""
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", id) or len(id) > 50:
        raise Error(f"an exercise's id is a few lower-case words joined by hyphens, not '{id}'")
    if not all(map(len, parameters.values())):
        raise Error(f"each parameter of '{id}' needs at least one option")

    def register(build: Callable[..., Task]) -> Exercise:
        if not is_built_in(build) and id in catalog() and is_built_in(catalog()[id].build):
            raise Error(f"mlirlab has an exercise '{id}' already; choose another id")
        _REGISTERED[id] = Exercise(id, title, points, parameters, build)
        return _REGISTERED[id]

    return register


def is_built_in(build: Callable[..., Task]) -> bool:
    return build.__module__.startswith("mlirlab.")


def catalog() -> dict[str, Exercise]:
    """Every exercise that has been defined: a lesson's in the order in which it asks them."""
    importlib.import_module("mlirlab.classroom.catalog")
    return dict(sorted(_REGISTERED.items(), key=lambda item: item[0].partition("-")[0]))


def find(id: str) -> Exercise:
    if id not in catalog():
        raise Error(f"there is no exercise '{id}'; `mlirlab class list` names them all")
    return _REGISTERED[id]


def load(path: Path) -> list[Exercise]:
    """Run a teacher's file, and give the exercises that it defines."""
    before = catalog()
    try:
        runpy.run_path(str(path))
        defined = [each for id, each in catalog().items() if before.get(id) is not each]
        if not all(isinstance(each.task(), Task) for each in defined):
            raise Error("an exercise must return its task, such as Repair(...)")
    except Exception as problem:
        lines = [at.lineno for at in traceback.extract_tb(problem.__traceback__) if at.filename == str(path)]
        place = f"{path}:{lines[-1]}" if lines else path
        cause = problem.message if isinstance(problem, Error) else f"{type(problem).__name__}: {problem}"
        raise Error(f"cannot load the exercises of {place}: {cause}") from None
    if not defined:
        raise Error(f"'{path}' defines no exercise")
    return defined


def fill(template: str, **values: object) -> str:
    """The template without its indentation, and with a value for each `$name` or `${name}`."""
    return string.Template(textwrap.dedent(template).strip()).substitute(values)
