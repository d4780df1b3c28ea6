"""An assignment as nbgrader's course folder wants it. Nothing here imports nbgrader.

nbgrader has one master for all students, and restores its locked cells. So those cannot hold a variant.
It does copy the master's other files beside each submission, and one of them says who has which.
"""

import json
import os
from contextlib import closing
from pathlib import Path

from mlirlab.classroom.admin import sheets
from mlirlab.classroom.admin.assignment import OWN_EXERCISES, RECORD, Assignment, read_assignment
from mlirlab.classroom.admin.submissions import Submission, collect
from mlirlab.classroom.exercises.exercise import Exercise
from mlirlab.ir import Error

TIME_LIMIT = 20
"""Seconds for an answer, because nbgrader interrupts a cell after 30."""


def master_files(folder: Path, assignment: Assignment) -> dict[str, bytes]:
    """What must be up to date beside the master notebooks."""
    files = {RECORD: assignment.to_json().encode()}
    if assignment.has_own:
        files[OWN_EXERCISES] = (folder / OWN_EXERCISES).read_bytes()
    return files


def course_notebooks(folder: Path, assignment: Assignment, name: str) -> dict[Path, str]:
    """The master, and each student's answers put back on clean sheets under the master's file names."""
    exercises = assignment.load_exercises(folder)
    files = {Path("source", name, file): text for file, text in sheets.sheets(exercises, None).items()}
    submissions, _ = collect(folder, assignment, exercises)
    for student in assignment.active:
        found = submissions[student.folder]
        if not found.seen:
            continue
        for file, text in sheets.sheets(exercises, student).items():
            notebook = json.loads(text)
            for cell in notebook["cells"]:
                if (id := cell["id"].removeprefix("answer-")) in found.answers:
                    cell["source"] = f"%%answer {id} {student.variant}\n{found.answers[id]}"
            files[Path("submitted", student.folder, name, file)] = json.dumps(notebook, indent=1)
    return files


def is_autograding() -> bool:
    return os.environ.get("NBGRADER_EXECUTION") == "autograde" and Path(RECORD).is_file()


def autograde(exercise: Exercise, answer: str) -> float:
    """Judge as `class grade` does, outside the kernel, which runs in `autograded/STUDENT/ASSIGNMENT`."""
    from mlirlab.classroom.admin.grading import Grader  # a student's browser has no processes
    from mlirlab.classroom.admin.processes import Allowance

    here = Path.cwd()
    assignment = read_assignment(here)
    student = next((each for each in assignment.students if each.folder == here.parent.name), None)
    if not student:
        raise Error(f"'{here.parent.name}' was not handed {exercise.id}")
    if exercise.task(student.variant).is_blank(answer):
        return 0
    with closing(Grader(here, assignment, Allowance(seconds=TIME_LIMIT))) as grader:
        report = grader.grade(student, [exercise], Submission(answers={exercise.id: answer}))
    return report.points[exercise.id]
