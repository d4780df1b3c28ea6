"""The lessons' exercises, from every module in this folder. An id starts with the lesson's number.

Assignments store only ids and variants. So once an exercise is released, its id, its parameters and the
order of their options stay as they are; a changed exercise gets a new id.
"""

import importlib
import pkgutil
from functools import cache

from mlirlab.classroom.exercises.exercise import BUILT_IN, OWN, Exercise
from mlirlab.ir import Error

SUPERSEDED = {
    "05-break-16": "05-slip-past-16",
    "07-rewire": "07-walk-back",
    "03-may-move": "03-own-elements",
    "12-test-fusion": "12-test-the-matmul",
}
"""Each with the exercise that has taken its place. It is still graded, and handed out if it is named."""


@cache
def built_in() -> dict[str, Exercise]:
    """By lesson, and within a lesson in the order in which it asks them."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return dict(sorted(BUILT_IN.items(), key=lambda item: item[0].partition("-")[0]))


def catalog() -> dict[str, Exercise]:
    """Every exercise that has been defined."""
    return built_in() | {id: each for id, each in OWN.items() if id not in built_in()}


def find(id: str) -> Exercise:
    if id not in catalog():
        raise Error(f"there is no exercise '{id}'; `mlirlab class list` names them all")
    return catalog()[id]
