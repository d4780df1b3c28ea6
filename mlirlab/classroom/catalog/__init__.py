"""The lessons' exercises, one module for each lesson. An id starts with the lesson's number.

Assignments store only ids and variants. So once an exercise is released, its id, its parameters and the
order of their options stay as they are; a changed exercise gets a new id.
"""

from mlirlab.classroom.catalog import (  # noqa: F401
    aliasing,
    attributions,
    capstone,
    capture,
    dominance,
    iter_args,
    privatization,
    reading,
    tiling,
)

LESSONS = {
    "01": "reading-mlir",
    "02": "dominance",
    "03": "shared-outputs",
    "04": "aliasing",
    "05": "privatization",
    "06": "tiling",
    "07": "iter-args",
    "08": "attributions",
    "09": "capstone",
}
