"""Builds DOT in the house style. All text passes through here, so a user's names stay text."""

import html
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import graphviz

from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.palette import FAINT_INK, INK, LINE, PALETTE, Tone, tint
from mlirlab.ir import LimitError
from mlirlab.ir.limits import limits

LINE_WIDTH = 44
"""Characters; longer lines are cut short."""

ROOMY = 50
"""Up to this many edges are labelled. Labels double the ranks, and Graphviz's time grows with those."""

CURVED = 250
"""Up to this many edges are routed around the nodes; more are drawn straight."""

_FONT = "Courier"  # its letters are 0.6 of their height wide, like those of every common code font


class Line(NamedTuple):
    """One line of a label."""

    text: str
    faint: bool = False
    bold: bool = False
    tone: Tone | None = None


class Graph:
    """Nodes, edges and nested boxes. Each may carry keys, by which a widget links it to a listing."""

    def __init__(self) -> None:
        text = {"fontname": _FONT, "fontsize": "13.4", "fontcolor": INK}
        dot = graphviz.Digraph(graph_attr=text, node_attr=text, edge_attr=text | {"fontcolor": FAINT_INK})
        dot.graph_attr.update(bgcolor="transparent", compound="true", labeljust="l", pad="0.05")
        dot.graph_attr.update(nodesep="0.2", ranksep="0.22", newrank="true")
        dot.node_attr.update(shape="box", margin="0.1,0.045", width="0", height="0")
        dot.edge_attr.update(arrowsize="0.6")
        self._open = [dot]
        self._keys: dict[str, tuple[str, ...]] = {}
        self._edges: list[tuple[str, str, str, dict[str, str]]] = []
        self._nodes = 0

    def node(
        self,
        lines: Sequence[Line],
        keys: Iterable[str] = (),
        tone: Tone | None = None,
        style: str = "",
        **attributes: str,
    ) -> str:
        """Add a node to the innermost open box and return its name. `style` is Graphviz's."""
        self._nodes += 1
        if self._nodes > limits.diagram_size:
            raise LimitError(f"the diagram has too many nodes; {limits.describe('diagram_size')}")
        name = self._name("node", keys)
        attributes |= _paint(tone, 0.1) | {"style": f"filled,rounded,{style}".rstrip(",")}
        attributes |= {"class": tone} if tone else {}
        self._open[-1].node(name, _label(lines), id=name, **attributes)
        return name

    @contextmanager
    def box(
        self,
        title: str = "",
        keys: Iterable[str] = (),
        tone: Tone | None = None,
        style: str = "",
        **more: str,
    ) -> Iterator[str]:
        """The nodes and boxes added inside this `with` are drawn inside one box."""
        name = self._name("cluster", keys)
        inner = graphviz.Digraph(name)
        label = _label([Line(title, bold=True)]) if title else ""
        style = f"filled,rounded,{style}".rstrip(",")
        inner.attr(id=name, label=label, style=style, **_paint(tone, 0.05), **more)
        self._open.append(inner)
        yield name
        self._open.pop()
        self._open[-1].subgraph(inner)

    def edge(
        self,
        tail: str,
        head: str,
        label: str = "",
        keys: Iterable[str] = (),
        tone: Tone | None = None,
        **attributes: str,
    ) -> None:
        attributes |= {"id": self._name("edge", keys), "color": PALETTE[tone].hex if tone else LINE}
        self._edges.append((tail, head, label, attributes | ({"penwidth": "2"} if tone else {})))

    def pin(self, x: float, y: float, lines: Sequence[Line] = (), keys: Iterable[str] = ()) -> str:
        """A point or some text, centred on a place. Either all nodes of a graph are pinned, or none."""
        self._open[0].attr(layout="nop", splines="line")
        name = self._name("node", keys)
        look = {"shape": "plain"} if lines else {"shape": "point", "style": "invis", "width": "0.001"}
        self._open[-1].node(name, _label(lines) if lines else "", id=name, pos=f"{x:.1f},{-y:.1f}", **look)
        return name

    def bar(
        self, left: float, right: float, y: float, height: float, keys: Iterable[str], tone: Tone | None
    ) -> None:
        """A pinned rectangle."""
        name, place = self._name("node", keys), f"{(left + right) / 2:.1f},{-y:.1f}"
        size = {"width": f"{(right - left) / 72:.3f}", "height": f"{height / 72:.3f}", "fixedsize": "true"}
        self._open[-1].node(name, "", id=name, pos=place, style="filled", **size, **_paint(tone, 0.25))

    def caption(self, sentence: str) -> None:
        """A sentence above the picture."""
        lines = [Line(part) for part in textwrap.wrap(sentence, LINE_WIDTH, break_on_hyphens=False)]
        self._open[0].attr(label=_label(lines), labelloc="t")

    def finish(self, description: str) -> Diagram:
        """The diagram. `description` says in words what it shows, for those who cannot see it."""
        (dot,) = self._open
        edges = len(self._edges)
        if edges > ROOMY:
            dot.attr(ranksep="0.3", nslimit="2", nslimit1="4", mclimit="0.2", searchsize="10")
        if edges > CURVED:
            dot.attr(splines="line", nslimit="0.2", mclimit="0.05", remincross="false")
        for tail, head, label, attributes in self._edges:
            shown = f"< {_escape(label)} >" if label and edges <= ROOMY else None
            dot.edge(tail, head, shown, **attributes)
        return Diagram(dot.source, description, self._keys)

    def _name(self, kind: str, keys: Iterable[str]) -> str:
        name = f"{kind}{len(self._keys)}"
        self._keys[name] = tuple(keys)
        return name


def _paint(tone: Tone | None, plain_strength: float) -> dict[str, str]:
    if tone in (None, "muted"):
        return {"color": tint(LINE, 0.7), "fillcolor": tint(LINE, plain_strength), "penwidth": "1"}
    colour = PALETTE[tone].hex
    return {"color": colour, "fillcolor": tint(colour, plain_strength * 2), "penwidth": "1.6"}


def _label(lines: Sequence[Line]) -> str:
    rows = "".join(f'<tr><td align="left"{_background(line)}>{_text(line)}</td></tr>' for line in lines)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{rows}</table>>'


def _background(line: Line) -> str:
    return f' bgcolor="{tint(PALETTE[line.tone].hex, 0.2)}"' if line.tone else ""


def _text(line: Line) -> str:
    text = _escape(f"{PALETTE[line.tone].sign} {line.text}" if line.tone else line.text) or " "
    if line.faint:
        return f'<font color="{FAINT_INK}">{text}</font>'
    return f"<b>{text}</b>" if line.bold else text


def _escape(text: str) -> str:
    if len(text) > LINE_WIDTH:
        text = text[: LINE_WIDTH - 1] + "…"
    if not text.isprintable():
        text = "".join(letter if letter.isprintable() else "\ufffd" for letter in text)
    return html.escape(text.replace("\\", "\\\\"))  # Graphviz reads `\N` as "the node's name"
