"""Presets of the scene for a GPU kernel: without a barrier, with another kind of memory, and with staging."""

from typing import Any

import mlirlab
from mlirlab.ir import Module
from mlirlab.runtime import Schedule, Trace
from mlirlab.tools.check.inputs import Call
from mlirlab.tools.scenes import run_of
from mlirlab.transforms.gpu import edits
from mlirlab.transforms.gpu.staging import stageable
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.panels import Panel, column, details, diff, listing, note, row, table
from mlirlab_widgets.panels.prose import NotApplicable
from mlirlab_widgets.panels.scene import line_of, race_verdict, verdict
from mlirlab_widgets.views.parts.inputs import has_launch
from mlirlab_widgets.views.scene import Scene, Versions, as_versions, real_ir


class MemoryView(Scene):
    """A scene of global, workgroup and private buffers, in which a barrier can be removed.

    `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Memory"

    def __init__(self, program: Program, *arguments: Any, function: str | None = None) -> None:
        super().__init__(program, *arguments, function=function)

    def frame(self, ui: Controls) -> Panel:
        source = ui.source(self.program, suits=has_launch)
        if not has_launch(source):
            raise NotApplicable("no GPU thread runs: this view needs a gpu.launch or a gpu.launch_func")
        call = self.ask_call(ui, source, has_launch)
        options: dict[str, int | None] = {"none": None}
        for number, op in enumerate(edits.barriers(source)):
            label = line_of(op)
            while label in options:
                label += "′"
            options[label] = number
        gone = ui.choice("removed", "Remove a barrier", options) if len(options) > 1 else None
        replay = self.play(source, call, self.once(_without_barrier, source, gone), self.ask_schedule(ui))[""]
        needless = " That holds even without that barrier." if gone is not None and not replay.races else ""
        warning = race_verdict(replay, needless) if replay.races or not replay.run.outcome.error else None
        traffic = details("Elements read and written in the whole run", _traffic({"": replay.run.trace}))
        return column(
            self.figure(ui, {"": replay}), warning, row(traffic, real_ir(source, replay), tight=True)
        )


def _without_barrier(source: Module, number: int | None) -> Versions:
    return as_versions({"": source if number is None else edits.remove_barrier(source, number)})


class WhatIf(Scene):
    """A scene in which a workgroup buffer becomes a plain kernel argument, or private.

    `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "What if"

    def __init__(self, program: Program, *arguments: Any, function: str | None = None) -> None:
        super().__init__(program, *arguments, schedule=Schedule(interleave="lockstep"), function=function)

    def frame(self, ui: Controls) -> Panel:
        source = ui.source(self.program, suits=has_launch)
        names = [repr(buffer) for buffer in edits.workgroup_buffers(source)]
        if not names:
            raise NotApplicable("this view needs a gpu.launch or a gpu.func with a workgroup attribution")
        call = self.ask_call(ui, source, has_launch)
        labels = {f"{name} ({n + 1})" if names.count(name) > 1 else name: n for n, name in enumerate(names)}
        number = ui.choice("buffer", "Buffer", labels) if len(labels) > 1 else 0
        memory = ui.choice("memory", f"{names[number]} is", ["workgroup", "an argument", "private"])
        made = self.play(source, call, self.once(_in_each_memory, source, number), self.ask_schedule(ui))
        replay = made[memory]
        return column(self.figure(ui, made, memory, "memory"), race_verdict(replay), real_ir(source, replay))


def _in_each_memory(source: Module, number: int) -> Versions:
    argument, private = edits.make_argument(source, number), edits.make_private(source, number)
    return as_versions({"workgroup": source, "an argument": argument, "private": private})


class Staging(Scene):
    """Stage a launch's input buffers in workgroup memory, and count the reads and writes.

    `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Staging"

    def __init__(self, program: Program, *arguments: Any, function: str | None = None) -> None:
        super().__init__(program, *arguments, function=function)

    def frame(self, ui: Controls) -> Panel:
        source = ui.source(self.program, suits=has_launch)
        offered = stageable(source)
        if not offered:
            raise NotApplicable("this view needs a gpu.launch with a buffer that it only reads")
        call = self.ask_call(ui, source, has_launch)
        offered = offered if ui.live else offered[:4]
        chosen = tuple(name for name in offered if ui.toggle(f"stage {name}", f"Stage {name}"))
        return self.once(self.show, source, call, chosen)

    def show(self, source: Module, call: Call, chosen: tuple[str, ...]) -> Panel:
        before = self.once(run_of, call, source, Schedule()).trace
        old = before.counts["global"].reads
        if not chosen:
            said = note(
                f"Nothing is staged, and the program reads **{old:,}** elements of global memory.", "focus"
            )
            return column(said, _traffic({"": before}), details("The program", listing(source, written=True)))
        module = mlirlab.stage(source, *chosen).module
        replay = self.play(source, call, as_versions({"": module}), Schedule())[""]
        after = replay.run.trace
        new = after.counts["global"].reads
        change = f"stay at **{old:,}**"
        if new != old:
            change = f"{'fall' if new < old else 'rise'} from {old:,} to **{new:,}**"
        return column(
            note(f"Reads of global memory {change}.", "good" if new < old else "focus"),
            _traffic({"before": before, "after": after}),
            verdict(replay),
            race_verdict(replay),
            details("What staging changes", diff(str(source), str(module))),
        )


def _traffic(records: dict[str, Trace]) -> Panel:
    """How many elements each run read and wrote in each kind of memory."""
    head = [f"{what} {name}".strip() for what in ("Reads", "Writes") for name in records]
    rows = [
        [space, *(f"{record.counts[space][kind]:,}" for kind in (0, 1) for record in records.values())]
        for space in ("global", "workgroup", "private")
    ]
    return table(["Memory", *head], rows)
