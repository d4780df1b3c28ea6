"""The one call into Graphviz. It comes inside the pygraphviz wheel, so no one has to install it."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

from mlirlab.ir import Error

_STANDARD_ERROR = 2
_ONE_AT_A_TIME = threading.Lock()
"""Graphviz keeps its state in globals, and all threads share one standard error."""


@lru_cache(maxsize=512)
def lay_out(dot: str, format: str) -> bytes:
    """The picture for this DOT text. Layout is the slow part of drawing, so each is remembered."""
    if sys.platform == "emscripten":
        return _in_a_browser(dot, format)
    import pygraphviz  # slow to import, and not needed for DOT alone

    try:
        with _ONE_AT_A_TIME, _quiet(), closing(pygraphviz.AGraph(string=dot)) as graph:
            return bytes(graph.draw(format=format, prog="dot"))
    except ValueError as problem:
        raise Error(f"Graphviz could not draw this diagram ({problem}); try a smaller size") from None


def _in_a_browser(dot: str, format: str) -> bytes:
    """The book gives Pyodide the module `viz_js`, which is Graphviz compiled to WebAssembly."""
    if format != "svg":
        raise Error(f"in a browser, Graphviz draws only SVG; for {format.upper()}, install mlirlab")
    import viz_js

    drawn = viz_js.svg(dot)
    if drawn.status != "success":
        raise Error("Graphviz could not draw this diagram; try a smaller size")
    return str(drawn.output).encode()


@contextmanager
def _quiet() -> Iterator[None]:
    """Graphviz's font libraries complain about the system's font settings, straight into the notebook."""
    saved = os.dup(_STANDARD_ERROR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STANDARD_ERROR)
            yield
    finally:
        os.dup2(saved, _STANDARD_ERROR)
        os.close(saved)
