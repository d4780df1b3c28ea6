"""What the kernel does between an edit and the next picture."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import mlirlab
from benchmarks import programs
from benchmarks.measuring import Ratio, megabytes, race
from mlirlab.diagrams.layout import lay_out
from mlirlab.runtime import Schedule, Trace, trace
from mlirlab.scene.replay import Version, replays
from mlirlab.tools.check.inputs import make_call
from mlirlab.tools.scenes import run_of
from mlirlab_widgets import ConflictInspector, Explorer, Scene, Widget
from mlirlab_widgets.panels.scene import scene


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
    call, versions = make_call(module, "main", inputs), {"": Version.of(buffers)}

    def draw() -> str:
        return json.dumps(scene(replays(module, versions, partial(run_of, call), Schedule())[""]).data())

    def traces() -> list[Trace]:
        return [trace(each, "main", *inputs) for each in (module, buffers)]

    return race("A scene of four threads, against tracing its two runs", draw, traces, target=2, rounds=30)


def scene_of_a_large_array() -> Ratio:
    text = """!t = tensor<4000000xf32>
    func.func @main(%a: !t, %b: !t) -> !t {
      %r = linalg.add ins(%a, %b : !t, !t) outs(%a : !t) -> !t
      return %r : !t
    }"""

    def inputs() -> list[Any]:
        return [np.arange(4_000_000, dtype=np.float32) for _ in "ab"]

    ours = megabytes(lambda: Scene(text, *inputs()).at(version="on buffers"))
    plain = megabytes(lambda: mlirlab.run(mlirlab.parse(text), "main", *inputs()))
    return Ratio("A scene of one addition on 4,000,000 elements, against `run`: memory", ours, plain, 4, "MB")


def scene_of_alike_ops() -> Ratio:
    def scene_of(ops: int) -> Callable[[], object]:
        lines = [
            f"%v{n + 1} = linalg.add ins(%v{n}, %v0 : !t, !t) outs(%v{n} : !t) -> !t" for n in range(ops)
        ]
        head = "!t = tensor<4xf32>\nfunc.func @main(%v0: !t) -> !t {"
        text = "\n".join([head, *lines, f"return %v{ops} : !t }}"])
        edits = itertools.count()
        return lambda: Scene(f"{text} // edit {next(edits)}").at(version="on buffers")

    return race("A scene of 400 alike ops, against one of 40", scene_of(400), scene_of(40), target=15)


def measure() -> Iterator[Ratio]:
    text = programs.mixed(20)
    yield edit(Explorer(text), "ops", text)
    yield edit(ConflictInspector(text), "aliasing", text)
    yield scene_against_tracing()
    yield scene_of_a_large_array()
    yield scene_of_alike_ops()
