"""A transformation, one step at a time."""

from typing import Any

from mlirlab.ir import Error
from mlirlab.transforms.rewriting import Pass, run_pass
from mlirlab.transforms.steps import Transformed
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, code, column, diff, note, problem
from mlirlab_widgets.panels.prose import say


class Stepper(Widget):
    """Each step of a transformation as a difference, with its reason.

    `Stepper(program, mlirlab.capture)` lets the learner edit the program, and takes any pass.
    `Stepper(result)` shows a transformation that has run already.
    """

    title = "Step by step"

    def __init__(
        self,
        program: Program | Transformed[Any],
        transformation: Pass | None = None,
    ) -> None:
        if isinstance(program, Transformed) == (transformation is not None):
            raise Error("a Stepper takes a program and a transformation, or the result of a transformation")
        self.program, self.transformation = program, transformation

    def frame(self, ui: Controls) -> Panel:
        if isinstance(self.program, Transformed):
            return steps(ui, self.program)
        assert self.transformation
        return steps(ui, self.once(run_pass, self.transformation, ui.source(self.program)))


def steps(ui: Controls, result: Transformed[Any]) -> Panel:
    """The slider named `step`, and what it shows."""
    warnings = [problem(warning) for warning in result.warnings]
    if not result.steps:
        nothing = note("There is nothing to change in this program.", "muted")
        return column(nothing, *warnings, code(str(result.module)))
    total = len(result.steps)
    stops = ["start", *(f"{number} of {total}" for number in range(1, total + 1)), "result"]
    number = stops.index(ui.slider("step", "Step", stops, default=stops[1]))
    if number == 0:
        return column(note("**Before** the first step.", "muted"), code(result.steps[0].before))
    if number > total:
        return column(note("**After** the last step.", "good"), *warnings, code(result.steps[-1].after))
    step = result.steps[number - 1]
    change = f" It {step.change}." if step.change else ""
    reason = say(f"**{step.title.rstrip('.')}.** {step.reason}{change}", "focus")
    shown = code(step.after) if step.before == step.after else diff(step.before, step.after)
    return column(reason, *warnings, shown)
