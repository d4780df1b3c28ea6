"""Tasks whose answer is a Python function, which one of mlirlab's passes then asks for its decisions.

Each such function answers yes or no, and the passes are deterministic. So the list of its replies is all
that a grader needs: one process runs the learner's code and *records* them, and another, which that code
never touched, *replays* them into the same passes.
"""

import contextlib
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from mlirlab.classroom.exercises.exercise import ExerciseTask, feedback_of
from mlirlab.classroom.exercises.feedback import Feedback, Wrong
from mlirlab.ir import Error

Decider = Callable[..., bool]
CELL = "<cell>"


class Raised(Wrong):
    """The learner's code raised an exception."""

    def __init__(self, report: str) -> None:
        super().__init__("Your code stops with an error.", Error(report))
        self.report = report


@dataclass
class Implement(ExerciseTask):
    """`code` defines the function `name`. `trial` puts it to work, and raises `Wrong` or says how it went."""

    kind: ClassVar[str] = "implement"
    language: ClassVar[str] = "python"
    code: str
    name: str
    trial: Callable[[Decider], str]

    @property
    def starter(self) -> str:
        return self.code

    def verify(self) -> None:
        super().verify()
        if not isinstance(self.name, str) or not self.name.isidentifier() or not callable(self.trial):
            raise Error("Implement takes its text, the starter code, the function's name, and the trial")
        if self.name not in self.code:
            raise Error(f"the starter code does not name the function '{self.name}'")
        with contextlib.suppress(Wrong):
            if not isinstance(self.trial(lambda *_: True), str):
                raise Error("the trial must return a sentence, or raise Wrong")

    def judge(self, answer: str) -> Feedback:
        return Feedback(True, self.trial(self._define(answer, [])))

    def record(self, answer: str) -> tuple[list[bool], str]:
        """The function's replies, and the error that ended them, if one did."""
        replies: list[bool] = []
        try:
            self.trial(self._define(answer, replies))
        except Raised as raised:
            return replies, raised.report
        except (Wrong, Error):
            pass  # the replay will come to the same end
        return replies, ""

    def replay(self, replies: Sequence[object], error: str) -> Feedback:
        waiting = list(reversed(replies))

        def decide(*_: object) -> bool:
            if not waiting:
                raise Raised(error or "it did not answer every question of the pass")
            return bool(waiting.pop())

        return feedback_of(lambda: Feedback(True, self.trial(decide)))

    def _define(self, answer: str, replies: list[bool]) -> Decider:
        """The cell runs by itself, so that it does the same in the lab as in the grader."""
        names: dict[str, Any] = {"__name__": "answer"}
        _guarded(lambda: exec(compile("\n" + answer, CELL, "exec"), names))  # line 1 is the magic
        if not callable(function := names.get(self.name)):
            raise Raised(f"the cell must define a function '{self.name}'")

        def decide(*arguments: object) -> bool:
            replies.append(_guarded(lambda: function(*arguments)))
            return replies[-1]

        return decide


def _guarded(call: Callable[[], object]) -> bool:
    try:
        return bool(call())
    except (Exception, SystemExit) as problem:
        lines = [at.lineno for at in traceback.extract_tb(problem.__traceback__) if at.filename == CELL]
        place = f"line {lines[-1]}: " if lines else ""
        raise Raised(f"{place}{type(problem).__name__}: {problem}"[:1000]) from None
