"""The few SVG shapes that a scene is made of.

Colours are plain attributes, so that any program can show the file. Fills are translucent and text has the
page's own colour, so the same picture works on a light and on a dark page.
"""

from typing import NamedTuple

from mlirlab.diagrams.markup import escaped
from mlirlab.diagrams.palette import LINE, PALETTE

READ, WRITE, WRONG = PALETTE["read"].hex, PALETTE["write"].hex, PALETTE["wrong"].hex
ARROWS = {"in": "#1f77be", "out": "#a86f00", "bad": "#c41e45"}
"""Darker than the fills, so that a white number on them can be read."""
SMALL = 13
"""No text is smaller."""
MONO = "ui-monospace, Menlo, Consolas, 'Liberation Mono', 'DejaVu Sans Mono', monospace"
SANS = "Inter, system-ui, 'Segoe UI', Arial, sans-serif"


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def middle(self) -> float:
        return self.x + self.width / 2

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    def meets(self, other: "Box") -> bool:
        return (
            self.x < other.right and other.x < self.right and self.y < other.bottom and other.y < self.bottom
        )

    def grown(self, by: float) -> "Box":
        return Box(self.x - by, self.y - by, self.width + 2 * by, self.height + 2 * by)


def width_of(text: str, size: float = SMALL) -> float:
    """At least as wide as the text is in the usual fonts. A picture is laid out with no font at hand."""
    narrow = sum(text.count(letter) for letter in " .,:iljtfr[]")
    return (0.66 * len(text) - 0.26 * narrow + 0.3 * text.count("%")) * size


def mono_width_of(text: str, size: float) -> float:
    return 0.62 * len(text) * size


def fitted(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: max(1, most - 1)]}…"


def wrapped(text: str, width: float, size: float) -> list[str]:
    lines = [""]
    for word in text.split():
        if lines[-1] and width_of(f"{lines[-1]} {word}", size) > width:
            lines.append("")
        lines[-1] = f"{lines[-1]} {word}".strip()
    return lines


def tag(name: str, inner: str = "", classes: str = "", **attributes: object) -> str:
    """`inner` is markup already. All else is escaped here."""
    written = f' class="{classes}"' if classes else ""
    for key, value in attributes.items():
        if isinstance(value, str):
            value = escaped(value)
        elif isinstance(value, float) and abs(value) >= 1:
            value = f"{round(value, 1):g}"
        written += f' {key.replace("_", "-")}="{value}"'
    return f"<{name}{written}>{inner}</{name}>" if inner else f"<{name}{written}/>"


def rect(box: Box, radius: float = 0, classes: str = "", **style: object) -> str:
    return tag("rect", "", classes, x=box.x, y=box.y, width=box.width, height=box.height, rx=radius, **style)


def text(words: str, x: float, y: float, size: float = SMALL, classes: str = "", **style: object) -> str:
    """`x` is its middle, and `y` its baseline."""
    return tag("text", escaped(words), classes, x=x, y=y, font_size=size, **style) if words else ""


def aside(words: str, x: float, y: float, anchor: str = "middle") -> str:
    return text(words, x, y, classes="aside", fill_opacity=0.72, text_anchor=anchor)


def frame(box: Box) -> str:
    """The box around those who can see a buffer."""
    return rect(box, 14, "place", fill="#8492ab", fill_opacity=0.08, stroke=LINE, stroke_opacity=0.35)


def cell_style(marks: str, is_frozen: bool = False) -> dict[str, object]:
    """Marks differ in lightness and shape too: a write is light, a wrong value dark, a bad read dashed."""
    style: dict[str, object] = {"fill": "none", "stroke": LINE, "stroke_width": 1.2}
    if is_frozen:
        style = {"fill": "#8492ab", "fill_opacity": 0.16}
    if "unborn" in marks:
        style = {"fill": "none", "stroke": LINE, "stroke_opacity": 0.3}
    if "got" in marks:
        style = {"fill": READ, "fill_opacity": 0.18, "stroke": ARROWS["in"], "stroke_width": 2.2}
    if "written" in marks:
        style = {"fill": WRITE, "fill_opacity": 0.32, "stroke": ARROWS["out"], "stroke_width": 2.2}
    if "misread" in marks:
        style |= {"stroke": ARROWS["bad"], "stroke_width": 3, "stroke_dasharray": "6 3"}
    if "spoiled" in marks:
        style = {"fill": WRONG, "stroke": ARROWS["bad"], "stroke_width": 2.2}
    return style
