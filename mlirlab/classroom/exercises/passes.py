"""Tasks whose answer is a pass.

For the grader, one process runs the learner's pass and records what it makes of each program. Another, which
that code never touched, checks those results.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from random import Random
from typing import Any, ClassVar

from mlirlab.classroom.exercises.exercise import feedback_of
from mlirlab.classroom.exercises.feedback import Demonstration, Feedback, Wrong
from mlirlab.classroom.exercises.functions import PythonTask, Raised
from mlirlab.classroom.exercises.seeds import current_seed
from mlirlab.ir import Error, Module
from mlirlab.ir.errors import PassError, as_pass_error
from mlirlab.parsing import parse
from mlirlab.tools.check_pass import judge_trials, random_trials
from mlirlab.tools.check_pass.trial import Goal, Subject
from mlirlab.tools.random_programs import FAMILIES, Family, just
from mlirlab.transforms.rewriting import Pass, require_pass, run_pass
from mlirlab.transforms.steps import Transformed


@dataclass
class WritePass(PythonTask):
    """`code` defines `name`: a pattern, or a function from a module to a module.

    `mlirlab.check_pass` must clear it, and `goal(before, after)` must return no sentence of complaint.
    """

    kind: ClassVar[str] = "pass"
    goal: Goal
    _: KW_ONLY
    examples: Sequence[str] = ()
    """Programs that are always tried, and first. A right answer is shown running on the first of them."""
    programs: Callable[[Random], str] | None = None
    """It writes a random program. Without it, those of `check_pass` are taken."""
    wanted: int = 6
    """Those programs are drawn until the pass has changed so many, or three times as many are tried."""
    then: Pass | None = None
    """As for `check_pass`."""
    as_pass: Callable[[Any], Pass] | None = None
    """For an answer that is only a part of a pass: it gets that part, and returns the whole."""
    suits: Callable[[Module], object] | None = None
    """Whether a shrunk program is still one that the task is about."""

    def verify(self) -> None:
        super().verify()
        if not callable(self.goal):
            raise Error("WritePass takes its text, the starter code, the pass's name, and the goal")
        if isinstance(self.examples, str):
            raise Error("`examples` is a list of programs")
        complaints = [self.goal(program, program) for program in self._all_programs()]
        if not all(complaint is None or isinstance(complaint, str) for complaint in complaints):
            raise Error("the goal must return a sentence on what is left to do, or None")

    def judge(self, answer: str) -> Feedback:
        a_pass = self._strict(self._pass_of(answer))
        feedback = self._checked(a_pass, shrinks=True)
        if not self.examples:
            return feedback
        example = parse(self.examples[0])
        made = run_pass(a_pass, example)
        final = run_pass(self.then, made.module) if self.then else made
        return replace(feedback, evidence=(Demonstration(example, final),))

    def record(self, answer: str) -> tuple[list[Any], str]:
        """For each program, the text of the result. The first error ends the list."""
        results: list[Any] = []
        try:
            a_pass = self._pass_of(answer)
            for program in self._all_programs():
                results.append(str(run_pass(a_pass, program).module))
        except Raised as raised:
            return results, raised.report
        except Error as error:
            return results, "\n".join([error.message, *(note.message for note in error.notes)])[:2000]
        return results, ""

    def replay(self, replies: Sequence[object], error: str) -> Feedback:
        results = dict(zip(map(str, self._all_programs()), replies, strict=False))

        def recorded(program: Module) -> Module:
            if not isinstance(text := results.get(str(program)), str):
                raise Error(error or "it gave no result for this program")
            return parse(text, "<result>")

        return feedback_of(lambda: self._checked(self._strict(recorded), shrinks=False))

    def _pass_of(self, answer: str) -> Pass:
        defined = self.define(answer)
        a_pass: Pass = self.as_pass(defined) if self.as_pass else defined
        require_pass(a_pass)
        return a_pass

    def _strict(self, a_pass: Pass) -> Pass:
        """An answer may refuse no program of the task."""

        def strict(program: Module) -> Transformed[Any]:
            if self.suits and not self.suits(program):
                raise Error("the task is not about this program")
            try:
                return run_pass(a_pass, program)
            except PassError:
                raise
            except Error as error:
                raise as_pass_error("the pass stops with an error", error) from None

        return strict

    def _families(self) -> list[Family]:
        examples = [just(example) for example in self.examples]
        return examples + (
            [Family(self.programs, self.wanted, 3 * self.wanted)] if self.programs else FAMILIES
        )

    def _all_programs(self) -> list[Module]:
        seed, families = current_seed(), enumerate(self._families())
        return [program for number, family in families for program in family.programs(f"{seed} {number}")]

    def _checked(self, a_pass: Pass, shrinks: bool) -> Feedback:
        subject, seed = Subject(a_pass, self.goal, self.then), current_seed()
        verdict = judge_trials(subject, random_trials(subject, self._families(), seed), seed, shrinks=shrinks)
        if not verdict.ok:
            raise Wrong(verdict.finding, verdict)
        return Feedback(True, f"{verdict.headline} It also meets the goal.")
