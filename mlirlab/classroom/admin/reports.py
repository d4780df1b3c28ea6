"""What a grading found. The latest is kept, so that the pages can be written again after a correction."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mlirlab.classroom.admin.assignment import MEMORY, require_version
from mlirlab.classroom.admin.people import Student
from mlirlab.ir import Error

VERSION = 1
FILE = Path(MEMORY, "reports.json")
NOT_RUN = "not run"
"""The status of a Python answer on a machine that cannot confine it. It has no mark yet."""

LeftFiles = Sequence[Sequence[str]]
"""The name of each file that was not graded, and the reason."""


@dataclass(frozen=True)
class Judgement:
    status: str
    """`right`, `wrong`, `blank`, `missing`, `not run`, `timed out`, `out of memory` or `crashed`."""
    message: str = ""
    answer: str = ""
    variant: str = ""
    picture: Any = None
    """The feedback, as the worker drew it."""


@dataclass
class Report:
    student: Student
    status: str
    """`graded`, or the worst that happened: `missing`, `corrupt`, `blank` or how an answer was stopped."""
    marks: dict[str, Judgement]
    points: dict[str, float]
    total: float | str
    """The teacher may have written anything in its place."""
    notes: list[str] = field(default_factory=list)
    """For the teacher alone, since they may name a classmate."""
    explanations: list[str] = field(default_factory=list)
    """For the student."""
    changed: list[str] = field(default_factory=list)
    """The exercises whose marks the teacher has changed, and `total` if they changed that."""
    comment: str = ""

    @property
    def unmarked(self) -> list[str]:
        """The answers that neither the grader nor the teacher has given a mark."""
        return [id for id, mark in self.marks.items() if mark.status == NOT_RUN and id not in self.changed]


def to_json(reports: Sequence[Report], left: LeftFiles) -> str:
    """`reports` must not have the teacher's corrections yet."""
    rows = {}
    for report in reports:
        rows[report.student.folder] = {
            name: value for name, value in vars(report).items() if name != "student"
        }
    return json.dumps({"version": VERSION, "reports": rows, "left": left}, default=vars)


def read_reports(folder: Path, students: Sequence[Student]) -> tuple[list[Report], LeftFiles]:
    """Those of the students who were in the latest grading."""
    path, reports = folder / FILE, []
    try:
        stored = json.loads(path.read_bytes())
        require_version(stored["version"], VERSION, f"'{path}'")
        for student in students:
            if row := stored["reports"].get(student.folder):
                row["marks"] = {id: Judgement(**mark) for id, mark in row["marks"].items()}
                reports.append(Report(student, **row))
        return reports, stored["left"]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Error(f"'{path}' is damaged; run `mlirlab class grade` to write it again") from None
