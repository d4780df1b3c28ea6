"""What `check_pass` answers."""

import html
from dataclasses import dataclass
from typing import Any

from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.dominance import draw_dominance
from mlirlab.ir import Error, Module, count
from mlirlab.ir.errors import DominanceError
from mlirlab.scene import standalone
from mlirlab.scene.replay import Replay, Version
from mlirlab.tools.check.verdicts import Verdict, as_old_and_new
from mlirlab.tools.scenes import replay_of
from mlirlab.transforms.steps import Step, Transformed


@dataclass(frozen=True, repr=False, kw_only=True)
class PassVerdict(Verdict):
    """`ok` says that the pass changed some programs, and that nothing went wrong with any."""

    tried: int
    changed: int
    program: Module | None = None
    """The smallest program found on which the pass goes wrong."""
    result: Transformed[Any] | None = None
    """What the pass makes of that program, unless it fails."""
    final: Transformed[Any] | None = None
    """The same after the pass `then`, if there is one."""
    step: Step | None = None
    """The step of the pass before which that program was right, and after which it is wrong."""
    error: Error | None = None
    """Why the pass failed, what is invalid about its result, or which goal it has missed."""
    is_goal_missed: bool = False

    @property
    def ok(self) -> bool:
        return self.program is None and not self.doubt

    @property
    def tally(self) -> str:
        if self.tried == 1:
            return f"It {'changed' if self.changed else 'did not change'} the one program that was tried"
        return f"It changed {self.changed:,} of the {count(self.tried, 'program')} tried"

    @property
    def finding(self) -> str:
        if self.program is None and self.doubt:
            return f"The pass is not cleared, because {self.doubt}."
        if self.program is None:
            runs = count(self.runs, "run")
            return f"No fault was found in the pass. {self.tally}, and {runs} showed no difference."
        if self.is_goal_missed:
            return "The pass broke no program, but it misses its goal on this one."
        if self.error:
            return "The pass fails on this program."
        if self.result and str(self.result.module) == str(self.program):
            return "The pass leaves this program as it is, and the pass that runs after it gets it wrong."
        return "The pass goes wrong on this program."

    @property
    def headline(self) -> str:
        has_tally = self.program and (self.is_goal_missed or not self.error)
        return f"{self.finding} {self.tally}." if has_tally else self.finding

    @property
    def blame(self) -> str:
        if self.step is None or self.result is None:
            return ""
        number, step = self.result.steps.index(self.step) + 1, self.step
        if len(self.result.steps) == 1:
            return step.change and f"In the pass, `{step.title}` {step.change}."
        if step.change:
            return f"In change {number} of the pass, `{step.title}` {step.change}."
        return f"Change {number} of the pass broke it: {step.title}."

    def replay(self) -> Replay | None:
        """The run that goes wrong, if a scene can show it. Its caption names the step that is to blame."""
        if not (self.program and self.final and self.counterexample):
            return None
        replay = replay_of(self.counterexample, self.program, Version.of(self.final))
        if replay:
            replay.blame = self.blame
        return replay

    def dominance_picture(self) -> Diagram | None:
        module = self.error.module if isinstance(self.error, DominanceError) else None
        try:
            return draw_dominance(module) if module else None
        except Error:  # too large to draw
            return None

    def __repr__(self) -> str:
        parts = [self.headline]
        if self.program:
            parts.append(str(self.program).rstrip())
        if self.result and str(self.result.module) != str(self.program):
            parts.append(f"The pass makes this of it:\n{str(self.result.module).rstrip()}")
        found = as_old_and_new(repr(self.counterexample)) if self.counterexample else ""
        parts += [found, self.blame, str(self.error or ""), *(f"note: {note}" for note in self.notes)]
        return "\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        """A still picture. Once `mlirlab_widgets` is imported, a notebook shows one that can be played."""
        replay, diagram = self.replay(), self.dominance_picture()
        picture = standalone.draw({"": replay}).svg if replay else diagram.svg if diagram else ""
        return f"<div>{picture}<pre>{html.escape(repr(self))}</pre></div>"
