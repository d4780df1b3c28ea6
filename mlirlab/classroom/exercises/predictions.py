"""Tasks that ask what will happen. The library works out the truth when an answer comes in."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

import mlirlab
from mlirlab.classroom.exercises.exercise import ExerciseTask
from mlirlab.classroom.exercises.feedback import Exhibit, Feedback, Wrong
from mlirlab.ir import Error, Module, count

TOLERANCE = 1e-6


def words_of(answer: str) -> list[str]:
    """Comments, commas and brackets do not matter."""
    return re.findall(r"[^\s,;()\[\]{}'\"`×]+", re.sub(r"(#|//).*", "", answer))


def numbers_of(answer: str, wanted: int) -> list[float]:
    try:
        numbers = [float(word.replace("−", "-")) for word in words_of(answer)]
    except ValueError:
        raise Wrong("Write only numbers, with spaces or commas between them.") from None
    if len(numbers) != wanted:
        raise Wrong(f"That is {count(len(numbers), 'number')}, and the question asks for {wanted}.")
    return numbers


def _graph(module: Module) -> Exhibit:
    return mlirlab.draw(module, "ops")


@dataclass
class Question(ExerciseTask):
    kind: ClassVar[str] = "predict"
    program: str

    @cached_property
    def module(self) -> Module:
        return mlirlab.parse(self.program)

    @property
    def statement(self) -> str:
        return f"{super().statement}\n\n```mlir\n{self.program}\n```"


@dataclass
class Predict(Question):
    """The answer is some numbers, which `truth` computes from the parsed program."""

    truth: Callable[[Module], Any]
    picture: Callable[[Module], Exhibit] = _graph
    _: KW_ONLY
    tolerance: float = TOLERANCE
    """How far a number may be off, as a share of the right one."""
    mistakes: Sequence[tuple[Any, str]] = ()
    """The numbers that a likely misconception leads to, each with what to say to it."""
    reason: str = ""
    """Why the answer is what it is. It is told with the answer."""

    @property
    def starter(self) -> str:
        return "# Write your numbers on the next line.\n"

    @property
    def statement(self) -> str:
        if self.tolerance == TOLERANCE:
            return super().statement
        return f"{super().statement}\n\nEach number may be off by {self.tolerance * 100:g}%."

    def verify(self) -> None:
        super().verify()
        if not isinstance(self.tolerance, int | float) or not self.tolerance >= 0:
            raise Error("`tolerance` is a share of the right number, such as 0.01 for 1%")
        if not self.numbers or not all(isinstance(x, int | float) and np.isfinite(x) for x in self.numbers):
            raise Error(f"`truth` must give finite numbers, and gives {self.numbers!r:.80}")
        self.picture(self.module)

    @cached_property
    def numbers(self) -> list[Any]:
        return list(np.ravel(self.truth(self.module)).tolist())

    @property
    def solution(self) -> str:
        return f"It is **{', '.join(map(str, self.numbers))}**. {self.reason}".rstrip()

    def judge(self, answer: str) -> Feedback:
        given = numbers_of(answer, len(self.numbers))
        fits = np.isclose(given, self.numbers, rtol=self.tolerance)
        if not fits.all():
            raise Wrong(self._reply(given, int(fits.argmin())), self.picture(self.module))
        return Feedback(True, self.solution)

    def _reply(self, given: list[float], wrong: int) -> str:
        for numbers, reply in self.mistakes:
            if np.ravel(numbers).tolist() == given:
                return reply
        place = f"Number {wrong + 1} of your {len(given)}" if len(given) > 1 else "It"
        advice = f" {self.hints[0]}" if self.hints else ""
        return f"{place} should not be {given[wrong]:g}.{advice}"


@dataclass
class Choose(Question):
    """The answer is some of `options`. For each, `truth` says whether it belongs, and why."""

    options: Sequence[str]
    truth: Callable[[Module], Mapping[str, tuple[bool, str]]]
    picture: Callable[[Module], Exhibit] = _graph

    @property
    def starter(self) -> str:
        return f"# On the next line, write some of {' '.join(self.options)}, or the word none.\n"

    def verify(self) -> None:
        super().verify()
        for option in self.options:
            if words_of(option) != [option]:
                raise Error(f"an option must be one word, and '{option}' is not")
            fact = self.facts.get(option) if isinstance(self.facts, Mapping) else None
            if not isinstance(fact, tuple | list) or len(fact) != 2:
                raise Error(
                    f"`truth` must give {{option: (belongs, reason)}}, and has no such pair for {option}"
                )
        self.picture(self.module)

    @cached_property
    def facts(self) -> Mapping[str, tuple[bool, str]]:
        return self.truth(self.module)

    @cached_property
    def _picture(self) -> Exhibit:
        return self.picture(self.module)

    def judge(self, answer: str) -> Feedback:
        chosen = {word.lstrip("%") for word in words_of(answer)}
        known = {option.lstrip("%") for option in self.options}
        if not chosen or not (chosen <= known or [word.lower() for word in chosen] == ["none"]):
            raise Wrong(f"Write some of {', '.join(self.options)}, or only the word none.")
        for option in self.options:
            belongs, reason = self.facts[option]
            if belongs != (option.lstrip("%") in chosen):
                fault = "is missing" if belongs else "does not belong"
                raise Wrong(f"{option} {fault}: {reason}.", self._picture)
        return Feedback(True, " ".join(f"{option}: {self.facts[option][1]}." for option in self.options))
