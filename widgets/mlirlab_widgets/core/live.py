"""A widget in JupyterLab: the browser asks for a state, and the kernel answers with its frame."""

from __future__ import annotations

import traceback
from typing import Any

import anywidget
import traitlets

from mlirlab.ir import Error
from mlirlab_widgets.core import assets
from mlirlab_widgets.core.widget import Frame, Widget
from mlirlab_widgets.panels import column, problem


class LiveWidget(anywidget.AnyWidget):
    _esm = assets.module()
    first = traitlets.Dict().tag(sync=True)
    """The frame that a new view starts from."""

    def __init__(self, widget: Widget) -> None:
        self.widget = widget
        super().__init__(first=widget.render({}).data())
        self.on_msg(self._answer)

    def _answer(self, _sender: object, request: dict[str, Any], _buffers: object) -> None:
        try:
            frame = self.widget.render(request["state"])
        except (
            Exception,
            KeyboardInterrupt,
        ) as raised:  # a learner's own code; the browser must get an answer
            error = Error(
                "".join(traceback.format_exception(raised, limit=-1)[::-1]).partition("Traceback")[0]
            )
            frame = Frame(self.widget.title, {}, self.first["controls"], column(problem(error)), error)
        self.send({"id": request["id"], "frame": frame.data()})

    def __repr__(self) -> str:
        return repr(self.widget)
