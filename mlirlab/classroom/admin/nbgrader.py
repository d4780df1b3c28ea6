"""An assignment as nbgrader's course folder wants it. Nothing here imports nbgrader.

nbgrader has one master for all students, and restores its locked cells. So those cannot hold a variant.
It copies the master's other files into its release, for anyone to read. So the record of who has which
variant is kept apart, in a folder of the course that nbgrader does not know.
"""

import json
import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from mlirlab.classroom.admin import sheets
from mlirlab.classroom.admin.assignment import (
    OWN_EXERCISES,
    RECORD,
    Assignment,
    read_assignment,
    require_version,
)
from mlirlab.classroom.admin.submissions import Submission
from mlirlab.classroom.exercises.exercise import Exercise
from mlirlab.ir import Error

TIME_LIMIT = 20
"""Seconds for an answer, because nbgrader interrupts a cell after 30."""
PRIVATE = "mlirlab_private"
SETTINGS, VERSION = "grading.json", 1


def grader_files(
    folder: Path,
    assignment: Assignment,
    name: str,
    submissions: Mapping[str, Submission],
    run_unconfined: bool,
) -> dict[Path, bytes]:
    """What must be up to date in the course."""
    variants = {home: sorted(set(found.variants.values())) for home, found in submissions.items()}
    settings = {"version": VERSION, "variants": variants, "run_unconfined": run_unconfined}
    files = {
        Path(PRIVATE, name, RECORD): assignment.to_json().encode(),
        Path(PRIVATE, name, SETTINGS): json.dumps(settings, indent=1).encode(),
    }
    if assignment.has_own:
        for place in PRIVATE, "source":
            files[Path(place, name, OWN_EXERCISES)] = (folder / OWN_EXERCISES).read_bytes()
    return files


def course_notebooks(
    assignment: Assignment, exercises: list[Exercise], name: str, submissions: Mapping[str, Submission]
) -> dict[Path, str]:
    """The master, and each student's answers put back on clean sheets under the master's file names."""
    files = {Path("source", name, file): text for file, text in sheets.sheets(exercises, None).items()}
    for student in assignment.active:
        found, answered = submissions[student.folder], {}
        if not found.seen:
            continue
        for exercise in exercises:
            if (id := exercise.id) in found.answers:
                task, answer = sheets.cells_of(exercise, found.variants[id])
                answered[task["id"]] = task["source"]
                answered[answer["id"]] = f"%%answer {id} {found.variants[id]}\n{found.answers[id]}"
        for file, text in sheets.sheets(exercises, student).items():
            notebook = json.loads(text)
            for cell in notebook["cells"]:
                cell["source"] = answered.get(cell["id"], cell["source"])
            files[Path("submitted", student.folder, name, file)] = json.dumps(notebook, indent=1)
    return files


def _records_folder() -> Path | None:
    """The kernel runs in `autograded/STUDENT/ASSIGNMENT`. Older courses have the record right there."""
    here = Path.cwd()
    places = [*(parent / PRIVATE / here.name for parent in here.parents), here]
    return next((place for place in places if (place / RECORD).is_file()), None)


def is_autograding() -> bool:
    return os.environ.get("NBGRADER_EXECUTION") == "autograde" and _records_folder() is not None


def autograde(exercise: Exercise, answer: str, variant: str) -> float:
    """Judge as `class grade` does, outside the kernel. `variant` is what the cell claims."""
    from mlirlab.classroom.admin.grading import Grader  # a student's browser has no processes
    from mlirlab.classroom.admin.processes import Allowance

    folder, home = _records_folder(), Path.cwd().parent.name
    assert folder
    assignment, settings = read_assignment(folder), {}
    if (folder / SETTINGS).exists():
        settings = json.loads((folder / SETTINGS).read_bytes())
        require_version(settings["version"], VERSION, f"'{folder / SETTINGS}'")
    student = next((each for each in assignment.students if each.folder == home), None)
    if not student:
        raise Error(f"'{home}' was not handed {exercise.id}")
    if variant not in settings.get("variants", {}).get(home, []):
        variant = student.variant
    if exercise.task(variant).is_blank(answer):
        return 0
    found = Submission(answers={exercise.id: answer}, variants={exercise.id: variant})
    allowance, run_unconfined = Allowance(seconds=TIME_LIMIT), bool(settings.get("run_unconfined"))
    with closing(Grader(folder, assignment, allowance, run_unconfined=run_unconfined)) as grader:
        report = grader.grade(student, [exercise], found)
    if report.unmarked:
        error = Error("this answer has no mark yet, because this machine cannot confine Python")
        raise error.note("the teacher can allow it with `mlirlab class to-nbgrader --run-unconfined`")
    return report.points[exercise.id]
