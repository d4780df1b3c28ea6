"""A kernel with its buffers in other kinds of memory: what goes wrong, and what gets cheaper."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import mlirlab
from mlirlab.ir import Module, count
from mlirlab.runtime import Schedule
from mlirlab.transforms.gpu.edits import make_argument, make_private, workgroup_buffers
from mlirlab.transforms.gpu.staging import stageable
from mlirlab.transforms.steps import Step, Transformed
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.panels import Mark, Panel, column, details, diff, grid, listing, note, row
from mlirlab_widgets.panels.panel import with_code_names
from mlirlab_widgets.panels.prose import NotApplicable
from mlirlab_widgets.views.parts.inputs import Running
from mlirlab_widgets.views.parts.kernel_runs import (
    ORDERS,
    Run,
    compared,
    contested,
    findings,
    run_kernels,
    traffic,
)
from mlirlab_widgets.views.parts.needs import has_launch
from mlirlab_widgets.views.parts.races import who

Edit = Callable[[Module, int], Transformed[Any]]
EDITS: dict[str, Edit | None] = {"workgroup": None, "an argument": make_argument, "private": make_private}
COPIES_SHOWN = 8


class WhatIf(Running):
    """Pass a workgroup buffer as a plain kernel argument, or make it private, and see what goes wrong.

    `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "What if"

    def frame(self, ui: Controls) -> Panel:
        source = ui.source(self.program, suits=has_launch)
        buffers = workgroup_buffers(source)
        if not buffers:
            raise NotApplicable("this view needs a gpu.launch or a gpu.func with a workgroup attribution")
        call = self.ask_call(ui, source, has_launch)
        names = [repr(buffer) for buffer in buffers]
        labels = {f"{name} ({n + 1})" if names.count(name) > 1 else name: n for n, name in enumerate(names)}
        number = ui.choice("buffer", "Buffer", labels) if len(labels) > 1 else 0
        edit = ui.choice("memory", f"{names[number]} is", EDITS)
        schedule = ui.choice("order", "Threads run", ORDERS)
        if edit:
            module, values, step = self.once(_edited, edit, source, number)
            code = diff(step.before, step.after, editor="source")
            head = note(with_code_names(f"**{step.title}.** {step.reason}"), "focus")
        else:
            module, values = source, [buffers[number]]
            code = listing(source, marks={values[0]: "definition"}, written=True, editor="source")
            head = note(f"**As written.** Each block has a `{names[number]}` of its own.", "focus")
        run = self.once(run_kernels, module, call, schedule)
        outputs, wrong = compared(self.once(run_kernels, source, call, Schedule()), run)
        pictures = row(code, column(outputs, _copies(run, values)), weights=(6, 5))
        return column(head, _verdict(run, wrong, bool(edit)), pictures, findings(run))


class Staging(Running):
    """Stage a launch's input buffers in workgroup memory, and count the reads and writes.

    `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Staging"

    def frame(self, ui: Controls) -> Panel:
        source = ui.source(self.program, suits=has_launch)
        offered = stageable(source)
        if not offered:
            raise NotApplicable("this view needs a gpu.launch with a buffer that it only reads")
        call = self.ask_call(ui, source, has_launch)
        offered = offered if ui.live else offered[:4]
        chosen = tuple(name for name in offered if ui.toggle(f"stage {name}", f"Stage {name}"))
        module = self.once(_staged, source, chosen)
        before, after = (self.once(run_kernels, each, call, Schedule()) for each in (source, module))
        outputs, wrong = compared(before, after)
        old, new = (run.record.counts["global"].reads for run in (before, after))
        change = f"fall from {old:,} to **{new:,}**" if new < old else f"go from {old:,} to **{new:,}**"
        change = f"stay at **{old:,}**" if old == new else change
        return column(
            note(f"Reads of global memory {change}.", "good" if new < old else "focus")
            if chosen
            else note(
                f"Nothing is staged, and the program reads **{old:,}** elements of global memory.", "focus"
            ),
            traffic({"before": before.record, "after": after.record} if chosen else {"": before.record}),
            _verdict(after, wrong, bool(chosen)),
            findings(after),
            diff(str(source), str(module), editor="source")
            if chosen
            else listing(source, written=True, editor="source"),
            details("The result", outputs),
        )


def _edited(edit: Edit, source: Module, number: int) -> tuple[Module, list[Any], Step]:
    result = edit(source, number)
    return result.module, list(result.evidence), result.steps[-1]


def _staged(module: Module, buffers: tuple[str, ...]) -> Module:
    return mlirlab.stage(module, *buffers).module if buffers else module


def _copies(run: Run, values: list[Any]) -> Panel:
    """Every buffer that has existed under that name, as its last user left it."""
    buffers = sorted((b for b in run.record.allocations if b.value in values), key=lambda b: b.thread.path)
    grids = []
    for buffer in buffers[:COPIES_SHOWN]:
        contents = run.record.memory[buffer]
        marks = [Mark(np.ma.getmaskarray(contents), "muted"), Mark(contested(buffer, run.races), "wrong")]
        grids.append(grid(contents, marks=marks, title=who(buffer.thread) or "all blocks"))
    some = f"; the first {COPIES_SHOWN} are shown" if len(buffers) > COPIES_SHOWN else ""
    name = f" named `{buffers[0].name}`" if buffers else ""
    return row(*grids, tight=True, title=f"**{count(len(buffers), 'buffer')}**{name}{some}")


def _verdict(run: Run, wrong: int, changed: bool) -> Panel | None:
    """The program as written, with its threads one by one, sets the standard."""
    if wrong:
        return note(f"The result differs in {count(wrong, 'element')}.", "wrong")
    if run.races:
        return note("In this order the result is the same, but no program may count on an order.", "wrong")
    text = "The result is the same, and there is no race." if changed else "There is no race."
    return None if run.record.error else note(text, "good")
