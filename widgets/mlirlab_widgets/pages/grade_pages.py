"""The pages that `mlirlab class grade` writes."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from mlirlab.classroom.admin import gradebook
from mlirlab.classroom.admin.people import labels_of
from mlirlab.classroom.admin.reports import NOT_RUN, Judgement, LeftFiles, Report
from mlirlab.classroom.admin.tables import rounded
from mlirlab.classroom.exercises.exercise import Exercise, ExerciseTask
from mlirlab.classroom.exercises.predictions import Question
from mlirlab.ir import Source
from mlirlab_widgets.core.page import page
from mlirlab_widgets.pages.report import preformatted
from mlirlab_widgets.panels import Panel, chip, code, column, details, note, table

_FENCED = re.compile(r"^ *(`{3,}|~{3,}) *(\w*).*\n((?:.*\n)*?) *\1 *$", re.MULTILINE)
_NO_ANSWER = {
    "blank": "blank: its %%answer cell was empty or unchanged",
    "missing": "missing: no notebook with its %%answer cell was graded",
}


def feedback_page(exercises: Sequence[Exercise], report: Report) -> str:
    out_of = sum(each.points for each in exercises)
    scores = {each.id: f"{report.points[each.id]} of {each.points}" for each in exercises}
    scores |= dict.fromkeys(report.unmarked, "no mark yet")
    rows = [[each.title, each.id, _outcome(report, each.id), scores[each.id]] for each in exercises]
    overview = table(["Exercise", "Id", "Outcome", "Points"], rows)
    remarks = [note(sentence, "focus") for sentence in report.explanations]
    if report.changed:
        remarks.append(note(f"Your teacher has set these points: {', '.join(report.changed)}.", "focus"))
    if report.comment:
        remarks.append(preformatted(f"Your teacher's note: {report.comment}"))
    parts: list[Panel | str] = [column(*remarks, overview)]
    for each in exercises:
        if (mark := report.marks[each.id]).answer:
            heading = f"{each.title} ({scores[each.id]})"
            changed = note("Your teacher changed this mark. The automatic check said the following.", "focus")
            answered = _answered(each.task(mark.variant), mark)
            parts += [heading, column(changed if each.id in report.changed else None, answered)]
    so_far = " so far" if report.unmarked and "total" not in report.changed else ""
    return page(f"{report.student.name}: {report.total} of {out_of} points{so_far}", *parts)


def _outcome(report: Report, id: str) -> Panel:
    mark = report.marks[id]
    if id in report.changed:
        return chip("changed by your teacher", "focus")
    if mark.status in (*_NO_ANSWER, NOT_RUN):
        return chip(_NO_ANSWER.get(mark.status, mark.status))
    return chip(mark.status, "good" if mark.status == "right" else "wrong")


def _answered(task: ExerciseTask, mark: Judgement) -> Panel:
    answer = Source(mark.answer[:20_000].rstrip(), first_line=2)  # line 1 is the magic, as in the messages
    hints = None
    if mark.status != "right":
        for number, hint in reversed(list(enumerate(task.hints, 1))):
            hints = details(f"Hint {number}", note(hint), hints)
    return column(
        *_statement(task.statement),
        details("Your answer", code(answer, language=task.language)),
        _panel_from(mark.picture) if mark.picture else note(mark.message, "wrong"),
        hints,
    )


def _statement(markdown: str) -> Iterator[Panel]:
    """Its paragraphs and its blocks of code, in their order."""
    start = 0
    for block in _FENCED.finditer(markdown):
        yield from _paragraphs(markdown[start : block.start()])
        language = block[2] if block[2] in ("mlir", "python") else "text"
        yield details("The program", code(block[3].rstrip(), language=language))
        start = block.end()
    yield from _paragraphs(markdown[start:])


def _paragraphs(text: str) -> list[Panel]:
    """An item of a list counts as one."""
    return [note(each.strip()) for each in re.split(r"\n\s*\n|\n(?= *(?:[-*]|\d+\.) )", text) if each.strip()]


def _panel_from(data: dict[str, Any]) -> Panel:
    return Panel(data["html"], data["text"], tuple(map(_panel_from, data["children"])), data["box"])


def summary_page(exercises: Sequence[Exercise], reports: Sequence[Report], left: LeftFiles) -> str:
    labels = labels_of([report.student for report in reports])
    rows = [
        [each.title, each.id, each.task().kind, *(counts[outcome] for outcome in gradebook.OUTCOMES)]
        for each, counts in gradebook.summary(exercises, reports)
    ]
    parts: list[Panel | str] = ["The most missed first"]
    parts.append(table(["Exercise", "Id", "Kind", *map(str.capitalize, gradebook.OUTCOMES)], rows))
    odd = [report for report in reports if report.status != "graded" or report.notes]
    troubles = [[labels[report.student.folder], report.status, "; ".join(report.notes)] for report in odd]
    if troubles:
        parts += ["To look into", table(["Student", "Status", "Notes"], troubles)]
    if left:
        parts += ["Files that were not graded", table(["File", "Reason"], left)]
    return page(f"How the class of {len(reports)} did", *parts, "Points", _points(exercises, reports))


def _points(exercises: Sequence[Exercise], reports: Sequence[Report]) -> Panel:
    predictions = [each for each in exercises if isinstance(each.task(), Question)]
    others = [each for each in exercises if each not in predictions]
    header = ["Student"]
    for name, group in ("Predictions", predictions), ("Other exercises", others):
        header.append(f"{name} (of {sum(each.points for each in group)})")
    rows, labels = [], labels_of([report.student for report in reports])
    for report in reports:
        sums = [rounded(sum(report.points[each.id] for each in group)) for group in (predictions, others)]
        rows.append([labels[report.student.folder], *sums, report.total])
    caution = (
        "A student can read the answer to a prediction from the installed package, so those are listed apart."
    )
    return column(note(caution), table([*header, "Total"], rows))
