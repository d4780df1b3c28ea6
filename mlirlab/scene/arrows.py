"""The arrows of one step, each with its number where that covers no arrowhead and no other number."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from mlirlab.scene import shapes
from mlirlab.scene.shapes import Box, rect, tag, text

Point = tuple[float, float]
Target = tuple[float, float, float, float, int]
"""A box to drop something on, and the number of the version that this leads to."""
_BADGE, _FONT, _HEAD = 22, 13, 11


@dataclass
class Arrow:
    """Between an actor's pill and some cells."""

    pill: Box
    body: Box
    """Of the whole array."""
    side: str
    x: float
    """The middle of the cells that it is about."""
    writes: bool
    is_wrong: bool
    number: str = ""
    targets: Sequence[Target] = ()
    points: list[Point] = field(default_factory=list)
    """A cubic curve from the array towards the pill, and then the point on the pill."""

    @property
    def kind(self) -> str:
        return "bad" if self.is_wrong else "out" if self.writes else "in"

    @property
    def tip(self) -> Point:
        return self.points[0 if self.writes else -1]

    def along(self, t: float) -> Point:
        weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
        x = y = 0.0
        for weight, point in zip(weights, self.points, strict=False):
            x, y = x + weight * point[0], y + weight * point[1]
        return x, y


def draw_arrows(arrows: Sequence[Arrow], actors: Box) -> str:
    """`actors` is the band that the pills are in. An arrow runs straight until it has left that band."""
    for arrow in arrows:
        _route(arrow, arrows, actors)
    taken = [Box(*arrow.tip, 0, 0).grown(_HEAD) for arrow in arrows]
    numbers = [_badge(arrow, taken) for arrow in sorted(arrows, key=lambda arrow: not arrow.is_wrong)]
    return "".join([*map(_shaft, arrows), *numbers])


def _route(arrow: Arrow, arrows: Sequence[Arrow], actors: Box) -> None:
    def offset(meets: Callable[[Arrow], bool], room: float) -> float:
        """Ends that would meet are moved apart, in the order that keeps their arrows from crossing."""
        rivals = sorted(filter(meets, arrows), key=lambda it: (it.x, it.body.y, it.pill.x, it.writes))
        position = next(number for number, other in enumerate(rivals) if other is arrow)
        return (position - (len(rivals) - 1) / 2) * min(30, room / len(rivals))

    pill, body = arrow.pill, arrow.body
    is_level = arrow.side == "left"
    at_pill = offset(lambda it: (it.pill, it.side) == (pill, arrow.side), 30 if is_level else pill.width - 8)
    at_cell = offset(lambda it: it.body == body and (is_level or abs(it.x - arrow.x) < 8), 56)
    if is_level:
        start = body.x - 1, body.y + body.height / 2 + max(-body.height / 2, min(at_cell, body.height / 2))
        end = pill.right + 2, pill.y + pill.height / 2 + at_pill
        arrow.points = [start, (start[0] - 26, start[1]), (end[0] + 26, end[1]), end, end]
        return
    is_above = arrow.side == "bottom"
    start = arrow.x + at_cell, body.bottom + 1 if is_above else body.y - 1
    bend = pill.middle + at_pill, actors.y - 10 if is_above else actors.bottom + 10
    slant = max(-1, min((bend[0] - start[0]) / 120, 1)) * (1 if is_above else -1)
    middle = (start[1] + bend[1]) / 2 - slant * max(-18, min(at_pill, 18))  # flat arrows part up and down
    end = bend[0], pill.y - 2 if is_above else pill.bottom + 2
    arrow.points = [start, (start[0], middle), (bend[0], middle), bend, end]


def _shaft(arrow: Arrow) -> str:
    colour, (start, *_) = shapes.ARROWS[arrow.kind], arrow.points
    path = "M{} C{} {} {} L{}".format(*(f"{x:.0f},{y:.0f}" for x, y in arrow.points))
    behind = next(point for point in arrow.points[:: 1 if arrow.writes else -1] if point != arrow.tip)
    angle = math.degrees(math.atan2(arrow.tip[1] - behind[1], arrow.tip[0] - behind[0]))
    turn = f"translate({arrow.tip[0]:.0f},{arrow.tip[1]:.0f}) rotate({angle:.0f})"
    drawn = tag("path", "", "shaft", d=path, fill="none", stroke=colour, stroke_width=2.5)
    drawn += tag("path", "", "head", d=f"M2,0l-{_HEAD},-6v12z", fill=colour, transform=turn)
    if not arrow.targets:
        return tag("g", drawn, f"arrow {arrow.kind}")
    drawn += tag("path", "", "reach", d=path, fill="none", stroke="#000", stroke_opacity=0, stroke_width=26)
    x, y = arrow.points[-1] if arrow.writes else start  # the end that has no head
    drawn += tag("circle", "", "knob", cx=x, cy=y, r=6, fill="#fff", stroke=colour, stroke_width=3)
    return tag("g", drawn, f"arrow {arrow.kind} grab", data_targets=json.dumps(arrow.targets))


def _badge(arrow: Arrow, taken: list[Box]) -> str:
    """If there is no room for it, the caption and the cell still have the number."""
    width = max(_BADGE, 0.72 * _FONT * len(arrow.number) + 10)
    ends = [arrow.body, arrow.pill]
    for t in (0.5, 0.62, 0.38, 0.74, 0.27, 0.85) if arrow.number else ():
        x, y = arrow.along(t)
        box = Box(x - width / 2, y - _BADGE / 2, width, _BADGE)
        if not any(map(box.meets, [*taken, *ends])) and box.x >= 0:
            taken.append(box.grown(1))
            drawn = rect(box, _BADGE / 2, fill=shapes.ARROWS[arrow.kind])
            drawn += text(arrow.number, x, y + 4.7, _FONT, fill="#fff", font_weight=700)
            origin = arrow.points[-1 if arrow.writes else 0]  # a script lets it travel from there
            trip = f"{origin[0] - x:.0f}px, {origin[1] - y:.0f}px"
            return tag("g", drawn, f"badge {'out' if arrow.writes else 'in'}", data_from=trip)
    return ""
