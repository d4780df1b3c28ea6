"""A widget in a notebook: the browser asks for a state, and the kernel answers with its frame."""

from typing import Any

import anywidget
import ipywidgets
import traitlets

from mlirlab_widgets import frontend
from mlirlab_widgets.core.frames import Frame, Renderer, answer

ASLEEP = "This is how it was last seen. To wake it, choose Run ▸ Run All Cells."
LARGEST_PICTURE, LONGEST_TEXT = 60_000, 10_000
"""In characters. A frame that packs to more is saved as text alone."""


class LiveWidget(anywidget.AnyWidget):
    _esm = frontend.module()
    first = traitlets.Dict().tag(sync=True)
    """The frame that a new view starts from."""
    first_saved = traitlets.Dict().tag(sync=True)
    """The same as a saved output."""
    channel = traitlets.Unicode().tag(sync=True)
    """The id of a plain widget that carries the questions and answers.

    anywidget 0.11 drops every message to a widget whose script took more than two seconds to load.
    """

    def __init__(self, widget: Renderer) -> None:
        self._first = widget.render({})
        self.widget, self._channel = widget, ipywidgets.Widget()
        self._channel.on_msg(self._answer)
        super().__init__(
            first=self._first.data(), first_saved=saved(self._first), channel=self._channel.model_id
        )

    def _answer(self, _sender: object, request: dict[str, Any], _buffers: object) -> None:
        frame = answer(self.widget, request["state"])
        self._channel.send({"id": request["id"], "frame": frame.data(), "saved": saved(frame)})

    def __repr__(self) -> str:
        return repr(self._first)

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """anywidget's view and its metadata for Colab, with what stands in for the view in a saved file."""
        data, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        ours = {"version": 1, "model_id": self.model_id, "channel": self.channel}
        return data | self.first_saved | {"text/plain": repr(self)}, metadata | {"mlirlab": ours}


def saved(frame: Frame) -> dict[str, str]:
    """A frame as an output that needs no kernel. Where scripts may not run, it shows as text."""
    text = repr(frame)[:LONGEST_TEXT]
    told = ASLEEP if frame.covered else f"{text}\n\n{ASLEEP}"
    packed = frontend.pack([frame.data()], {"{}": 0})
    if len(packed) > LARGEST_PICTURE:
        return {"text/plain": text, "text/html": frontend.plain(told)}
    picture = frontend.player(packed, told, asleep=True) + frontend.small_script()
    return {"text/plain": text, "text/html": picture}
