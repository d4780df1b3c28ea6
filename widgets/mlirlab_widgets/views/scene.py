"""The figure: a program's run as cells and arrows, with a switch between its versions."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from mlirlab.ir import Error, Module
from mlirlab.runtime import Schedule
from mlirlab.runtime.schedule import SCHEDULES
from mlirlab.scene import standalone
from mlirlab.scene.replay import Replay, Version, replays
from mlirlab.tools.check.inputs import Call
from mlirlab.tools.scenes import run_of, usual_versions
from mlirlab.transforms.rewriting import Pass, run_pass
from mlirlab.transforms.steps import Transformed
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.frames import Frame
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.panels import Panel, column, details, listing
from mlirlab_widgets.panels.scene import race_verdict, scene
from mlirlab_widgets.views.parts.inputs import Running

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
WITH_PICTURE = "MLIRLAB_WITH_PICTURE"
"""With this set in the environment, a scene's output also has its picture, for storing in a lesson."""


class Scene(Running):
    """Who reads and writes which memory, step by step, and where that differs from what the program means.

    `versions` gives each position of the switch a pass that makes that version of the program, such as
    `mlirlab.bufferize`. `label` is the text before the switch, and `schedule` the order of the threads.
    `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Who reads and writes what"

    def __init__(
        self,
        program: Program,
        *arguments: Any,
        versions: Mapping[str, Pass] | None = None,
        title: str | None = None,
        label: str = "It runs",
        schedule: Schedule | None = None,
        function: str | None = None,
    ) -> None:
        if any(map(callable, arguments)) or not isinstance(versions, Mapping | None):
            raise Error('a Scene takes each pass with a label, as in versions={"my pass": a_pass}')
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
        return column(self.figure(ui, made, chosen, "version"), warning, real_ir(module, replay))

    def make_versions(self, module: Module) -> Versions:
        if self.versions:
            return as_versions({label: run_pass(change, module) for label, change in self.versions.items()})
        return as_versions(usual_versions(module))

    def render(self, state: Mapping[str, str], live: bool = True) -> Frame:
        """A title that was written for one program need not be true of an edited one."""
        frame = super().render(state, live)
        return replace(frame, title=type(self).title) if "source" in frame.state else frame

    def svg(self, version: str | None = None, step: int | None = None, *, animated: bool = False) -> str:
        """The text of a standalone SVG file, by default of the version and the step that the scene opens on.

        With `animated`, it plays the steps of each version, or of the one that is named.
        """
        made, chosen = self.opening()
        if animated:
            return standalone.animate(made, version, self.title, self.label).svg
        return standalone.draw(made, chosen if version is None else version, step, self.title, self.label).svg

    def opening(self) -> tuple[Mapping[str, Replay], str]:
        """The versions that the first frame has, and the one of them that it shows."""
        self._on_show: tuple[Mapping[str, Replay], str] | None = None
        if error := self.render({}).error:
            raise error
        if self._on_show is None:
            raise Error(f"{type(self).__name__} has no scene to draw")
        return self._on_show

    def _repr_mimebundle_(self, **options: object) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = super()._repr_mimebundle_(**options)
        if os.environ.get(WITH_PICTURE) and type(self) is Scene and not self._covered:
            data["image/svg+xml"] = self.svg()
        return data, metadata

    # What the presets build on

    def figure(self, ui: Controls, made: Mapping[str, Replay], chosen: str = "", control: str = "") -> Panel:
        """The picture of the `chosen` version. Dragging leads to the others, which `control` switches to."""
        self._on_show = made, chosen
        return switched(made, chosen, control, ui.hidden("opened"))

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


def switched(made: Mapping[str, Replay], chosen: str, control: str, opened: str | None = None) -> Panel:
    others = [(replay, {control: label}) for label, replay in made.items() if label != chosen]
    return scene(made[chosen], others, opened=opened)


def real_ir(source: Module, replay: Replay) -> Panel:
    """Folded away under a scene."""
    module = replay.version.module
    return details("The same in real IR", listing(module, written=module is source))
