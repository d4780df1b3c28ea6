"""The memory of a GPU kernel, from barrier to barrier."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirlab.diagrams.index import Index
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Module, Op, count
from mlirlab.runtime import Access, Allocation, Phase, Race, Schedule
from mlirlab.tools.check.inputs import Call
from mlirlab.transforms.gpu.edits import barriers, remove_barrier
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.panels import Mark, Panel, column, details, grid, legend, listing, note, row
from mlirlab_widgets.views.parts.inputs import Running
from mlirlab_widgets.views.parts.kernel_runs import (
    ORDERS,
    Run,
    contested,
    findings,
    run_kernels,
    traffic,
)
from mlirlab_widgets.views.parts.needs import has_launch
from mlirlab_widgets.views.parts.races import line_of, who

STEPS = {True: 512, False: 32}
"""The most steps on the slider, in the lab and in a page."""
BLOCKS, BUFFERIZABLE = 4, 6
"""The most blocks, and the most global buffers, that are shown at a time."""
LABELLED = 16
"""In a buffer of at most so many elements, each says which threads touched it."""
SMALL = 48
"""So many elements fit beside the program. More go above it."""
GLOBAL = "**Global**: one for all"
MEANINGS: dict[Tone, str] = {
    "read": "read in this step",
    "write": "written in this step",
    "wrong": "race",
    "muted": "holds no defined value",
}


class MemoryView(Running):
    """Global, workgroup and private buffers, as each block goes from one barrier to the next.

    A barrier can be removed. `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Memory"

    def frame(self, ui: Controls) -> Panel:
        source = ui.source(self.program, suits=has_launch)
        call = self.ask_call(ui, source, has_launch)
        options: dict[str, int | None] = {"none": None}
        for number, op in enumerate(barriers(source)):
            label = line_of(op)
            while label in options:
                label += "′"
            options[label] = number
        gone = (
            ui.choice("removed", "Remove a barrier", options, resets=["step"]) if len(options) > 1 else None
        )
        orders = {name: ORDERS[name] for name in ("one by one", "backwards")}
        schedule = ui.choice("order", "Threads run", orders)
        copies, run = self.once(self.simulate, source, call, gone, schedule)
        phases = run.record.phases[: STEPS[ui.live]]
        step = ui.slider("step", "Step", range(len(phases) + 1), default=1)
        phase = phases[step - 1] if step else None

        turns = phase.turns if phase else ()
        accesses = [access for turn in turns for access in turn.accesses]
        tones = _op_tones(phase, accesses, run.races)
        removed = {} if gone is None else {barriers(source)[gone]: "removed"}
        marks: dict[Op, Tone] = {op: tones[copy] for op, copy in copies.items() if copy in tones}
        marks |= dict.fromkeys(removed, "muted")
        code = listing(self.once(Index, source), marks=marks, notes=removed, written=True, editor="source")
        small = sum(math.prod(buffer.shape) for buffer in (*_on_host(phases[0]), *phases[0].buffers)) <= SMALL
        memories = _memories(run, phases[:step], accesses, small) if step else _at_the_start(phases[0])
        key = legend({tone: text for tone, text in MEANINGS.items() if tone != "wrong" or run.races})
        more = f"The slider has the first {len(phases)} of {len(run.record.phases):,} steps."
        verdict = findings(run) or note(_all_clear(gone is not None), "good")
        return column(
            row(verdict, note(_caption(phase, run), "focus"), tight=True),
            column(row(code, memories, weights=(6, 5)), key)
            if small
            else column(memories, key, details("The program", code)),
            note(more, "muted") if len(phases) < len(run.record.phases) else None,
            details("Elements read and written in the whole run", traffic({"": run.record})),
        )

    def simulate(
        self, source: Module, call: Call, gone: int | None, schedule: Schedule
    ) -> tuple[dict[Any, Any], Run]:
        module, copies = source, {op: op for op in source.walk()}
        if gone is not None:
            edited = remove_barrier(source, gone)
            module, copies = edited.module, {op: edited.copies[op] for op in copies}
        return copies, run_kernels(module, call, schedule)


def _all_clear(removed: bool) -> str:
    return "There is no race on this input" + (", even without that barrier." if removed else ".")


def _caption(phase: Phase | None, run: Run) -> str:
    if phase is None:
        return "**Before the first block starts.** There is only global memory."
    several = f" of launch {phase.launch + 1}" if run.record.phases[-1].launch else ""
    end = f"the barrier on {line_of(phase.barrier)}" if phase.barrier else "the end of the kernel"
    return f"**{who(phase.block).capitalize()}{several}**: its threads have run up to {end}."


def _op_tones(phase: Phase | None, accesses: Sequence[Access], races: Sequence[Race]) -> dict[Op, Tone]:
    tones: dict[Op, Tone] = {access.op: "read" for access in accesses}
    tones |= {access.op: "write" for access in accesses if access.writes}
    tones |= {op: "wrong" for race in races for op in race.ops if op in tones}
    if phase and phase.barrier:
        tones[phase.barrier] = "focus"
    return tones


def _on_host(phase: Phase) -> list[Allocation]:
    return [b for b in phase.memory if "block" not in b.thread.kinds and b.kind != "result"]


def _at_the_start(first: Phase) -> Panel:
    grids = [
        grid(first.start[b], title=f"`{b.name}`") for b in _on_host(first)[:BUFFERIZABLE] if b in first.start
    ]
    return row(*grids, tight=True, title=GLOBAL)


def _memories(run: Run, so_far: Sequence[Phase], accesses: Sequence[Access], small: bool) -> Panel:
    """Unless the buffers are small, those that play no part in the last phase are folded away."""
    phase, touched = so_far[-1], defaultdict[Allocation, list[Access]](list)
    for access in accesses:
        touched[access.buffer].append(access)

    def shown(buffer: Allocation) -> Panel:
        marks = _marks(buffer, phase.memory[buffer], touched[buffer], run.races)
        title = f"`{buffer.name}`" + (f" of {who(buffer.thread)}" if buffer.thread.path else "")
        return grid(phase.memory[buffer], marks=marks, labels=_labels(buffer, touched[buffer]), title=title)

    on_host = _on_host(phase)
    in_use = [buffer for buffer in on_host if small or buffer in touched][:BUFFERIZABLE]
    blocks = list({p.block.path: p for p in so_far if p.launch == phase.launch}.values())[-BLOCKS:]
    shared = [b for block in blocks for b in block.buffers if b.thread.path == block.block.path]
    mine = [buffer for buffer in shared if small or buffer in phase.buffers]
    others = [buffer for buffer in (*on_host, *shared) if buffer not in (*in_use, *mine)][: 2 * BUFFERIZABLE]
    private = _private(phase, touched)
    own = (
        row(*map(shown, mine), tight=True, title="**Workgroup**: one for each block") if mine else None,
        row(*private, tight=True, title="**Private**: one for each thread") if private else None,
    )
    return column(
        row(*map(shown, in_use), tight=True, title=GLOBAL) if in_use else None,
        column(*own) if small else row(*own, tight=True),
        details("Buffers not used in this step", row(*map(shown, others), tight=True)) if others else None,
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
    for race in races:
        racing = _touched(buffer, [access for access in accesses if access.op in race.ops])
        marks.append(Mark(contested(buffer, [race]) & racing, "wrong"))
    return marks


def _labels(buffer: Allocation, accesses: Sequence[Access]) -> dict[tuple[int, ...], str]:
    threads: dict[tuple[int, ...], dict[str, None]] = defaultdict(dict)
    if math.prod(buffer.shape) > LABELLED:
        return {}
    for access in accesses:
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
