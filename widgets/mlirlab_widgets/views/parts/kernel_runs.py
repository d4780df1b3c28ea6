"""What the widgets about GPU kernels share: a run with its races, and pictures of both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import mlirlab
from mlirlab.ir import Error, Module, count
from mlirlab.runtime import Allocation, Race, Schedule, Trace, trace
from mlirlab.tools.check.inputs import Call
from mlirlab_widgets.panels import Mark, Panel, column, grid, note, problem, row, table
from mlirlab_widgets.panels.prose import NotApplicable
from mlirlab_widgets.views.parts.races import race_note
from mlirlab_widgets.views.parts.verdicts import differs

ORDERS = {
    "in lockstep": Schedule(interleave="lockstep"),
    "one by one": Schedule("forward"),
    "backwards": Schedule("reverse"),
}
RACES_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Run:
    record: Trace
    races: Sequence[Race]

    @property
    def outputs(self) -> dict[str, Any]:
        """The results, and the final contents of the arguments that were written."""
        written = {access.buffer for turn in self.record.turns for access in turn.accesses if access.writes}
        arguments = [buffer for buffer in self.record.allocations if buffer.kind == "argument"]
        results = {f"result {number}": result for number, result in enumerate(self.record.results)}
        return results or {f"`{a.name}`": self.record.memory[a] for a in arguments if a in written}


def run_kernels(module: Module, call: Call, schedule: Schedule) -> Run:
    record = trace(module, call.function, *call.arguments, schedule=schedule, events=False)
    if not record.phases:
        raise record.error or NotApplicable(
            "no GPU thread runs: this view needs a gpu.launch or a gpu.launch_func"
        )
    try:
        return Run(record, mlirlab.races(module, call.function, *call.arguments))
    except Error:
        return Run(record, [])  # the trace holds the error


def contested(buffer: Allocation, races: Sequence[Race]) -> Any:
    """The elements on which threads race, in this buffer or in another block's copy of it."""
    mask = np.zeros(buffer.shape, bool)
    for race in races:
        if (race.buffer.op, race.buffer.value, race.buffer.shape) == (buffer.op, buffer.value, buffer.shape):
            mask.reshape(-1)[race.addresses] = True
    return mask


def findings(run: Run) -> Panel | None:
    """The races and the error of a run; None if it has neither."""
    told = [race_note(race) for race in run.races[:RACES_SHOWN]]
    if len(run.races) > RACES_SHOWN:
        told.append(note(f"And {count(len(run.races) - RACES_SHOWN, 'more race')}.", "wrong"))
    if run.record.error:
        error = run.record.error  # after a race it is only a consequence, so its notes are left out
        told.append(problem(Error(error.message, error.span) if told else error))
    return column(*told) if told else None


def compared(expected: Run, actual: Run) -> tuple[Panel, int]:
    """The outputs of two runs side by side, and how many elements differ."""
    grids, wrong, outputs = [], 0, actual.outputs
    for name, wanted in expected.outputs.items():
        if name in outputs:
            mask = differs(wanted, outputs[name])
            wrong += int(mask.sum())
            grids.append(grid(outputs[name], marks=[Mark(mask, "wrong")], title=f"{name} at the end"))
            if mask.any():
                grids.append(grid(wanted, title="expected"))
    return row(*grids, tight=True), wrong


def traffic(records: dict[str, Trace]) -> Panel:
    """How many elements each run read and wrote in each kind of memory."""
    head = [f"{what} {name}".strip() for what in ("Reads", "Writes") for name in records]
    rows = [
        [space, *(f"{record.counts[space][kind]:,}" for kind in (0, 1) for record in records.values())]
        for space in ("global", "workgroup", "private")
    ]
    return table(["Memory", *head], rows)
