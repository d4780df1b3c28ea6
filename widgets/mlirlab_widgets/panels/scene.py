"""A judged run as the data that `static/scene.js` lays out and plays."""

import html
import json
import math
import re
import zlib
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from mlirlab.ir import Op
from mlirlab.runtime import ThreadId
from mlirlab.runtime.arguments import find_function
from mlirlab.runtime.asynchrony import UNSEEN
from mlirlab.tools.scene.judging import is_new_copy, place_of
from mlirlab.tools.scene.recording import Cells, Touch
from mlirlab.tools.scene.replay import Replay
from mlirlab.tools.scene.summary import short_name, summary
from mlirlab_widgets.panels.captions import SPELLED_OUT, caption, ending, number_text, numbers_text
from mlirlab_widgets.panels.layout import column
from mlirlab_widgets.panels.panel import Click, Panel, element, prose
from mlirlab_widgets.panels.prose import footnote, note, problem

MOST_STEPS = 200
"""Of a longer run, the steps around the first wrong one are shown."""
MOST_ACROSS = 40
"""A larger array has one cell for several elements."""
NOTES = {
    "tensor": "never changes",
    "filled": "the result so far",
    "alloc": "a new buffer",
    "constant": "constant",
}


def scene(replay: Replay, others: Sequence[tuple[Replay, Click]] = (), at_end: bool = False) -> Panel:
    """`others` are the versions that a switch leads to. The scene opens where one of them goes wrong."""
    versions = [other for other, _ in others]
    picture, lines = _Picture(replay, versions), _lines(replay, versions)
    start = max(0, len(replay.steps) - MOST_STEPS)
    if not at_end:
        start = max(0, min((replay.first_wrong or 0) - MOST_STEPS // 2, start))
    steps = [picture.step(step, [op for _, op in lines]) for step in replay.steps[start : start + MOST_STEPS]]
    is_whole = start + MOST_STEPS >= len(replay.steps)
    usual = len(steps) if is_whole else 1
    if is_whole and replay.outputs:
        steps.append(picture.end())
    at = len(steps) if at_end else _first_trouble(steps, [replay, *versions]) or usual or len(steps)
    data = picture.finish([touch for step in replay.steps[:start] for touch in step])
    data |= {"steps": steps, "at": at, "follows": at_end}
    said = steps[at - 1]["caption"] if at else "Nothing has run yet."
    for step in steps:
        step["caption"] = prose(step["caption"])
    listing = "".join(element("div", text, data_line=number) for number, (text, _) in enumerate(lines))
    inner = element("div", prose(said), "caption", aria_live="polite")
    inner += element("pre", listing, "summary", tabindex=0)
    inner += "".join(element("span", "", "drop", click=click, hidden="hidden") for _, click in others)
    figure = element("figure", inner, "scene", data_scene=json.dumps(data, separators=(",", ":")))
    left_out = footnote(f"The slider has steps {start + 1:,} to {start + len(steps):,} of a longer run.")
    is_cut = start or not is_whole or replay.run.room <= 0
    return column(Panel(figure, said), left_out if is_cut else None, verdict(replay))


def _first_trouble(steps: Sequence[dict[str, Any]], versions: Sequence[Replay]) -> int | None:
    """The step at which one of the versions goes wrong, counted from 1."""
    keys = [step["key"] for step in steps]
    for version in versions:
        if (at := version.first_wrong) is not None and (key := _key(version, version.steps[at])) in keys:
            return keys.index(key) + 1
    return None


def verdict(replay: Replay) -> Panel | None:
    """How the run ends. Right numbers get a tick only if the run is cleared."""
    if error := replay.run.outcome.error:
        return problem(error)
    if replay.meaning.outcome.error:
        return note("The program as written fails, so there is nothing to compare this run with.", "focus")
    if replay.ending.mismatches:
        return note(" ".join(_faults(replay)), "wrong")
    said = ending(replay.outputs, is_compared=not (replay.is_the_meaning or replay.has_undefined_output))
    if replay.has_undefined_output:
        return note(f"{said} The elements shown as `?` were never written.".strip(), "focus")
    if replay.ending.is_judged and replay.changes_waiting:
        return note(f"{said} This run proves nothing, because {UNSEEN}.".strip(), "focus")
    return note(said, "good" if replay.is_cleared else None) if said else None


def _faults(replay: Replay) -> list[str]:
    """A difference that is not one of single elements comes first, in the judge's own words."""
    mismatches = replay.ending.mismatches
    whole = [each for each in mismatches if each.wrong is None]
    if not whole and any(output.wrong for output in replay.outputs):
        return [ending(replay.outputs, True)]
    sentences = []
    for mismatch in (whole or mismatches)[:2]:
        text = mismatch.error.message if mismatch.error else mismatch.headline()
        text = text.replace("the first program", "the program as written").replace("the second", "this one")
        sentences.append(f"{text[0].upper()}{text[1:]}.")
    return sentences


def _key(replay: Replay, step: Sequence[Touch]) -> int:
    """The same for the same step of another version."""
    keys = [replay.keys[touch] for touch in step if touch in replay.keys]
    return zlib.crc32(repr([key[0][1:] + key[1:-1] for key in keys[:1]]).encode())


def _lines(replay: Replay, others: Sequence[Replay]) -> list[tuple[str, Op]]:
    """The short listing as HTML, in which the words are marked that the other version does not have."""

    def words(version: Replay) -> list[tuple[list[str], Op]]:
        function = find_function(version.version.listed, version.run.function.attrs["sym_name"])
        return [(re.findall(r"[%\w.$#]+|.", text), op) for text, op in summary(function)][:400]

    opposites = [other for other in others if (other.first_wrong is None) != (replay.first_wrong is None)]
    mine, other = words(replay), words([*opposites, *others, replay][0])
    ours, theirs = ([word for line, _ in each for word in (*line, "\n")] for each in (mine, other))
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes() if ours != theirs else []
    differing = {at for kind, first, last, _, _ in blocks if kind != "equal" for at in range(first, last)}
    if blocks and not differing:  # the other version only adds to this one, as in `copy(%t)`
        differing = {min(first for kind, first, *_ in blocks if kind == "insert")}
    lines, position = [], 0
    for line, op in mine:
        marked = [
            f"<mark>{html.escape(word)}</mark>" if at in differing else html.escape(word)
            for at, word in enumerate(line, position)
        ]
        lines.append(("".join(marked).replace("</mark><mark>", ""), op))
        position += len(line) + 1
    return lines


class _Picture:
    """Numbers the arrays and the actors as the steps mention them."""

    def __init__(self, replay: Replay, others: Sequence[Replay]) -> None:
        self.replay, self.others = replay, others
        parameters = set(map(repr, replay.run.function.body.arguments))
        self.given = [cells for cells in replay.run.arrays.values() if cells.name in parameters]
        self.arrays = {cells: number for number, cells in enumerate(self.given)}
        self.actors: dict[Any, int] = {}
        ops = replay.version.listed.walk() if replay.version.tenants else ()
        self.written = {place_of(op): op for op in ops if op.name != "bufferization.alloc_tensor"}
        self.pairs = [{key: touch for touch, key in other.keys.items()} for other in self.others]

    def names(self, cells: Cells) -> list[str]:
        return self.replay.version.tenants.get(cells.name) or [cells.name]

    def name(self, part: Cells | Op) -> str:
        """An op on buffers is named after the op on tensors that it came from."""
        if isinstance(part, Cells):
            return self.names(part)[0]
        return short_name(self.written.get(place_of(part), part))

    def step(self, touches: Sequence[Touch], lines: Sequence[Op]) -> dict[str, Any]:
        op = touches[-1].op
        while op.results and op.results[0].users and place_of(op) not in map(place_of, lines):
            op = op.results[0].users[0]  # it is written into the line of its user
        return {
            "key": _key(self.replay, touches),
            "caption": caption(touches, self.name),
            "lines": [number for number, line in enumerate(lines) if place_of(line) == place_of(op)],
            "touches": [self.touch(touch, touches[-1]) for touch in touches],
        }

    def touch(self, touch: Touch, last: Touch) -> dict[str, Any]:
        cells = _cells_at(touch.cells, touch.addresses)
        label = (None, "copy") if is_new_copy(last) else (place_of(last.op), self.name(last.op))
        values = dict(zip(cells, touch.values, strict=True))
        data = {
            "array": self.arrays.setdefault(touch.cells, len(self.arrays)),
            "actor": self.actors.setdefault(touch.thread if touch.thread.path else label, len(self.actors)),
            "cells": list(values),
            "values": [number_text(value) for value in values.values()],
            "writes": touch.writes,
            "quiet": touch.role == "start",
            "wrong": sorted({cells[at] for at in touch.wrong}),
            "contested": sorted({cells[at] for at in touch.contested}),
            "slice": touch.slice,
        }
        for number, pairs in enumerate(self.pairs):  # where dragging the arrow leads
            paired = pairs.get(self.replay.keys.get(touch))
            if paired and paired.cells.name != touch.cells.name:
                data["rewire"] = paired.cells.name, number
        needed = ("array", "actor", "cells", "values")
        return {name: value for name, value in data.items() if value or name in needed}

    def end(self) -> dict[str, Any]:
        spoiled = []
        for output in self.replay.outputs:
            if output.view:
                cells = _cells_at(output.view.cells, output.view.addresses.ravel().tolist())
                number = self.arrays.setdefault(output.view.cells, len(self.arrays))
                spoiled += [[number, cells[at]] for at in output.wrong]
        return {"key": "end", "caption": "The run is over.", "lines": [], "touches": [], "spoiled": spoiled}

    def finish(self, earlier: Sequence[Touch]) -> dict[str, Any]:
        """`earlier` are the touches before the first step that is shown."""
        for thread, _ in self.replay.run.outcome.waiting[:MOST_STEPS]:
            self.actors.setdefault(thread, len(self.actors))
        contents = {cells: list(cells.start) for cells in self.arrays}
        for touch in (touch for touch in earlier if touch.writes and touch.cells in contents):
            for address, value in zip(touch.addresses, touch.values, strict=True):
                contents[touch.cells][address] = value
        actors = [
            {"path": actor.path, "kinds": actor.kinds}
            if isinstance(actor, ThreadId)
            else {"path": [], "op": actor[1]}
            for actor in self.actors
        ]
        return {"arrays": [self.array(cells, contents[cells]) for cells in self.arrays], "actors": actors}

    def array(self, cells: Cells, contents: list[Any]) -> dict[str, Any]:
        rows, columns, factor = _grid(cells)
        values = dict(zip(_cells_at(cells, range(len(contents))), contents, strict=True))
        output = next((each for each in self.replay.outputs if each.view and each.view.cells is cells), None)
        said = NOTES.get(cells.kind, "") if cells.kind != "tensor" or cells in self.given else ""
        outputs = [each for replay in (self.replay, *self.others) for each in replay.outputs]
        spoiled = {each.name for each in outputs if each.wrong}
        if output and output.name in spoiled and len(output.expected) == len(contents) <= SPELLED_OUT:
            said = f"should become {numbers_text(output.expected)}"
        homes: dict[int, int] = {}  # where dragging the array leads
        for number, other in enumerate(self.others):
            homes |= {
                len(each.thread.path): number for each in other.run.arrays.values() if each.name == cells.name
            }
        homes.pop(len(cells.thread.path), None)
        *earlier, last = self.names(cells)[:3]
        return {
            "id": cells.name,
            "name": f"{', '.join(earlier)} and {last}" if earlier else last,
            "note": said,
            "frozen": cells.kind in ("tensor", "constant"),
            "isOutput": bool(output) or cells.kind == "filled",
            "isNew": cells.kind in ("tensor", "alloc", "alloca") and cells not in self.given,
            "owner": cells.thread.path,
            "rows": -(-rows // factor),
            "columns": -(-columns // factor),
            "isSampled": factor > 1,
            "values": [number_text(values[cell]) for cell in sorted(values)],
            "homes": homes,
        }


def _grid(cells: Cells) -> tuple[int, int, int]:
    """The rows and columns of its elements, and how many of each go into one cell."""
    size = math.prod(cells.shape)
    columns = cells.shape[-1] if len(cells.shape) > 1 else size if size <= 16 else max(16, math.isqrt(size))
    rows = -(-size // max(columns, 1))
    return rows, columns, max(1, -(-max(rows, columns) // MOST_ACROSS))


def _cells_at(cells: Cells, addresses: Sequence[int]) -> list[int]:
    _, columns, factor = _grid(cells)
    across = -(-columns // factor)
    return [at // columns // factor * across + at % columns // factor for at in addresses]
