"""A replay as the data of a picture: its arrays, its actors, its steps and the lines of its listing."""

import math
import zlib
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from mlirlab.interfaces.ops import LOOP
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.subsets import EXTRACTION
from mlirlab.ir import Op, Value
from mlirlab.runtime import ThreadId
from mlirlab.runtime.accesses import addresses_of, store
from mlirlab.runtime.arguments import find_function
from mlirlab.scene.captions import SPELLED_OUT, caption, number_text, numbers_text
from mlirlab.scene.cells import Cells, Touch, numbers
from mlirlab.scene.listing import short_name, summary
from mlirlab.scene.pairing import kind_of
from mlirlab.scene.replay import Replay
from mlirlab.scene.steps import Step
from mlirlab.syntax.diff import diff

MOST_STEPS = 200
"""Of a longer run, the steps around the first wrong one are shown."""
MOST_ACROSS = 40
"""A larger array has one cell for several elements."""
MOST_LINES = 400
NOTES = {
    "tensor": "never changes",
    "filled": "the result so far",
    "alloc": "a new buffer",
    "constant": "constant",
}


class Line(NamedTuple):
    text: str
    op: Op
    marked: list[range]
    """The columns that the switch changes."""


class Picture:
    """`others` are the versions that a switch leads to. The picture opens where one of them goes wrong."""

    def __init__(self, replay: Replay, others: Sequence[Replay] = (), at_end: bool = False) -> None:
        self.replay, self.others = replay, others
        self.arrays = {cells: n for n, cells in enumerate(it for it in replay.run.arrays if it.is_given)}
        self.actors: dict[Any, int] = {}
        self.start = max(0, len(replay.steps) - MOST_STEPS)
        if not at_end:
            self.start = max(0, min((replay.first_wrong or 0) - MOST_STEPS // 2, self.start))
        self.is_whole = self.start + MOST_STEPS >= len(replay.steps)
        self.steps = [self._step(step) for step in replay.steps[self.start : self.start + MOST_STEPS]]
        usual = len(self.steps) if self.is_whole else 1
        if self.is_whole and replay.ending.outputs:
            self.steps.append(self._end())
        self.at = len(self.steps) if at_end else self._first_trouble() or usual or len(self.steps)
        """The step that it opens on, counted from 1."""

    def data(self) -> dict[str, Any]:
        for thread, _ in self.replay.run.outcome.waiting[:MOST_STEPS]:
            self.actors.setdefault(thread, len(self.actors))
        actors = [
            {"path": it.path, "kinds": it.kinds} if isinstance(it, ThreadId) else {"path": [], "op": it[1]}
            for it in self.actors
        ]
        arrays = list(map(self._array, self.arrays))
        return {"arrays": arrays, "actors": actors, "steps": self.steps, "at": self.at}

    def _first_trouble(self) -> int | None:
        keys = [step["key"] for step in self.steps]
        if self.replay.first_wrong is not None:
            return self.replay.first_wrong - self.start + 1
        for other in self.others:
            if other.first_wrong is not None and (key := _key(other, other.steps[other.first_wrong])) in keys:
                return keys.index(key) + 1
        return None

    # Names and lines

    def names(self, cells: Cells) -> list[str]:
        return self.replay.version.tenants.get(cells.name) or [cells.name]

    def name(self, part: Cells | Op, step: Sequence[Touch] = ()) -> str:
        """An op on buffers is named after the op on tensors that it came from.

        A buffer goes by its first tensor, unless the step reaches it through a loop's block argument.
        """
        if isinstance(part, Cells):
            ops = (self._as_listed.get(touch.op.identity, touch.op) for touch in (*step[:1], *step[-1:]))
            wholes = (_sliced_from(value) for op in ops for value in op.operands)
            carried = [repr(value) for value in wholes if not value.producer and value.owner in LOOP]
            return next((name for name in self.names(part) if name in carried), self.names(part)[0])
        written = self._as_listed.get(part.identity, part)
        return short_name(written if kind_of(written) == kind_of(part) else part)

    @cached_property
    def _as_listed(self) -> dict[int, Op]:
        return {op.identity: op for op in self.replay.version.listed.walk()}

    @cached_property
    def lines(self) -> list[Line]:
        """The short listing, in which the words are marked that the other version does not have."""
        is_right = self.replay.first_wrong is None
        opposites = [other for other in self.others if (other.first_wrong is None) != is_right]
        mine, theirs = _listed(self.replay), _listed([*opposites, *self.others, self.replay][0])
        changes = diff(*("\n".join(text for text, _ in side) for side in (theirs, mine)))
        ours = [change for change in changes if change.sign != "-"]
        marked = [change.changed for change in ours]
        if not any(marked):  # the other version only adds to this one, as in `copy(%t)`
            marked = [change.beside_gaps[:1] for change in ours]
        return [Line(text, op, columns) for (text, op), columns in zip(mine, marked, strict=False)]

    @cached_property
    def _line_numbers(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for number, line in enumerate(self.lines):
            found.setdefault(line.op.identity, []).append(number)
        return found

    # Steps

    def _step(self, touches: Step) -> dict[str, Any]:
        op = touches[-1].op
        for _ in range(10):  # an op with no line of its own is written into that of its user
            if op.identity not in self._line_numbers and op.results and op.results[0].users:
                op = op.results[0].users[0]
        return {
            "key": _key(self.replay, touches),
            "caption": caption(touches, self.replay.marks, partial(self.name, step=touches)),
            "lines": self._line_numbers.get(op.identity, []),
            "touches": [self._touch(touch, touches[-1]) for touch in touches],
        }

    def _touch(self, touch: Touch, last: Touch) -> dict[str, Any]:
        cells = _cells_at(touch.cells, touch.addresses)
        shown, positions = np.unique(cells, return_index=True)
        mark = self.replay.marks.get(touch)
        label = (None, "copy") if last.fills_new_buffer else (last.op.identity, self.name(last.op))
        data = {
            "array": self.arrays.setdefault(touch.cells, len(self.arrays)),
            "actor": self.actors.setdefault(touch.thread if touch.thread.path else label, len(self.actors)),
            "cells": shown.tolist(),
            "values": [number_text(value) for value in numbers(touch.values, positions)],
            "writes": touch.writes,
            "quiet": touch.role == "start",
            "wrong": mark and np.unique(cells[mark.wrong]).tolist(),
            "contested": mark and np.unique(cells[mark.contested]).tolist(),
            "slice": touch.slice,
        }
        for number, twins in enumerate(self._twins):  # where dragging the arrow leads
            if touch in twins and twins[touch].cells.name != touch.cells.name:
                data["rewire"] = twins[touch].cells.name, number
        needed = ("array", "actor", "cells", "values")
        return {name: value for name, value in data.items() if value or name in needed}

    @cached_property
    def _twins(self) -> list[dict[Touch, Touch]]:
        return [self.replay.pairing.twins(self.replay.run, other.run) for other in self.others]

    def _end(self) -> dict[str, Any]:
        spoiled = []
        for output in self.replay.ending.outputs:
            if output.view:
                number = self.arrays.setdefault(output.view.cells, len(self.arrays))
                if output.is_wrong:
                    addresses = addresses_of(output.view.window)[output.wrong.ravel()]
                    spoiled += [
                        [number, cell] for cell in np.unique(_cells_at(output.view.cells, addresses)).tolist()
                    ]
        return {"key": "end", "caption": "The run is over.", "lines": [], "touches": [], "spoiled": spoiled}

    # Arrays

    def _array(self, cells: Cells) -> dict[str, Any]:
        rows, columns, factor = _grid(cells)
        contents = cells.start
        if earlier := self._earlier_writes.get(cells):
            contents = contents.map(lambda array: array.flatten())
            for touch in earlier:
                store(contents, touch.where, touch.values)
        corners = (np.arange(0, rows, factor)[:, None] * columns + np.arange(0, columns, factor)).ravel()
        outputs = [it for it in self.replay.ending.outputs if it.view and it.view.cells is cells]
        said = NOTES.get(cells.kind, "") if cells.kind != "tensor" or cells.is_given else ""
        spoiled = {
            it.name for each in (self.replay, *self.others) for it in each.ending.outputs if it.is_wrong
        }
        if (
            outputs
            and outputs[0].name in spoiled
            and outputs[0].expected.data.size == cells.size <= SPELLED_OUT
        ):
            said = f"should become {numbers_text(numbers(outputs[0].expected))}"
        homes = dict(self._homes.get(cells.name, {}))
        homes.pop(len(cells.thread.path), None)
        *first_names, last = self.names(cells)[:3]
        return {
            "id": cells.name,
            "name": f"{', '.join(first_names)} and {last}" if first_names else last,
            "note": said,
            "frozen": cells.kind in ("tensor", "constant"),
            "isOutput": bool(outputs) or cells.kind == "filled",
            "isNew": cells.kind in ("tensor", "alloc", "alloca") and not cells.is_given,
            "owner": cells.thread.path,
            "rows": -(-rows // factor),
            "columns": -(-columns // factor),
            "isSampled": factor > 1,
            "values": [number_text(value) for value in numbers(contents, corners[corners < cells.size])],
            "homes": homes,
        }

    @cached_property
    def _earlier_writes(self) -> dict[Cells, list[Touch]]:
        """Those before the first step that is shown."""
        found: dict[Cells, list[Touch]] = {}
        for touch in (touch for step in self.replay.steps[: self.start] for touch in step if touch.writes):
            found.setdefault(touch.cells, []).append(touch)
        return found

    @cached_property
    def _homes(self) -> dict[str, dict[int, int]]:
        """Where dragging an array leads: for each depth of threads, the version that has it there."""
        found: dict[str, dict[int, int]] = {}
        for number, other in enumerate(self.others):
            for cells in other.run.arrays:
                found.setdefault(cells.name, {})[len(cells.thread.path)] = number
        return found


def _sliced_from(value: Value) -> Value:
    while value.producer and value.producer in EXTRACTION:
        value = value.producer.operands[0]
    return value


def _listed(replay: Replay) -> list[tuple[str, Op]]:
    function = find_function(replay.version.listed, replay.run.function.attrs["sym_name"])
    return list(summary(function))[:MOST_LINES]


def _key(replay: Replay, step: Step) -> int:
    """The same for the same step of another version."""
    keys = [replay.keys[touch]._replace(size=0) for touch in step if touch in replay.keys]
    return zlib.crc32(repr(keys[:1]).encode())


def _grid(cells: Cells) -> tuple[int, int, int]:
    """The rows and columns of its elements, and how many of each go into one cell."""
    size = cells.size
    columns = cells.shape[-1] if len(cells.shape) > 1 else size if size <= 16 else max(16, math.isqrt(size))
    rows = -(-size // max(columns, 1))
    return rows, columns, max(1, -(-max(rows, columns) // MOST_ACROSS))


def _cells_at(cells: Cells, addresses: Array) -> Array:
    _, columns, factor = _grid(cells)
    if factor == 1:
        return addresses
    row, column = np.divmod(addresses.astype(np.int32), columns)
    return np.asarray(row // factor * -(-columns // factor) + column // factor)
