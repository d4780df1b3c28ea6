"""The threads of a parallel loop, and its results as they build up."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from mlirlab.diagrams.index import Index
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Error, Module, count
from mlirlab.runtime import Allocation, Schedule, ThreadId, Turn, trace
from mlirlab.tools.check.inputs import Call
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.panels import Mark, Panel, chip, column, grid, lanes, legend, listing, note, problem, row
from mlirlab_widgets.panels.prose import NotApplicable
from mlirlab_widgets.views.parts.inputs import Running, shown_arguments
from mlirlab_widgets.views.parts.needs import parallel_loops

ORDERS = {
    "forward": Schedule("forward"),
    "reverse": Schedule("reverse"),
    "shuffle A": Schedule("random", seed=1),
    "shuffle B": Schedule("random", seed=7),
}
WINDOW = 8
"""How many inserts the lanes show at a time."""


class ThreadView(Running):
    """Which slice each thread of an `scf.forall` writes, and the result as it builds up in a chosen order.

    `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Threads"

    def frame(self, ui: Controls) -> Panel:
        schedule = ui.choice("order", "Order", ORDERS)
        module = ui.source(self.program, suits=parallel_loops)
        call = self.ask_call(ui, module, parallel_loops)
        inserts, fault = self.once(self.inserts, module, call, schedule)
        done = ui.slider("done", "Inserts done", range(len(inserts) + 1), default=len(inserts))
        index = self.once(Index, module)
        results = list(dict.fromkeys(_target(turn) for turn in inserts))
        current = inserts[done - 1] if done else None
        grids = [_result(index, result, inserts, done) for result in results[:WINDOW]]
        overlap = sum(int(_contested(result, inserts).sum()) for result in results)
        meanings: dict[Tone, str] = {"write": "just written", "muted": "not written yet"}
        return column(
            listing(index, marks={current.op: "write"} if current else {}, written=True, editor="source"),
            row(_lanes(index, inserts, done), column(*grids), weights=(3, 2)),
            legend(meanings | ({"wrong": "overwritten by another thread"} if overlap else {})),
            problem(fault) if fault else _verdict(overlap, self.once(self.outcomes, module, call)),
            shown_arguments(module, call.function, call.arguments),
        )

    def inserts(self, module: Module, call: Call, schedule: Schedule) -> tuple[list[Turn], Error | None]:
        record = trace(module, call.function, *call.arguments, schedule=schedule, events=False)
        inserts = [turn for turn in record.turns if turn.accesses and _target(turn).kind == "result"]
        if not inserts:
            raise record.error or NotApplicable(
                "no thread inserts anything: this view needs an scf.forall with a result"
            )
        return inserts, record.error

    def outcomes(self, module: Module, call: Call) -> int:
        """How many different results the orders on offer give."""
        runs = (
            trace(module, call.function, *call.arguments, schedule=order, events=False)
            for order in ORDERS.values()
        )
        return len({tuple(np.asarray(result).tobytes() for result in run.results) for run in runs})


def _target(turn: Turn) -> Allocation:
    return turn.accesses[0].buffer


def _mask(turn: Turn) -> NDArray[np.bool_]:
    return np.asarray(turn.accesses[0].mask)


def _short(thread: ThreadId) -> str:
    return "T" + ".".join(map(str, thread.path))


def _contested(result: Allocation, inserts: list[Turn]) -> NDArray[np.bool_]:
    """The elements that more than one thread has written."""
    writer = np.full(result.shape, -1)
    contested = np.zeros(result.shape, bool)
    numbers: dict[ThreadId, int] = {}
    for turn in (turn for turn in inserts if _target(turn) is result):
        number, mask = numbers.setdefault(turn.thread, len(numbers)), _mask(turn)
        contested |= mask & (writer >= 0) & (writer != number)
        writer[mask] = number
    return contested


def _window(inserts: list[Turn], done: int) -> range:
    start = max(0, min(done - WINDOW // 2, len(inserts) - WINDOW))
    return range(start, min(len(inserts), start + WINDOW))


def _result(index: Index, result: Allocation, inserts: list[Turn], done: int) -> Panel:
    mine = [turn for turn in inserts[:done] if _target(turn) is result]
    writers = np.full(result.shape, "", object)
    for turn in mine:
        writers[_mask(turn)] = _short(turn.thread)
    marks = [Mark(writers == "", "muted")]
    marks += [
        Mark(_mask(inserts[at]), key=f"insert{at}")
        for at in _window(inserts, done)
        if _target(inserts[at]) is result
    ]
    if mine and mine[-1] is inserts[done - 1]:
        marks.append(Mark(_mask(mine[-1]), "write"))
    marks.append(Mark(_contested(result, mine), "wrong"))
    labels = {at: writer or "–" for at, writer in np.ndenumerate(writers)} if writers.size <= 256 else {}
    values = mine[-1].memory[result] if mine else result.initial
    name = index.name(result.value) if result.value else result.name
    return grid(values, marks=marks, labels=labels, title=f"`{name}`, and who wrote each element last")


def _lanes(index: Index, inserts: list[Turn], done: int) -> Panel:
    window = _window(inserts, done)
    rows: dict[str, list[Panel | None]] = {}
    for thread in sorted({inserts[at].thread for at in window}, key=lambda thread: thread.path):
        rows[_short(thread)] = [
            _chip(index, inserts[at], at, done) if inserts[at].thread == thread else None for at in window
        ]
    shown = (
        f" (inserts {window.start + 1} to {window.stop} of {len(inserts)})" if len(inserts) > WINDOW else ""
    )
    return lanes(rows, title=f"The slice that each thread writes; time runs to the right{shown}")


def _chip(index: Index, turn: Turn, at: int, done: int) -> Panel:
    tone: Tone | None = "write" if at == done - 1 else "muted" if at >= done else None
    return chip(
        f"`{_slice_text(_mask(turn))}`",
        tone,
        keys=[f"insert{at}", index.keys[turn.op]],
        click={"done": at + 1},
    )


def _slice_text(mask: NDArray[np.bool_]) -> str:
    """A slice in NumPy's notation."""
    if not mask.any():
        return "empty"
    parts = []
    for along in np.nonzero(np.atleast_1d(mask)):
        first, *rest = np.unique(along).tolist()
        stride = f":{rest[0] - first}" if rest and rest[0] - first > 1 else ""
        parts.append(f"{first}:{rest[-1] + 1}{stride}" if rest else str(first))
    return f"[{', '.join(parts)}]"


def _verdict(overlap: int, outcomes: int) -> Panel:
    tried = f"The {len(ORDERS)} orders here give {count(outcomes, 'different result')}."
    if overlap:
        clash = f"{count(overlap, 'element')} {'has' if overlap == 1 else 'have'} more than one writer"
        return note(f"{clash}. The last writer wins, and MLIR does not say who is last. {tried}", "wrong")
    if outcomes > 1:
        return note(f"No two inserts overlap, yet the threads affect one another. {tried}", "wrong")
    return note(f"No two threads write the same element, and all {len(ORDERS)} orders here agree.", "good")
