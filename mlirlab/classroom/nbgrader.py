"""An assignment as nbgrader's course folder wants it. Nothing here imports nbgrader.

nbgrader has one master for all students, and restores its locked cells. So those cannot hold a variant.
It does copy the master's other files beside each submission, and one of them says who has which.
"""

from __future__ import annotations

import json
import os
from pathlib import Path

from mlirlab.classroom import sheets, submissions
from mlirlab.classroom.assignment import OWN_EXERCISES, RECORD, Assignment, read_assignment
from mlirlab.classroom.exercises import Exercise
from mlirlab.ir import Error


def course_files(folder: Path, assignment: Assignment, name: str) -> dict[Path, str | bytes]:
    """The master, and each student's answers put back on clean sheets under the master's file names."""
    exercises = assignment.load_exercises(folder)
    master: dict[str, str | bytes] = {RECORD: assignment.to_json(), **sheets.sheets(exercises, None)}
    if assignment.has_own:
        master[OWN_EXERCISES] = (folder / OWN_EXERCISES).read_bytes()
    files = {Path("source", name, file): content for file, content in master.items()}
    for student in assignment.students:
        tasks = {exercise.id: exercise.task(student.variant) for exercise in exercises}
        found = submissions.read_submission(folder / student.folder, tasks, student.variant)
        for file, text in sheets.sheets(exercises, student).items() if found.seen else ():
            notebook = json.loads(text)
            for cell in notebook["cells"]:
                if answer := found.answers.get(cell["id"].removeprefix("answer-")):
                    cell["source"] = f"%%answer {answer.exercise} {student.variant}\n{answer.text}"
            files[Path("submitted", student.folder, name, file)] = json.dumps(notebook, indent=1)
    return files


def variant_under_autograde(exercise: Exercise) -> str | None:
    """nbgrader runs a notebook in `autograded/STUDENT/ASSIGNMENT`. Anywhere else this is None."""
    here = Path.cwd()
    if os.environ.get("NBGRADER_EXECUTION") != "autograde" or not (here / RECORD).is_file():
        return None
    for student in read_assignment(here).students:
        if student.folder == here.parent.name:
            return student.variant
    raise Error(f"'{here.parent.name}' was not handed {exercise.id}")
