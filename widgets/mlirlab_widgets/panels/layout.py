"""Panels that arrange other panels, and the one that holds a diagram."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence

from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.palette import Tone
from mlirlab_widgets.panels.panel import Click, Panel, element, titled

_ZOOM = (
    '<span class="zoom"><button data-zoom="-" aria-label="Zoom out" tabindex="-1">−</button>'
    '<button data-zoom="+" aria-label="Zoom in" tabindex="-1">+</button></span>'
)


def row(
    *panels: Panel | None,
    weights: Sequence[float] = (),
    links: Iterable[tuple[str, str, Tone | None]] = (),
    tight: bool = False,
    title: str = "",
) -> Panel:
    """Panels side by side; on a narrow screen they wrap.

    They share the width by `weights`, or with `tight` each takes only what it needs. Each of `links`
    draws a line from a key in the first panel to a key in the last, and the two light up together.
    """
    box = {"kind": "tight" if tight else "row", "weights": list(weights), "links": list(links)}
    return titled(title, Panel(children=tuple(filter(None, panels)), box=box))


def column(*panels: Panel | None, title: str = "") -> Panel:
    """Panels one under another. None is left out, here and in `row`."""
    return titled(title, Panel(children=tuple(filter(None, panels)), box={"kind": "column"}))


def details(summary: str, *panels: Panel | None) -> Panel:
    """Panels that stay folded away until the reader opens them."""
    return Panel(children=(column(*panels),), box={"kind": "details", "summary": summary})


def picture(
    diagram: Diagram, *, clicks: Mapping[str, Click] | None = None, prefix: str = "", title: str = ""
) -> Panel:
    """A diagram. A part of it takes the click of the first of its keys that `clicks` has."""

    def link(match: re.Match[str]) -> str:
        keys = html.unescape(match[1]).split()
        click = next((clicks[key] for key in keys if key in clicks), None) if clicks else None
        tag = element("g", "", keys=[prefix + key for key in keys], click=click)
        return tag.removesuffix("></g>")

    svg = re.sub(r'<g data-keys="([^"]*)"', link, diagram.inline_svg())
    html_text = element("div", element("div", svg, "picture scrolls", tabindex=0) + _ZOOM, "zoomable")
    return titled(title, Panel(html_text, diagram.description))
