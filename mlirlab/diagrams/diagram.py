"""A finished diagram, in the forms that files, notebooks and widgets need."""

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from mlirlab.diagrams.layout import lay_out
from mlirlab.diagrams.markup import escaped
from mlirlab.diagrams.palette import FAINT_INK, INK
from mlirlab.ir import Error

_FONTS = "'JetBrains Mono',ui-monospace,Menlo,Consolas,'Liberation Mono','DejaVu Sans Mono',monospace"


@dataclass(frozen=True, repr=False)
class Diagram:
    """A picture of a program. It is laid out when `svg` or `png` is first asked for."""

    dot: str
    """The Graphviz source."""
    description: str
    """What the picture shows, in words."""
    keys: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each node, edge and box in `dot`, the keys of the parts of the program that it stands for."""
    error: Error | None = None
    """Why the program is invalid, if that is what the picture shows."""

    @property
    def svg(self) -> str:
        """A file of its own. It has a white ground, as it cannot know what it will be shown on."""
        return self._svg("background:#fff")

    @property
    def png(self) -> bytes:
        """The bytes of a PNG file."""
        return lay_out(self.dot.replace("bgcolor=transparent", "bgcolor=white dpi=144", 1), "png")

    def inline_svg(self) -> str:
        """For use inside a page, whose text colour it takes, be that light or dark."""
        svg = self._svg("max-width:none")  # a wide picture scrolls, so that its text keeps its size
        faint = 'fill="currentColor" fill-opacity="0.72"'
        return svg.replace(f'fill="{INK}"', 'fill="currentColor"').replace(f'fill="{FAINT_INK}"', faint)

    def _svg(self, style: str) -> str:
        svg = lay_out(self.dot, "svg").decode("utf-8")
        body = svg.partition("<svg")[2].partition(">")[2]
        body = re.sub(r"<!--.*?-->|<title>.*?</title>|\n", "", body)
        body = re.sub(r' (?:font-family="[^"<>]*"|text-anchor="start")(?=[^<>]*>)', "", body)
        body = re.sub(r' id="([^"<>]*)"(?=[^<>]*>)', self._keys_for_id, body)
        width, height = map(float, re.findall(r'viewBox="\S+ \S+ (\S+) (\S+)"', svg)[0])
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" aria-label="{escaped(self.description)}" '
            f'font-family="{_FONTS}" style="{style}">{body}'
        )

    def _keys_for_id(self, match: re.Match[str]) -> str:
        """Ids would clash between two pictures on one page, so they give way to keys."""
        keys = " ".join(self.keys.get(match[1], ()))
        return f' data-keys="{escaped(keys)}"' if keys else ""

    def __repr__(self) -> str:
        return f"{self.description}\n{self.error}" if self.error else self.description

    def _repr_html_(self) -> str:
        error = f"<pre>{html.escape(str(self.error))}</pre>" if self.error else ""
        return f'<div style="overflow-x:auto" tabindex="0">{self.inline_svg()}{error}</div>'

    def _repr_svg_(self) -> str:
        return self.svg
