"""The verdict on an answer to an exercise, with its evidence and hints."""

import contextlib
import io

from mlirlab.classroom.admin.nbgrader import autograde, is_autograding
from mlirlab.classroom.exercises.catalog import find
from mlirlab.classroom.exercises.exercise import LESSON
from mlirlab.classroom.exercises.feedback import Demonstration, Difference, Exhibit, Feedback, ShownProgram
from mlirlab.classroom.exercises.predictions import Question
from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Error, Op, Source
from mlirlab.runtime import Race
from mlirlab.tools.check_pass.verdict import PassVerdict
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, chip, column, listing, note, picture, problem, row
from mlirlab_widgets.panels.panel import with_code_names
from mlirlab_widgets.panels.scene import race_note
from mlirlab_widgets.views.parts.verdicts import demonstration_panel, pass_panel, verdict_panel


def feedback_panel(feedback: Feedback) -> Panel:
    verdict = f"**{'Right' if feedback.right else 'Not yet'}.** {with_code_names(feedback.message)}"
    return column(note(verdict, "good" if feedback.right else "wrong"), *map(_drawn, feedback.evidence))


def _drawn(evidence: Exhibit) -> Panel:
    try:
        match evidence:
            case Error():
                return problem(evidence)
            case Race():
                return race_note(evidence)
            case Difference(before, after, verdict):
                return verdict_panel(before, after, verdict)
            case PassVerdict():
                return pass_panel(evidence, with_headline=False)
            case Demonstration(before, after):
                return demonstration_panel(before, after)
            case ShownProgram(title, module, remarks, written):
                marks: dict[Op, Tone] = dict.fromkeys(remarks, "focus")
                return listing(module, marks=marks, notes=remarks, title=title, written=written)
        assert isinstance(evidence, Diagram)
        return picture(evidence)
    except Error as error:  # the verdict stands, even if its picture is too large to draw
        return problem(error)


class Answer(Widget):
    """What an `%%answer` cell shows."""

    title = "Exercise"

    def __init__(self, id: str, text: str, variant: str = LESSON) -> None:
        self.task, self.text = find(id).task(variant), text
        self.feedback = None if self.task.is_blank(text) else self.task.mark(text)
        self._panel = feedback_panel(self.feedback) if self.feedback else None

    def frame(self, ui: Controls) -> Panel:
        if isinstance(self.task, Question):
            ui.program = Source(self.task.program)
        else:
            ui.program = Source(self.text, "<cell>", first_line=2)  # line 1 is the magic
        if self.feedback:
            return column(self._panel, self._hints(ui, self.feedback.right))
        if isinstance(self.task, Question):
            waiting = note("Not answered yet. Write your answer in the cell above, and run it.")
            return column(waiting, self._hints(ui))
        waiting = note("Not answered yet. Change the cell above, and run it.")
        tried = ui.toggle("try", "Check it as it is")
        return column(waiting, self.once(self._verdict, self.text) if tried else None, self._hints(ui))

    def _verdict(self, text: str) -> Panel:
        return feedback_panel(self.task.mark(text))

    def _hints(self, ui: Controls, is_solved: bool = False) -> Panel:
        hints, asked = self.task.hints, ui.hidden("hints", "0", keep=True)
        shown = int(asked) if asked.isdecimal() else 0
        given = [note(f"**Hint {number}.** {hint}", "focus") for number, hint in enumerate(hints[:shown], 1)]
        if is_solved or shown >= len(hints):
            return column(*given)
        more = chip("Another hint" if shown else "Give me a hint", keys=["hint"], click={"hints": shown + 1})
        return column(*given, row(more, tight=True))


_latest: dict[str, tuple[str, str]] = {}
"""For each exercise, the text and the variant of the answer cell that ran last."""


def answer(line: str, cell: str) -> Answer | None:
    """Check the cell as an answer to an exercise: `%%answer ID`, on a sheet followed by its variant."""
    if len(words := line.split()) not in (1, 2):
        raise Error("%%answer takes an exercise's id, and perhaps a variant; put that line back as it was")
    id, variant = [*words, LESSON][:2]
    _latest[id] = cell, variant
    if is_autograding():
        return None  # an answer might kill the kernel, so `points` runs it elsewhere
    return Answer(id, cell, variant)


def points(id: str) -> float:
    """The points that the exercise's `%%answer` cell earned when it last ran. nbgrader reads this number."""
    exercise = find(id)
    text, variant = _latest.get(id, ("", LESSON))
    if is_autograding():
        return autograde(exercise, text, variant)
    task = exercise.task(variant)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        if task.is_blank(text) or not task.mark(text).right:
            return 0
    return exercise.points
