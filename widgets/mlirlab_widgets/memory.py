"""The memory of a GPU kernel, from barrier to barrier."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirlab.diagrams.index import Index, count
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Module
from mlirlab.runtime import Access, Allocation, Phase, Race, Schedule
from mlirlab.transforms.gpu.edits import barriers, remove_barrier
from mlirlab_widgets.controls import Controls, Program
from mlirlab_widgets.inputs import call_for
from mlirlab_widgets.kernel_runs import ORDERS, Run, findings, line_of, run_kernels, traffic, who
from mlirlab_widgets.panels import Mark, Panel, column, details, grid, legend, listing, note, row
from mlirlab_widgets.widget import Widget

STEPS = {True: 512, False: 32}
"""The most steps on the slider, in the lab and in a page."""
BLOCKS, BUFFERS = 4, 6
"""The most blocks, and the most global buffers, that are shown at a time."""
LABELLED = 16
"""In a buffer of at most so many elements, each says which threads touched it."""


class MemoryView(Widget):
    """Global, workgroup and private buffers, as each block goes from one barrier to the next.

    A barrier can be removed. `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Memory"

    def __init__(self, program: Program, *arguments: Any, function: str = "main") -> None:
        self.program, self.arguments, self.function = program, arguments, function

    def frame(self, ui: Controls) -> Panel:
        source = ui.source(self.program)
        options: dict[str, int | None] = {"none": None}
        for number, op in enumerate(barriers(source)):
            options[line_of(op) + "′" * (line_of(op) in options) * number] = number
        gone = (
            ui.choice("removed", "Remove a barrier", options, resets=["step"]) if len(options) > 1 else None
        )
        orders = {name: ORDERS[name] for name in ("one by one", "backwards")}
        schedule = ui.choice("order", "Threads run", orders)
        copies, run = self.once(self.simulate, source, gone, schedule)
        phases = run.record.phases[: STEPS[ui.live]]
        step = ui.slider("step", "Step", range(len(phases) + 1), default=1)
        phase = phases[step - 1] if step else None

        accesses = [access for turn in (phase.turns if phase else ()) for access in turn.accesses]
        marks: dict[Any, Tone] = {a.op: "read" for a in accesses} | {
            a.op: "write" for a in accesses if a.writes
        }
        marks |= {op: "wrong" for race in run.races for op in race.ops if op in marks}
        marks |= {phase.barrier: "focus"} if phase and phase.barrier else {}
        marks = {original: marks[copy] for original, copy in copies.items() if copy in marks}
        removed = {} if gone is None else {barriers(source)[gone]: "removed"}
        marks |= dict.fromkeys(removed, "muted")
        code = listing(self.once(Index, source), marks=marks, notes=removed, written=True, editor="source")
        meanings: dict[Tone, str] = {"read": "read in this step", "write": "written in this step"}
        return column(
            note(_caption(phase, run), "focus"),
            row(code, _memories(run, phases, step, accesses), weights=(6, 5)),
            legend(meanings | ({"wrong": "race"} if run.races else {}) | {"muted": "`?` is not defined"}),
            findings(run) or note(_all_clear(gone is not None), "good"),
            note(f"The slider has the first {len(phases)} of {len(run.record.phases):,} steps.", "muted")
            if len(phases) < len(run.record.phases)
            else None,
            details("Elements read and written in the whole run", traffic({"": run.record})),
        )

    def simulate(self, source: Module, gone: int | None, schedule: Schedule) -> tuple[dict[Any, Any], Run]:
        module, copies = source, {op: op for op in source.walk()}
        if gone is not None:
            edited = remove_barrier(source, gone)
            module, copies = edited.module, {op: edited.copies[op] for op in copies}
        return copies, run_kernels(module, call_for(module, self.arguments, self.function), schedule)


def _all_clear(removed: bool) -> str:
    return "There is no race on this input" + (", even without that barrier." if removed else ".")


def _caption(phase: Phase | None, run: Run) -> str:
    if phase is None:
        return "**Before the first block starts.** Only global memory exists."
    several = f" of launch {phase.launch + 1}" if run.record.phases[-1].launch else ""
    end = f"the barrier on {line_of(phase.barrier)}" if phase.barrier else "the end of the kernel"
    return f"**{who(phase.block).capitalize()}{several}**: its threads have run up to {end}."


def _memories(run: Run, phases: Sequence[Phase], step: int, accesses: Sequence[Access]) -> Panel:
    phase = phases[max(step - 1, 0)]
    touched: dict[Allocation, list[Access]] = defaultdict(list)
    for access in accesses:
        touched[access.buffer].append(access)

    def shown(buffer: Allocation, title: str) -> Panel:
        marks = _marks(buffer, phase.memory[buffer], touched[buffer], run.races)
        return grid(phase.memory[buffer], marks=marks, labels=_labels(buffer, touched[buffer]), title=title)

    on_host = [b for b in phase.memory if "block" not in b.thread.kinds and b.kind != "result"]
    on_host = [b for b in on_host if b in sorted(on_host, key=lambda b: b not in touched)[:BUFFERS]]
    if not step:
        first = phase.start
        grids = [grid(first[b], title=f"`{b.name}`") for b in on_host if b in first]
        return row(*grids, tight=True, title="**Global**: one for all")
    latest = {other.block.path: other for other in phases[:step] if other.launch == phase.launch}
    blocks = list(latest.values())[-BLOCKS:]
    shared = [
        shown(buffer, f"`{buffer.name}` of {who(block.block)}")
        for block in blocks
        for buffer in block.buffers
        if buffer.thread.path == block.block.path
    ]
    private = _private(phase, touched)
    return column(
        row(*(shown(b, f"`{b.name}`") for b in on_host), tight=True, title="**Global**: one for all"),
        row(*shared, tight=True, title="**Workgroup**: one for each block") if shared else None,
        row(*private, tight=True, title="**Private**: one for each thread") if private else None,
    )


def _touched(buffer: Allocation, accesses: Sequence[Access]) -> Any:
    mask = np.zeros(buffer.shape, bool)
    for access in accesses:
        mask.reshape(-1)[access.addresses] = True
    return mask


def _marks(
    buffer: Allocation, contents: Any, accesses: Sequence[Access], races: Sequence[Race]
) -> list[Mark]:
    marks = [
        Mark(np.ma.getmaskarray(contents), "muted"),
        Mark(_touched(buffer, accesses), "read"),
        Mark(_touched(buffer, [access for access in accesses if access.writes]), "write"),
    ]
    for race in (race for race in races if race.buffer.value is buffer.value):
        contested = np.isin(np.arange(contents.size), race.addresses).reshape(buffer.shape)
        marks.append(Mark(contested & _touched(buffer, [a for a in accesses if a.op in race.ops]), "wrong"))
    return marks


def _labels(buffer: Allocation, accesses: Sequence[Access]) -> dict[tuple[int, ...], str]:
    threads: dict[tuple[int, ...], dict[str, None]] = defaultdict(dict)
    for access in accesses if np.prod(buffer.shape) <= LABELLED else ():
        for element in access.elements:
            threads[element][f"T{access.thread.path[-1]}"] = None
    return {at: " ".join(names) if len(names) < 3 else f"{len(names)}×" for at, names in threads.items()}


def _private(phase: Phase, touched: dict[Allocation, list[Access]]) -> list[Panel]:
    """For each buffer that every thread has, all the copies in one grid."""
    copies: dict[Any, dict[tuple[int, ...], Allocation]] = defaultdict(dict)
    for buffer in phase.buffers:
        if buffer.thread.path != phase.block.path:
            copies[buffer.op, buffer.value, buffer.shape][buffer.thread.path] = buffer
    grids = []
    for by_thread in copies.values():
        buffers = [by_thread[path] for path in sorted(by_thread)]
        contents = [phase.memory[buffer] for buffer in buffers]
        marks = [_marks(b, each, touched[b], ()) for b, each in zip(buffers, contents, strict=True)]
        values, size = np.ma.stack(contents), contents[0].size
        width = 1 + max(buffer.thread.coordinates[-1][0] for buffer in buffers)
        shape = (-1, width) if size == 1 and len(buffers) % width == 0 else (len(buffers), size)
        stacked = [
            Mark(np.stack([mark.where for mark in kind]).reshape(shape), kind[0].tone)
            for kind in zip(*marks, strict=True)
        ]
        values = values.reshape(shape)
        owners = (f"T{buffer.thread.path[-1]}" for buffer in buffers for _ in range(size))
        title = f"`{buffers[0].name}` of {count(len(buffers), 'thread')} of {who(phase.block)}"
        labels = dict(zip(np.ndindex(*values.shape), owners, strict=True))
        grids.append(grid(values, marks=stacked, labels=labels, title=title))
    return grids
