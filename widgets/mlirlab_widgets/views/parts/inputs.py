"""The function to run and its arguments, which go on working after the learner has edited the program."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mlirlab.interfaces.ops import is_parallel_loop
from mlirlab.ir import Module, Op, listed
from mlirlab.runtime.arguments import entry_points, find_function
from mlirlab.tools.check.inputs import Call, make_call
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, details, grid, note, row
from mlirlab_widgets.panels.prose import NotApplicable, footnote, say


class Running(Widget):
    """A widget that runs its program."""

    def __init__(self, program: Program, *arguments: Any, function: str | None = None) -> None:
        self.program, self.arguments, self.function = program, arguments, function

    def ask_call(self, ui: Controls, module: Module, suits: Callable[[Op], object] | None = None) -> Call:
        """The control `function`, if there is a choice. A footnote says what is run, and on what."""
        names = entry_points(module)
        if not names:
            raise NotApplicable("there is nothing to run: this view needs a func.func with a body")
        usual = next((name for name in names if suits and suits(find_function(module, name))), names[0])
        if self.function and (wanted := self.function.removeprefix("@")) in names:
            usual = wanted
        elif self.function:
            ui.footnotes.append(note(f"This program has no function `@{wanted}`.", "focus"))
        if len(names) > 1 and ui.live:
            usual = ui.choice("function", "Function", {f"@{name}": name for name in names}, usual)
        return told_call(ui, self.once(self.call, module, usual))

    def call(self, module: Module, function: str) -> Call:
        return make_call(module, function, self.arguments, replace=True)


def told_call(ui: Controls, call: Call) -> Call:
    for reason in call.replaced if "source" not in ui.state else ():  # who edits a lesson gave no argument
        ui.footnotes.append(say(f"**A given argument is not used:** {reason}.", "focus"))
    made_up = ", ".join(f"`{name}`" for name in call.made_up)
    inputs = f", with made-up inputs for {made_up}" if made_up else ""
    ui.footnotes.append(footnote(f"This runs `@{call.function}`{inputs}."))
    return call


def numbers_given(module: Module, function: str, arguments: Sequence[Any]) -> Panel | None:
    """The arguments that are single numbers, which no scene draws."""
    given = zip(find_function(module, function).body.arguments, arguments, strict=True)
    numbers = [f"`{name!r} = {value}`" for name, value in given if name.uses and np.ndim(value) == 0]
    return say(f"`@{function}` is called with {listed(numbers)}.") if numbers else None


def shown_arguments(module: Module, function: str, arguments: Sequence[Any]) -> Panel | None:
    """The arguments of a call, folded away."""
    parameters = find_function(module, function).body.arguments
    grids = [grid(array, title=f"`{name!r}`") for name, array in zip(parameters, arguments, strict=True)]
    return details(f"The arguments of @{function}", row(*grids, tight=True)) if grids else None


def parallel_loops(scope: Op) -> list[Op]:
    return list(filter(is_parallel_loop, scope.walk()))


def has_launch(scope: Op) -> bool:
    return any(op.name in ("gpu.launch", "gpu.launch_func") for op in scope.walk())
