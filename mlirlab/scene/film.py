"""Drawing every moment of a picture. Each is a list of pieces of SVG, most of which the next one shares."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from mlirlab.diagrams.palette import LINE
from mlirlab.ir import count
from mlirlab.scene import shapes
from mlirlab.scene.arrows import Arrow, Target, draw_arrows
from mlirlab.scene.cells import Cells, Touch, numbers
from mlirlab.scene.contents import Contents
from mlirlab.scene.faces import Face, short_number
from mlirlab.scene.layout import PILL, PILL_FONT, Cast, Layout, Place, Row, Seat, brief, label_of, lay_out
from mlirlab.scene.picture import Actor, Moment, Picture
from mlirlab.scene.shapes import Box, aside, rect, tag, text, width_of

LEGEND = {"got": "read", "written": "written", "misread": "not what it expects", "spoiled": "wrong"}
_MOST_NUMBERS = 8
"""A step with more single elements has one arrow for each array."""


class Film(NamedTuple):
    width: float
    height: float
    moments: list[list[str]]
    folds_threads: list[bool]
    """For each moment, whether one pill stands for many threads."""


def films(picture: Picture, widths: Sequence[float], can_drag: bool = True) -> list[Film]:
    cast, marks = Cast(picture), picture.replay.marks
    stages = [_Stage(picture, lay_out(cast, width), can_drag) for width in widths]
    memory = {cells: Contents(cells) for cells in picture.arrays}
    for moment in picture.moments:
        for touch in (touch for step in (*moment.folded, moment.touches) for touch in step):
            if touch.cells in memory:
                memory[touch.cells].apply(touch, marks.get(touch))
        for output in picture.replay.ending.outputs if moment.key == "end" else ():
            if output.view and output.view.cells in memory:
                memory[output.view.cells].spoil(output.view.window, output.wrong)
        for cells in moment.arrays:
            memory[cells].point_out([touch for touch in moment.actors if touch.cells is cells], marks)
        for stage in stages:
            stage.draw(moment, memory)
        for cells in moment.arrays:
            memory[cells].calm_down()
    return [stage.finish() for stage in stages]


class _Seating(NamedTuple):
    row: int
    group: int
    position: int


class _Shown(NamedTuple):
    place: Place
    face: Face

    @property
    def faces_down(self) -> bool:
        return self.place.side != "top"

    @property
    def box(self) -> Box:
        """A thread's own array is as near to its pill as it can be."""
        box = self.place.box
        return box._replace(width=self.face.width) if self.place.side == "left" else box

    @property
    def body(self) -> Box:
        return self.face.body(self.box, self.faces_down)


class _Stage:
    """One layout, and who has each of its places just now."""

    def __init__(self, picture: Picture, layout: Layout, can_drag: bool) -> None:
        self.picture, self.layout, self.can_drag = picture, layout, can_drag
        self.moments: list[list[str]] = []
        self.folds_threads: list[bool] = []
        self.seen_at: dict[Cells, int] = defaultdict(int)
        self.hints: dict[str, None] = {}
        self._drawn: dict[object, list[str]] = {}
        self._seating = {
            actor: _Seating(at, number, position)
            for at, row in enumerate(layout.rows)
            for number, group in enumerate(row.groups)
            for position, actor in enumerate(group)
        }
        self._latest = [row.groups[0][0] for row in layout.rows]

    def draw(self, moment: Moment, memory: dict[Cells, Contents]) -> None:
        self.seen_at.update(dict.fromkeys(moment.arrays, len(self.moments)))
        self.pills: dict[Actor, Box] = {}
        self.shown: dict[Cells, _Shown] = {}
        self.rooms: list[tuple[Box, int]] = []
        """Where an array can be dropped, each with its depth of threads."""
        self.is_folded = False
        pieces = [self._grid()] if self.layout.cast.is_nested else []
        self._show(self.layout.shared, None)
        for number, row in enumerate(self.layout.rows):
            pieces += self._row(number, row, moment)
        for cells, shown in self.shown.items():
            pieces += self._array(shown, memory[cells], moment)
        pieces.append(draw_arrows(self._arrows(moment, memory), self.layout.actors))
        self.moments.append([piece for piece in pieces if piece])
        self.folds_threads.append(self.is_folded)

    def finish(self) -> Film:
        legend, height = self._legend()
        moments = [[*pieces, legend] for pieces in self.moments]
        return Film(round(self.layout.width), round(height), moments, self.folds_threads)

    # Actors

    def _grid(self) -> str:
        box = Box(1, 1, self.layout.width - 2, self.layout.height - 2)
        self.rooms.append((box, 0))
        return shapes.frame(box) + aside(
            "grid: global memory" if self._kind == "block" else "all threads", 12, 20, "start"
        )

    @property
    def _kind(self) -> str:
        return next((thread.kinds[0] for thread in self.picture.replay.run.trace.threads), "thread")

    def _row(self, number: int, row: Row, moment: Moment) -> Iterator[str]:
        """It holds the group, and the part of that group, that has acted last."""
        active = [
            actor for actor in dict.fromkeys(moment.actors.values()) if self._seating[actor].row == number
        ]
        self._latest[number] = latest = active[0] if active else self._latest[number]
        group, seats = row.groups[self._seating[latest].group], len(row.seats)
        first = max(0, min(self._seating[latest].position // seats * seats, len(group) - seats))
        if self.layout.cast.is_nested and latest.path:
            label = f"{self._kind} {latest.path[0]}"
            if row.low and self._kind == "block" and row.box.width > 230:
                label += ": workgroup memory"
            self.rooms.append((row.box, 1))
            self._show(row.low, latest.path[:1])
            yield shapes.frame(row.box) + aside(label, row.box.x + 12, row.box.bottom - 9, "start")

        if not set(active) <= set(group[first : first + seats]):
            self.is_folded = True
            pill = Box(row.box.x + 10, row.seats[0].pill.y, row.box.width - 20, PILL)
            self.pills.update(dict.fromkeys(active, pill))
            numbers = sorted(actor.path[-1] for actor in active)
            is_a_run = numbers[-1] - numbers[0] + 1 == len(numbers)
            yield _pill(
                pill,
                f"threads {numbers[0]}–{numbers[-1]}" if is_a_run else count(len(active), "thread"),
                True,
            )
            return
        marks = [self.picture.replay.marks.get(touch) for touch in moment.actors]
        rivals = {mark.rival.thread.path for mark in marks if mark and mark.rival and mark.contested.any()}
        for actor, seat in zip(group[first:], row.seats, strict=False):
            if not actor.path and not self.layout.op_seats:
                width = self.layout.op_pill
                pill = seat.pill._replace(x=row.box.middle - width / 2, width=width)
                seat = Seat(pill, pill, [])
            self.pills[actor] = seat.pill
            self.rooms.append((seat.box.grown(4), len(actor.path)))
            self._show(seat.own, actor.path)
            label = label_of(brief(actor) if self.layout.is_brief else actor)
            is_rival = bool(actor.path) and actor.path in rivals
            yield (shapes.frame(seat.box) if seat.own else "") + _pill(
                seat.pill, label, actor in active, is_rival
            )

    # Arrays

    def _show(self, places: Sequence[Place], owner: tuple[int, ...] | None) -> None:
        """In each place, the array of this owner that was touched last."""
        for place in places:
            is_own = place.side == "left"
            arrays = [
                it for it in place.faces if owner in (None, it.thread.path if is_own else it.thread.path[:1])
            ]
            if arrays:
                cells = max(arrays, key=self.seen_at.__getitem__)
                self.shown[cells] = _Shown(place, place.faces[cells])

    def _array(self, shown: _Shown, contents: Contents, moment: Moment) -> list[str]:
        cells, homes = contents.cells, self.picture.other_homes(contents.cells) if self.can_drag else {}
        targets = (
            tuple((*map(round, box), homes.get(depth, -1)) for box, depth in self.rooms) if homes else ()
        )
        targets = targets if any(target[-1] >= 0 for target in targets) else ()
        key = cells, shown.box, contents.changes, targets
        if key not in self._drawn:
            brackets = [it.slice for it in moment.actors if it.cells is cells and it.slice]
            classes = "cells" + " frozen" * (cells.kind in ("tensor", "constant")) + " grab" * bool(targets)
            attributes = {"data_name": cells.name, "data_owner": ".".join(map(str, cells.thread.path))}
            if targets:
                attributes["data_targets"] = json.dumps(targets)
                self.hints[f"Drag {cells.name} into another box."] = None
            parts = shown.face.draw(shown.box, shown.faces_down, contents, brackets)
            self._drawn[key] = [tag("g", part, classes, **attributes) for part in parts if part]
        return self._drawn[key]

    # Arrows

    def _arrows(self, moment: Moment, memory: dict[Cells, Contents]) -> list[Arrow]:
        """One for each of a few single elements, and one for all the elements of a larger touch."""
        touches = [it for it in moment.actors if it.cells in self.shown and it.size]
        is_few = sum(touch.size for touch in touches if touch.size <= 2) <= _MOST_NUMBERS
        arrows: dict[object, Arrow] = {}
        spans: dict[object, list[float]] = defaultdict(list)
        for touch in touches:
            shown, pill = self.shown[touch.cells], self.pills[moment.actors[touch]]
            spots = shown.face.spots(shown.box, shown.faces_down, memory[touch.cells].focus)
            mark = self.picture.replay.marks.get(touch)
            is_single = is_few and touch.size <= 2
            for position in range(touch.size if is_single else 1):
                addresses = touch.addresses[position : position + 1] if is_single else _in_sight(touch, spots)
                is_wrong = bool(mark and (not is_single or mark.wrong[position] or mark.contested[position]))
                key = touch.cells, pill, touch.writes, int(addresses[0]) if is_single else None
                arrow = Arrow(pill, shown.body, shown.place.side, shown.body.middle, touch.writes, is_wrong)
                arrow = arrows.setdefault(key, arrow)
                arrow.is_wrong |= is_wrong
                arrow.targets = arrow.targets or self._targets(touch)
                if is_single:
                    arrow.number = short_number(numbers(touch.values, [position])[0], 7)
                spans[key] += [spots[address].middle for address in addresses if address in spots]
                arrow.x = (min(spans[key]) + max(spans[key])) / 2 if spans[key] else arrow.x
        return list(arrows.values())

    def _targets(self, touch: Touch) -> list[Target]:
        rewired = self.picture.rewired(touch) if self.can_drag else None
        goals = [shown for cells, shown in self.shown.items() if rewired and cells.name == rewired[0]]
        if not rewired or not goals:
            return []
        self.hints[
            f"An arrow with a ring can be dragged to {self.picture.name(goals[0].face.facts.cells)}."
        ] = None
        boxes = [goal.body.grown(12) for goal in goals]
        return [(round(it.x), round(it.y), round(it.width), round(it.height), rewired[1]) for it in boxes]

    # The legend

    def _legend(self) -> tuple[str, float]:
        """It explains the marks that this run has, and says what is not in sight."""
        drawn, layout = "".join({piece for pieces in self.moments for piece in pieces}), self.layout
        entries = {mark: words for mark, words in LEGEND.items() if f" {mark}" in drawn}
        if "misread" in entries and any(mark.contested.any() for mark in self.picture.replay.marks.values()):
            is_misread = any(
                it.is_wrong and not touch.writes for touch, it in self.picture.replay.marks.items()
            )
            entries["misread"] = "a race, or not what it expects" if is_misread else "a race"
        legend, x, y = "", 4.0, layout.height + 16
        for mark, words in entries.items():
            if x > 4 and x + 20 + width_of(words) > layout.width:
                x, y = 4, y + 20
            legend += rect(Box(x, y - 11, 13, 13), 3, "", **shapes.cell_style(mark) | {"stroke_width": 2})
            legend += aside(words, x + 19, y, "start")
            x += 19 + width_of(words) + 12
        for sentence in [*list(self.hints)[:1], *self._out_of_sight()]:
            if x > 4 and x + width_of(sentence) > layout.width:
                x, y = 4, y + 20
            for number, line in enumerate(shapes.wrapped(sentence, layout.width - 8, shapes.SMALL)):
                y += 18 * bool(number)
                legend += aside(line, x, y, "start")
            x += width_of(sentence) + 8
        return tag("g", legend, "legend"), y + 6

    def _out_of_sight(self) -> Iterator[str]:
        if self.layout.hides_threads:
            paths = {thread.path for thread in self.picture.replay.run.trace.threads}
            total = len(paths - {path[:-1] for path in paths})
            yield f"Of the {total:,} threads, those at work are shown."
        if any(len(place.faces) > 1 for place in self.layout.shared):
            yield "Some arrays take turns in one place."
        if any(not face.is_whole for place in self.layout.shared for face in place.faces.values()):
            yield "The numbers are those in the small frame on the map."


def _in_sight(touch: Touch, spots: dict[int, Box]) -> list[int]:
    return list(spots) if touch.size > 10_000 else touch.addresses.tolist()


@lru_cache(maxsize=256)
def _pill(box: Box, label: str, is_active: bool, is_rival: bool = False) -> str:
    outline: dict[str, object] = {"fill": "none", "stroke": LINE, "stroke_opacity": 0.7}
    lettering: dict[str, object] = {"fill_opacity": 0.72}
    if is_active:
        outline, lettering = {"fill": "currentColor"}, {"fill": "#fff"}
    elif is_rival:
        outline = {
            "fill": "none",
            "stroke": shapes.ARROWS["bad"],
            "stroke_width": 2.5,
            "stroke_dasharray": "6 3",
        }
    drawn = rect(box, PILL / 2, "", **outline) + text(
        label, box.middle, box.y + 21, PILL_FONT, "", **lettering
    )
    return tag("g", drawn, "pill active" if is_active else "pill")
