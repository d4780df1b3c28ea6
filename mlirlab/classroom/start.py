"""One notebook for a whole class. A student enters their id in it, and it writes their own exercises."""

import pprint
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mlirlab.classroom.admin.assignment import OWN_EXERCISES, Assignment, require_version
from mlirlab.classroom.admin.people import plain_id, words_in
from mlirlab.classroom.admin.sheets import new_cell, notebook_of, sheet
from mlirlab.classroom.exercises import loading
from mlirlab.classroom.exercises.catalog import find
from mlirlab.classroom.exercises.seeds import stable_hash
from mlirlab.ir import Error

VERSION = 1

INSTRUCTIONS = """\
# Your exercises

1. Type your {asked} between the quotes in the next cell.
2. Choose **Run ▸ Run All Cells**.
3. Follow the link that appears at the bottom. It opens a new notebook with your own exercises.

Work in that notebook, and hand that one in. Running this one again never replaces your work."""


def start_notebook(assignment: Assignment, title: str, own_source: str) -> str:
    """It holds no name and no id: only a hash of each id, with the student's initials and variant."""
    fitting = defaultdict(list)
    for student in assignment.active:
        ids = [student.id, *(student.ids.get(kind, "") for kind in ("number", "login", "email"))]
        for id in set(map(_hashed, filter(None, ids))) or {_hashed(student.name)}:
            initials = "".join(f"{word[0].upper()}." for word in words_in(student.name))
            fitting[id].append((initials, student.variant))
    handout = {
        "version": VERSION,
        "title": "-".join(words_in(title)) or "homework",
        "exercises": assignment.exercises,
        "students": dict(sorted(fitting.items())),
        "own": own_source,
    }
    all_have_ids = all(student.id for student in assignment.active)
    asked = "student id" if all_have_ids else "student id, or else your name,"
    code = "from mlirlab.classroom.start import my_exercises\n\n"
    code += f"handout = {pprint.pformat(handout, width=100, compact=True, sort_dicts=False)}"
    cells = [
        new_cell("title", INSTRUCTIONS.format(asked=asked)),
        new_cell("my-id", 'my_id = ""', code=True),
        new_cell("handout", code, code=True, editable=False, jupyter={"source_hidden": True}),
        new_cell("write", "my_exercises(my_id, handout)", code=True),
    ]
    return notebook_of(cells, start_version=VERSION)


def _hashed(id: str) -> str:
    """The words of a name may come in any order."""
    words = sorted(words_in(id)) if " " in id else words_in(plain_id(id))
    return f"{stable_hash(*words) % 16**12:012x}"


@dataclass(frozen=True)
class NotebookLink:
    path: Path
    initials: str

    def __repr__(self) -> str:
        return f"The exercises of {self.initials} are in {self.path}"

    def _repr_markdown_(self) -> str:
        return (
            f"**[Open {self.path.name}]({quote(self.path.as_posix())})**. It has the exercises of "
            f"{self.initials} If those are not your initials, check your id."
        )


def my_exercises(id: object, handout: dict[str, Any]) -> NotebookLink:
    """Write the student's notebook into a new folder, unless it is there already."""
    require_version(handout["version"], VERSION, "this notebook")
    id = str(id).strip()
    if not id:
        raise Error('type your id between the quotes of my_id = "", and run all cells again')
    fitting = handout["students"].get(_hashed(id), [])
    if not fitting:
        error = Error(f"'{id}' is not on the list of this class")
        raise error.note("check it; if you joined late, ask your teacher for a new copy of this notebook")
    if len(fitting) > 1:
        raise Error(f"'{id}' fits several students; ask your teacher for your own notebook")
    ((initials, variant),) = fitting
    folder = Path(f"{handout['title']}-{variant}")
    folder.mkdir(exist_ok=True)
    if handout["own"]:
        (folder / OWN_EXERCISES).write_text(handout["own"], encoding="utf-8")
        loading.load(folder / OWN_EXERCISES)
    path = folder / f"my-{handout['title']}.ipynb"
    if not path.exists():
        exercises = list(map(find, handout["exercises"]))
        path.write_text(sheet("Your exercises", exercises, f"{initials} ({id})", variant), encoding="utf-8")
    return NotebookLink(path, initials)
