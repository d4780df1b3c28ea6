"""Threads taking turns on memory, with privatization and without."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import mlirlab
from mlirlab.diagrams.index import Index, short_name
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Module, count
from mlirlab.releases import Release
from mlirlab.runtime import Access, Allocation, Race, Schedule, ThreadId, Trace, Turn, racing, trace
from mlirlab.runtime.racing import Clash
from mlirlab.tools.check.inputs import Call
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.panels import (
    Mark,
    Panel,
    chip,
    column,
    details,
    grid,
    lanes,
    legend,
    listing,
    note,
    problem,
    row,
)
from mlirlab_widgets.panels.prose import NotApplicable
from mlirlab_widgets.views.parts.inputs import Running
from mlirlab_widgets.views.parts.needs import parallel_loops
from mlirlab_widgets.views.parts.races import race_note
from mlirlab_widgets.views.parts.verdicts import differs, expected_and_actual

SCHEDULES = {
    "one after another": Schedule(),
    "reversed": Schedule("reverse"),
    "in lockstep": Schedule(interleave="lockstep"),
}
OPTIONS = {"allow_return_allocs_from_loops": True, "function_boundary_type_conversion": "identity-layout-map"}
Clashes = dict[Access, Clash]
BY_HAND = "by hand"
WINDOW = 8
"""How many turns, buffers and buttons are shown at a time."""
BY_HAND_ON_A_PAGE = 100
"""With no kernel, the learner may choose the turns only if they can be taken in so many orders."""


@dataclass(frozen=True, eq=False)
class _Compiled:
    module: Module
    call: tuple[Any, ...]
    expected: tuple[Any, ...]
    races: list[Race]
    usual: Trace


class ScheduleExplorer(Running):
    """A lane for each thread over a picture of memory. Scrub a schedule, or choose each turn by hand.

    The program is bufferized by the rules of `release` until the learner turns privatization on, which
    takes those of MLIR 22. `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Threads on memory"

    def __init__(
        self, program: Program, *arguments: Any, release: int | Release = 15, function: str | None = None
    ) -> None:
        super().__init__(program, *arguments, function=function)
        self.release = release

    def frame(self, ui: Controls) -> Panel:
        private = ui.toggle("private", "Privatize", resets=["turns", "done"])
        module = ui.source(self.program, suits=parallel_loops)
        if not parallel_loops(module):
            raise NotApplicable("no thread ever starts: this view needs an scf.forall")
        call = self.ask_call(ui, module, parallel_loops)
        both = [self.once(self.compile, module, call, release) for release in (self.release, 22)]
        compiled = both[private]
        by_hand = ui.live or all(_orders(one.usual) <= BY_HAND_ON_A_PAGE for one in both)
        options = [*SCHEDULES, BY_HAND] if by_hand else list(SCHEDULES)
        name = ui.choice("schedule", "Schedule", options, resets=["turns", "done"])
        if name == BY_HAND:
            record = self.by_hand(ui, compiled)
            done = len(record.turns)
        else:
            record = self.once(_run, compiled, SCHEDULES[name])
            done = ui.slider("done", "Turns taken", range(len(record.turns) + 1), default=len(record.turns))
        index = self.once(Index, compiled.module)
        taken, clashes = record.turns[:done], self.once(_clashes, compiled, record)
        over = done == len(record.turns) and not record.waiting
        return column(
            _lanes(index, record, clashes, done, clickable=name != BY_HAND),
            _memory(record, clashes, taken),
            legend({"read": "just read", "write": "just written", "wrong": "another thread wrote it last"}),
            _outcome(compiled, record) if over else _moment(clashes, taken),
            _costs(compiled, both[False]),
            listing(index, marks={taken[-1].op: "focus"} if taken else {}, title="On buffers"),
        )

    def compile(self, module: Module, made: Call, release: int | Release) -> _Compiled:
        call = made.function, *made.arguments
        on_tensors = trace(module, *call, events=False)
        if on_tensors.error and not on_tensors.results:
            raise on_tensors.error
        buffers = mlirlab.bufferize(module, release, **OPTIONS).module
        usual = trace(buffers, *call, events=False)
        if not usual.threads:
            raise usual.error or NotApplicable(f"no thread ever starts in `@{made.function}` on these inputs")
        return _Compiled(buffers, call, on_tensors.results, mlirlab.races(buffers, *call), usual)

    def by_hand(self, ui: Controls, compiled: _Compiled) -> Trace:
        """The control `turns` holds the place in the queue of each thread that was chosen so far."""
        chosen = ui.hidden("turns")
        paths: tuple[tuple[int, ...], ...] = ()
        record = self.once(_run, compiled, Schedule(stop=True))
        for place in (int(digit) for digit in chosen if digit.isdecimal()):
            if place < len(record.waiting):
                paths += (record.waiting[place][0].path,)
                record = self.once(_run, compiled, Schedule(turns=paths, stop=True))
        places = {thread: place for place, (thread, _) in enumerate(record.waiting[:WINDOW])}
        for thread in sorted({*places, *_workers(compiled.usual)[:WINDOW]}, key=lambda thread: thread.path):
            ui.button(f"Advance {thread}", {"turns": f"{chosen}{places.get(thread)}"}, thread in places)
        ui.button("Undo", {"turns": chosen[:-1] or None}, enabled=bool(chosen))
        return record


def _run(compiled: _Compiled, schedule: Schedule) -> Trace:
    return trace(compiled.module, *compiled.call, schedule=schedule, events=False)


def _workers(record: Trace) -> list[ThreadId]:
    return list(dict.fromkeys(turn.thread for turn in record.turns if turn.thread.path))


def _orders(record: Trace) -> int:
    """In how many orders the threads can take their turns, as far as it matters here."""
    turns = Counter(turn.thread for turn in record.turns[:BY_HAND_ON_A_PAGE] if turn.thread.path)
    return math.factorial(turns.total()) // math.prod(map(math.factorial, turns.values()))


def _lanes(index: Index, record: Trace, clashes: Clashes, done: int, clickable: bool) -> Panel:
    start = max(0, min(done - WINDOW // 2, len(record.turns) - WINDOW))
    window = list(enumerate(record.turns))[start : start + WINDOW]
    threads = {turn.thread for _, turn in window} | {thread for thread, _ in record.waiting[:WINDOW]}
    rows: dict[ThreadId, list[Panel | None]] = {t: [] for t in sorted(threads, key=lambda t: t.path)}
    for at, turn in window:
        clash = any(access in clashes for access in turn.accesses)
        tone: Tone | None = (
            "muted" if at >= done else "wrong" if clash else "focus" if at == done - 1 else None
        )
        click = {"done": at + 1} if clickable else None
        label = chip(_verb(turn), tone, keys=[index.keys[turn.op], f"turn{at}"], click=click)
        for thread, chips in rows.items():
            chips.append(label if thread == turn.thread else None)
    for thread, op in record.waiting[:WINDOW]:
        rows[thread].append(chip(f"next: {_last_word(op.name)}", "muted", keys=[index.keys[op]]))
    span = f" (turns {start + 1} to {start + len(window)})" if len(record.turns) > WINDOW else ""
    return lanes({str(t): chips for t, chips in rows.items()}, title=f"Time runs to the right{span}")


def _verb(turn: Turn) -> str:
    reads, writes = ({a.buffer.name for a in turn.accesses if a.writes == side} for side in (False, True))
    return _last_word(turn.op.name) + (f" → `{min(writes)}`" if writes and reads - writes else "")


def _last_word(name: str) -> str:
    return name.rpartition(".")[2]


def _writers(buffer: Allocation, turns: Sequence[Turn]) -> Any:
    """For each element, the thread that wrote it last, or None."""
    writers = np.full(buffer.shape, None, object)
    for turn in turns:
        for access in (access for access in turn.accesses if access.buffer is buffer and access.writes):
            writers[access.mask] = turn.thread
    return writers


def _clashes(compiled: _Compiled, record: Trace) -> Clashes:
    return racing.clashes((access for turn in record.turns for access in turn.accesses), compiled.races)


def _memory(record: Trace, clashes: Clashes, taken: Sequence[Turn]) -> Panel:
    memory = taken[-1].memory if taken else {a: a.initial for a in record.allocations if not a.thread.path}
    latest = taken[-1].accesses if taken else ()
    touched = [access.buffer for access in latest]
    shown = {*sorted(memory, key=lambda buffer: buffer not in touched)[:WINDOW]}
    grids = []
    for buffer in sorted(filter(shown.__contains__, memory), key=lambda buffer: buffer.thread.path):
        marks = []
        for access in (access for access in latest if access.buffer is buffer):
            marks.append(Mark(access.mask, "write" if access.writes else "read", f"turn{len(taken) - 1}"))
            if access in clashes:
                marks.append(Mark(clashes[access].where, "wrong"))
        writers = np.ndenumerate(_writers(buffer, taken)) if math.prod(buffer.shape) <= 256 else ()
        labels = {
            at: f"T{'.'.join(map(str, writer.path))}" for at, writer in writers if writer and writer.path
        }
        owner = f"of {buffer.thread}" if buffer.thread.path else "shared"
        grids.append(grid(memory[buffer], marks=marks, labels=labels, title=f"`{buffer.name}`, {owner}"))
    return row(*grids, tight=True)


def _moment(clashes: Clashes, taken: Sequence[Turn]) -> Panel:
    if not taken:
        return note("No thread has touched memory yet.", "muted")
    turn = taken[-1]
    for access in turn.accesses:
        if access in clashes:
            rival = clashes[access].rival
            verb = "overwrites" if access.writes else "reads"
            return note(f"Now {turn.thread} {verb} what {rival} left in `{access.buffer.name}`.", "wrong")
    deeds = " and ".join(f"{'writes' if a.writes else 'reads'} `{a.buffer.name}`" for a in turn.accesses)
    return note(f"Now {turn.thread} {deeds}, with `{short_name(turn.op)}`.", "focus")


def _outcome(compiled: _Compiled, record: Trace) -> Panel:
    if record.error:
        return problem(record.error)
    pairs = [pair for pair in zip(compiled.expected, record.results, strict=False) if differs(*pair).any()]
    if not pairs:
        luck = " That is luck: try another." if compiled.races else ""
        return note(f"This schedule gives the right result.{luck}", "good")
    wrong = sum(int(differs(*pair).sum()) for pair in pairs)
    verdict = note(f"This schedule gets {count(wrong, 'element')} wrong.", "wrong")
    return column(verdict, *(expected_and_actual(*pair) for pair in pairs))


def _costs(compiled: _Compiled, shared: _Compiled) -> Panel:
    extra = compiled.usual.bytes_allocated - shared.usual.bytes_allocated
    threads = count(len(_workers(compiled.usual)), "thread")
    cost = f" Privatizing costs {count(extra, 'byte')}, for {threads}." if compiled is not shared else ""
    if not compiled.races:
        return note(f"No race, under any schedule, for these inputs.{cost}", "good")
    found = (race_note(race, str, tone=None) for race in compiled.races[:WINDOW])
    return column(
        note(f"The program has {count(len(compiled.races), 'race')}.{cost}", "wrong"),
        details("Which?", *found),
    )
