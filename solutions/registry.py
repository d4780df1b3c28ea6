"""A solution takes the starter and the variant's parameters, and gives the answer. Its docstring says why."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable

from mlirlab.classroom.exercises.catalog import find
from mlirlab.classroom.exercises.exercise import LESSON

Solution = Callable[..., str]

SOLUTIONS: dict[str, Solution] = {}


def solution(id: str) -> Callable[[Solution], Solution]:
    return lambda function: SOLUTIONS.setdefault(id, function)


def solve(id: str, variant: str = LESSON) -> str:
    """A solution names only the parameters that it needs."""
    given = find(id).given(variant) | {"starter": find(id).task(variant).starter}
    return SOLUTIONS[id](**{name: given[name] for name in inspect.signature(SOLUTIONS[id]).parameters})


def edited(text: str, changes: dict[str, str]) -> str:
    for old, new in changes.items():
        if old not in text:
            raise ValueError(f"the text has no {old!r}")
        text = text.replace(old, new)
    return text


def line_with(text: str, part: str) -> str:
    return next(line for line in text.splitlines(keepends=True) if part in line)


def moved(text: str, part: str, before: str) -> str:
    """The line that holds `part`, put in front of the one that holds `before`."""
    line, place = line_with(text, part), line_with(text, before)
    indent = place[: len(place) - len(place.lstrip())]
    return edited(text, {line: "", place: indent + line.lstrip() + place})


def values(names: Iterable[str]) -> str:
    return " ".join(f"%{name}" for name in sorted(names)) or "none"
