"""How one array is drawn: all its numbers in rows and layers, or else a map with a magnified window."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from mlirlab.diagrams.palette import LINE
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.scene import shapes
from mlirlab.scene.captions import number_text
from mlirlab.scene.cells import Bracket, Cells, numbers
from mlirlab.scene.contents import GOT, MARK_NAMES, MISREAD, SPOILED, WRITTEN, Contents
from mlirlab.scene.shapes import SMALL, Box, aside, mono_width_of, rect, tag, text, width_of

KEEPS_ITS_NUMBERS = 64
"""An array of so many elements is drawn whole, if there is any way to fit it in."""
MOST_DIGITS = 7
_TITLE, _NOTE, _BRACKET, _LAYER_GAP = 24, 17, 26, 10
_MAP, _MAP_BINS, _STRIP = 84, 42, 16


@dataclass(frozen=True)
class Facts:
    """What must be known of an array to make room for it."""

    cells: Cells
    title: str
    note: str
    digits: int
    has_brackets: bool


class Face:
    """The cells are `size` high. It is at most `room` wide, if even one column fits in that."""

    def __init__(self, facts: Facts, size: int, room: float) -> None:
        self.facts, shape = facts, facts.cells.shape
        self.font = max(SMALL, round(0.42 * size))
        self.across, self.down = max(size, math.ceil(0.7 * self.font * facts.digits) + 7), size
        self.pitch: float = self.across
        """From one column to the next. It is larger if each column is under a thread."""
        self.layers, self.layers_across, self.gutter = math.prod(shape[:-2]), 1, 0.0
        self.rows, self.columns = (1, 1, *shape)[-2:]
        self.is_whole, self.map_is_beside = True, False
        self.is_whole = facts.cells.size <= KEEPS_ITS_NUMBERS and self._fit_whole(room)
        if not self.is_whole:
            self._fit_window(room)
        self.has_brackets = facts.has_brackets and self.is_whole and self.rows * self.layers == 1
        self.title_size = 16 if size > 30 and mono_width_of(facts.title, 16) <= room else SMALL
        self.note = facts.note if width_of(facts.note) <= room and self.is_whole else ""
        widest_note = self.note if self.is_whole else self._window_text([max(shape)] * len(shape))
        labels = max(mono_width_of(facts.title, self.title_size), width_of(widest_note))
        self.width = max(self.body_width, min(room, labels))
        self.labels = _TITLE + _NOTE * bool(widest_note) + _BRACKET * self.has_brackets

    def _fit_whole(self, room: float) -> bool:
        shape = self.facts.cells.shape
        if len(shape) == 1 and (self.columns * self.across > room or self.columns > 16):
            self.gutter = width_of(f"[{self.columns}]") + 4
            fitting = [n for n in (16, 8, 4) if self.gutter + n * self.across <= room and n < self.columns]
            self.rows, self.columns = (
                (-(-self.columns // fitting[0]), fitting[0]) if fitting else (1, shape[0])
            )
        elif len(shape) > 2:
            self.gutter = width_of(self._layer_text(max(0, self.layers - 1))) + 4
            beside = int((room + _LAYER_GAP) // (self.gutter + self.columns * self.across + _LAYER_GAP))
            self.layers_across = max(1, min(self.layers, beside))
        return self.body_width <= room and self.body_height <= 16 * 30

    def _fit_window(self, room: float) -> None:
        shape = self.facts.cells.shape
        rows, columns = (1, 1, *shape)[-2:]
        self.layers, self.layers_across, self.gutter, self.is_whole = 1, 1, 0, False
        self.map_is_beside = rows > 1 and room >= _MAP + 10 + 3 * self.across
        spare = room - (_MAP + 10) * self.map_is_beside
        self.rows = min(rows, 3)
        self.columns = min(columns, max(1, min(int(spare // self.across), 12 if rows == 1 else 6)))

    @property
    def grid_width(self) -> float:
        one = self.gutter + max(0, self.columns - 1) * self.pitch + self.across
        return self.layers_across * (one + _LAYER_GAP) - _LAYER_GAP

    @property
    def grid_height(self) -> float:
        stacked = max(1, -(-self.layers // self.layers_across))
        return stacked * (max(1, self.rows) * self.down + _LAYER_GAP) - _LAYER_GAP

    @property
    def body_width(self) -> float:
        return self.grid_width + (_MAP + 10) * (not self.is_whole and self.map_is_beside)

    @property
    def body_height(self) -> float:
        if self.is_whole or self.map_is_beside:
            return self.grid_height if self.is_whole else max(self.grid_height, _MAP)
        return self.grid_height + 8 + self._map_height

    @property
    def _map_height(self) -> float:
        return _STRIP if math.prod(self.facts.cells.shape[:-1]) == 1 else min(_MAP, self.grid_width)

    @property
    def height(self) -> float:
        return self.body_height + self.labels

    def _layer_text(self, layer: int) -> str:
        shape = self.facts.cells.shape[:-2]
        return f"[{', '.join(map(str, np.unravel_index(layer, shape)))}]" if math.prod(shape) else ""

    def _window_text(self, corner: Sequence[int]) -> str:
        """Which elements the window shows, in Python's notation."""
        sizes = [*[1] * len(corner), self.rows, self.columns][-len(corner) :] if corner else []
        parts = (f"{at}:{at + size}" if size > 1 else str(at) for at, size in zip(corner, sizes, strict=True))
        return f"[{', '.join(parts)}]"

    # With a place

    def body(self, box: Box, faces_down: bool) -> Box:
        """The labels are on the far side from the actors, so no arrow crosses one."""
        top = box.bottom - self.body_height if faces_down else box.y
        return Box(box.middle - self.body_width / 2, top, self.body_width, self.body_height)

    def spots(self, box: Box, faces_down: bool, focus: int) -> dict[int, Box]:
        """The cell of each address that is in sight."""
        body, shape = self.body(box, faces_down), self.facts.cells.shape
        left, top = body.right - self.grid_width, body.bottom - self.grid_height if faces_down else body.y
        first = 0 if self.is_whole else int(np.ravel_multi_index(self._corner(focus), shape))
        stride = self.columns if self.is_whole else shape[-1]
        spots = {}
        for layer in range(self.layers):
            below, beside = divmod(layer, self.layers_across)
            x = left + beside * (self.grid_width + _LAYER_GAP) / self.layers_across + self.gutter
            y = top + below * (self.rows * self.down + _LAYER_GAP)
            for row in range(self.rows):
                for column in range(self.columns):
                    address = first + (layer * self.rows + row) * stride + column
                    if address < self.facts.cells.size:
                        spots[address] = Box(
                            x + column * self.pitch, y + row * self.down, self.across, self.down
                        )
        return spots

    def _corner(self, focus: int) -> list[int]:
        """The window moves by whole windows, so it holds still while the steps stay inside it."""
        shape = self.facts.cells.shape
        sizes = [*[1] * len(shape), self.rows, self.columns][-len(shape) :]
        axes = zip(map(int, np.unravel_index(focus, shape)), sizes, shape, strict=True)
        return [min(at - at % size, extent - size) for at, size, extent in axes]

    def draw(self, box: Box, faces_down: bool, contents: Contents, brackets: Sequence[Bracket]) -> list[str]:
        """Its labels, and then each row of cells."""
        cells, body = self.facts.cells, self.body(box, faces_down)
        spots = self.spots(box, faces_down, contents.focus)
        addresses = list(spots)
        values, marks = numbers(contents.values, addresses), contents.marks[addresses].tolist()
        is_frozen, rows = cells.kind in ("tensor", "constant"), [""] * (self.layers * self.rows)
        for number, (address, value, bits) in enumerate(zip(addresses, values, marks, strict=True)):
            row, column = divmod(number, self.columns)
            spot = Box(column * self.pitch, 0, self.across, self.down)
            shown = short_number(value, self.facts.digits) if contents.exists else None
            rows[row] += _cell(spot, shown, bits, is_frozen, self.font)
            if self.gutter and not column and (len(cells.shape) == 1 or not row % self.rows):
                label = f"[{address}]" if len(cells.shape) == 1 else self._layer_text(row // self.rows)
                rows[row] += aside(label, spot.x - 3, spot.y + self.down / 2 + 4.5, "end")
        for row, address in enumerate(addresses[:: max(1, self.columns)]):  # alike rows compress well
            rows[row] = tag(
                "g", rows[row], transform=f"translate({spots[address].x:.0f},{spots[address].y:.0f})"
            )
        note = self.note if self.is_whole else self._window_text(self._corner(contents.focus))
        labels = self._labels(box, body, faces_down, note)
        labels += self._brackets(brackets, spots, body, faces_down) if self.has_brackets else ""
        return [labels, *rows, *([] if self.is_whole else [self._map(body, faces_down, contents)])]

    def _labels(self, box: Box, body: Box, faces_down: bool, note: str) -> str:
        lane = _BRACKET * self.has_brackets
        title_at, note_at = body.bottom + lane + 18, body.bottom + lane + 35
        if faces_down:
            title_at, note_at = body.y - lane - 7 - _NOTE * bool(note), body.y - lane - 6
        title = shapes.fitted(self.facts.title, int((box.width + 1) / mono_width_of("m", self.title_size)))
        name = text(
            title, box.middle, title_at, self.title_size, "name", font_family=shapes.MONO, font_weight=700
        )
        return name + aside(note if width_of(note) <= box.width + 1 else "", box.middle, note_at)

    def _brackets(
        self, brackets: Sequence[Bracket], spots: dict[int, Box], body: Box, faces_down: bool
    ) -> str:
        edge, way = (body.y, -1) if faces_down else (body.bottom, 1)
        drawn, taken = "", list[Box]()
        for name, first, last in (it for it in brackets if it.first in spots and it.last in spots):
            start, end = spots[first].x + 3, spots[last].right - 3
            name = shapes.fitted(name, int(max(end - start, min(60, body.width)) / mono_width_of("m", SMALL)))
            half = max(end - start, mono_width_of(name, SMALL)) / 2
            room = Box((start + end) / 2 - half, 0, 2 * half, 1)
            if not any(map(room.meets, taken)):
                taken.append(room)
                path = f"M{start:g},{edge + way:g}v{5 * way}H{end:g}v{-5 * way}"
                drawn += tag("path", "", "bracket", d=path, fill="none", stroke=LINE, stroke_width=1.5)
                baseline = edge - 11 if faces_down else edge + 20
                drawn += text(name, room.middle, baseline, SMALL, "slice", font_family=shapes.MONO)
        return drawn

    def _map(self, body: Box, faces_down: bool, contents: Contents) -> str:
        """All of the array, small, with its marks and the outline of the window."""
        shape = self.facts.cells.shape
        rows, columns = math.prod(shape[:-1]), shape[-1]
        box = Box(body.x, body.bottom - _MAP if faces_down else body.y, _MAP, _MAP)
        if not self.map_is_beside:
            top = body.y if faces_down else body.bottom - self._map_height
            box = Box(body.x + 2, top, body.width - 4, self._map_height)
        drawn = rect(box, 2, "map", fill="#8492ab", fill_opacity=0.16)
        starts = [np.linspace(0, n, min(n, _MAP_BINS), endpoint=False).astype(int) for n in (rows, columns)]
        bins = contents.marks.reshape(rows, columns)
        for axis in 1, 0:
            bins = np.bitwise_or.reduceat(bins, starts[axis], axis)
        for bit, colour in (GOT, shapes.READ), (WRITTEN, shapes.WRITE), (SPOILED | MISREAD, shapes.WRONG):
            if path := _runs(bins & bit != 0, box):
                drawn += tag(
                    "path", "", "spot", d=path, fill=colour, fill_opacity=1 if bit & SPOILED else 0.6
                )
        row, column = divmod(int(np.ravel_multi_index(self._corner(contents.focus), shape)), columns)
        wide, high = max(3, box.width * self.columns / columns), max(3, box.height * self.rows / rows)
        window = Box(box.x + box.width * column / columns, box.y + box.height * row / rows, wide, high)
        return drawn + rect(window, 0, "window", fill="none", stroke="currentColor", stroke_width=1.5)


def _runs(bins: Array, box: Box) -> str:
    """A path with one rectangle for each run of marked bins in a row. Equal rows share theirs."""
    high, wide = box.height / len(bins), box.width / len(bins[0])
    path, tops = "", [0, *(np.flatnonzero((bins[1:] != bins[:-1]).any(axis=1)) + 1).tolist(), len(bins)]
    for top, bottom in itertools.pairwise(tops):
        edges = np.flatnonzero(np.diff(bins[top], prepend=False, append=False)).tolist()
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            width, height = (end - start) * wide, (bottom - top) * high
            path += (
                f"M{box.x + start * wide:.1f},{box.y + top * high:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}z"
            )
    return path


def _cell(spot: Box, shown: str | None, bits: int, is_frozen: bool, font: int) -> str:
    marks, style, lettering = _look(bits, shown is None, shown == "?", is_frozen)
    x, y, width, height = spot
    box = f'<rect x="{x + 2:.0f}" y="{y + 2:.0f}" width="{width - 4:g}" height="{height - 4:g}"'
    number = (
        f'<text x="{x + width / 2:.0f}" y="{y + height / 2 + 0.36 * font:.0f}" font-size="{font}"{lettering}>'
    )
    number = f"{number}{shown}</text>" if shown else ""
    return f'<g class="{marks}">{box} rx="{height // 6:g}"{style}/>{number}</g>'


@cache
def _look(bits: int, is_unborn: bool, is_unset: bool, is_frozen: bool) -> tuple[str, str, str]:
    """A cell's classes, and the attributes of its box and of its number. A picture has thousands of cells."""
    marks = " ".join(
        ["cell", *(name for bit, name in MARK_NAMES.items() if bits & bit), *["unborn"] * is_unborn]
    )
    style = (
        tag("rect", "", "", **shapes.cell_style(marks, is_frozen)).removeprefix("<rect").removesuffix("/>")
    )
    lettering = ' fill="#fff" font-weight="700"' if bits & SPOILED else ' fill-opacity="0.7"' * is_unset
    return marks, style, lettering


def short_number(value: Any, most: int) -> str:
    """With fewer digits, if it would not fit in its cell."""
    shown = number_text(value)
    for digits in 3, 2, 1:
        if len(shown) > most:
            shown = f"{value:.{digits}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-")
    return shown
