"""Every widget, on a program whose names, strings and comments look like markup."""

import re

import mlirlab
import mlirlab_widgets as widgets
from mlirlab_widgets.core.programs import text_of
from support.lessons import run_lesson

MARKUP = "</script><img src=x onerror=alert(1)>'&lt;"
TEXT = MARKUP + ' " \\N \\'
"""With what DOT, JSON and MLIR's own strings treat specially."""
QUOTED = '"' + TEXT.replace("\\", "\\\\").replace('"', '\\"') + '"'


def hostile(program):
    """The function gets TEXT as its name and as an attribute, and each line gets it as a comment."""
    text = re.sub(r"(func\.func @)main(.*) \{", _signature, text_of(program))
    return "".join(f"{line}  // {TEXT}\n" for line in text.splitlines())


def _signature(match):
    return f"{match[1]}{QUOTED}{match[2]} attributes {{{QUOTED} = {QUOTED}}} {{"


def _of(lesson, name):
    return hostile(getattr(run_lesson(lesson), name))


def _same(module):
    return module


def _dumps():
    printed = mlirlab.parse(_of("04", "exchange").replace("constant 0", "constant 2"))
    passes = "Inliner (inline)", "CSE (cse)"
    return "".join(f"// -----// IR Dump After {name} //----- //\n{printed}\n" for name in passes)


WIDGETS = {
    "CheckLines": lambda: widgets.CheckLines(_of("04", "exchange"), f"// CHECK: {MARKUP}", _same, _same),
    "Examples": lambda: widgets.Examples({TEXT: widgets.Example(TEXT, _of("04", "exchange"), [mlirlab.cse])}),
    "ConflictInspector": lambda: widgets.ConflictInspector(_of("04", "exchange")),
    "MemoryTimeline": lambda: widgets.MemoryTimeline(_of("04", "exchange")),
    "ControlFlow": lambda: widgets.ControlFlow(_of("02", "odd_sum"), {TEXT: {"return %sum": "return %odd"}}),
    "Destinations": lambda: widgets.Destinations(_of("03", "old")),
    "Explorer": lambda: widgets.Explorer(_of("04", "exchange")),
    "Figure": lambda: widgets.Figure(widgets.panels.note(TEXT), title=TEXT),
    "MemoryView": lambda: widgets.MemoryView(_of("08", "reverse")),
    "Outlining": lambda: widgets.Outlining(_of("08", "reverse")),
    "Passes": lambda: widgets.Passes(mlirlab.bisect(mlirlab.parse(_of("04", "exchange")), _dumps())),
    "Prediction": lambda: widgets.Prediction(TEXT, {TEXT: TEXT, "no": TEXT}, TEXT),
    "Runner": lambda: widgets.Runner(_of("04", "exchange"), edits={TEXT: {"constant 0": "constant 9"}}),
    "Scene": lambda: widgets.Scene(_of("04", "exchange"), versions={TEXT: mlirlab.bufferize, "same": _same}),
    "ScheduleExplorer": lambda: widgets.ScheduleExplorer(_of("05", "only_written")),
    "Staging": lambda: widgets.Staging(_of("09", "launch")),
    "Stepper": lambda: widgets.Stepper(_of("08", "reverse"), mlirlab.outline),
    "ThreadView": lambda: widgets.ThreadView(_of("03", "overlap")),
    "TileView": lambda: widgets.TileView({TEXT: _of("06", "product")}, sizes=[2, 2], controls=["rule"]),
    "TwoForms": lambda: widgets.TwoForms(_of("04", "exchange")),
    "Verifier": lambda: widgets.Verifier(_of("04", "exchange"), {TEXT: {"tensor.insert": QUOTED}}),
    "WhatIf": lambda: widgets.WhatIf(_of("08", "reverse")),
}
