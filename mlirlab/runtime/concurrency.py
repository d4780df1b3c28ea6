"""Runs many threads, one at a time, in the order that a schedule gives.

A thread runs until it yields a request. It then waits: for its turn, at a barrier, or for the threads
that it has started.
"""

from __future__ import annotations

import heapq
import itertools
import random
from dataclasses import dataclass, field
from typing import Any

from mlirlab.interfaces.semantics.memory import ThreadId
from mlirlab.interfaces.semantics.numbers import Fault
from mlirlab.interfaces.semantics.protocol import Barrier, Fork, Pause, Running, Values
from mlirlab.ir import Error, Op
from mlirlab.runtime.interpreter import Interpreter
from mlirlab.runtime.schedule import Path, Schedule, path_text


@dataclass(eq=False)
class ScheduledThread:
    """A thread, and what it is waiting for."""

    thread: Interpreter
    running: Running
    group: Group | None = None
    rank: tuple[int, ...] = ()
    """Its place in the schedule's order."""
    request: Pause | Barrier | Fork | None = None


@dataclass(eq=False)
class Group:
    """The threads of one parallel loop, or of one GPU block."""

    parent: ScheduledThread
    members: list[ScheduledThread] = field(default_factory=list)
    arrived: int = 0
    """How many are at a barrier or have ended."""


class Scheduler:
    """Drives one run."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.rng = random.Random(schedule.seed)
        self.free: list[ScheduledThread] = []
        """Threads that can go on without touching memory; the last goes first."""
        self.waiting: dict[Path, ScheduledThread] = {}
        """Threads whose next op is a turn."""
        self.queue: list[tuple[Any, int, ScheduledThread, int]] = []
        self.now: float = 0
        """The round of a lockstep schedule, or the time of a random one."""
        self.tickets = itertools.count()
        self.results: Values | None = None

    def run(self, main: Interpreter, running: Running) -> Values | None:
        """What the main thread gives; None if the schedule stops before its end."""
        self.free.append(ScheduledThread(main, running))
        named = iter(self.schedule.turns)
        while True:
            while self.free:
                self._advance(self.free.pop())
            path = next(named, None)
            if path is None and (self.schedule.stop or not self.waiting):
                return self.results
            task = self._next_in_queue() if path is None else self._named(path)
            del self.waiting[task.thread.id.path]
            self._advance(task)

    def _advance(self, task: ScheduledThread) -> None:
        try:
            task.request = next(task.running)
        except StopIteration as end:
            task.request = None
            if task.group is None:
                self.results = end.value
        if isinstance(task.request, Pause):
            self.waiting[task.thread.id.path] = task
            entry = self._priority(task), next(self.tickets), task, task.thread.turns_taken
            heapq.heappush(self.queue, entry)
        elif isinstance(task.request, Fork):
            self._fork(task, task.request)
        elif task.group:
            task.group.arrived += 1
            if task.group.arrived == len(task.group.members):
                self._meet(task.group)

    def _priority(self, task: ScheduledThread) -> Any:
        thread, interleave = task.thread, self.schedule.interleave
        delayed = self.schedule.delay == (thread.id.path, thread.turns_taken)
        if interleave == "random":  # waiting times drawn this way make each thread equally likely next
            return delayed, self.now + self.rng.expovariate(1)
        return delayed, self.now + 1 if interleave else 0, task.rank

    def _next_in_queue(self) -> ScheduledThread:
        while True:
            priority, _, task, turn = heapq.heappop(self.queue)
            if isinstance(task.request, Pause) and task.thread.turns_taken == turn:  # else taken by name
                self.now = priority[1]
                return task

    def _named(self, path: Any) -> ScheduledThread:
        if path not in self.waiting:
            ready = ", ".join(map(path_text, sorted(self.waiting)[:16])) or "none"
            raise Error(f"the schedule gives a turn to thread {path_text(path)}; ready: {ready}")
        return self.waiting[path]

    def _fork(self, parent: ScheduledThread, fork: Fork) -> None:
        outer, group = parent.thread, Group(parent)
        try:
            outer.machine.count(len(fork.points))
        except Fault as fault:
            raise outer.located(fork.op, fault) from fault
        for rank, number in enumerate(self.schedule.arrange(len(fork.points), self.rng)):
            point = fork.points[number]
            path, coordinates = (*outer.id.path, number), (*outer.id.coordinates, point)
            id = ThreadId(path, coordinates, (*outer.id.kinds, fork.kind))
            thread = Interpreter(outer.machine, id, outer)
            thread.waits_for_turns, thread.started_by = self.schedule.takes_turns, fork.op
            work = _start(outer, thread, fork, point)
            group.members.append(ScheduledThread(thread, work, group, (*parent.rank, rank)))
        if outer.machine.record:
            outer.machine.record.threads.update((task.thread.id, None) for task in group.members)
        self.free += reversed(group.members or [parent])

    def _meet(self, group: Group) -> None:
        """Nobody in the group is running. Either all have ended, or all must be at the same barrier."""
        parent = group.parent.thread
        first = next((task for task in group.members if task.request), None)
        barrier = first.request.op if first and first.request else None
        if parent.machine.record:
            parent.machine.record.met(parent.id)
        if first and barrier:
            _check_convergence(group, first, barrier)
        group.arrived = 0
        self.free += reversed(group.members if barrier else [group.parent])


def _start(parent: Interpreter, thread: Interpreter, fork: Fork, point: tuple[int, ...]) -> Running:
    thread.values = dict(parent.values)
    try:
        yield from fork.body(thread, point)
    except Fault as fault:
        raise thread.located(fork.op, fault) from fault
    thread.values = {}
    return ()


def _check_convergence(group: Group, first: ScheduledThread, barrier: Op) -> None:
    if first.thread.id.kinds[-2:] != ("block", "thread"):
        raise barrier.error(
            "is inside a parallel loop within a kernel, where it is unclear who must reach it"
        )
    for task in group.members:
        if task.request is None or task.request.op is not barrier:
            elsewhere = "waits at another barrier" if task.request else "has ended"
            places = f"{first.thread.id} waits here, but {task.thread.id} {elsewhere}"
            error = barrier.error(f"is reached by only some threads: {places}")
            raise error.note("the other barrier", task.request.op.span) if task.request else error
