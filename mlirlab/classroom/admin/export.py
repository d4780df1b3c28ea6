"""Grades on their way back to a course platform: its own export, with one column filled in."""

import csv
import io
import re
from collections.abc import Container, Mapping, Sequence

from mlirlab.classroom.admin.enrolment import recognize
from mlirlab.classroom.admin.people import Student, names_agree
from mlirlab.classroom.admin.roster import Roster, is_canvas
from mlirlab.classroom.admin.tables import Spreadsheet, heading, number_in, rounded, tidy
from mlirlab.ir import count

NOT_OPEN = "N/A"
"""Canvas writes this where it takes no grade."""


def fill_export(
    export: Roster,
    students: Sequence[Student],
    totals: Mapping[str, str],
    out_of: float,
    column: str,
    scale_to: float | None,
    missing: Container[str] = (),
) -> tuple[str, list[str]]:
    """The export with one column filled from `totals`, which go by folder, and a report."""
    table, lines = export.table, list(export.people)
    at = _grade_column(table, column)
    header, rows = list(table.header), {line: cells[: len(table.header)] for line, cells in table.rows}
    if at == len(header):
        header.append(column)
        for cells in rows.values():
            cells.append("")
    report = [f"Filled the {'new ' if at == len(table.header) else ''}column '{header[at]}'."]
    possible = next((cells for cells in rows.values() if "pointspossible" in map(heading, cells)), None)
    if possible and "read only" in possible[at]:
        raise table.error(f"the platform works out '{header[at]}' itself")
    if possible and number_in(possible[at]) is None:
        possible[at] = str(scale_to or out_of)

    found: dict[int, Student] = {}
    recognize(list(export.people.values()), students, found)
    _refuse_doubts(export, {lines[place]: student for place, student in found.items()}, missing)
    if not (possible or table.column("maximum grade")):
        _refuse_unknown_maximum(export, at, scale_to)
    _refuse_closed_column(
        export, at, {lines[place]: student for place, student in found.items()}, totals, missing
    )
    maxima, replaced, excused, unassigned, worded = set(), [], [], [], []
    for place, student in found.items():
        if student.folder not in totals:
            continue
        cells, total = rows[lines[place]], totals[student.folder]
        if cells[at].strip().upper() == "EX":
            excused.append(str(student))
            continue
        if is_canvas(table) and cells[at].strip() == NOT_OPEN:
            unassigned.append(str(student))
            continue
        stated = possible[at] if possible else ""
        if (each_row := table.column("maximum grade")) is not None:
            stated = cells[each_row]
        if scale_to and number_in(stated) not in (None, scale_to):
            error = table.error(f"'{header[at]}' is out of {number_in(stated)}, but --out-of says {scale_to}")
            raise error.note("leave out --out-of, or change the maximum on the platform and export again")
        maxima.add(maximum := scale_to or number_in(stated))
        if (points := number_in(total)) is None:
            worded.append(f"{student} has '{total}'")
        elif maximum and out_of:
            total = str(rounded(round(points * maximum / out_of, 2)))
        else:
            total = str(points)
        if number_in(cells[at]) not in (None, number_in(total)):
            replaced.append(f"{student} had {cells[at]}")
        cells[at] = total

    for maximum in maxima - {out_of}:
        if maximum:
            whose = f"{maximum}, as --out-of says" if scale_to else f"the platform's {maximum}"
            report.append(f"The points are scaled from {out_of} to {whose}.")
        else:
            report.append(
                f"The export states no maximum, so points are out of {out_of}; --out-of scales them."
            )
    graded = {place for place, student in found.items() if student.folder in totals}
    unknown = [str(person) for place, person in enumerate(export.people.values()) if place not in graded]
    absent = [str(each) for each in students if each.folder in totals and each not in found.values()]
    for what, names in [
        ("Replaced", replaced),
        ("Left excused", excused),
        ("Left as they were, because Canvas has not assigned it to them", unassigned),
        ("No number, which the platform may refuse", worded),
        ("Left as they were, having no grade here", unknown),
        ("Graded, but not in the export", absent),
    ]:
        if names:
            report.append(f"{what}: {'; '.join(names)}.")
    report.append(f"{count(len(graded) - len(excused) - len(unassigned), 'student')} got a grade.")
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows.values()])
    return text.getvalue(), report


def _refuse_unknown_maximum(export: Roster, at: int, scale_to: float | None) -> None:
    """Moodle's worksheet repeats the maximum in each row, under a heading in the teacher's language."""
    table = export.table
    for other in range(at + 1, len(table.header)):
        stated = "|".join({cells[other] for line, cells in table.rows if line in export.people})
        if not re.fullmatch(r"[1-9]\d*[.,]\d\d", stated):
            continue
        if not scale_to:
            error = table.error(
                f"the column '{table.header[other]}' may be the maximum grade", min(export.people)
            )
            raise error.note("its heading is not known, so state the maximum with --out-of POINTS")
        is_another_grade = table.header[other].endswith(")")  # as all are in a gradebook
        if other == at + 1 and not is_another_grade and number_in(stated) != scale_to:
            error = table.error(
                f"'{table.header[other]}' gives the maximum {stated}, but --out-of says {scale_to}"
            )
            raise error.note("correct --out-of, or change the maximum on the platform and export again")


def _refuse_closed_column(
    export: Roster, at: int, students: Mapping[int, Student], totals: Container[str], missing: Container[str]
) -> None:
    """`students` go by line."""
    table = export.table
    if not is_canvas(table) or at == len(table.header):
        return
    closed = [line for line, cells in table.rows if line in export.people and cells[at].strip() == NOT_OPEN]
    if len(closed) == len(export.people):
        error = table.error(f"Canvas will not import '{table.header[at]}', which has N/A for every student")
        error.note(
            "it does that for an anonymous assignment whose grades are not posted, or one that nobody has"
        )
        raise error.note("in Canvas, turn off anonymous grading or post the grades, and then export again")
    for line, student in students.items():
        if line in closed and student.folder in totals and student.folder not in missing:
            error = table.error(f"Canvas will not import a grade for {student}, who has N/A here", line)
            raise error.note("in Canvas, give this student the assignment, and then export again")


def _refuse_doubts(export: Roster, students: Mapping[int, Student], missing: Container[str]) -> None:
    """`students` go by line. Moodle's worksheet has a column `Group` only if groups hand in together."""
    table, at = export.table, export.table.column("group")
    groups = {line: cells[at] for line, cells in table.rows if at is not None and line in students}
    handed_in = {group for line, group in groups.items() if students[line].folder not in missing}
    for line, student in students.items():
        if not names_agree(export.people[line].name, student.name):
            error = table.error(f"this row has the id of {student}, but another name", line)
            raise error.note("if it is the same student, run `mlirlab class hand-out` with this file first")
        if student.folder in missing and groups.get(line) and groups[line] in handed_in:
            error = table.error(f"{student} would get 0, although the group '{groups[line]}' handed in", line)
            raise error.note(
                "each student has a variant of their own; type each member's total into grades.csv"
            )


def _grade_column(table: Spreadsheet, wanted: str) -> int:
    """Its place, which is past the end for a new one. Canvas and Moodle add to an assignment's name."""
    if not wanted:
        if table.column("identifier") is not None and (at := table.column("grade")) is not None:
            return at  # Moodle's grading worksheet is for one assignment
        error = table.error(f"cannot tell which column takes the grades: {table.columns_text()}")
        raise error.note("pick it with --column NAME")
    titles = [re.sub(r"^Assignment: | \((\d+|Real)\)$", "", tidy(cell)) for cell in table.header]
    places = [at for at, cell in enumerate(table.header) if tidy(cell) == tidy(wanted)]
    places = places or [at for at, title in enumerate(titles) if title.casefold() == tidy(wanted).casefold()]
    if len(places) == 1:
        return places[0]
    if not places and is_canvas(table):  # on import, Canvas offers to make the assignment
        return len(table.header)
    message = f"'{wanted}' fits {count(len(places), 'column')}; --column takes one of {table.columns_text()}"
    raise table.error(message)
