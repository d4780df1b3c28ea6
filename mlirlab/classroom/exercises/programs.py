"""Tasks whose answer is a program."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import mlirlab
from mlirlab.classroom.exercises.comparing import (
    empty_main,
    require_computes,
    require_safe_on_buffers,
    require_same,
    verify_meaning,
)
from mlirlab.classroom.exercises.demands import Demand
from mlirlab.classroom.exercises.exercise import ExerciseTask
from mlirlab.classroom.exercises.feedback import Difference, Feedback, ShownProgram, Wrong
from mlirlab.ir import Error, Module, Source, Type
from mlirlab.runtime.arguments import find_function, signature
from mlirlab.transforms.rewriting import Pass, run_pass


@dataclass
class ProgramTask(ExerciseTask):
    """The learner changes `program`, whose entry is `@main`."""

    language: ClassVar[str] = "mlir"
    program: str
    _: KW_ONLY
    demands: Sequence[Demand] = ()

    @property
    def starter(self) -> str:
        return self.program

    def verify(self) -> None:
        """The program must run, as it is the measure of an answer."""
        super().verify()
        empty_main(self.program)
        module = mlirlab.parse(self.program)
        if not (verdict := mlirlab.check(module, module, "main", inputs=5)).ok:
            raise Error(f"the program does not agree with itself: {verdict}")
        self.verify_demands(module)

    def verify_demands(self, module: Module) -> None:
        if callable(self.demands):
            raise Error("`demands` is a list, such as [no_copies]")
        for demand in self.demands:
            with contextlib.suppress(Wrong, Error):
                if demand(module) is not None:
                    raise TypeError(
                        "a demand raises Wrong, and returns nothing; threads needs its number: threads(4)"
                    )

    def read(self, answer: str) -> Module:
        try:
            return mlirlab.parse(Source(answer, "<cell>", first_line=2))  # line 1 is the magic
        except Error as error:
            raise Wrong("The program is not valid.", error) from None

    def require_results(self, module: Module) -> None:
        require_same(mlirlab.parse(self.program), module, "It no longer computes the same.")

    def require_demands(self, module: Module) -> None:
        for demand in self.demands:
            demand(module)


@dataclass
class Repair(ProgramTask):
    """The program must come to do what `meaning` does with NumPy arrays, and have no race.

    If it holds a transform script, that is applied first, as MLIR 22 would.
    """

    kind: ClassVar[str] = "repair"
    meaning: Callable[..., Any]

    def verify(self) -> None:
        ExerciseTask.verify(self)
        verify_meaning(empty_main(self.program), self._results(), self.meaning)
        if self._results() is not None:
            self.verify_demands(mlirlab.parse(self.program))

    def _results(self) -> Sequence[Type] | None:
        try:
            module = mlirlab.parse(self.program)
        except Error:  # that may be the very fault to repair
            return None
        return signature(find_function(module, "main")).results

    def judge(self, answer: str) -> Feedback:
        module = self.read(answer)
        if any(op.name == "transform.named_sequence" for op in module.walk()):
            module = mlirlab.apply_script(module, 22).module
        require_computes(module, empty_main(self.program), self._results(), self.meaning)
        require_safe_on_buffers(module)
        self.require_demands(module)
        return Feedback(True, "The program is valid, has no race, and gave the right results in every run.")


@dataclass
class Optimize(ProgramTask):
    """The program must go on computing the same, and meet the `demands`."""

    kind: ClassVar[str] = "optimize"

    def judge(self, answer: str) -> Feedback:
        module = self.read(answer)
        self.require_results(module)
        require_safe_on_buffers(module)
        self.require_demands(module)
        return Feedback(True, "The program meets the goal, and `check` finds no difference in its results.")


@dataclass
class Break(ProgramTask):
    """The program must go on computing the same, but so that `old` miscompiles it and `new` does not."""

    kind: ClassVar[str] = "break it"
    old: Pass
    new: Pass
    wrong_elements: int | None = None
    """If given, how many elements `old` must get wrong."""

    def verify(self) -> None:
        super().verify()
        for a_pass in self.old, self.new:
            run_pass(a_pass, mlirlab.parse(self.program))

    def judge(self, answer: str) -> Feedback:
        module = self.read(answer)
        self.require_results(module)
        self.require_demands(module)
        require_same(module, run_pass(self.new, module).module, "The newer rule gets this program wrong too.")
        broken = run_pass(self.old, module).module
        verdict = mlirlab.check(module, broken, "main", inputs=5)  # the lab's inputs: one witness is enough
        if not verdict.counterexample:
            listing = ShownProgram("After the old rule", broken)
            raise Wrong("The old rule still compiles this program correctly.", listing)
        difference, wrong = Difference(module, broken, verdict), len(verdict.counterexample.elements)
        if self.wrong_elements not in (None, wrong):
            raise Wrong(f"The old rule spoils {wrong} elements, and not {self.wrong_elements}.", difference)
        return Feedback(True, "You broke it. This is what the old rule makes of it:", (difference,))
