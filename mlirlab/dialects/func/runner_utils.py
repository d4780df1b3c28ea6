"""The functions that `mlir-runner` gets from its libraries, so that programs written for it run here.

Two things differ, to keep runs comparable. A printed memref has no address, offset or strides, and the
clock stands still.
"""

from functools import partial
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Array, is_float
from mlirlab.interfaces.semantics.protocol import Run, Thread, Values, read
from mlirlab.interfaces.semantics.values import Tensor, defined
from mlirlab.ir import Op


def _number(array: Array) -> str:
    return f"{float(array):g}" if is_float(array) else str(int(array))


def _rows(array: Array, depth: int = 1) -> str:
    if not array.ndim:
        return _number(array)
    gap = (", \n" if array.ndim > 1 else ", ") + " " * depth
    return f"[{gap.join(_rows(np.asarray(row), depth + 1) for row in array)}]"


def print_memref(op: Op, thread: Thread, source: Tensor | MemRef) -> Values:
    array = defined(read(op, thread, source))
    thread.spend(array.size * 100)
    head = f"Unranked Memref rank = {array.ndim} sizes = {list(array.shape)} data = "
    thread.print(f"{head}\n{_rows(np.atleast_1d(array))}\n")
    return ()


def print_number(op: Op, thread: Thread, value: Any) -> Values:
    array = defined(Tensor.of(value, np.asarray(value).dtype))
    thread.print(_number(array.astype(np.uint64) if str(op.attrs["callee"]) == "@printU64" else array))
    return ()


def print_text(text: str, op: Op, thread: Thread) -> Values:
    thread.print(text)
    return ()


RUNNER_UTILS: dict[str, tuple[str, Run]] = {
    "printFlops": (r"\(f64\) -> \(\)", lambda op, thread, flops: ()),
    "rtclock": (r"\(\) -> f64", lambda op, thread: [np.float64(0)]),
}
"""For each name, a pattern for the type that it must be declared with, and what it does."""
for _kind in "F16", "BF16", "F32", "F64", "I8", "I16", "I32", "I64", "Ind":
    RUNNER_UTILS[f"printMemref{_kind}"] = r"\((tensor|memref)<[^()]*>\) -> \(\)", print_memref
for _kind in "F16", "BF16", "F32", "F64", "I64", "U64":
    RUNNER_UTILS[f"print{_kind}"] = r"\(\w+\) -> \(\)", print_number
for _name, _text in {"Newline": "\n", "Comma": ", ", "Open": "( ", "Close": " )"}.items():
    RUNNER_UTILS[f"print{_name}"] = r"\(\) -> \(\)", partial(print_text, _text)
