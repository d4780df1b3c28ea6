"""One palette for every diagram and widget. A colour always means the same, and has a sign beside it.

Most hues are Okabe and Ito's. `write`, `focus` and `wrong` also differ in lightness, so that readers with
deuteranopia can tell them apart. The colours are used for outlines
and translucent fills, never for text, so the same picture works on a light and on a dark page.
"""

from typing import Literal, NamedTuple

Tone = Literal["focus", "definition", "read", "write", "copy", "good", "wrong", "muted"]


class Colour(NamedTuple):
    hex: str
    sign: str
    meaning: str


PALETTE: dict[Tone, Colour] = {
    "focus": Colour("#8c7ae6", "▸", "what we are looking at"),
    "definition": Colour("#cc79a7", "◆", "where a value is defined"),
    "read": Colour("#2b8cd0", "R", "is read or used"),
    "write": Colour("#e69f00", "W", "is written"),
    "copy": Colour("#56b4e9", "+", "is copied or newly allocated"),
    "good": Colour("#009e73", "✓", "allowed, right or added"),
    "wrong": Colour("#b3123b", "✗", "refused, wrong or removed"),
    "muted": Colour("#8a8f98", "·", "does not take part"),
}

INK = "#1f2328"
"""Text. Inside a page it gives way to the page's own text colour."""
FAINT_INK = "#656d76"
LINE = "#8a8f98"


def tint(colour: str, strength: float) -> str:
    """`colour`, mostly transparent."""
    return f"{colour}{round(strength * 255):02x}"
