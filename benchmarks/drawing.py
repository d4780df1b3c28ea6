"""What the kernel does between an edit and the next picture."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator

import numpy as np

import mlirlab
from benchmarks import programs
from benchmarks.measuring import Ratio, race
from mlirlab.diagrams.layout import lay_out
from mlirlab.runtime import Schedule, Trace, trace
from mlirlab.tools.check.inputs import make_call
from mlirlab_widgets import ConflictInspector, Explorer, Widget
from mlirlab_widgets.panels.scene import scene
from mlirlab_widgets.views.parts.replays import replays


def edit(widget: Widget, view: str, text: str) -> Ratio:
    edits = itertools.count()
    dot = mlirlab.draw(mlirlab.parse(text), view).dot

    def new_frame() -> str:
        lay_out.cache_clear()
        return json.dumps(widget.at(source=f"{text}// edit {next(edits)}").data())

    what = f"Edit 24 ops and get the {view} picture, against Graphviz alone"
    return race(what, new_frame, lambda: lay_out.__wrapped__(dot, "svg"), target=2, rounds=15)


def scene_against_tracing() -> Ratio:
    """The two runs are of the program on tensors and of the same on buffers."""
    module, inputs = mlirlab.parse(programs.THREADS), [np.arange(8)]
    buffers = mlirlab.bufferize(module, 15).module
    call = make_call(module, "main", inputs)

    def draw() -> str:
        return json.dumps(scene(replays(module, {"": buffers}, call, Schedule())[""]).data())

    def traces() -> list[Trace]:
        return [trace(each, "main", *inputs) for each in (module, buffers)]

    return race("A scene of four threads, against tracing its two runs", draw, traces, target=2, rounds=30)


def measure() -> Iterator[Ratio]:
    text = programs.mixed(20)
    yield edit(Explorer(text), "ops", text)
    yield edit(ConflictInspector(text), "aliasing", text)
    yield scene_against_tracing()
