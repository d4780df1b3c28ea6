"""The figure: a program's run as cells and arrows, with a switch between its versions."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import mlirlab
from mlirlab.ir import Module, is_tensor
from mlirlab.releases import Release
from mlirlab.runtime import Schedule
from mlirlab.runtime.schedule import SCHEDULES
from mlirlab.scene.replay import Replay, Version, replays
from mlirlab.scene.run import Run
from mlirlab.tools.check.inputs import Call
from mlirlab.transforms.steps import Transformed
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.panels import Panel, column, details, listing
from mlirlab_widgets.panels.scene import race_verdict, scene
from mlirlab_widgets.views.parts.inputs import Running

Change = Callable[[Module], Module | Transformed[Any]]
Versions = tuple[tuple[str, Version], ...]
"""Each with the label of its position on the switch."""

MENU = dict(list(SCHEDULES.items())[:4])
"""The schedules that a widget offers. A page with no kernel holds a frame for each."""
_STORED_LABELS = {
    **dict.fromkeys(("forward", "one after another"), "one by one"),
    **dict.fromkeys(("reverse", "reversed"), "backwards"),
    **dict.fromkeys(("shuffle A", "shuffle B"), "shuffled"),
}
"""Saved notebooks and links may name a schedule so."""


class Scene(Running):
    """Who reads and writes which memory, step by step, and where that differs from what the program means.

    `versions` gives each position of the switch a function that makes that version of the program, such
    as `mlirlab.bufferize`. `label` is the text before the switch, and `schedule` the order of the threads.
    `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Who reads and writes what"

    def __init__(
        self,
        program: Program,
        *arguments: Any,
        versions: Mapping[str, Change] | None = None,
        title: str | None = None,
        label: str = "It runs",
        schedule: Schedule | None = None,
        function: str | None = None,
    ) -> None:
        super().__init__(program, *arguments, function=function)
        self.versions, self.label, self.schedule = versions, label, schedule or Schedule()
        self.title = self.title if title is None else title

    def frame(self, ui: Controls) -> Panel:
        labels = list(self.versions or ())
        chosen = ui.choice("version", self.label, labels) if len(labels) > 1 else None
        module = ui.source(self.program)
        call = self.ask_call(ui, module)
        made = self.play(module, call, self.once(self.make_versions, module), self.schedule)
        if len(ui.footnotes) == 1 and len(self.arguments) == len(call.arguments):
            ui.footnotes.clear()  # it would only say that the given function runs on the given arguments
        if not labels and len(made) > 1:
            chosen = ui.choice("version", self.label, list(made))
        chosen = chosen or next(iter(made))
        replay = made[chosen]
        warning = race_verdict(replay) if replay.races and not replay.ending.mismatches else None
        return column(switched(made, chosen, "version"), warning, real_ir(module, replay))

    def make_versions(self, module: Module) -> Versions:
        if self.versions:
            return as_versions({label: change(module) for label, change in self.versions.items()})
        if any(is_tensor(value.type) for op in module.walk() for value in op.operands):
            return as_versions({"as written": module, "on buffers": on_buffers(module, 22)})
        return as_versions({"as written": module})

    # What the presets build on

    def play(self, module: Module, call: Call, versions: Versions, schedule: Schedule) -> dict[str, Replay]:
        """Each version is run once under each schedule, however often it is shown."""
        return self.once(self._play, module, call, versions, schedule)

    def _play(self, module: Module, call: Call, versions: Versions, schedule: Schedule) -> dict[str, Replay]:
        return replays(module, dict(versions), partial(self.once, run_of, call), schedule)

    def ask_schedule(
        self, ui: Controls, name: str = "order", more: Mapping[str, Schedule] | None = None
    ) -> Schedule:
        """It starts on the scene's own `schedule`."""
        ui.relabel(name, _STORED_LABELS)
        return ui.choice(
            name, "Threads run", {**MENU, **(more or {})}, self.schedule, resets=["turns"] if more else []
        )


def as_versions(made: Mapping[str, Module | Transformed[Any]]) -> Versions:
    return tuple((label, Version.of(each)) for label, each in made.items())


def run_of(call: Call, module: Module, schedule: Schedule) -> Run:
    return Run(call.trace(module, schedule, events=True))


def on_buffers(module: Module, release: int | Release) -> Transformed[Any]:
    layout = "identity-layout-map"
    return mlirlab.bufferize(
        module, release, allow_return_allocs_from_loops=True, function_boundary_type_conversion=layout
    )


def switched(made: Mapping[str, Replay], chosen: str, control: str) -> Panel:
    others = [(replay, {control: label}) for label, replay in made.items() if label != chosen]
    return scene(made[chosen], others)


def real_ir(source: Module, replay: Replay) -> Panel:
    """Folded away under a scene."""
    module = replay.version.module
    return details("The same in real IR", listing(module, written=module is source))
