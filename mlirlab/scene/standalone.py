"""A scene as an SVG file that needs no script and no style sheet: one moment, or all of them in turn."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from mlirlab.diagrams.markup import escaped
from mlirlab.diagrams.palette import INK
from mlirlab.ir import Error
from mlirlab.scene import shapes
from mlirlab.scene.film import Film, films
from mlirlab.scene.layout import WIDE
from mlirlab.scene.picture import Opened, Picture
from mlirlab.scene.replay import Replay
from mlirlab.scene.shapes import tag, text

_MARGIN, _LINE, _CAPTION, _HEADING = 16, 22, 15, 18
_SECONDS, _MOST_FRAMES = 1.8, 24


class Drawing(NamedTuple):
    svg: str
    description: str
    """What it shows, in words."""

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return self.description


def draw(
    made: Mapping[str, Replay],
    version: str | None = None,
    step: int | None = None,
    title: str = "",
    label: str = "",
) -> Drawing:
    """By default, of the first version at the step that it opens on. Step 0 is before the first."""
    picture, heading = _picture(made, version, step, title, label)
    numbers = [moment.number for moment in picture.moments]
    if step is not None and (not isinstance(step, int) or not 0 <= step <= numbers[-1]):
        raise Error(f"the scene has the steps 0 to {numbers[-1]}, and no step {step!r}")
    at = picture.at if step is None else numbers.index(step)
    (film,) = films(picture, [WIDE], can_drag=False)
    said = picture.moments[at].caption
    inner, height = _page(film, "".join(film.moments[at]), heading, said)
    description = plain(" ".join([*(f"{line}." for line in heading), said]))
    return Drawing(document(inner, film.width, height, description), description)


def animate(
    made: Mapping[str, Replay], version: str | None = None, title: str = "", label: str = ""
) -> Drawing:
    """Each version in turn, or just one, with the steps around the one that it opens on."""
    frames: list[tuple[str, float]] = []
    width, opening = 0.0, Drawing("", "")
    for chosen in made if version is None else [version]:
        picture, heading = _picture(made, chosen, None, title, label)
        (film,) = films(picture, [WIDE], can_drag=False)
        first = max(1, min(picture.at - _MOST_FRAMES // 2, len(picture.moments) - _MOST_FRAMES))
        for at in range(first, min(first + _MOST_FRAMES, len(picture.moments))):
            frames.append(_page(film, "".join(film.moments[at]), heading, picture.moments[at].caption))
            if (
                at == picture.at and not opening.svg
            ):  # it stays for longer, and is all that a still viewer shows
                opening = Drawing(frames[-1][0], plain(picture.moments[at].caption))
                frames.append(frames[-1])
        width = max(width, film.width)
    share, seconds = 100 / len(frames), _SECONDS * len(frames)
    style = (
        f"@keyframes turn{{0%{{opacity:1}}{share:.3f}%,to{{opacity:0}}}}"
        "@media (prefers-reduced-motion:no-preference){.still{opacity:0}"
        f".turn{{animation:turn {seconds:g}s step-end infinite}}}}"
    )
    inner = tag("style", style) + tag("g", opening.svg, "still")
    for number, (frame, _) in enumerate(frames):
        inner += tag("g", frame, "turn", opacity=0, style=f"animation-delay:{number * _SECONDS:g}s")
    height = max(height for _, height in frames)
    return Drawing(document(inner, width, height, opening.description), opening.description)


def _picture(
    made: Mapping[str, Replay], version: str | None, step: int | None, title: str, label: str
) -> tuple[Picture, list[str]]:
    chosen = next(iter(made)) if version is None else version
    if chosen not in made:
        raise Error(f"the scene has no version {version!r}; it has {', '.join(map(repr, made))}")
    opened = Opened(first_step=step if isinstance(step, int) else None)
    picture = Picture(made[chosen], [made[other] for other in made if other != chosen], opened=opened)
    return picture, [line for line in (title, f"{label} {chosen}".strip() if len(made) > 1 else "") if line]


def _page(film: Film, drawn: str, heading: list[str], said: str) -> tuple[str, float]:
    top, inner = 0, ""
    for number, sentence in enumerate(heading):
        size = _CAPTION if number else _HEADING
        for line in shapes.wrapped(sentence, film.width, size * 1.1):
            top += _LINE + 2
            inner += text(line, 0, top - 6, size, text_anchor="start", font_weight=400 if number else 700)
    foot, height = caption_under(film, said)
    return inner + tag("g", drawn + foot, transform=f"translate(0,{top + 6})"), top + 6 + height


def caption_under(film: Film, said: str) -> tuple[str, float]:
    """The sentence, and how high the picture is with it."""
    lines = shapes.wrapped(plain(said), film.width, _CAPTION)
    drawn = (
        text(line, 0, film.height + _LINE * n, _CAPTION, text_anchor="start")
        for n, line in enumerate(lines, 1)
    )
    return "".join(drawn), film.height + _LINE * len(lines) + 6


def document(inner: str, width: float, height: float, description: str) -> str:
    width, height = round(width + 2 * _MARGIN), round(height + 2 * _MARGIN)
    paper = tag("title", escaped(description)) + tag("rect", width=width, height=height, fill="#fff")
    return tag(
        "svg",
        paper + tag("g", inner, transform=f"translate({_MARGIN},{_MARGIN})"),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        color=INK,
        fill="currentColor",
        font_family=shapes.SANS,
        text_anchor="middle",
    )


def plain(said: str) -> str:
    return re.sub(r"`|\*\*", "", said)
