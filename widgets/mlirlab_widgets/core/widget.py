"""The base of every widget: a function from the state of its controls to a frame of panels.

In JupyterLab the kernel calls that function on demand (`live.py`). For the book and for reports it is
called ahead of time for every state that the controls can reach (`embed.py`).
"""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self, TypeVar

from mlirlab.ir import Error
from mlirlab_widgets.core import embed
from mlirlab_widgets.core.controls import EDITOR, Controls, State
from mlirlab_widgets.panels import Panel, column, problem
from mlirlab_widgets.panels.panel import as_state, editable

if TYPE_CHECKING:
    from mlirlab_widgets.core.live import LiveWidget

T = TypeVar("T")

EMBED = "MLIRLAB_EMBED"
"""With this set in the environment, widgets display as HTML that needs no kernel. The book sets it."""


@dataclass(frozen=True, repr=False)
class Frame:
    """All that a widget shows in one state."""

    title: str
    state: State
    controls: list[dict[str, Any]]
    panel: Panel
    error: Error | None = None
    covered: bool = False

    def data(self, store: Callable[[Any], Any] = lambda piece: piece) -> dict[str, Any]:
        """The frame as JSON. `store` may replace each piece by a reference, so that frames share them."""

        def node(panel: Panel) -> Any:
            return store(
                {**panel.box, "children": list(map(node, panel.children))} if panel.box else panel.html
            )

        data: dict[str, Any] = {"title": self.title, "state": self.state}
        data |= {"controls": list(map(store, self.controls)), "root": node(self.panel)}
        if self.covered:
            data["covered"] = True
        if self.error:
            in_editor = self.error.span is not None and self.error.span.source.name == EDITOR
            data["error"] = {"html": problem(self.error).html, "line": self.error.line if in_editor else None}
        return data

    def __repr__(self) -> str:
        settings = ", ".join(f"{c['label']}: {c['value']}" for c in self.controls if "value" in c)
        heading = f"{self.title} ({settings})" if settings else self.title
        return "\n".join(filter(None, [heading, repr(self.panel)]))


class Widget:
    """Subclass this, set `title`, and write `frame`."""

    title = ""
    frame_limit = 600
    """The most frames to compute ahead for a page. States nearest to the first come first."""
    _covered = False

    def frame(self, ui: Controls) -> Panel:
        """Ask `ui` for the controls, and return what to show. A raised `mlirlab.Error` is shown."""
        raise NotImplementedError

    def at(self, **state: object) -> Frame:
        """The frame with these controls set. Printed, it is the widget in plain text."""
        return self.render({name: value for name, value in as_state(state).items() if value is not None})

    def render(self, state: Mapping[str, str], live: bool = True) -> Frame:
        ui, error = Controls(state, live), None
        try:
            panel = self.frame(ui)
        except Error as raised:
            panel, error = problem(raised), raised
        placed = {inner.box["name"] for inner in panel.walk() if inner.box.get("kind") == "editor"}
        editors = [editable(c["name"]) for c in ui.shown if c["kind"] == "text" and c["name"] not in placed]
        return Frame(self.title, ui.state, ui.shown, column(*editors, panel), error, self._covered)

    def covered(self) -> Self:
        """Start behind a button, so as not to give away the answer to a `Prediction` above."""
        self._covered = True
        return self

    def once(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """`function(*arguments)`, remembered, so that moving a slider does not repeat an analysis."""
        return self._remembered(function, *arguments)  # type: ignore[no-any-return]

    @cached_property
    def _remembered(self) -> Callable[..., Any]:
        return lru_cache(maxsize=128)(lambda function, *arguments: function(*arguments))

    def live(self) -> LiveWidget:
        """A new ipywidgets widget that shows this one, to put in an `HBox` or the like."""
        from mlirlab_widgets.core.live import LiveWidget  # ipywidgets is slow to import, and pages do without

        return LiveWidget(self)

    def html(self) -> str:
        """HTML that works with no kernel and no network."""
        return embed.fragment(self) + embed.script()

    def __repr__(self) -> str:
        return repr(self.render({}))

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        if os.environ.get(EMBED):
            return {"text/html": self.html()}
        view = {"version_major": 2, "version_minor": 1, "model_id": self.live().model_id}
        return {"application/vnd.jupyter.widget-view+json": view}


class Figure(Widget):
    """Panels with no controls. Their hover links still work."""

    def __init__(self, *panels: Panel, title: str = "") -> None:
        self.panels, self.title = panels, title

    def frame(self, ui: Controls) -> Panel:
        return column(*self.panels)
