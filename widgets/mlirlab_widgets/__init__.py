"""Widgets, the `%%mlir` cell magic and offline pages for mlirlab.

Importing this package in a notebook also makes `%%mlir` and `%%answer` available.
"""

from mlirlab_widgets import magic, panels
from mlirlab_widgets.controls import Controls
from mlirlab_widgets.destinations import Destinations
from mlirlab_widgets.embed import page
from mlirlab_widgets.exercise import points
from mlirlab_widgets.explorer import Explorer, TwoForms
from mlirlab_widgets.inspector import ConflictInspector
from mlirlab_widgets.magic import load_ipython_extension
from mlirlab_widgets.memory import MemoryView
from mlirlab_widgets.outlining import Outlining
from mlirlab_widgets.prediction import Prediction
from mlirlab_widgets.schedules import ScheduleExplorer
from mlirlab_widgets.stepper import Stepper
from mlirlab_widgets.threads import ThreadView
from mlirlab_widgets.tiles import TileView
from mlirlab_widgets.verifier import Runner, Verifier
from mlirlab_widgets.whatif import Staging, WhatIf
from mlirlab_widgets.widget import Figure, Widget

__all__ = [
    "ConflictInspector",
    "Controls",
    "Destinations",
    "Explorer",
    "Figure",
    "MemoryView",
    "Outlining",
    "Prediction",
    "Runner",
    "ScheduleExplorer",
    "Staging",
    "Stepper",
    "ThreadView",
    "TileView",
    "TwoForms",
    "Verifier",
    "WhatIf",
    "Widget",
    "load_ipython_extension",
    "page",
    "panels",
    "points",
]

magic.register_if_in_notebook()
