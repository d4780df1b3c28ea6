"""The interpreter. Each side's result is checked before its time counts."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from xdsl.interpreter import Interpreter
from xdsl.interpreters import register_implementations
from xdsl.interpreters.shaped_array import ShapedArray
from xdsl.interpreters.utils.ptr import TypedPtr

import mlirlab
from benchmarks import programs
from benchmarks.measuring import Ratio, milliseconds, race
from benchmarks.reading import xdsl_context, xdsl_parse
from mlirlab.ir import Source
from mlirlab.runtime.arguments import find_function
from mlirlab.runtime.progress import Progress
from mlirlab.tools import real
from mlirlab.tools.real import native

REDUCTION = Path(__file__).parent.parent / "tests" / "runtime" / "kernels" / "reduction.mlir"


def matrices(size: int) -> list[Any]:
    return list(np.random.default_rng(0).uniform(-1, 1, (3, size, size)).astype(np.float32))


def agree(result: Any, expected: Any) -> None:
    np.testing.assert_allclose(np.reshape(result, np.shape(expected)), expected, atol=1e-3)


def generic_matmul() -> Ratio:
    text, (a, b, c), context = programs.generic_matmul(64), matrices(64), xdsl_context()
    module, peer = mlirlab.parse(text), Interpreter(xdsl_parse(context, text))
    register_implementations(peer, context)
    arrays = tuple(ShapedArray(TypedPtr.new_float32(m.ravel().tolist()), [64, 64]) for m in (a, b, c))
    results: list[Any] = []
    theirs = milliseconds(lambda: results.extend(peer.call_op("main", arrays)))  # too slow to repeat
    agree(results[0].data, a @ b + c)
    agree(mlirlab.run(module, "main", a, b, c)[0], a @ b + c)
    ours = min(milliseconds(lambda: mlirlab.run(module, "main", a, b, c)) for _ in range(5))
    return Ratio("Run a 64×64 matmul as `linalg.generic`, against xDSL", ours, theirs, 1 / 1000)


def tiled_matmul() -> Ratio:
    a, b, c = matrices(256)
    module = mlirlab.tile(mlirlab.parse(programs.generic_matmul(256)), "%r", [32, 32, 32]).module

    def by_numpy() -> Any:
        out = c.copy()
        for i, j, k in itertools.product([slice(at, at + 32) for at in range(0, 256, 32)], repeat=3):
            out[i, j] += np.matmul(a[i, k], b[k, j])
        return out

    agree(mlirlab.run(module, "main", a, b, c)[0], by_numpy())
    what = "Run a 256×256 matmul tiled by 32×32×32, against `numpy.matmul` per tile"
    return race(what, lambda: mlirlab.run(module, "main", a, b, c), by_numpy, target=20, rounds=9)


def convolution() -> Ratio:
    rng = np.random.default_rng(0)
    image, filters = (
        rng.uniform(-1, 1, shape).astype(np.float32) for shape in ((1, 64, 58, 58), (64, 64, 3, 3))
    )
    module, out = mlirlab.parse(programs.CONVOLUTION), np.zeros((1, 64, 56, 56), np.float32)

    def by_numpy() -> Any:
        windows = sliding_window_view(image[0], (3, 3), axis=(1, 2)).transpose(0, 3, 4, 1, 2)
        return out + (filters.reshape(64, -1) @ windows.reshape(64 * 9, -1)).reshape(out.shape)

    agree(mlirlab.run(module, "main", image, filters, out)[0], by_numpy())
    what = "Run a 3×3 convolution of 64 channels on 56×56, against windows and one matrix product"
    return race(what, lambda: mlirlab.run(module, "main", image, filters, out), by_numpy, target=3, rounds=9)


def race_detection() -> Ratio:
    module = mlirlab.parse(REDUCTION.read_text(encoding="utf-8"))
    rows, sums = np.ones((1, 1024), np.float32), np.zeros(1, np.float32)
    mlirlab.run(module, "main", rows, sums)
    agree(sums, [1024])
    return race(
        "Simulate a reduction by 1,024 threads with race detection, against without",
        lambda: mlirlab.races(module, "main", rows, sums),
        lambda: mlirlab.run(module, "main", rows, sums),
        target=3,
    )


def native_check() -> Ratio:
    """The baseline lowers and runs both programs once for each input that `check` compares."""
    mlir_opt, tensors = real.require(), mlirlab.parse(programs.generic_matmul(256))
    passes = "--one-shot-bufferize=bufferize-function-boundaries", "--convert-linalg-to-loops"
    loops = mlirlab.parse(mlir_opt.run(Source(str(tensors)), *passes))
    verdict = mlirlab.check(loops, loops, real=True)
    assert verdict.ok
    assert verdict.engines.startswith("mlir-runner ran both")

    def by_mlir() -> None:
        for _ in range(2 * verdict.runs):
            native.lowered.cache_clear()
            with Progress("running") as progress:
                main = find_function(loops, "main")
                assert not native.execute_natively(mlir_opt, main, matrices(256), progress, False).error

    def by_check() -> None:
        native.lowered.cache_clear()
        mlirlab.check(loops, loops, real=True)

    what = "Check a 256×256 matmul in loops with `--real`, against lowering and running both programs"
    return race(what, by_check, by_mlir, target=3, rounds=1)


def measure() -> Iterator[Ratio]:
    yield from (work() for work in (generic_matmul, tiled_matmul, convolution, race_detection, native_check))
