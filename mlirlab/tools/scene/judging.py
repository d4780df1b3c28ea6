"""Comparing a run with what the program means, and cutting it into the steps of a figure.

Two versions of a program keep the places of its text. So a read or a write is paired with the one that
has the same place, thread and loop counters in a run that is right. The first pair that differs is the bug.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.interfaces.subsets import INSERTION
from mlirlab.ir import Op
from mlirlab.runtime import Race
from mlirlab.runtime.judge import Judge, Mismatch
from mlirlab.runtime.rounding import differ_as_run
from mlirlab.tools.scene.recording import Cells, Numbers, Run, Touch, View, numbers_of

Writers = dict[tuple[Cells, int], tuple[Touch, int]]
"""For each cell, the touch that wrote it last, and its position in that."""


@dataclass(frozen=True)
class Output:
    """A result, or what a memref argument or a global holds at the end."""

    name: str
    view: View | None
    actual: Numbers
    expected: Numbers
    wrong: list[int]


@dataclass(frozen=True)
class Ending:
    """What the judge says about a run. It says nothing if either run stopped early."""

    outputs: Sequence[Output] = ()
    mismatches: Sequence[Mismatch] = ()
    is_judged: bool = False

    @property
    def is_right(self) -> bool:
        return self.is_judged and not self.mismatches


def place_of(op: Op) -> tuple[Any, ...]:
    """What an op has in common with the op that it becomes on buffers."""
    kind = "loops" if op in STRUCTURED else "move" if op in INSERTION or op.name == "memref.copy" else "other"
    return (hash(op.span.source.text), op.span.start, kind) if op.span else (op, kind)


def is_new_copy(touch: Touch) -> bool:
    """Whether it is part of filling a buffer that was allocated for it."""
    if touch.op.name != "memref.copy":
        return False
    maker = touch.op.operands[1].producer
    return bool(maker and maker.name == "memref.alloc" and maker.span == touch.op.span)


def keys_of(run: Run) -> dict[Touch, Any]:
    seen, keys = Counter[Any](), {}
    for touch in run.touches:
        if touch.role != "start":
            on_gpu = touch.thread.path if "block" in touch.thread.kinds else ()
            key = place_of(touch.op), is_new_copy(touch), touch.counters, on_gpu, touch.writes
            seen[key] += 1
            keys[touch] = *key, seen[key], len(touch.values)
    return keys


def ending_of(run: Run, meaning: Run) -> Ending:
    actual, expected = run.outcome, meaning.outcome
    if actual.results is None or expected.results is None:
        return Ending()
    judge = Judge(meaning.function, run.function)
    mismatches = {each.output: each for each in judge.mismatches(expected, actual)}
    changed = {touch.cells for each in (run, meaning) for touch in each.touches if touch.writes}
    outputs = []
    for label, pair in judge.outputs.pairs(expected, actual).items():
        if pair.kind == "result":
            name = _result_name(meaning.function, pair.number)
            view = None if judge.outputs.moved else run.returned[pair.number]
        elif pair.kind == "argument" and pair.number in actual.buffers and pair.number in expected.buffers:
            view = run.view_of_argument(pair.number)
            name = f"`{view.cells.name}`"
            if label not in mismatches and not changed & {
                view.cells,
                meaning.view_of_argument(pair.number).cells,
            }:
                continue
        elif pair.kind == "global":
            name, view = f"`{label}`", run.view_of_global(label)
        else:
            continue
        got, wrong = numbers_of(pair.got), []
        if mismatch := mismatches.get(label):
            wrong = (
                list(range(len(got))) if mismatch.wrong is None else np.flatnonzero(mismatch.wrong).tolist()
            )
        outputs.append(Output(name, view, got, numbers_of(pair.wanted), wrong))
    return Ending(outputs, list(mismatches.values()), is_judged=True)


def _result_name(function: Op, number: int) -> str:
    values = function.regions[0].blocks[-1].terminator.operands
    if len(function.attrs["function_type"].results) == 1:
        return "the result"
    return f"`{values[number]!r}`" if number < len(values) and values[number].name else f"result {number}"


def mark(run: Run, meaning: Run, ending: Ending, others: Sequence[Run], races: Sequence[Race]) -> None:
    """Mark the touches of `run`. Of `others`, one that is right and more like it can stand for `meaning`."""
    if ending.is_right and not races:
        return
    pairs = {} if ending.is_right else _pairs(run, meaning, others)
    racing = {frozenset(race.ops) for race in races}
    writers: Writers = {}
    touches = [touch for touch in run.touches if touch.role != "hidden"]
    for number, touch in enumerate(touches):
        last = [writers.get((touch.cells, address)) for address in touch.addresses]
        if touch in pairs:
            touch.expected = list(pairs[touch].values)
            touch.wrong = _wrong_positions(touch, pairs[touch])
        elif not touch.writes:
            touch.wrong = {at for at, write in enumerate(last) if write and write[1] in write[0].wrong}
        elif touch.role == "drawn" and "move" in place_of(touch.op):
            touch.wrong = set(touches[number - 1].wrong)
        for at, write in enumerate(last if racing else ()):
            rival = write[0] if write and write[0].thread != touch.thread else None
            if rival and frozenset([rival.access, touch.access]) in racing:
                touch.contested.add(at)
        if (marked := touch.wrong or touch.contested) and (write := last[min(marked)]):
            touch.writer = write[0]
        if touch.writes:
            for at, address in enumerate(touch.addresses):
                writers[touch.cells, address] = touch, at
    for output in ending.outputs:
        _blame_last_writers(output, writers)


def _wrong_positions(touch: Touch, twin: Touch) -> set[int]:
    """Only outputs are computed again in `f64`. A value on the way is judged as it was in the run."""
    if touch.values == twin.values:
        return set()
    defined, holes = [each is not None for each in twin.values], [each is None for each in touch.values]
    wanted, got = (
        np.array([value or 0 for value in each.values], each.cells.dtype) for each in (twin, touch)
    )
    return set(np.flatnonzero((differ_as_run(wanted, got) | holes) & defined).tolist())


def _pairs(run: Run, meaning: Run, others: Sequence[Run]) -> dict[Touch, Touch]:
    best: dict[Touch, Touch] = {}
    for other in meaning, *others:
        if other is meaning or (other is not run and ending_of(other, meaning).is_right):
            table = {key: touch for touch, key in keys_of(other).items()}
            pairs = {touch: table[key] for touch, key in keys_of(run).items() if key in table}
            best = max(best, pairs, key=len)
    return best


def _blame_last_writers(output: Output, writers: Writers) -> None:
    """A write is known to be wrong if it leaves a wrong result, whether or not it has a pair."""
    if output.view is None or len(output.actual) != len(output.expected):
        return
    addresses = output.view.addresses.ravel().tolist()
    for position in output.wrong:
        touch, at = writers.get((output.view.cells, addresses[position]), (None, 0))
        if touch and at not in touch.wrong and output.actual[position] != output.expected[position]:
            touch.expected = touch.expected or list(touch.values)
            touch.expected[at] = output.expected[position]
            touch.wrong.add(at)


def steps_of(run: Run) -> list[list[Touch]]:
    """A step is one op, with the single elements that were read for it. A GPU block's threads share steps."""
    turns: list[list[Touch]] = []
    shown = (touch for touch in run.touches if touch.role != "hidden")
    for _, group in itertools.groupby(shown, lambda touch: touch.turn):
        touches = list(group)
        is_led_to = turns and _leads_to(turns[-1], touches[0])
        if is_led_to and is_new_copy(touches[-1]):  # it changes nothing that was read, so it may go first
            turns.insert(-1, touches)
        elif is_led_to:
            turns[-1] += touches
        else:
            turns.append(touches)
    steps: list[list[Touch]] = []
    for turn in turns:
        if steps and _beside(steps[-1], turn):
            steps[-1] += turn
        else:
            steps.append(turn)
    return steps


def _leads_to(earlier: list[Touch], touch: Touch) -> bool:
    if all(each.role == "start" for each in earlier):
        return True
    is_same_place = (earlier[-1].thread, earlier[-1].counters) == (touch.thread, touch.counters)
    drawn = [each for each in earlier if each.role == "drawn"]
    only_scalars = all(not each.writes and each.op.results and len(each.values) == 1 for each in drawn)
    return is_same_place and only_scalars and len(drawn) < 3


def _beside(step: list[Touch], turn: list[Touch]) -> bool:
    """Whether another thread of the same block does the same, and is not affected by the first."""
    thread, first = turn[0].thread, step[0].thread
    if thread.kinds[-2:] != ("block", "thread") or thread.path[:-1] != first.path[:-1]:
        return False
    if [touch.op for touch in turn] != [touch.op for touch in step if touch.thread == first]:
        return False
    return not any(touch.contested for touch in turn) and all(touch.thread != thread for touch in step)
