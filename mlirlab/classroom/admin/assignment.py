"""The record of who was given what. It stays with the teacher, and is all that the grader trusts."""

import contextlib
import hashlib
import json
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mlirlab.classroom.admin.people import Student, kind_of
from mlirlab.classroom.exercises import loading
from mlirlab.classroom.exercises.catalog import find
from mlirlab.classroom.exercises.exercise import Exercise
from mlirlab.classroom.exercises.seeds import stable_hash
from mlirlab.ir import Error
from mlirlab.syntax.text import decode

VERSION = 3
"""Version 2 lacks `one_notebook`. Version 1 also lacks `secret`, `own_digest`, `ids` and `dropped`."""

RECORD = "assignment.json"
OWN_EXERCISES = "own_exercises.py"
"""The teacher's file. The grader reads the copy beside the record, and never a student's."""

# No student's folder has an underscore in its name.
TO_SEND = "to_send"
DOWNLOADS = "returned_work"
MEMORY = "grader_memory"


@dataclass
class Assignment:
    seed: str
    exercises: list[str]
    has_own: bool
    students: list[Student] = field(default_factory=list)
    secret: str = field(default_factory=lambda: secrets.token_hex(16))
    own_digest: str = ""
    """Of the file that was last given as `--own`, to tell whether it or its copy has been changed since."""
    one_notebook: bool = False
    """Whether students draw their variants themselves, from the id that they type."""

    @property
    def active(self) -> list[Student]:
        return [student for student in self.students if not student.dropped]

    def hidden_seed(self, exercise: Exercise) -> int:
        """What the grader draws its inputs from. The whole class gets the same."""
        return stable_hash(self.secret, exercise.id) % 2**48 + 1

    def load_exercises(self, folder: Path) -> list[Exercise]:
        if self.has_own:
            loading.load(folder / OWN_EXERCISES)
        return list(map(find, self.exercises))

    def earlier_versions(self, folder: Path) -> dict[Path, list[Exercise]]:
        """The teacher's exercises as they were before. A student's copy is run only if it is unchanged."""
        paths = [*folder.glob(f"{OWN_EXERCISES}.*.bak"), *folder.glob(f"{MEMORY}/*.py")]
        paths += [path for path in folder.glob(f"*/{OWN_EXERCISES}") if digest(path) == self.own_digest]
        versions = {}
        for path in {digest(path): path for path in paths}.values():
            if digest(path) != digest(folder / OWN_EXERCISES):
                with contextlib.suppress(Error):  # a file that cannot be loaded was never handed out
                    versions[path] = [each for each in loading.load(path) if each.id in self.exercises]
        self.load_exercises(folder)
        return versions

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)}, indent=1, ensure_ascii=False) + "\n"


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def require_version(found: object, latest: int, what: str) -> None:
    if str(found) not in map(str, range(1, latest + 1)):
        raise Error(f"{what} has format version {found}, and this mlirlab reads up to version {latest}")


def read_assignment(folder: Path) -> Assignment:
    """A record with no secret gets a new one, so whoever grades must write it back."""
    path = folder / RECORD
    try:
        data = json.loads(decode(path.read_bytes(), str(path)))
        require_version(data["version"], VERSION, f"'{path}'")
        students, exercises = list(map(_student, data["students"])), list(map(str, data["exercises"]))
        assignment = Assignment(str(data["seed"]), exercises, data["has_own"], students)
        assignment.secret = str(data.get("secret") or assignment.secret)
        assignment.own_digest = str(data.get("own_digest", ""))
        assignment.one_notebook = bool(data.get("one_notebook"))
        return assignment
    except OSError as problem:
        error = Error(f"cannot read '{path}': {problem.strerror}")
        raise error.note(
            "`mlirlab class hand-out` writes it; the same roster and options give the same variants again"
        ) from None
    except (ValueError, KeyError, TypeError, AttributeError) as problem:
        raise Error(f"'{path}' is damaged: {type(problem).__name__}: {problem}") from None


def _student(row: dict[str, Any]) -> Student:
    name, id, key, folder, variant = (str(row[each]) for each in ("name", "id", "key", "folder", "variant"))
    if not folder.replace("-", "").isalnum():
        raise ValueError("a student's folder is no plain name")
    ids = {kind: str(each) for kind, each in row.get("ids", {}).items()}
    if id and not ids:
        ids[kind_of(id)] = id
    return Student(name, id, key, folder, variant, bool(row.get("dropped")), ids=ids)
