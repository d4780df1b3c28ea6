"""The record of who was given what. It stays with the teacher, and is all that the grader trusts."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path

from mlirlab.classroom import own
from mlirlab.classroom.catalog import find
from mlirlab.classroom.chance import lot
from mlirlab.classroom.exercises import Exercise
from mlirlab.classroom.roster import Person, folder_for
from mlirlab.ir import Error
from mlirlab.syntax.text import decode

VERSION = 1
RECORD = "assignment.json"
OWN_EXERCISES = "own_exercises.py"
"""The teacher's file. The grader reads the copy beside the record, and never a student's."""


@dataclass(frozen=True)
class Student:
    name: str
    id: str
    key: str
    folder: str
    variant: str


@dataclass
class Assignment:
    seed: str
    exercises: list[str]
    has_own: bool
    students: list[Student] = field(default_factory=list)

    def enrol(self, people: Iterable[Person]) -> int:
        """Add those who are new, and count them. A variant depends on the seed and on its student alone."""
        known, before = {student.key for student in self.students}, len(self.students)
        taken = {student.folder for student in self.students}
        for person in (person for person in people if person.key not in known):
            taken.add(folder := folder_for(person, taken))
            self.students.append(Student(*person, folder, f"{lot(self.seed, person.key) % 16**8:08x}"))
        return len(self.students) - before

    def load_exercises(self, folder: Path) -> list[Exercise]:
        if self.has_own:
            own.load(folder / OWN_EXERCISES)
        return list(map(find, self.exercises))

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)}, indent=1, ensure_ascii=False) + "\n"


def require_version(found: object, known: int, what: str) -> None:
    if str(found) != str(known):
        raise Error(f"{what} has format version {found}, and this mlirlab reads version {known}")


def read_assignment(folder: Path) -> Assignment:
    path = folder / RECORD
    try:
        data = json.loads(decode(path.read_bytes(), str(path)))
        require_version(data["version"], VERSION, f"'{path}'")
        students = [Student(*(str(row[each.name]) for each in fields(Student))) for row in data["students"]]
        if not all(student.folder.replace("-", "").isalnum() for student in students):
            raise ValueError("a student's folder is no plain name")
        return Assignment(str(data["seed"]), list(map(str, data["exercises"])), data["has_own"], students)
    except OSError as problem:
        error = Error(f"cannot read '{path}': {problem.strerror}")
        raise error.note(
            "`mlirlab class hand-out` writes it; the same roster and options give it again"
        ) from None
    except (ValueError, KeyError, TypeError) as problem:
        raise Error(f"'{path}' is damaged: {type(problem).__name__}: {problem}") from None
