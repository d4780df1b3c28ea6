"""A question that the learner answers before the reveal."""

from collections.abc import Mapping

from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Error
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, chip, column, note, row


class Prediction(Widget):
    """A question, and for each possible answer why it is right or wrong.

    Compute `answer` with the library where you can, so that the lesson cannot disagree with it.
    `about` stands under the question, and `reveal` appears once the learner has committed.
    """

    title = "Predict"

    def __init__(
        self,
        question: str,
        options: Mapping[str, str],
        answer: object,
        *,
        about: Panel | None = None,
        reveal: Panel | None = None,
    ) -> None:
        if str(answer) not in options:
            raise Error(f"the answer '{answer}' is none of the options: {', '.join(options)}")
        self.question, self.options, self.answer = question, options, str(answer)
        self.about, self.reveal = about, reveal

    def frame(self, ui: Controls) -> Panel:
        chosen = ui.hidden("answer", keep=True)
        right = chosen == self.answer
        tone: Tone = "good" if right else "wrong"
        buttons = [chip(it, tone if it == chosen else None, click={"answer": it}) for it in self.options]
        asked = [note(self.question), self.about, row(*buttons, tight=True)]
        if chosen not in self.options:
            return column(*asked)
        verdict = note(f"**{'Right' if right else 'Not quite'}.** {self.options[chosen]}", tone)
        return column(*asked, verdict, self.reveal)
