"""`python -m solutions [VARIANT]` prints each task with its worked solution, as Markdown."""

from __future__ import annotations

import argparse
import inspect

from mlirlab.classroom.exercises.catalog import catalog
from mlirlab.classroom.exercises.exercise import LESSON
from mlirlab.cli.files import write_output
from solutions import SOLUTIONS, solve

parser = argparse.ArgumentParser("python -m solutions", description=__doc__)
parser.add_argument("variant", nargs="?", default=LESSON, help="from assignment.json (default: the lessons')")
variant = parser.parse_args().variant
for id, exercise in catalog().items():
    task, why = exercise.task(variant).statement, inspect.getdoc(SOLUTIONS[id])
    answer = f"```\n{solve(id, variant).strip()}\n```"
    write_output("-", f"## {id}: {exercise.title}\n\n{task}\n\n**Solution.** {why}\n\n{answer}\n\n")
