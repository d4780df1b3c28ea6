"""Where everything in a scene goes. It is decided once for the whole run, so nothing jumps.

From top to bottom there are the arrays that everyone sees, the actors, and the arrays below them. A thread's
own arrays are at its right. Arrows bend only in the gaps, and labels are on the far side of their cells.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.scene.bands import SPACE, Band, Tenants
from mlirlab.scene.captions import number_text
from mlirlab.scene.cells import Cells, numbers
from mlirlab.scene.faces import KEEPS_ITS_NUMBERS, MOST_DIGITS, Face, Facts
from mlirlab.scene.picture import Actor, Picture
from mlirlab.scene.shapes import Box, fitted, width_of

WIDE, NARROW = 660, 320
"""The widths that a scene is laid out for. A page scales the nearer one up."""
SIZES = (50, 42, 36, 30, 26)
TALLEST = 380
"""A picture that would be taller gets smaller cells."""
GAP, SIDE_GAP, PAD, PILL, PILL_FONT = 76, 72, 10, 32, 14
_LONGEST_LABEL, _MOST_PILLS = 16, 8


@dataclass
class Place:
    """Room for one array at a time."""

    box: Box
    side: str
    """Where the arrows meet it: `bottom`, `top` or `left`."""
    faces: dict[Cells, Face]


@dataclass
class Seat:
    """Room for one actor at a time, with its own arrays."""

    pill: Box
    box: Box
    own: list[Place]


@dataclass
class Row:
    """Room for one group of actors at a time: the ops, the threads of a loop, or those of one GPU block."""

    groups: list[list[Actor]]
    """Those that take turns here."""
    box: Box = field(default=Box(0, 0, 0, 0))
    seats: list[Seat] = field(default_factory=list)
    low: list[Place] = field(default_factory=list)


class Cast:
    """The actors in their groups, and the arrays by who can see them. None of this depends on sizes."""

    def __init__(self, picture: Picture) -> None:
        threads = [actor for actor in picture.actors if actor.path]
        self.ops = [actor for actor in picture.actors if not actor.path]
        self.is_nested = any(len(actor.path) > 1 for actor in threads)
        groups: dict[tuple[int, ...], list[Actor]] = defaultdict(list)
        for actor in threads:
            groups[actor.path[: self.is_nested]].append(actor)
        self.groups = list(groups.values())
        self.together = {tuple(moment.arrays): None for moment in picture.moments}
        self.most_at_once = max(len(set(moment.actors.values())) for moment in picture.moments)

        facts, paths = list(_facts(picture)), {actor.path for actor in threads}
        self.shared = [it for it in facts if not it.cells.thread.path or not threads]
        rest = [it for it in facts if it.cells.thread.path and threads]
        is_own = {
            it: it.cells.thread.path in paths and len(it.cells.thread.path) > self.is_nested for it in rest
        }
        self.own = Tenants([it for it in rest if is_own[it]], self.together)
        self.of_groups = Tenants([it for it in rest if not is_own[it] and self.is_nested], self.together)
        self.shared += [it for it in rest if not is_own[it] and not self.is_nested]
        outputs = [it for it in self.shared if picture.is_output(it.cells)]
        goes_low = threads and not self.is_nested and len(outputs) < len(self.shared)
        self.splits = [self._split(outputs if goes_low else [])]
        if not self.of_groups.roles and len(self.shared) > 1:
            self.splits.append(self._split(self._balanced(outputs)))

    def _split(self, low: Sequence[Facts]) -> tuple[Tenants, Tenants]:
        below = set(low)
        return Tenants([it for it in self.shared if it not in below], self.together), Tenants(
            low, self.together
        )

    def _balanced(self, outputs: Sequence[Facts]) -> list[Facts]:
        """The arrays to put below, so that those of one step are spread over both bands."""
        neighbours: dict[Cells, set[Cells]] = defaultdict(set)
        for needed in self.together:
            for cells in needed:
                neighbours[cells].update(needed)
        top, low = set[Cells](), set[Cells]()
        for facts in sorted(self.shared, key=lambda it: it not in outputs):
            crowds = [(len(neighbours[facts.cells] & band), len(band)) for band in (top, low)]
            goes_low = crowds[1] < crowds[0] or (facts in outputs and not low)
            (low if goes_low else top).add(facts.cells)
        return [facts for facts in self.shared if facts.cells in low]


class Layout:
    def __init__(self, cast: Cast, width: float, size: int, split: tuple[Tenants, Tenants]) -> None:
        self.cast, self.inset = cast, PAD if cast.is_nested else 2
        room = width - 2 * self.inset
        top, low = (tenants.band(size, room) for tenants in split)
        self.own = cast.own.band(min(size, 42), max(110, room / 3 - 30), most_places=2)
        self.of_groups = cast.of_groups.band(size, room - 2 * PAD)
        self._count_seats(room)
        needed = max(top.width, low.width, self._rows_width)
        self.width = max(width, needed + 2 * self.inset)
        self.flaws = (
            self.width > width,
            any(band.hides_numbers for band in (top, low, self.own, self.of_groups)),
            self.hides_threads,
            any(band.is_shared for band in (top, low, self.of_groups)),
        )
        """What a smaller size might mend, the worst first."""

        start = (30 if cast.is_nested else 0) + top.height + (GAP if top.places else 8) + PAD * cast.is_nested
        self.actors = Box(self.inset, start, self.width - 2 * self.inset, self._seat_height)
        self.rows = self._place_rows()
        self.shared = self._place_band(top, start - GAP - PAD * cast.is_nested - top.height, "bottom")
        self.shared += self._place_band(low, self.actors.bottom + GAP + PAD * cast.is_nested, "top")
        boxes = [self.actors, *(place.box for place in self.shared), *(row.box for row in self.rows)]
        self.height = max(box.bottom for box in boxes) + self.inset + 2

    # How many actors are in sight

    def _count_seats(self, room: float) -> None:
        cast = self.cast
        self.members = max(map(len, cast.groups), default=0)
        self.op_seats = min(len(cast.ops), 1 if cast.groups else _MOST_PILLS)
        self.op_pill = _pill_width(cast.ops)
        self.thread_pill = _pill_width([actor for group in cast.groups for actor in group])
        self.seats, self.row_count = min(self.members, _MOST_PILLS), min(len(cast.groups), 4)
        self.is_brief = False
        while self._rows_width > room:
            if self.op_seats > 1:
                self.op_seats -= 1
            elif cast.groups and not self.is_brief:
                self.is_brief = True
                self.thread_pill = _pill_width([brief(actor) for group in cast.groups for actor in group])
            elif self.row_count > 1:
                self.row_count -= 1
            elif self.seats > 1:
                self.seats -= 1
            elif self.op_seats and cast.groups:  # the ops then take turns with the threads
                self.op_seats = 0
            else:
                break
        self.hides_threads = self.seats < self.members or self.row_count < len(cast.groups)

    @property
    def _own_width(self) -> float:
        return max(map(self.own.width_of, range(len(self.own.places))), default=0)

    @property
    def _seat_width(self) -> float:
        return self.thread_pill + (SIDE_GAP + self._own_width + 2 * PAD if self.own.places else 0)

    @property
    def _seat_height(self) -> float:
        stacked = sum(map(self.own.height_of, range(len(self.own.places))))
        return max(PILL, stacked + 2 * PAD if stacked else 0)

    @property
    def _row_width(self) -> float:
        """A row may have to hold one pill for many threads, and has a label."""
        seats = self.seats * (self._seat_width + 6) - 6
        if not self.cast.is_nested:
            return seats
        folded = width_of(f"threads {self.members}–{self.members}", PILL_FONT) + 20
        return max(seats, self.of_groups.width, folded if self.cast.most_at_once > 1 else 76) + 2 * PAD

    @property
    def _rows_width(self) -> float:
        return self.op_seats * (self.op_pill + 6) + self.row_count * (self._row_width + 6) - 6

    # Places

    def _place_rows(self) -> list[Row]:
        cast, band = self.cast, self.actors
        rows, left = [], band.x
        if self.op_seats:
            width = self.op_pill if cast.groups else band.width
            row = Row([cast.ops], Box(left, band.y, width, band.height))
            for x in _spread([self.op_pill] * self.op_seats, left, width):
                pill = Box(x, band.y + (band.height - PILL) / 2, self.op_pill, PILL)
                row.seats.append(Seat(pill, pill, []))
            rows.append(row)
            left += width + 6
        for number in range(self.row_count):
            width = (band.right - left + 6) / self.row_count - 6
            inner = Box(left + number * (width + 6), band.y, width, band.height)
            row = Row(cast.groups[number :: self.row_count], inner)
            if cast.ops and not self.op_seats:
                row.groups.append(cast.ops)
            if cast.is_nested:
                inner = Box(inner.x + PAD, inner.y, width - 2 * PAD, inner.height)
                below = GAP + self.of_groups.height if self.of_groups.places else 0
                row.box = Box(row.box.x, band.y - PAD, width, PAD + band.height + below + 28)
                row.low = _places(self.of_groups, Box(inner.x, band.bottom + GAP, inner.width, 0), "top")
            row.seats = [
                self._seat(x) for x in _spread([self._seat_width] * self.seats, inner.x, inner.width)
            ]
            rows.append(row)
        return rows

    def _seat(self, x: float) -> Seat:
        band, own = self.actors, []
        box, left, y = (
            Box(x, band.y, self._seat_width, band.height),
            x + PAD * bool(self.own.places),
            band.y + PAD,
        )
        for number, faces in enumerate(self.own.places):
            room = Box(left + self.thread_pill + SIDE_GAP, y, self._own_width, self.own.height_of(number))
            own.append(Place(room, "left", {face.facts.cells: face for face in faces}))
            y = room.bottom
        middle = band.y + band.height / 2
        if len(own) == 1:  # level with the cells, so that the arrow is straight
            middle = own[0].box.bottom - min(face.body_height for face in own[0].faces.values()) / 2
        return Seat(Box(left, middle - PILL / 2, self.thread_pill, PILL), box, own)

    def _place_band(self, band: Band, top: float, side: str) -> list[Place]:
        """An array that has a band to itself, and an element for each thread, has each under its thread."""
        places = _places(band, Box(self.actors.x, top, self.actors.width, 0), side)
        pills = [seat.pill for seat in self.rows[-1].seats] if self.cast.groups else []
        if len(places) == 1 and len(band.places[0]) == 1 and len(pills) > 1 and not self.cast.is_nested:
            (face,), pitch = band.places[0], pills[1].x - pills[0].x
            middle = (pills[0].middle + pills[-1].middle) / 2
            half = min(middle - self.actors.x, self.actors.right - middle)
            has_one_for_each = face.facts.cells.shape == (len(pills),) and not self.hides_threads
            fits = max(face.width, pitch * (len(pills) - 1) + face.across) <= 2 * half
            if has_one_for_each and face.is_whole and face.rows == 1 and pitch >= face.across and fits:
                face.pitch = pitch
                places[0].box = Box(middle - half, top, 2 * half, band.height)
        return places


def lay_out(cast: Cast, width: float) -> Layout:
    """With the largest cells that cost nothing."""
    best: tuple[tuple[float, ...], Layout] | None = None
    for size in SIZES:
        for split in cast.splits:
            layout = Layout(cast, width, size, split)
            too_tall = layout.height > TALLEST * (1 if width == WIDE else 1.3) + 40 * cast.is_nested
            rank = (*layout.flaws, layout.height if too_tall else 0)
            if best is None or rank < best[0]:
                best = rank, layout
            if not any(rank):
                return layout
    assert best
    return best[1]


def brief(actor: Actor) -> Actor:
    return (
        actor._replace(label=actor.label.replace("thread ", "T").replace("block ", "B"))
        if actor.path
        else actor
    )


def label_of(actor: Actor) -> str:
    return fitted(actor.label, _LONGEST_LABEL)


def _pill_width(actors: Sequence[Actor]) -> float:
    return max((max(44, width_of(label_of(actor), PILL_FONT) + 20) for actor in actors), default=0)


def _spread(widths: Sequence[float], left: float, room: float) -> list[float]:
    """Where each thing starts, if they share out the spare room."""
    gap = (room - sum(widths)) / max(1, len(widths))
    return [left + gap * (number + 0.5) + sum(widths[:number]) for number in range(len(widths))]


def _places(band: Band, room: Box, side: str) -> list[Place]:
    widths = [band.width_of(number) + SPACE for number in range(len(band.places))]
    places = []
    for faces, x, width in zip(
        band.places, _spread(widths, room.x - SPACE / 2, room.width + SPACE), widths, strict=True
    ):
        box = Box(x + SPACE / 2, room.y, width - SPACE, band.height)
        places.append(Place(box, side, {face.facts.cells: face for face in faces}))
    return places


def _facts(picture: Picture) -> Iterator[Facts]:
    held: dict[Cells, list[Tensor]] = {cells: [cells.start] for cells in picture.arrays}
    sliced = set()
    for touch in (touch for step in picture.steps for touch in step if touch.cells in held):
        if touch.writes:
            held[touch.cells].append(touch.values)
        if touch.slice:
            sliced.add(touch.cells)
    for cells, tensors in held.items():
        samples = (numbers(it, _sample(it)) for it in tensors[:: 1 + len(tensors) // 500])
        digits = max((len(number_text(value)) for values in samples for value in set(values)), default=1)
        is_sampled = cells.size > KEEPS_ITS_NUMBERS or len(tensors) >= 500
        digits = min(MOST_DIGITS, max(digits, 4 * is_sampled))  # any number can be rounded to four
        yield Facts(cells, picture.title_of(cells), picture.note_on(cells), digits, cells in sliced)


def _sample(tensor: Tensor) -> object:
    size = tensor.data.size
    return (
        slice(None) if size <= KEEPS_ITS_NUMBERS else np.linspace(0, size - 1, KEEPS_ITS_NUMBERS).astype(int)
    )
