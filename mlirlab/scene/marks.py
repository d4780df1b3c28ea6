"""Marking the touches that go wrong.

A touch is compared with its twin in a run that is right, and the first pair that differs is the bug. A touch
with no twin is wrong if it reads or moves a wrong value, or if it leaves a wrong result.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import Op
from mlirlab.runtime import Race
from mlirlab.runtime.accesses import put, take
from mlirlab.runtime.rounding import differ_as_run
from mlirlab.scene.cells import Cells, Touch, are_alike, undefined
from mlirlab.scene.ending import Output
from mlirlab.scene.pairing import kind_of

_NOBODY = -1


@dataclass
class Mark:
    """What is amiss with one touch. The arrays have an entry for each of its elements."""

    wrong: Array
    """True where the value is not what the program means."""
    contested: Array
    """True where a racing thread has been before."""
    expected: Tensor | None = None
    rival: Touch | None = None
    """Who last wrote the first wrong element, or else the other party to the race."""

    @property
    def is_wrong(self) -> bool:
        return bool(self.wrong.any())

    @property
    def first(self) -> int:
        """The position of the first wrong element, or else of the first contested one."""
        return int((self.wrong if self.is_wrong else self.contested).argmax())


class _Memory:
    """For each of some cells: the numbers of its last writer and reader, and whether its value is wrong."""

    def __init__(self, cells: Cells, has_races: bool) -> None:
        self.writers = np.full(cells.size, _NOBODY, np.int32)
        self.readers = np.full(cells.size if has_races else 0, _NOBODY, np.int32)
        self.spoiled = np.zeros(cells.size, bool)


def marks_of(
    touches: Sequence[Touch], twins: Mapping[Touch, Touch], outputs: Sequence[Output], races: Sequence[Race]
) -> dict[Touch, Mark]:
    touches = [touch for touch in touches if touch.role != "hidden"]
    racing = {frozenset(race.ops) for race in races}
    written = {touch.cells for touch in touches if touch.writes}
    memories = {cells: _Memory(cells, bool(races)) for cells in written}
    marks: dict[Touch, Mark] = {}
    for number, touch in enumerate(touches):
        nothing, memory = np.broadcast_to(False, touch.size), memories.get(touch.cells)
        mark = Mark(nothing, nothing)
        if touch in twins:
            mark.expected, mark.wrong = twins[touch].values, _differences(touch.values, twins[touch].values)
        elif memory and not touch.writes:
            mark.wrong = take(memory.spoiled, touch.where)
        elif touch.role == "drawn" and kind_of(touch.op) == "move" and touches[number - 1] in marks:
            source = touches[number - 1]
            mark.wrong = marks[source].wrong if source.size == touch.size else nothing
        if memory and mark.is_wrong:
            writer = take(memory.writers, touch.where)[mark.first]
            mark.rival = None if writer == _NOBODY else touches[writer]
        if memory and racing:
            _find_rivals(touch, mark, memory, touches, racing)
        if mark.is_wrong or mark.contested.any():
            marks[touch] = mark
        if memory and touch.writes:
            put(memory.writers, touch.where, number)
            put(memory.spoiled, touch.where, mark.wrong)
        elif memory and racing:
            put(memory.readers, touch.where, number)
    for output in outputs:
        if output.is_wrong and output.view and output.view.cells in memories:
            _blame_last_writers(output, memories[output.view.cells], touches, marks)
    return marks


def _differences(got: Tensor, wanted: Tensor) -> Array:
    """Only outputs are computed again in `f64`. A value on the way is judged as it was in the run."""
    got, wanted = got.map(np.ravel), wanted.map(np.ravel)
    if are_alike(got, wanted):
        return np.broadcast_to(False, got.shape)
    return np.asarray((differ_as_run(wanted.data, got.data) | undefined(got)) & ~undefined(wanted))


def _find_rivals(
    touch: Touch, mark: Mark, memory: _Memory, touches: Sequence[Touch], racing: set[frozenset[Op]]
) -> None:
    """A write is contested by an earlier read too."""
    for table in (memory.writers, memory.readers) if touch.writes else (memory.writers,):
        earlier = take(table, touch.where)
        for number in np.unique(earlier[earlier != _NOBODY]).tolist():
            rival = touches[number]
            if rival.thread != touch.thread and frozenset([rival.access, touch.access]) in racing:
                mark.contested = mark.contested | (earlier == number)
                if not mark.is_wrong and earlier[mark.first] == number:
                    mark.rival = rival


def _blame_last_writers(
    output: Output, memory: _Memory, touches: Sequence[Touch], marks: dict[Touch, Mark]
) -> None:
    assert output.view
    if output.actual.shape != output.expected.shape:
        return
    cells, window = output.view
    unexplained = np.zeros(cells.size, bool)
    put(unexplained, window, output.wrong)
    unexplained &= ~memory.spoiled & (memory.writers != _NOBODY)
    if not unexplained.any():
        return
    expected = np.zeros(cells.size, output.expected.data.dtype)
    put(expected, window, output.expected.data)
    for number in np.unique(memory.writers[unexplained]).tolist():
        touch = touches[number]
        wrong = take(unexplained, touch.where) & (take(memory.writers, touch.where) == number)
        mark = marks.setdefault(touch, Mark(wrong, np.broadcast_to(False, touch.size)))
        earlier = (mark.expected or touch.values).map(np.ravel)
        mark.expected = Tensor(np.where(wrong, take(expected, touch.where), earlier.data))
        mark.wrong = mark.wrong | wrong
