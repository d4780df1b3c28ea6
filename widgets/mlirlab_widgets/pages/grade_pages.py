"""The pages that `mlirlab class grade` writes."""

import re
from collections.abc import Sequence
from typing import Any

from mlirlab.classroom.admin import gradebook
from mlirlab.classroom.admin.grading import Judgement, Report
from mlirlab.classroom.admin.returned import ReturnedFile
from mlirlab.classroom.admin.tables import rounded
from mlirlab.classroom.exercises.exercise import Exercise, ExerciseTask
from mlirlab.classroom.exercises.predictions import Question
from mlirlab_widgets.core.page import page
from mlirlab_widgets.pages.report import preformatted
from mlirlab_widgets.panels import Panel, chip, code, column, details, note, problem, table


def feedback_page(exercises: Sequence[Exercise], report: Report) -> str:
    out_of = sum(each.points for each in exercises)
    rows = [
        [each.title, each.id, _outcome(report, each.id), f"{report.points[each.id]} of {each.points}"]
        for each in exercises
    ]
    overview = table(["Exercise", "Id", "Outcome", "Points"], rows)
    remarks = list(map(problem, report.notes))
    if report.changed:
        comment = f" Their note: {report.comment}" if report.comment else ""
        changed_ids = ", ".join(report.changed)
        remarks.append(preformatted(f"Your teacher has set these points: {changed_ids}.{comment}"))
    parts: list[Panel | str] = [column(*remarks, overview)]
    for each in exercises:
        if (mark := report.marks[each.id]).answer:
            heading = f"{each.title} ({report.points[each.id]} of {each.points})"
            changed = note("Your teacher changed this mark. The automatic check said the following.", "focus")
            answered = _answered(each.task(report.student.variant), mark)
            parts += [heading, column(changed if each.id in report.changed else None, answered)]
    return page(f"{report.student.name}: {report.total} of {out_of} points", *parts)


def _outcome(report: Report, id: str) -> Panel:
    mark = report.marks[id]
    if id in report.changed:
        return chip("changed by your teacher", "focus")
    if mark.status in ("blank", "missing"):
        return chip(mark.status)
    return chip(mark.status, "good" if mark.status == "right" else "wrong")


def _answered(task: ExerciseTask, mark: Judgement) -> Panel:
    text, *programs = re.split(r"```\w*", task.statement)
    hints = None
    if mark.status != "right":
        for number, hint in reversed(list(enumerate(task.hints, 1))):
            hints = details(f"Hint {number}", note(hint), hints)
    return column(
        note(text.strip()),
        *(details("The program", code(program.strip())) for program in programs[:1]),
        details("Your answer", code(mark.answer[:20_000].rstrip(), language=task.language)),
        _panel_from(mark.picture) if mark.picture else note(mark.message, "wrong"),
        hints,
    )


def _panel_from(data: dict[str, Any]) -> Panel:
    return Panel(data["html"], data["text"], tuple(map(_panel_from, data["children"])), data["box"])


def summary_page(
    exercises: Sequence[Exercise], reports: Sequence[Report], left: Sequence[ReturnedFile]
) -> str:
    """`left` are the files that were not graded."""
    rows = [
        [each.title, each.id, each.task().kind, *(counts[outcome] for outcome in gradebook.OUTCOMES)]
        for each, counts in gradebook.summary(exercises, reports)
    ]
    parts: list[Panel | str] = ["The most missed first"]
    parts.append(table(["Exercise", "Id", "Kind", *map(str.capitalize, gradebook.OUTCOMES)], rows))
    odd = [report for report in reports if report.status != "graded" or report.notes]
    troubles = [[report.student.name, report.status, "; ".join(report.notes)] for report in odd]
    if troubles:
        parts += ["To look into", table(["Student", "Status", "Notes"], troubles)]
    if left:
        files = [[file.name, file.outcome] for file in left]
        parts += ["Files that were not graded", table(["File", "Reason"], files)]
    return page(f"How the class of {len(reports)} did", *parts, "Points", _points(exercises, reports))


def _points(exercises: Sequence[Exercise], reports: Sequence[Report]) -> Panel:
    predictions = [each for each in exercises if isinstance(each.task(), Question)]
    others = [each for each in exercises if each not in predictions]
    header = ["Student"]
    for name, group in ("Predictions", predictions), ("Other exercises", others):
        header.append(f"{name} (of {sum(each.points for each in group)})")
    rows = []
    for report in reports:
        sums = [rounded(sum(report.points[each.id] for each in group)) for group in (predictions, others)]
        rows.append([report.student.name, *sums, report.total])
    caution = (
        "A student can read the answer to a prediction from the installed package, so those are listed apart."
    )
    return column(note(caution), table([*header, "Total"], rows))
