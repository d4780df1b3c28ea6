"""Tasks whose answer is a Python function, which one of mlirlab's passes then asks for its decisions.

Each such function answers yes or no, and the passes are deterministic. So the list of its replies is all
that a grader needs: one process runs the learner's code and *records* them, and another, which that code
never touched, *replays* them into the same passes.
"""

import contextlib
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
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
class PythonTask(ExerciseTask):
    """`code` defines `name`. A grader runs an answer only through `record`, in a process of its own."""

    language: ClassVar[str] = "python"
    code: str
    name: str
    _: KW_ONLY
    given: Callable[[], Mapping[str, Any]] = dict
    """The names that an answer can use without importing them."""

    @property
    def starter(self) -> str:
        return self.code

    def verify(self) -> None:
        super().verify()
        if not isinstance(self.name, str) or not self.name.isidentifier():
            raise Error(
                f"{type(self).__name__} takes its text, the starter code, and then the function's name"
            )
        if self.name not in self.code:
            raise Error(f"the starter code does not name the function '{self.name}'")

    def record(self, answer: str) -> tuple[list[Any], str]:
        """The answer's replies as JSON, and the error that ended them, if one did."""
        raise NotImplementedError

    def replay(self, replies: Sequence[object], error: str) -> Feedback:
        raise NotImplementedError

    def define(self, answer: str) -> Any:
        """The cell runs by itself, so that it does the same in the lab as in the grader."""
        names: dict[str, Any] = {**self.given(), "__name__": "answer"}
        names.pop(self.name, None)
        _guarded(lambda: exec(compile("\n" + answer, CELL, "exec"), names))  # line 1 is the magic
        if not callable(function := names.get(self.name)):
            raise Raised(f"the cell must define a function '{self.name}'")
        return function


@dataclass
class Implement(PythonTask):
    """`trial` puts the function to work, and raises `Wrong` or says how it went."""

    kind: ClassVar[str] = "implement"
    trial: Callable[[Decider], str]

    def verify(self) -> None:
        super().verify()
        if not callable(self.trial):
            raise Error("Implement takes its text, the starter code, the function's name, and the trial")
        with contextlib.suppress(Wrong):
            if not isinstance(self.trial(lambda *_: True), str):
                raise Error("the trial must return a sentence, or raise Wrong")

    def judge(self, answer: str) -> Feedback:
        return Feedback(True, self.trial(self._define(answer, [])))

    def record(self, answer: str) -> tuple[list[bool], str]:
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
        function = self.define(answer)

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
        cause = problem.message if isinstance(problem, Error) else f"{type(problem).__name__}: {problem}"
        raise Raised(f"{place}{cause}"[:1000]) from None
