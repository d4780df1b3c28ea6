"""Comparing a run with what the program means, and cutting it into the steps of a figure.

Two versions of a program keep the places of its text. So a read or a write is paired with the one that
has the same place, thread and loop counters in a run that is right. The first pair that differs is the bug.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.interfaces.subsets import INSERTION
from mlirlab.ir import Op
from mlirlab.runtime import Race
from mlirlab.tools.check.tolerance import visible_differences
from mlirlab.tools.scene.recording import Cells, Numbers, Run, Touch, View, numbers_of

Writers = dict[tuple[Cells, int], tuple[Touch, int]]
"""For each cell, the touch that wrote it last, and its position in that."""


@dataclass(frozen=True)
class Output:
    """A result, or what a memref argument holds at the end."""

    name: str
    view: View | None
    actual: Numbers
    expected: Numbers
    wrong: list[int]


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


def outputs_of(run: Run, meaning: Run) -> list[Output]:
    """There are none if either run stopped early."""
    mine, theirs = run.outcome, meaning.outcome
    if mine.results is None or theirs.results is None:
        return []
    rows = []
    for number, (got, wanted) in enumerate(zip(mine.results, theirs.results, strict=False)):
        value = meaning.function.regions[0].blocks[-1].terminator.operands[number : number + 1]
        name = f"`{value[0]!r}`" if value and value[0].name else f"result {number}"
        name = "the result" if len(mine.results) == 1 else name
        rows.append((name, run.returned[number], got, wanted))
    changed = {touch.cells for each in (run, meaning) for touch in each.touches if touch.writes}
    for number in sorted(theirs.buffers.keys() & mine.buffers.keys()):
        view = run.view_of_argument(number)
        if changed & {view.cells, meaning.view_of_argument(number).cells}:
            rows.append((f"`{view.cells.name}`", view, mine.final(number), theirs.final(number)))
    pairs = [(name, view, numbers_of(got), numbers_of(wanted)) for name, view, got, wanted in rows]
    return [Output(*row, visible_differences(row[3], row[2])) for row in pairs]


def judge(run: Run, meaning: Run, others: Sequence[Run] = (), races: Sequence[Race] = ()) -> list[Output]:
    """Mark the touches of `run`. Of `others`, one that is right and more like it can stand for `meaning`."""
    outputs = outputs_of(run, meaning)
    is_right = outputs and not any(output.wrong for output in outputs)
    if is_right and not races:
        return outputs
    pairs = {} if is_right else _pairs(run, meaning, others)
    racing = {frozenset(race.ops) for race in races}
    writers: Writers = {}
    touches = [touch for touch in run.touches if touch.role != "hidden"]
    for number, touch in enumerate(touches):
        last = [writers.get((touch.cells, address)) for address in touch.addresses]
        if touch in pairs:
            touch.expected = pairs[touch].values
            touch.wrong = set(visible_differences(pairs[touch].values, touch.values))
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
    for output in outputs:
        _blame_last_writers(output, writers, pairs)
    return outputs


def _pairs(run: Run, meaning: Run, others: Sequence[Run]) -> dict[Touch, Touch]:
    best: dict[Touch, Touch] = {}
    for other in meaning, *others:
        is_wrong = other.outcome.results is None or any(each.wrong for each in outputs_of(other, meaning))
        if other is meaning or (other is not run and not is_wrong):
            table = {key: touch for touch, key in keys_of(other).items()}
            pairs = {touch: table[key] for touch, key in keys_of(run).items() if key in table}
            best = max(best, pairs, key=len)
    return best


def _blame_last_writers(output: Output, writers: Writers, pairs: dict[Touch, Touch]) -> None:
    """A write that has no pair is still known to be wrong if it leaves a wrong result."""
    if output.view is None or len(output.actual) != len(output.expected):
        return
    addresses = output.view.addresses.ravel().tolist()
    for position in output.wrong:
        touch, at = writers.get((output.view.cells, addresses[position]), (None, 0))
        if touch and touch not in pairs:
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
