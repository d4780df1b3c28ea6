"""The figure: a program's run as cells and arrows, with a switch between its versions."""

from collections.abc import Callable, Mapping
from typing import Any

import mlirlab
from mlirlab.ir import Module, is_tensor
from mlirlab.runtime import Schedule
from mlirlab.tools.check.inputs import Call
from mlirlab.transforms.steps import Transformed
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.panels import Panel, column
from mlirlab_widgets.views.parts.inputs import Running
from mlirlab_widgets.views.parts.replays import on_buffers, race_verdict, real_ir, replays, switched

Change = Callable[[Module], Module | Transformed[Any]]


class Scene(Running):
    """Who reads and writes which memory, step by step, and where that differs from what the program means.

    `versions` gives each position of the switch a function that makes that version of the program, such
    as `mlirlab.bufferize`. `label` is the text before the switch, and `schedule` the order of the threads.
    `arguments` are what `function` runs on; any that are missing are made up.
    """

    def __init__(
        self,
        program: Program,
        *arguments: Any,
        versions: Mapping[str, Change] | None = None,
        title: str = "Who reads and writes what",
        label: str = "It runs",
        schedule: Schedule | None = None,
        function: str | None = None,
    ) -> None:
        super().__init__(program, *arguments, function=function)
        self.versions, self.title, self.label, self.schedule = versions, title, label, schedule or Schedule()

    def frame(self, ui: Controls) -> Panel:
        labels = list(self.versions or ())
        chosen = ui.choice("version", self.label, labels) if len(labels) > 1 else None
        module = ui.source(self.program)
        call = self.ask_call(ui, module)
        made = self.once(self.replays, module, call)
        if len(ui.footnotes) == 1 and len(self.arguments) == len(call.arguments):
            ui.footnotes.clear()  # it would only say that the given function runs on the given arguments
        if not labels and len(made) > 1:
            chosen = ui.choice("version", self.label, list(made))
        chosen = chosen or next(iter(made))
        replay = made[chosen]
        warning = race_verdict(replay) if replay.races and not replay.ending.mismatches else None
        return column(switched(made, chosen, "version"), warning, real_ir(module, replay))

    def replays(self, module: Module, call: Call) -> dict[str, Any]:
        versions: dict[str, Change] = dict(self.versions or {"as written": lambda module: module})
        if not self.versions and any(is_tensor(value.type) for op in module.walk() for value in op.operands):
            versions["on buffers"] = lambda module: on_buffers(module, mlirlab.release(22))
        made = {label: change(module) for label, change in versions.items()}
        return replays(module, made, call, self.schedule, sees_inserts=True)
