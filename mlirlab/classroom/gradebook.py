"""The grades of a class, as CSV that any spreadsheet opens."""

from __future__ import annotations

import csv
import io
from collections import Counter
from collections.abc import Iterable, Sequence

from mlirlab.classroom.assignment import require_version
from mlirlab.classroom.exercises import Exercise
from mlirlab.classroom.grading import Report
from mlirlab.ir import Source

VERSION = 1
OUTCOMES = ("right", "wrong", "unanswered", "stopped")


def grades_csv(exercises: Sequence[Exercise], reports: Iterable[Report]) -> str:
    ids, out_of = [each.id for each in exercises], sum(each.points for each in exercises)
    rows: list[list[object]] = [
        ["folder", "name", "id", "total", "out_of", "status", *ids, "notes", "version"]
    ]
    for report in reports:
        student, points = report.student, [report.points[id] for id in ids]
        who = [student.folder, student.name, student.id]
        rows.append([*who, report.total, out_of, report.status, *points, "; ".join(report.notes), VERSION])
    text = io.StringIO()
    text.write("\ufeff")  # without it, Excel garbles every name that is not ASCII
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([map(_as_text, row) for row in rows])
    return text.getvalue()


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r＝＋－＠")) else cell


def read_totals(source: Source) -> dict[str, str]:
    """From each student's folder to the total in an earlier gradebook, which a spreadsheet may have saved."""
    delimiter = max(",;\t", key=source.text.partition("\n")[0].count)
    try:
        rows = list(csv.DictReader(io.StringIO(source.text), delimiter=delimiter))
    except csv.Error:
        return {}
    for row in rows:
        require_version(row.get("version") or VERSION, VERSION, f"'{source.name}'")
    return {row["folder"]: row["total"] for row in rows if row.get("folder") and row.get("total")}


def summary(exercises: Sequence[Exercise], reports: Sequence[Report]) -> list[tuple[Exercise, Counter[str]]]:
    """How many students had each of the `OUTCOMES`, with the most missed exercise first."""
    outcome = {"right": "right", "wrong": "wrong", "blank": "unanswered", "missing": "unanswered"}
    counts = [
        (each, Counter(outcome.get(report.marks[each.id].status, "stopped") for report in reports))
        for each in exercises
    ]
    return sorted(counts, key=lambda pair: (pair[1]["right"], -pair[1]["wrong"]))
