"""Widgets, the `%%mlir` cell magic and offline pages for mlirlab.

Importing this package in a notebook also makes `%%mlir` and `%%answer` available.
"""

from mlirlab_widgets import magic, panels
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.page import page
from mlirlab_widgets.core.widget import Figure, Widget
from mlirlab_widgets.magic import load_ipython_extension
from mlirlab_widgets.views.check_lines import CheckLines
from mlirlab_widgets.views.control_flow import ControlFlow
from mlirlab_widgets.views.destinations import Destinations
from mlirlab_widgets.views.examples import Example, Examples
from mlirlab_widgets.views.exercise import points
from mlirlab_widgets.views.explorer import Explorer, TwoForms
from mlirlab_widgets.views.inspector import ConflictInspector
from mlirlab_widgets.views.kernels import MemoryView, Staging, WhatIf
from mlirlab_widgets.views.outlining import Outlining
from mlirlab_widgets.views.passes import Passes
from mlirlab_widgets.views.prediction import Prediction
from mlirlab_widgets.views.scene import Scene
from mlirlab_widgets.views.schedules import ScheduleExplorer, ThreadView
from mlirlab_widgets.views.stepper import Stepper
from mlirlab_widgets.views.tiles import TileView
from mlirlab_widgets.views.timeline import MemoryTimeline
from mlirlab_widgets.views.verifier import Runner, Verifier

__all__ = [
    "CheckLines",
    "ConflictInspector",
    "ControlFlow",
    "Controls",
    "Destinations",
    "Example",
    "Examples",
    "Explorer",
    "Figure",
    "MemoryTimeline",
    "MemoryView",
    "Outlining",
    "Passes",
    "Prediction",
    "Runner",
    "Scene",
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
