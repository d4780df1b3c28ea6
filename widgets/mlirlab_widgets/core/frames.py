"""A frame is all that a widget shows in one state. This is what every back end carries to the browser."""

import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from mlirlab.ir import Error
from mlirlab_widgets.core.citations import cited_lines, cited_sources, with_lines_marked
from mlirlab_widgets.core.controls import Controls, State
from mlirlab_widgets.core.programs import EDITOR
from mlirlab_widgets.panels import Panel, code, column, problem
from mlirlab_widgets.panels.panel import editable
from mlirlab_widgets.panels.prose import NotApplicable


@dataclass(frozen=True, repr=False)
class Frame:
    """All that a widget shows in one state."""

    title: str
    state: State
    controls: list[dict[str, Any]]
    panel: Panel
    error: Error | None = None
    covered: bool | str = False
    """Whether it starts behind a button, or else the summary of its fold."""
    lines: Sequence[int] = ()
    """The lines of the program that its messages name."""
    kept: Sequence[str] = ()
    solved: bool = False
    result: str = ""
    """The program that is on show in place of the edited one, which is what Copy gives."""

    def data(self) -> dict[str, Any]:
        """The frame as JSON."""
        data = {name: getattr(self, name) for name in ("title", "state", "controls")}
        for name in ("covered", "lines", "kept", "solved", "result"):
            if getattr(self, name):
                data[name] = getattr(self, name)
        if self.error:
            line = self.error.line if self.error.line in self.lines else None
            data["error"] = {"html": problem(self.error).html, "line": line}
        return data | {"root": self.panel.data()}

    def __repr__(self) -> str:
        settings = ", ".join(f"{c['label']}: {c['value']}" for c in self.controls if "value" in c)
        heading = f"{self.title} ({settings})" if settings else self.title
        return "\n".join(filter(None, [heading, repr(self.panel)]))


class Renderer(Protocol):
    """What a back end needs of a widget."""

    title: str
    frame_limit: int

    def render(self, state: Mapping[str, str], live: bool = True) -> Frame: ...


def build_frame(
    title: str,
    draw: Callable[[Controls], Panel],
    ui: Controls,
    covered: bool | str = False,
    preface: Panel | None = None,
) -> Frame:
    """Call a widget's `frame`, and add what all widgets have: editors, footnotes and marked lines."""
    error = None
    try:
        panel = draw(ui)
    except Error as raised:
        panel, error = problem(raised), raised
        if ui.program and not isinstance(error, NotApplicable) and ui.program.name == EDITOR:
            panel = column(panel, code(ui.program, editor="source"))
    listed = {inner.numbered for inner in panel.walk() if inner.numbered}
    result = listed.pop() if len(listed) == 1 and ui.program and ui.program.text not in listed else ""
    placed = {inner.box["name"] for inner in panel.walk() if inner.box.get("kind") == "editor"}
    editors = [editable(c["name"]) for c in ui.shown if c["kind"] == "text" and c["name"] not in placed]
    panel, lines = column(preface, *editors, panel, *ui.footnotes), []
    for source in cited_sources(panel, ui.program):
        cited = cited_lines(panel, source, in_prose=source is ui.program)
        panel = with_lines_marked(panel, source, cited)
        if source is ui.program:
            lines = cited
    return Frame(
        title, ui.state, ui.shown, panel, error, covered, lines, ui.kept, ui.solved, ui.result or result
    )


def answer(widget: Renderer, state: Mapping[str, str]) -> Frame:
    """The frame for a browser that waits, and so must get one whatever a learner's own code raises."""
    try:
        return widget.render(state)
    except (Exception, KeyboardInterrupt) as raised:
        error = Error("".join(traceback.format_exception(raised, limit=-1)[::-1]).partition("Traceback")[0])
        return Frame(widget.title, dict(state), [], column(problem(error)), error)
