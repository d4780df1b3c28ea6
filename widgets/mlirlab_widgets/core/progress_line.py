"""What a notebook shows under a cell while long work is going on."""

import importlib
import sys
from typing import Any

from mlirlab_widgets.core.widget import runs_unattended


class ProgressLine:
    """One line under the running cell, which goes away when the work is over."""

    def __init__(self) -> None:
        self.line: Any = None
        self.stop: StopButton | None = None

    def __call__(self, news: str) -> None:
        from IPython.display import display

        shown = {"text/plain": f"{news[:1].upper()}{news[1:]}…" if news else ""}
        if self.line:
            self.line.update(shown, raw=True)
        elif news and not runs_unattended():
            self.line = display(shown, raw=True, display_id=True)
            self.stop = StopButton() if sys.platform == "emscripten" else None
        if not news:
            if self.stop:
                self.stop.remove()
            self.line = self.stop = None
        elif self.stop and self.stop.was_pressed():
            raise KeyboardInterrupt


class StopButton:
    """JupyterLite cannot interrupt its kernel, and a busy kernel hears no message.

    But it can fetch an address. So it makes one for an empty file in memory, which the button withdraws.
    """

    def __init__(self) -> None:
        from IPython.display import display

        self.js: Any = importlib.import_module("js")
        self.address = self.js.URL.createObjectURL(self.js.Blob.new())
        action = f"window.URL.revokeObjectURL('{self.address}')"
        button = f'<button class="mlirlab-stop" onclick="{action}">Stop</button>'
        self.shown: Any = display({"text/html": button}, raw=True, display_id=True)

    def was_pressed(self) -> bool:
        request = self.js.XMLHttpRequest.new()
        request.open("GET", self.address, False)
        try:
            request.send()
        except importlib.import_module("pyodide.ffi").JsException:
            return True
        return False

    def remove(self) -> None:
        self.js.URL.revokeObjectURL(self.address)
        self.shown.update({"text/plain": ""}, raw=True)
