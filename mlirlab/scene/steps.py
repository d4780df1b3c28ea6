"""Grouping the touches of a run into the steps of a figure."""

import itertools
from collections.abc import Container, Iterable

from mlirlab.ir import Op
from mlirlab.runtime import ThreadId
from mlirlab.scene.cells import Touch

Step = list[Touch]


def steps_of(touches: Iterable[Touch], contested: Container[Touch] | None) -> list[Step]:
    """A step is one op, with the single elements that were read for it.

    A GPU block's threads share steps, but for the `contested` touches. With None, no threads share one.
    """
    turns: list[Step] = []
    shown = (touch for touch in touches if touch.role != "hidden")
    for _, group in itertools.groupby(shown, lambda touch: touch.turn):
        turn = list(group)
        is_led_to = turns and _leads_to(turns[-1], turn[0])
        if is_led_to and turn[-1].fills_new_buffer:  # it changes nothing that was read, so it may go first
            reads = [touch for touch in turns[-1] if touch.role == "drawn"]
            turns[-1] = [touch for touch in turns[-1] if touch.role == "start"] + turn
            turns += [reads] if reads else []
        elif is_led_to:
            turns[-1] += turn
        else:
            turns.append(turn)
    if contested is None:
        return turns

    steps: list[Step] = []
    first: Step = []
    threads: set[ThreadId] = set()
    for turn in turns:
        thread = turn[-1].thread
        if _is_beside(first, turn) and thread not in threads and not any(it in contested for it in turn):
            steps[-1] += turn
        else:
            first, threads = turn, set()
            steps.append(list(turn))
        threads.add(thread)
    return steps


def _leads_to(earlier: Step, touch: Touch) -> bool:
    drawn = [each for each in earlier if each.role == "drawn"]
    if not drawn:
        return True
    is_same_thread = drawn[-1].thread == touch.thread
    is_same_place = is_same_thread and (drawn[-1].counters == touch.counters or touch.role == "start")
    only_scalars = all(not each.writes and each.op.results and each.size == 1 for each in drawn)
    if not (is_same_place and only_scalars and len(drawn) < 3):
        return False
    is_another_read = not touch.writes and touch.op.results and touch.size == 1
    return bool(touch.thread.path or is_another_read) or any(_feeds(each.op, touch.op) for each in drawn)


def _feeds(read: Op, op: Op, depth: int = 6) -> bool:
    """Outside threads, a step is shown as the work of its last op, so that op must use what was read."""
    producers = [value.producer for value in op.operands if value.producer]
    return read in producers or (depth > 0 and any(_feeds(read, each, depth - 1) for each in producers))


def _is_beside(first: Step, turn: Step) -> bool:
    """Whether another thread of the same block does the same."""
    thread = turn[-1].thread
    if (
        not first
        or thread.kinds[-2:] != ("block", "thread")
        or thread.path[:-1] != first[-1].thread.path[:-1]
    ):
        return False
    return [it.op for it in turn if it.role == "drawn"] == [it.op for it in first if it.role == "drawn"]
