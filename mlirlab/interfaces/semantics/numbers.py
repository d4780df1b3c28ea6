"""How MLIR's numbers are held.

A scalar integer is a Python `int` in the signed range of its width (an `i1` is 0 or 1), and a scalar
float is a NumPy scalar. The helpers here take a scalar or a whole array alike, so that each arithmetic
op is written once.
"""

import sys
from contextvars import ContextVar
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlirlab.ir import Error, FloatType, IndexType, IntType, Type, Unsupported

Array = NDArray[Any]
Numbers = Any
"""One number, or an array of them."""

WIDE_FLOATS = ContextVar("WIDE_FLOATS", default=False)
"""While set, every float is held as an `f64`. This is how `check` tells rounding from a real difference."""


class Fault(Exception):
    """The running op cannot go on. The interpreter adds the op's place and the thread."""

    def __init__(self, message: str, kind: type[Error] = Error) -> None:
        super().__init__(message)
        self.kind = kind


class SizeFault(Fault):
    """Two sizes that must be equal are not."""

    def __init__(self, message: str, first: int, second: int) -> None:
        super().__init__(message)
        self.sizes = (first, second)


@cache
def exact_dtype(type: Type) -> np.dtype[Any]:
    """The NumPy type that holds `type`. An odd width such as `i5` gets the next larger one."""
    match type:
        case IntType(1):
            return np.dtype(bool)
        case IntType(width, sign) if 1 < width <= 64:
            name: str = f"{sign.strip('s')}int{max(8, 1 << (width - 1).bit_length())}"
            return np.dtype(name)
        case IndexType():
            return np.dtype(np.int64)
        case FloatType("f16" | "f32" | "f64"):
            return np.dtype(f"float{type.width}")
        case FloatType("bf16"):
            if sys.platform == "emscripten":
                advice = "use f16 or f32, or install mlirlab"
                raise Fault(f"cannot compute with bf16 in a browser: {advice}", Unsupported)
            import ml_dtypes

            brain_float: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
            return brain_float
    known = "integers up to 64 bits, f16, bf16, f32 and f64"
    raise Fault(f"cannot compute with {type}: mlirlab runs {known}", Unsupported)


def dtype_of(type: Type) -> np.dtype[Any]:
    """The NumPy type that holds `type` in this run."""
    exact = exact_dtype(type)
    return np.dtype(np.float64) if isinstance(type, FloatType) and WIDE_FLOATS.get() else exact


def width_of(type: Type) -> int:
    assert isinstance(type, IntType | IndexType)
    return type.width


def is_float(array: Array) -> bool:
    return array.dtype.kind not in "biu"


def unequal(first: Array, second: Array) -> Array:
    """All NaNs count as one value."""
    both_nan = np.isnan(first) & np.isnan(second) if is_float(first) else np.False_
    return np.asarray((first != second) & ~both_nan)


def scalar(element: Any) -> Numbers:
    """An array's element as a scalar of the interpreter."""
    return int(element) if isinstance(element, np.integer | np.bool_ | bool) else element


def signed(numbers: Numbers, width: int) -> Numbers:
    """Integers read as signed. In one bit, true is -1."""
    wide = numbers if isinstance(numbers, int) else numbers.astype(np.int64)
    return -wide if width == 1 else wide


def unsigned(numbers: Numbers, width: int) -> Numbers:
    """The same bits read as unsigned."""
    return (numbers if isinstance(numbers, int) else numbers.astype(np.uint64)) & ((1 << width) - 1)


def wrap(numbers: Numbers, width: int) -> Numbers:
    """Keep the low `width` bits, as two's complement hardware does."""
    if width == 1:
        return numbers & 1
    if isinstance(numbers, int):
        half = 1 << (width - 1)
        return (numbers + half) % (2 * half) - half
    return numbers.astype(np.int64) << (64 - width) >> (64 - width)


def where(condition: Numbers, first: Numbers, second: Numbers) -> Numbers:
    """Like `np.where`, but scalars stay scalars."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, first, second)
    return first if condition else second


def anywhere(condition: Numbers) -> bool:
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def rounded(numbers: Numbers, type: Type) -> Numbers:
    """Numbers of any kind as floats of `type`."""
    return np.asarray(numbers).astype(exact_dtype(type)).astype(dtype_of(type), copy=False)[()]
