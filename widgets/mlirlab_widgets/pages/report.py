"""The page that `mlirlab explain` writes."""

from __future__ import annotations

import html
from collections.abc import Sequence

from mlirlab import explanation
from mlirlab.analysis.bufferization import Analysis
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.page import page
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, details
from mlirlab_widgets.panels.panel import element
from mlirlab_widgets.views.inspector import ConflictInspector, inspect, say


class _FixedInspector(Widget):
    """The inspector for one analysis, with nothing to edit."""

    title = ConflictInspector.title

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis

    def frame(self, ui: Controls) -> Panel:
        return inspect(self, ui, self.analysis)


def report(title: str, sections: Sequence[tuple[str, Analysis, Sequence[str]]]) -> str:
    """Each section is a heading, an analysis, and what real MLIR says to it."""
    parts: list[Widget | Panel | str] = []
    for heading, analysis, answer in sections:
        parts += [heading] if heading else []
        parts += [*(say(line, "focus") for line in answer), _FixedInspector(analysis)]
        text = "\n\n".join(explanation.explain(analysis, run=False))
        block = element("pre", html.escape(text), "scrolls", style="white-space:pre-wrap", tabindex=0)
        parts.append(details("Every answer, as text", Panel(block, text)))
    return page(title, *parts)
