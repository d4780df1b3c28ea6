"""The base of every widget: a function from the state of its controls to a frame of panels.

In JupyterLab the kernel calls that function on demand (`live.py`). For the book and for reports it is
called ahead of time for every state that the controls can reach (`embed.py`).
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self, TypeVar

from mlirlab_widgets import frontend
from mlirlab_widgets.core import embed
from mlirlab_widgets.core.controls import Controls, with_errors
from mlirlab_widgets.core.frames import Frame, build_frame
from mlirlab_widgets.panels import Panel, column, note
from mlirlab_widgets.panels.panel import as_state

if TYPE_CHECKING:
    from mlirlab_widgets.core.live import LiveWidget

T = TypeVar("T")

EMBED = "MLIRLAB_EMBED"
"""With this set in the environment, widgets display as HTML that needs no kernel. The book sets it."""


class Widget:
    """Subclass this, set `title`, and write `frame`."""

    title = ""
    frame_limit = 600
    """The most frames to compute ahead for a page. States nearest to the first come first."""
    _covered: bool | str = False
    _preface = ""

    def frame(self, ui: Controls) -> Panel:
        """Ask `ui` for the controls, and return what to show. A raised `mlirlab.Error` is shown."""
        raise NotImplementedError

    def at(self, **state: object) -> Frame:
        """The frame with these controls set. Printed, it is the widget in plain text."""
        return self.render({name: value for name, value in as_state(state).items() if value is not None})

    def render(self, state: Mapping[str, str], live: bool = True) -> Frame:
        preface = note(self._preface) if self._preface else None
        frame = build_frame(self.title, self.frame, Controls(state, live), self._covered, preface)
        return replace(frame, controls=[with_errors(control, frame.panel) for control in frame.controls])

    def covered(self) -> Self:
        """Start behind a button, so as not to give away the answer to a `Prediction` above."""
        self._covered = True
        return self

    def folded(self, summary: str, text: str) -> Self:
        """Start folded away under `summary`, as a side topic. `text` is shown above the widget's panels."""
        self._covered, self._preface = summary, " ".join(text.split())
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
        return embed.fragment(self) + frontend.script()

    def __repr__(self) -> str:
        return repr(self.render({}))

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        if os.environ.get(EMBED):
            return {"text/html": self.html()}, {}
        if runs_unattended():
            first = self.render({})
            still = frontend.player(frontend.pack([first.data()], {"{}": 0}), repr(first))
            return {"text/plain": repr(first), "text/html": still + frontend.small_script()}, {}
        return self.live()._repr_mimebundle_()


def runs_unattended() -> bool:
    """Whether a tool such as nbconvert runs this cell. It says that nobody is there to answer `input()`.

    Its kernel is gone before anyone looks, and a live widget's page would need scripts from the network.
    """
    ipython = sys.modules.get("IPython")
    request = getattr(ipython and ipython.get_ipython(), "parent_header", None) or {}
    return request.get("content", {}).get("allow_stdin") is False


class Figure(Widget):
    """Panels with no controls. Their hover links still work."""

    def __init__(self, *panels: Panel, title: str = "") -> None:
        self.panels, self.title = panels, title

    def frame(self, ui: Controls) -> Panel:
        return column(*self.panels)
