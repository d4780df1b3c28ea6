"""One notebook for a whole class. A student enters their id in it, and it writes their own exercises."""

import contextlib
import pprint
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mlirlab.classroom.admin.assignment import OWN_EXERCISES, Assignment, require_version
from mlirlab.classroom.admin.people import plain_id, words_in
from mlirlab.classroom.admin.sheets import is_untouched, new_cell, notebook_of, sheet
from mlirlab.classroom.admin.variants import typed_variant
from mlirlab.classroom.exercises import loading
from mlirlab.classroom.exercises.catalog import find
from mlirlab.classroom.exercises.seeds import stable_hash
from mlirlab.ir import Error

VERSION = 2
"""Version 1 has a table of hashed ids in place of the seed."""

INSTRUCTIONS = """\
# Your exercises

1. In the next cell, type your student id and your name between the quotes. If you have no id, type your \
name in both places.
2. Choose **Run ▸ Run All Cells**.
3. Follow the link that appears at the bottom. It opens a new notebook with your own exercises.

Work in that notebook, and hand that one in. Running this one again never replaces your work."""


def start_notebook(assignment: Assignment, title: str, own_source: str) -> str:
    """It is the same whoever is in the class."""
    handout = {
        "version": VERSION,
        "title": "-".join(words_in(title)) or "homework",
        "exercises": assignment.exercises,
        "seed": assignment.seed,
        "own": own_source,
    }
    code = "from mlirlab.classroom.start import my_exercises\n\n"
    code += f"handout = {pprint.pformat(handout, width=100, compact=True, sort_dicts=False)}"
    cells = [
        new_cell("title", INSTRUCTIONS),
        new_cell("my-id", 'my_id = ""\nmy_name = ""', code=True),
        new_cell("handout", code, code=True, editable=False, jupyter={"source_hidden": True}),
        new_cell("write", "my_exercises(my_id, handout, my_name)", code=True),
    ]
    return notebook_of(cells, start_version=VERSION)


@dataclass(frozen=True)
class NotebookLink:
    path: Path
    id: str

    def __repr__(self) -> str:
        return f"The exercises for the id '{self.id}' are in {self.path}"

    def _repr_markdown_(self) -> str:
        return (
            f"**[Open {self.path.name}]({quote(self.path.as_posix())})**. It has the exercises for the id "
            f"`{self.id.replace('`', chr(39))}`. If that is not your id, correct it and run all cells again."
        )


def my_exercises(id: object, handout: dict[str, Any], name: object = "") -> NotebookLink:
    """Write the student's notebook into a new folder, unless they have worked on it already."""
    require_version(handout["version"], VERSION, "this notebook")
    id, name = " ".join(str(id).split()), " ".join(str(name).split())
    if not id:
        raise Error('type your id between the quotes of my_id = "", and run all cells again')
    variant = typed_variant(handout["seed"], id) if "seed" in handout else _listed(id, handout["students"])
    folder = Path(f"{handout['title']}-{variant}")
    folder.mkdir(exist_ok=True)
    own, earlier = folder / OWN_EXERCISES, []
    if handout["own"]:
        if own.exists() and own.read_text(encoding="utf-8") != handout["own"]:
            with contextlib.suppress(Error):  # the teacher may have corrected just that
                earlier = loading.load(own)
        own.write_text(handout["own"], encoding="utf-8")
        loading.load(own)
    path, exercises = folder / f"my-{handout['title']}.ipynb", list(map(find, handout["exercises"]))
    if not path.exists() or (earlier and is_untouched(path.read_bytes(), [*earlier, *exercises], variant)):
        origin = {"id": id, "name": name, "mark": secrets.token_hex(8)}
        whom = f"{name} ({id})" if name not in ("", id) else id
        path.write_text(sheet("Your exercises", exercises, whom, variant, origin=origin), encoding="utf-8")
    return NotebookLink(path, id)


def _listed(id: str, students: dict[str, list[tuple[str, str]]]) -> str:
    """The variant that a notebook of version 1 has for this id. The words of a name may come in any order."""
    words = sorted(words_in(id)) if " " in id else words_in(plain_id(id))
    fitting = students.get(f"{stable_hash(*words) % 16**12:012x}", [])
    if not fitting:
        error = Error(f"'{id}' is not on the list of this class")
        raise error.note("check it; if you joined late, ask your teacher for a new copy of this notebook")
    if len(fitting) > 1:
        raise Error(f"'{id}' fits several students; ask your teacher for your own notebook")
    ((_, variant),) = fitting
    return variant
