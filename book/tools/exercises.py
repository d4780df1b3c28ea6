"""Puts each lesson's exercises under its heading "Exercises", as mlirlab.classroom defines them.

A lesson without that heading has its tasks along the way, and each is renewed where it is.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import nbformat

from book.tools.refresh import refresh
from mlirlab.classroom.admin.sheets import HOW_TO, cells_of
from mlirlab.classroom.course import lessons
from mlirlab.classroom.exercises.catalog import SUPERSEDED, catalog
from mlirlab.classroom.exercises.exercise import is_built_in

HEADING = "## Exercises"
PREFIXES = ("task-", "answer-")
"""Of the ids of the cells that are written here."""


def exercise_cells(lesson: Path) -> list[Any]:
    own = [each for id, each in catalog().items() if id[:3] == lesson.name[:3] and is_built_in(each.build)]
    cells = [nbformat.from_dict(cell) for each in own if each.id not in SUPERSEDED for cell in cells_of(each)]
    return [nbformat.v4.new_markdown_cell(HOW_TO, id="task-how-to"), *cells] if cells else []


def is_up_to_date(lesson: Path) -> bool:
    present = [cell for cell in nbformat.read(lesson, 4).cells if cell.id.startswith(PREFIXES)]
    return [cell.source for cell in present] == [cell.source for cell in exercise_cells(lesson)]


def update(lesson: Path) -> None:
    notebook = nbformat.read(lesson, 4)
    cells, wanted = notebook.cells, exercise_cells(lesson)
    place = next((at for at, cell in enumerate(cells, 1) if cell.source.rstrip().endswith(HEADING)), None)
    if place is not None:
        later = [cell for cell in cells[place:] if not cell.id.startswith(PREFIXES)]
        notebook.cells = [*cells[:place], *wanted, *later]
    elif [cell.id for cell in cells if cell.id.startswith(PREFIXES)] == [cell.id for cell in wanted]:
        new = {cell.id: cell for cell in wanted}
        notebook.cells = [new.get(cell.id, cell) for cell in cells]
    else:
        ids = ", ".join(cell.id for cell in wanted)
        raise SystemExit(f"{lesson} needs a cell that ends with '{HEADING}', or else the cells {ids}")
    nbformat.write(notebook, lesson)
    refresh(lesson)


if __name__ == "__main__":
    for path in (lesson for lesson in lessons() if not is_up_to_date(lesson)):
        update(path)
        print(f"updated {path.name}")
