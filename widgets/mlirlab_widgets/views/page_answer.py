"""An answer that is typed into a page of the book, and checked there."""

import contextlib
import io

from mlirlab.classroom.exercises.catalog import find
from mlirlab.classroom.exercises.predictions import Choose, Predict, Question, words_of
from mlirlab.ir import Source
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.panels import Panel, chip, code, column, note, row
from mlirlab_widgets.views.exercise import Answer, feedback_panel

LONGEST_OUTPUT = 10_000
"""In characters, of what an answer prints."""


class PageAnswer(Answer):
    """A choice is made by clicking, which needs no Python. Any other answer is typed, and then checked."""

    def __init__(self, id: str) -> None:
        super().__init__(id, find(id).task().starter)

    def frame(self, ui: Controls) -> Panel:
        task = self.task
        if isinstance(task, Choose):
            text = ui.hidden("answer", keep=True)
            asked = _choices(task, text)
        else:
            text = ui.text(task.starter, "answer", "Your answer", sent_with="check")
            ui.button("Check", {"check": "yes"})
            written = Source(text, "<cell>", first_line=2)  # in the lab, line 1 is the magic
            ui.program = written
            asked = code(written, language=task.language, editor="answer")
        if isinstance(task, Question):
            ui.program = Source(task.program)
        verdict = None
        if ui.hidden("check", keep=isinstance(task, Choose)):
            ui.solved, verdict = self.once(self._marked, text)
        hints = self._hints(ui, ui.solved)
        reveal = _reveal(ui, task) if isinstance(task, Predict) and not ui.solved else None
        return column(asked, verdict, hints, reveal)

    def _marked(self, text: str) -> tuple[bool, Panel]:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            feedback = self.task.mark(text)
        output = printed.getvalue()[:LONGEST_OUTPUT].rstrip()
        shown = code(output, language="text", title="What your answer printed") if output else None
        return feedback.right, column(feedback_panel(feedback), shown)


def _choices(task: Choose, text: str) -> Panel:
    named = {word.lstrip("%") for word in words_of(text)}
    picked = {option for option in task.options if option.lstrip("%") in named}
    chips = []
    for number, option in enumerate(task.options):
        click = {"answer": " ".join(sorted(picked ^ {option})) or None, "check": None}
        label = f"{'☑' if option in picked else '☐'} `{option}`"
        chips.append(chip(label, keys=[f"option{number}"], click=click))
    check = chip("**Check**", click={"answer": " ".join(sorted(picked)) or "none", "check": "yes"})
    return row(*chips, check, tight=True)


def _reveal(ui: Controls, task: Predict) -> Panel:
    if ui.hidden("reveal"):
        return note(task.solution, "focus")
    return row(chip("Show the answer", click={"reveal": "yes"}), tight=True)
