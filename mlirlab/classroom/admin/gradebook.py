"""The grades of a class, as CSV that the teacher may correct.

A cell is the teacher's if it differs from what the grader wrote there. The row's stamp says which grading
that was, since a file may stay open in a spreadsheet during later ones.
"""

import html
import json
import re
from collections import Counter
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

from mlirlab.classroom.admin.assignment import MEMORY, Assignment, require_version
from mlirlab.classroom.admin.people import is_named_in
from mlirlab.classroom.admin.reports import NOT_RUN, Report
from mlirlab.classroom.admin.tables import as_text, number_in, read_table, rounded, to_csv
from mlirlab.classroom.exercises.exercise import Exercise
from mlirlab.classroom.exercises.seeds import stable_hash
from mlirlab.ir import Error

VERSION = 2
"""Version 1 has no stamps, and its baseline has no `dropped`."""
FILE = "grades.csv"
BASELINE = Path(MEMORY, "uncorrected.json")
OUTCOMES = ("right", "wrong", "unanswered", "stopped")
STATUSES = ("graded", "blank", "missing", "corrupt", NOT_RUN, "timed out", "out of memory", "crashed")
WITHHELD = "your note names a classmate, so it is left off the feedback page"


class Gradebook:
    def __init__(self, folder: Path, assignment: Assignment, exercises: Sequence[Exercise]) -> None:
        self.folder, self.exercises, self.students = folder, exercises, assignment.students
        self.ids, self.out_of = [each.id for each in exercises], sum(each.points for each in exercises)
        self.columns = ["folder", "name", "id", "total", "out_of", "status", *self.ids, "notes"]
        self.columns += ["version", "stamp"]
        self.header: list[str] = []
        self.rows: dict[str, list[Any]] = {}
        """By the student's folder."""
        self.others: list[list[Any]] = []
        """Rows that the teacher has added."""
        self.baseline: dict[str, dict[str, Any]] = {}
        """By folder, the grader's latest results. By stamp, what it wrote, with None for a correction."""
        self.dropped: dict[str, dict[str, Any]] = {}
        for other in folder.glob("grades.*"):
            if other.suffix in (".xlsx", ".xls", ".ods", ".numbers"):
                error = Error(f"'{other}' may hold corrections, but only {FILE} is read")
                raise error.note(f"save it as {FILE} if it does, and then move it out of this folder")
        if (folder / BASELINE).exists():
            try:
                stored = json.loads((folder / BASELINE).read_bytes())
                require_version(stored["version"], VERSION, f"'{folder / BASELINE}'")
                self.baseline, self.dropped = stored["rows"], stored.get("dropped", {})
            except (ValueError, KeyError, TypeError):
                raise Error(f"'{folder / BASELINE}' is damaged; delete it") from None
        if (folder / FILE).exists():
            self._read({student.folder for student in assignment.students})
        self.header += [column for column in self.columns if column not in self.header]
        for home, row in self.dropped.items():
            self.rows.setdefault(home, [row.get(column, "") for column in self.header])
        for cells in (*self.rows.values(), *self.others):
            cells += [""] * (len(self.header) - len(cells))

    def _read(self, homes: Container[str]) -> None:
        path = self.folder / FILE
        table = read_table(path.read_bytes(), str(path), {"folder", "total", "outof", "status"}.__contains__)
        if table.rows and "folder" not in table.header:
            raise table.error("the column 'folder' is gone; put it back, or move this file away")
        width = max(map(len, [table.header, *(cells for _, cells in table.rows)]))
        self.header = table.header + [""] * (width - len(table.header))
        for line, cells in table.rows:
            row = dict(zip(self.header, cells, strict=False))
            if row["folder"] not in homes:
                self.others.append(cells)
                continue
            require_version(number_in(row.get("version", "")) or VERSION, VERSION, f"'{path}'")
            if row["folder"] in self.rows:
                raise table.error(f"this is a second row for '{row['folder']}'", line)
            for id in self.ids:
                if row.get(id, "").strip() and number_in(row[id]) is None:
                    error = table.error(f"the mark '{row[id]}' for {id} is no number", line)
                    raise error.note("words can go into `total`, `notes` or a column of your own")
            self.rows[row["folder"]] = cells

    def row(self, folder: str) -> dict[str, str]:
        return dict(zip(self.header, map(str, self.rows.get(folder, [""] * len(self.header))), strict=True))

    def marks(self, folder: str) -> dict[str, float]:
        """The teacher's corrections, and elsewhere the grader's latest marks."""
        row = self.row(folder)
        latest = self.baseline.get(folder) or self._last_time(folder, row)
        return {id: latest.get(id, 0) for id in self.ids} | self._corrections(folder, row)

    def total(self, folder: str) -> str:
        """The teacher's own total, or else the sum of the marks."""
        return self._own_total(folder, self.row(folder)) or str(rounded(sum(self.marks(folder).values())))

    def is_missing(self, folder: str) -> bool:
        """Nothing came back, and the teacher has given no total."""
        row = self.row(folder)
        is_zero = self.total(folder) == "0" and not self._own_total(folder, row)
        return is_zero and self.baseline.get(folder, row)["status"] == "missing"

    def above_maximum(self, folder: str) -> list[str]:
        marks = self.marks(folder) | {"the total": number_in(self.total(folder)) or 0}
        maxima = {each.id: each.points for each in self.exercises} | {"the total": self.out_of}
        too_high = [id for id in marks if marks[id] > maxima[id]]
        return [f"{marks[id]} for {id} is above its maximum of {maxima[id]}" for id in too_high]

    def _corrections(self, folder: str, row: dict[str, str]) -> dict[str, float]:
        last, marks = self._last_time(folder, row), {id: number_in(row[id]) for id in self.ids}
        return {id: mark for id, mark in marks.items() if mark is not None and mark != last.get(id)}

    def _own_total(self, folder: str, row: dict[str, str]) -> str:
        marks = rounded(sum(number_in(row[id]) or 0 for id in self.ids))
        written = self._last_time(folder, row).get("total", marks)
        is_ours = written is not None and number_in(row["total"]) in (marks, written)
        return "" if is_ours else row["total"].strip()

    def enter(self, report: Report) -> list[str]:
        """Put the teacher's corrections into the report, and the report into its row. Say what was kept."""
        student, said = report.student, []
        old = self.row(student.folder)
        last = self._last_time(student.folder, old)
        notes = as_text("; ".join(report.notes))
        fresh = {"name": as_text(student.name), "status": report.status, "notes": notes}
        computed = dict(report.points)
        for id, mark in self._corrections(student.folder, old).items():
            report.points[id] = mark
            report.changed.append(id)
            said.append(f"kept your {mark} for {id}, where the grader gives {computed[id]}")
        report.total = total = rounded(sum(report.points.values()))
        if own_total := self._own_total(student.folder, old):
            number = number_in(own_total)
            report.total = own_total if number is None else number
            report.changed.append("total")
            said.append(f"kept your total, where the marks add up to {total}")
        elif old["total"] and number_in(old["total"]) != total:
            said.append(f"was {old['total']}")

        self.baseline[student.folder] = latest = fresh | computed | {"total": total}
        written = latest | dict.fromkeys([*report.changed, *report.unmarked])
        stamp = f"g{stable_hash(written) % 16**10:010x}"  # the letter keeps a spreadsheet from rounding it
        self.baseline[stamp] = written
        new = fresh | report.points | {"folder": student.folder, "id": as_text(student.id), "stamp": stamp}
        new |= {"total": report.total, "out_of": self.out_of, "version": VERSION}
        new |= dict.fromkeys(report.unmarked, "")
        if old["name"] and old["name"].lstrip("'") != last["name"].lstrip("'"):
            new["name"] = old["name"]
        if old["status"] not in ("", last["status"]):
            new["status"] = old["status"]
        comment = self._comment(student.folder, old, fresh["notes"])
        new["notes"] = "; ".join(filter(None, [fresh["notes"], comment]))
        if comment and any(is_named_in(comment, each) for each in self.students if each != student):
            said.append(WITHHELD)
        else:
            report.comment = comment

        cells = self.rows.setdefault(student.folder, [""] * len(self.header))
        for column, cell in new.items():
            cells[self.header.index(column)] = cell
        return said

    def _comment(self, folder: str, row: dict[str, str], fresh_notes: str = "") -> str:
        """What the teacher has written among the notes."""
        known = {*self._last_time(folder, row)["notes"].split("; "), *fresh_notes.split("; ")}
        return "; ".join(filter(None, [_without(part, known) for part in row["notes"].split("; ")]))

    def agrees_with_page(self, folder: str) -> bool:
        """Whether the student's page, if there is one, has the total and the teacher's note."""
        page, comment = self._page(folder), self._comment(folder, self.row(folder))
        return not page or (f": {self.total(folder)} of {self.out_of} points" in page and comment in page)

    def _page(self, folder: str) -> str:
        path = self.folder / "feedback" / f"{folder}.html"
        return html.unescape(path.read_text(encoding="utf-8")) if path.is_file() else ""

    def _last_time(self, folder: str, row: dict[str, str]) -> dict[str, Any]:
        """What the grader worked out. Where no baseline was kept, the student's feedback page says it."""
        if known := self.baseline.get(row["stamp"]) or self.baseline.get(folder):
            return known
        page = self._page(folder) if row["folder"] else ""
        status = row["status"] if row["status"] in STATUSES else ""
        last: dict[str, Any] = {"name": row["name"], "status": status}
        for each in self.exercises:
            if shown := re.search(rf"{each.id} \| [^|\n]*\| (\d+) of", page):
                last[each.id] = int(shown[1])
            elif number_in(row[each.id]) in (0, each.points):
                last[each.id] = number_in(row[each.id])
            else:
                last[each.id] = 0
        last["total"] = sum(last[id] for id in self.ids)
        last["notes"] = "; ".join(part for part in row["notes"].split("; ") if part.lstrip("'") in page)
        return last

    def to_csv(self, dropped: Sequence[str] = ()) -> str:
        rows = [cells for folder, cells in self.rows.items() if folder not in dropped]
        return to_csv([self.header, *rows, *self.others])

    def baseline_json(self, dropped: Sequence[str] = ()) -> str:
        kept = {folder: self.row(folder) for folder in dropped if folder in self.rows}
        return json.dumps({"version": VERSION, "rows": self.baseline, "dropped": kept}, indent=1)


def _without(comment: str, notes: set[str]) -> str:
    """A teacher may have written next to one of the grader's notes."""
    for note in sorted(filter(None, notes), key=len, reverse=True):
        if note.lstrip("'") in comment:
            comment = comment.replace(note, "").replace(note.lstrip("'"), "").strip(" .,;")
    return comment


def summary(exercises: Sequence[Exercise], reports: Sequence[Report]) -> list[tuple[Exercise, Counter[str]]]:
    """How many students had each of the `OUTCOMES`, with the most missed exercise first."""
    outcome = {"right": "right", "wrong": "wrong", "blank": "unanswered", "missing": "unanswered"}
    counts = [
        (each, Counter(outcome.get(report.marks[each.id].status, "stopped") for report in reports))
        for each in exercises
    ]
    return sorted(counts, key=lambda pair: (pair[1]["right"], -pair[1]["wrong"]))
