"""An exercise is a function from a few parameters to a task. A *variant* picks the parameters."""

import re
import string
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from mlirlab.classroom.exercises.feedback import Feedback, Wrong
from mlirlab.classroom.exercises.seeds import stable_hash
from mlirlab.ir import Error

LESSON = ""
"""The variant that the lessons show: the first option of each parameter."""


@dataclass
class ExerciseTask:
    """One variant of an exercise. An answer to it is the text of one cell."""

    kind: ClassVar[str]
    language: ClassVar[str] = "text"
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

    def verify(self) -> None:
        """Raise an error that names the author's mistake, if no answer could pass or the task is garbled."""
        if not isinstance(self.text, str) or not isinstance(self.starter, str):
            raise Error("a task takes its text first, and then its program or code, both as strings")
        if isinstance(self.hints, str):
            raise Error("`hints` is a list of strings")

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
    build: Callable[..., ExerciseTask]

    def given(self, variant: str) -> dict[str, Any]:
        """Each parameter is drawn by itself, so that it depends on no other, and on no other exercise."""
        return {
            name: options[0 if variant == LESSON else stable_hash(variant, self.id, name) % len(options)]
            for name, options in self.parameters.items()
        }

    def task(self, variant: str = LESSON) -> ExerciseTask:
        return self.build(**self.given(variant))


BUILT_IN: dict[str, Exercise] = {}
OWN: dict[str, Exercise] = {}
"""Those that a teacher has defined."""


def exercise(
    id: str, title: str, points: int = 1, **parameters: Sequence[Any]
) -> Callable[[Callable[..., ExerciseTask]], Exercise]:
    """Make an exercise of a function. It gets one option of each of `parameters`, and returns the task."""
    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", id) or len(id) > 50:
        raise Error(f"an exercise's id is a few lower-case words joined by hyphens, not '{id}'")
    if not isinstance(points, int | float) or points < 0:
        raise Error(f"the points of '{id}' must be a number, and not {points!r}")
    if not all(map(len, parameters.values())):
        raise Error(f"each parameter of '{id}' needs at least one option")

    def register(build: Callable[..., ExerciseTask]) -> Exercise:
        table = BUILT_IN if is_built_in(build) else OWN
        table[id] = Exercise(id, title, points, parameters, build)
        return table[id]

    return register


def is_built_in(build: Callable[..., ExerciseTask]) -> bool:
    return build.__module__.startswith("mlirlab.")


def fill(template: str, **values: object) -> str:
    """The template without its indentation, and with a value for each `$name` or `${name}`."""
    return string.Template(textwrap.dedent(template).strip()).substitute(values)
