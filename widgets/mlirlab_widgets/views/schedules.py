"""The threads of a parallel loop in several orders, on tensors and on buffers."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mlirlab.ir import Module, count
from mlirlab.releases import Release
from mlirlab.runtime import Race, Schedule, ThreadId, Trace
from mlirlab.runtime.judge import Judge
from mlirlab.runtime.running import Outcome
from mlirlab.tools.check.inputs import Call
from mlirlab.tools.scene.recording import Run
from mlirlab.tools.scene.replay import Replay, Version
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.panels import Panel, column, note
from mlirlab_widgets.panels.prose import NotApplicable
from mlirlab_widgets.panels.scene import scene
from mlirlab_widgets.views.parts.inputs import Running, parallel_loops
from mlirlab_widgets.views.parts.replays import on_buffers, race_verdict, real_ir

SCHEDULES = {
    "one after another": Schedule(),
    "reversed": Schedule("reverse"),
    "in lockstep": Schedule(interleave="lockstep"),
}
ORDERS = {
    "forward": Schedule("forward"),
    "reverse": Schedule("reverse"),
    "shuffle A": Schedule("random", seed=1),
    "shuffle B": Schedule("random", seed=7),
}
BY_HAND, MOST_BUTTONS = "by hand", 8
BY_HAND_ON_A_PAGE = 100
"""With no kernel, the learner may choose the turns only if they can be taken in so many orders."""


@dataclass(frozen=True, eq=False)
class _Compiled:
    version: Version
    call: Call
    meaning: Run
    races: list[Race]
    usual: Trace

    def replay(self, schedule: Schedule) -> Replay:
        run = Run(self.version.module, self.call, schedule)
        return Replay(self.version, run, self.meaning, races=self.races)

    @property
    def turns(self) -> Counter[ThreadId]:
        return Counter(turn.thread for turn in self.usual.turns if turn.thread.path)

    @property
    def has_few_orders(self) -> bool:
        if self.turns.total() > BY_HAND_ON_A_PAGE:
            return False
        each = math.prod(map(math.factorial, self.turns.values()))
        return math.factorial(self.turns.total()) // each <= BY_HAND_ON_A_PAGE


class ScheduleExplorer(Running):
    """A scene of threads on buffers. Choose a schedule, or each turn by hand.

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
        private = ui.toggle("private", "Privatize", resets=["turns"])
        module = ui.source(self.program, suits=parallel_loops)
        if not parallel_loops(module):
            raise NotApplicable("no thread ever starts: this view needs an scf.forall")
        call = self.ask_call(ui, module, parallel_loops)
        both = [self.once(self.compile, module, call, release) for release in (self.release, 22)]
        compiled, other = both[private], both[not private]
        by_hand = ui.live or all(each.has_few_orders for each in both)
        name = ui.choice("schedule", "Schedule", [*SCHEDULES, *[BY_HAND] * by_hand], resets=["turns"])
        schedule = SCHEDULES.get(name, Schedule())
        replay = self.by_hand(ui, compiled) if name == BY_HAND else self.once(compiled.replay, schedule)
        switch = self.once(other.replay, schedule), {"private": not private, "turns": None}
        extra = count(compiled.usual.bytes_allocated - other.usual.bytes_allocated, "byte")
        cost = f" Privatizing costs {extra}, for {count(len(compiled.turns), 'thread')}." if private else ""
        figure = scene(replay, [switch], at_end=name == BY_HAND)
        return column(figure, race_verdict(replay, cost), real_ir(module, replay))

    def compile(self, module: Module, call: Call, release: int | Release) -> _Compiled:
        meaning = Run(module, call, Schedule())
        if meaning.outcome.error:
            raise meaning.outcome.error
        version = Version.of(on_buffers(module, release))
        usual = call.trace(version.module)
        if not usual.threads:
            raise usual.error or NotApplicable(f"no thread ever starts in `@{call.function}` on these inputs")
        return _Compiled(version, call, meaning, Run(version.module, call, Schedule()).races, usual)

    def by_hand(self, ui: Controls, compiled: _Compiled) -> Replay:
        """The control `turns` holds the place in the queue of each thread that was chosen so far."""
        chosen = ui.hidden("turns")
        paths: tuple[tuple[int, ...], ...] = ()
        replay = self.once(compiled.replay, Schedule(stop=True))
        for place in (int(digit) for digit in chosen if digit.isdecimal()):
            if place < len(waiting := replay.run.outcome.waiting):
                paths += (waiting[place][0].path,)
                replay = self.once(compiled.replay, Schedule(turns=paths, stop=True))
        waiting = replay.run.outcome.waiting[:MOST_BUTTONS]
        places = {thread: place for place, (thread, _) in enumerate(waiting)}
        for thread in sorted({*places, *list(compiled.turns)[:MOST_BUTTONS]}, key=lambda thread: thread.path):
            ui.button(f"Advance {thread}", {"turns": f"{chosen}{places.get(thread)}"}, thread in places)
        ui.button("Undo", {"turns": chosen[:-1] or None}, enabled=bool(chosen))
        return replay


class ThreadView(Running):
    """A scene of the slices that the threads of an `scf.forall` write, in a chosen order.

    `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Threads"

    def frame(self, ui: Controls) -> Panel:
        order = ui.choice("order", "Order", list(ORDERS))
        module = ui.source(self.program, suits=parallel_loops)
        if not any(loop.results for loop in parallel_loops(module)):
            raise NotApplicable("no thread inserts anything: this view needs an scf.forall with a result")
        made = self.once(self.replays, module, self.ask_call(ui, module, parallel_loops))
        replay = made[order]
        contested = {(t.cells, t.addresses[at]) for t in replay.run.touches if t.writes for at in t.contested}
        outcomes = _different_results([each.run.outcome for each in made.values()])
        tried = f"The {len(ORDERS)} orders here give {count(outcomes, 'different result')}."
        agree = f"No two threads write the same element, and all {len(ORDERS)} orders here agree."
        verdict = note(agree, None if replay.races or replay.has_undefined_output else "good")
        if contested:
            said = f"More than one thread writes {count(len(contested), 'element')}."
            verdict = note(f"{said} MLIR does not say which is last. {tried}", "wrong")
        elif outcomes > 1:
            verdict = note(f"No two inserts overlap, yet the threads affect one another. {tried}", "wrong")
        return column(scene(replay), verdict if replay.outputs else None, real_ir(module, replay))

    def replays(self, module: Module, call: Call) -> dict[str, Replay]:
        """No order is more right than another, so each run is its own measure."""
        runs = {name: Run(module, call, order) for name, order in ORDERS.items()}
        return {name: Replay(Version.of(module), run, run) for name, run in runs.items()}


def _different_results(outcomes: Sequence[Outcome]) -> int:
    judge, different = Judge(outcomes[0].function, outcomes[0].function), list[Outcome]()
    for outcome in outcomes:
        if not any(judge.agree(outcome, earlier) for earlier in different):
            different.append(outcome)
    return len(different)
