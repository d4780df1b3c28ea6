"""Telling a real difference between floats from one of rounding.

Both programs are run again in `f64`. Another order of summing then changes next to nothing, and a wrong
term is as wrong as it was. So the tolerance can be tight, however long the sums are.
"""

from __future__ import annotations  # so that `np.random` is loaded only when it is used

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.numbers import Array, is_float

NUDGE = 2.0**-6
"""By how much of itself an input is moved, to see how large the terms of an output are."""
SHARES = {
    "float64": (1e-10, 1e-10),
    "float32": (2.5e-7, 3e-5),
    "float16": (1e-3, 1e-2),
    "bfloat16": (8e-3, 4e-2),
}
"""By how much of its terms an output may differ: when it is computed in `f64`, where only constants and casts
still round, and in a native run, where the order of a sum matters too."""
ORDINARY = 1000.0
"""No input of ordinary size is larger."""


def largest(dtype: np.dtype[Any]) -> float:
    return float(np.finfo(dtype if dtype.kind == "f" else np.float32).max)  # bf16 has the range of f32


def floats_of(arguments: Sequence[Any]) -> list[Array]:
    return [array for array in map(np.asarray, arguments) if is_float(array)]


def is_ordinary(arguments: Sequence[Any], only_reordered: bool) -> bool:
    """Whether an overflow on these inputs is the program's fault. Sums of products in `f16` get more room."""
    for array in floats_of(arguments):
        bound = min(ORDINARY, largest(array.dtype) ** 0.25) if only_reordered else ORDINARY
        if not (np.abs(array.astype(np.float64)) <= bound).all():
            return False
    return True


def nudged(arguments: Sequence[Any], rng: np.random.Generator) -> list[Any]:
    return [
        array.astype(np.float64) * (1 + NUDGE * rng.uniform(-2, 2, array.shape)) if is_float(array) else array
        for array in map(np.asarray, arguments)
    ]


def overflows(wanted: Array, got: Array, exact: Array) -> Array:
    """Where the second program has NaN or infinity, although the right number is well within range."""
    return np.asarray(np.isfinite(wanted) & ~np.isfinite(got) & (np.abs(exact) < largest(wanted.dtype) / 4))


def beyond_rounding(
    real: Sequence[Array], wide: Sequence[Array], nearby: Sequence[Array], is_exact: bool = True
) -> Array:
    """`real` and `wide` hold both programs' output, and `nearby` the first's on nudged inputs.

    `wide` `is_exact` if it was computed in `f64`, and not only converted to that.
    """
    first, second = wide
    share = SHARES[real[0].dtype.name][0 if is_exact else 1]
    terms = np.zeros(first.shape)
    for other in nearby:
        terms = np.maximum(terms, _finite(other - first) / NUDGE)
    noise = sum(_finite(narrow.astype(np.float64) - exact) for narrow, exact in zip(real, wide, strict=True))
    allowed = share * (_finite(first) + terms) + 1e-4 * noise + 1e-11 * np.median(_finite(first))
    if real[0].dtype == np.float16:
        allowed += np.finfo(np.float16).smallest_subnormal  # near zero, one rounding is this large
    same = (first == second) | (np.isnan(first) & np.isnan(second)) | (np.abs(second - first) <= allowed)
    return np.asarray(~same)


def _finite(numbers: Array) -> Array:
    return np.where(np.isfinite(numbers), np.abs(numbers), 0)


def visible_differences(expected: Sequence[Any], actual: Sequence[Any]) -> list[int]:
    """The positions for a picture to mark, where no second run can be made. None is an undefined element."""
    if len(expected) != len(actual):
        return list(range(len(actual)))
    positions = [
        at for at, wanted in enumerate(expected) if wanted is not None and repr(wanted) != repr(actual[at])
    ]
    floats = (abs(each) for each in expected if isinstance(each, float) and math.isfinite(each))
    rounding = 1e-5 * max(floats, default=0) if positions else 0
    return [at for at in positions if actual[at] is None or not abs(actual[at] - expected[at]) <= rounding]
