"""The pieces that a widget's frame is made of. Each function here returns a `Panel`.

Panels that carry the same key light up together under the pointer, with no help from the kernel. A
`click` is a change to the widget's controls, such as `{"step": 3}`.
"""

from mlirlab_widgets.panels.arrays import Mark, grid
from mlirlab_widgets.panels.code import code, diff, listing, python_source
from mlirlab_widgets.panels.layout import column, details, picture, row
from mlirlab_widgets.panels.panel import Panel
from mlirlab_widgets.panels.prose import chip, lanes, legend, note, problem, table

__all__ = [
    "Mark",
    "Panel",
    "chip",
    "code",
    "column",
    "details",
    "diff",
    "grid",
    "lanes",
    "legend",
    "listing",
    "note",
    "picture",
    "problem",
    "python_source",
    "row",
    "table",
]
