"""Presets of the scene for threads, in an order that the learner chooses."""

import math
from collections import Counter
from typing import Any

from mlirlab.ir import Module, count
from mlirlab.releases import Release
from mlirlab.runtime import Schedule, ThreadId, Trace
from mlirlab.scene.replay import Replay
from mlirlab.tools.check.inputs import Call
from mlirlab.tools.scenes import on_buffers
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.panels import Panel, column
from mlirlab_widgets.panels.prose import NotApplicable
from mlirlab_widgets.panels.scene import race_verdict, scene
from mlirlab_widgets.views.parts.inputs import parallel_loops
from mlirlab_widgets.views.scene import Scene, Versions, real_ir

BY_HAND, MOST_BUTTONS = Schedule(stop=True), 8
BY_HAND_ON_A_PAGE = 100
"""With no kernel, the learner may choose the turns only if they can be taken in so many orders."""


class ThreadView(Scene):
    """A scene of the slices that the threads of an `scf.forall` write, in a chosen order.

    `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Threads"

    def __init__(self, program: Program, *arguments: Any, function: str | None = None) -> None:
        super().__init__(program, *arguments, versions={"": lambda module: module}, function=function)

    def frame(self, ui: Controls) -> Panel:
        schedule = self.ask_schedule(ui)
        module = ui.source(self.program, suits=parallel_loops)
        if not any(loop.results for loop in parallel_loops(module)):
            raise NotApplicable("no thread inserts anything: this view needs an scf.forall with a result")
        call = self.ask_call(ui, module, parallel_loops)
        made = self.play(module, call, self.once(self.make_versions, module), schedule)[""]
        replay = Replay(made.version, made.run, made.run, made.pairing)  # no order is more right than another
        return column(self.figure(ui, {"": replay}), race_verdict(replay), real_ir(module, replay))


class ScheduleExplorer(Scene):
    """A scene of threads on buffers. Choose a schedule, or each turn by hand.

    The program is bufferized by the rules of `release` until the learner turns privatization on, which
    takes those of MLIR 22. `arguments` are what `function` runs on; any that are missing are made up.
    """

    title = "Threads on memory"

    def __init__(
        self, program: Program, *arguments: Any, release: int | Release = 15, function: str | None = None
    ) -> None:
        versions = {"shared": lambda it: on_buffers(it, release), "private": lambda it: on_buffers(it, 22)}
        super().__init__(program, *arguments, versions=versions, function=function)

    def frame(self, ui: Controls) -> Panel:
        private = ui.toggle("private", "Privatize", resets=["turns"])
        chosen, other = ("private", "shared") if private else ("shared", "private")
        module = ui.source(self.program, suits=parallel_loops)
        if not parallel_loops(module):
            raise NotApplicable("no thread ever starts: this view needs an scf.forall")
        call, versions = self.ask_call(ui, module, parallel_loops), self.once(self.make_versions, module)
        usual = self.play(module, call, versions, Schedule())
        whole = usual[chosen].run.trace
        if error := usual[chosen].meaning.outcome.error:
            raise error
        if not whole.threads:
            raise whole.error or NotApplicable(f"no thread ever starts in `@{call.function}` on these inputs")

        by_hand = ui.live or all(_has_few_orders(replay.run.trace) for replay in usual.values())
        schedule = self.ask_schedule(ui, "schedule", more={"by hand": BY_HAND} if by_hand else {})
        made = usual if schedule is BY_HAND else self.play(module, call, versions, schedule)
        replay = made[chosen]
        if schedule is BY_HAND:
            replay = self.by_hand(ui, module, call, ((chosen, replay.version),), whole)
        extra = count(whole.bytes_allocated - usual[other].run.trace.bytes_allocated, "byte")
        cost = f" Privatizing costs {extra}, for {count(len(_turns(whole)), 'thread')}." if private else ""
        self._on_show = made, chosen
        switch = made[other], {"private": not private, "turns": None}
        figure = scene(replay, [switch], schedule is BY_HAND, ui.hidden("opened"))
        return column(figure, race_verdict(replay, cost), real_ir(module, replay))

    def by_hand(self, ui: Controls, module: Module, call: Call, version: Versions, whole: Trace) -> Replay:
        """The control `turns` holds the place in the queue of each thread that was chosen so far."""
        chosen = ui.hidden("turns")
        paths: tuple[tuple[int, ...], ...] = ()
        (replay,) = self.play(module, call, version, BY_HAND).values()
        for place in (int(digit) for digit in chosen if digit.isdecimal()):
            if place < len(waiting := replay.run.outcome.waiting):
                paths += (waiting[place][0].path,)
                (replay,) = self.play(module, call, version, Schedule(turns=paths, stop=True)).values()
        places = {
            thread: place for place, (thread, _) in enumerate(replay.run.outcome.waiting[:MOST_BUTTONS])
        }
        for thread in sorted({*places, *list(_turns(whole))[:MOST_BUTTONS]}, key=lambda thread: thread.path):
            ui.button(f"Advance {thread}", {"turns": f"{chosen}{places.get(thread)}"}, thread in places)
        ui.button("Undo", {"turns": chosen[:-1] or None}, enabled=bool(chosen))
        replay.races = whole.races
        return replay


def _turns(trace: Trace) -> Counter[ThreadId]:
    return Counter(turn.thread for turn in trace.turns if turn.thread.path)


def _has_few_orders(trace: Trace) -> bool:
    turns = _turns(trace)
    if turns.total() > BY_HAND_ON_A_PAGE:
        return False
    return (
        math.factorial(turns.total()) // math.prod(map(math.factorial, turns.values())) <= BY_HAND_ON_A_PAGE
    )
