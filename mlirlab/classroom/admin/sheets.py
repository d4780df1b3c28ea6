"""Exercises as notebook cells, for the lessons and for the sheets that are handed out."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mlirlab.classroom.admin.assignment import OWN_EXERCISES
from mlirlab.classroom.admin.people import Student
from mlirlab.classroom.course import lessons
from mlirlab.classroom.exercises.exercise import LESSON, Exercise, is_built_in
from mlirlab.ir import count

VERSION = 1
"""Of a sheet. An answer is a cell that starts with `%%answer ID VARIANT`."""

Cell = dict[str, Any]

HOW_TO = (
    "In the lab, change the `%%answer` cell under each exercise, and run it to have it checked. Keep its "
    "first line, and put the whole answer in that cell."
)


def new_cell(id: str, source: str, code: bool = False, **metadata: Any) -> Cell:
    cell = {"cell_type": "code" if code else "markdown", "id": id, "metadata": metadata, "source": source}
    return cell | ({"execution_count": None, "outputs": []} if code else {})


def cells_of(exercise: Exercise, variant: str = LESSON) -> tuple[Cell, Cell]:
    """The task, and the cell for its answer."""
    task = exercise.task(variant)
    level = {1: "warm-up", 2: "practice"}.get(exercise.points, "challenge")
    facts = f"*{task.kind.capitalize()} · {level} · {count(exercise.points, 'point')}*"
    magic = f"%%answer {exercise.id} {variant}".rstrip()
    statement = new_cell(f"task-{exercise.id}", f"### {exercise.title}\n\n{facts}\n\n{task.statement}")
    return statement, new_cell(f"answer-{exercise.id}", f"{magic}\n{task.starter}", code=True)


def _nbgrader(id: str, *, solution: bool, **more: Any) -> dict[str, Any]:
    kind = {"solution": solution, "grade": not solution, "locked": not solution, "task": False}
    return {"deletable": False, "nbgrader": {"schema_version": 3, "grade_id": id, **kind, **more}}


def sheets(exercises: Sequence[Exercise], student: Student | None) -> dict[str, str]:
    """A notebook for each lesson, by file name. With no student, it is the master that nbgrader wants."""
    groups = defaultdict(list)
    prefixes = {lesson.stem.partition("-")[0]: f"{lesson.stem}-" for lesson in lessons()}
    for exercise in exercises:
        groups[prefixes.get(exercise.id.partition("-")[0], "")].append(exercise)
    whom, variant = (student.name, student.variant) if student else ("", LESSON)
    notebooks = {}
    for name, group in groups.items():
        title = f"Exercises for lesson {int(name[:2])}" if name else "Exercises"
        notebooks[f"{name}exercises.ipynb"] = sheet(title, group, whom, variant)
    return notebooks


def sheet(title: str, exercises: Sequence[Exercise], whom: str, variant: str, **ours: object) -> str:
    whose = f"For `{whom.replace('`', chr(39))}`. The numbers are your own. " if whom else ""
    imports = ["from mlirlab_widgets import points"]
    if not all(is_built_in(exercise.build) for exercise in exercises):
        imports.append(f"import {OWN_EXERCISES.removesuffix('.py')}")
    start = f"Choose **Run ▸ Run All Cells** first. {HOW_TO} The `points` cells are for grading."
    cells = [new_cell("title", f"# {title}\n\n{whose}{start} Save when you are done.")]
    cells.append(new_cell("setup", "\n".join(imports), code=True))
    for exercise in exercises:
        task, answer = cells_of(exercise, variant)
        answer["metadata"] = _nbgrader(answer["id"], solution=True)
        id = f"points-{exercise.id}"
        locked = _nbgrader(id, solution=False, points=exercise.points) | {"editable": False}
        cells += [task, answer, new_cell(id, f'points("{exercise.id}")', code=True, **locked)]
    return notebook_of(cells, sheet_version=VERSION, **ours)


def is_our_cell(id: str) -> bool:
    return id in ("title", "setup") or id.startswith(("task-", "answer-", "points-"))


def is_untouched(notebook: bytes, exercises: Sequence[Exercise], variant: str) -> bool:
    """Whether writing this sheet again would lose nothing. `exercises` has each version of each exercise."""
    tasks = [each.task(variant) for each in exercises]
    try:
        for cell in json.loads(notebook)["cells"]:
            id, source = cell["id"], "".join(cell["source"])
            if not is_our_cell(id) or cell.get("outputs") or cell.get("execution_count"):
                return False
            if id.startswith("task-") and not any(source.endswith(task.statement) for task in tasks):
                return False
            if id.startswith("answer-") and source.partition("\n")[2] not in [task.starter for task in tasks]:
                return False
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return False
    return True


def notebook_of(cells: Sequence[Cell], **ours: object) -> str:
    kernel = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
    metadata = {"kernelspec": kernel, "language_info": {"name": "python"}, "mlirlab": ours}
    notebook = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
