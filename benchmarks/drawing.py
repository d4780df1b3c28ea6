"""What the kernel does between an edit and the next picture."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator

import mlirlab
from benchmarks import programs
from benchmarks.measuring import Ratio, race
from mlirlab.diagrams.layout import lay_out
from mlirlab_widgets import ConflictInspector, Explorer, Widget


def edit(widget: Widget, view: str, text: str) -> Ratio:
    edits = itertools.count()
    dot = mlirlab.draw(mlirlab.parse(text), view).dot

    def new_frame() -> str:
        lay_out.cache_clear()
        return json.dumps(widget.at(source=f"{text}// edit {next(edits)}").data())

    what = f"Edit 24 ops and get the {view} picture, against Graphviz alone"
    return race(what, new_frame, lambda: lay_out.__wrapped__(dot, "svg"), target=2, rounds=15)


def measure() -> Iterator[Ratio]:
    text = programs.mixed(20)
    yield edit(Explorer(text), "ops", text)
    yield edit(ConflictInspector(text), "aliasing", text)
