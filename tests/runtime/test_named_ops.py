"""Each named linalg op that is made by a rule, against mlir-runner-22 and against MLIR's own maps."""

import numpy as np
import pytest

import mlirlab
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.ir import DEFINITIONS, Source
from support.named_ops import CASES, function
from support.runner import real_outputs


def arguments(name, seed):
    rng, (_, element, shapes) = np.random.default_rng(seed), CASES[name]
    if element == "f32":
        return [rng.integers(1, 12, shape).astype(np.float32) / 4 for shape in shapes]
    return [rng.integers(-9, 9, shape).astype(np.int32) for shape in shapes]


def test_they_compute_what_mlir_does():
    text = "\n".join(map(function, CASES))
    module, calls = mlirlab.parse(text), [(f"on_{name}", arguments(name, 0)) for name in CASES]
    for (name, given), (real,) in zip(calls, real_outputs(text, module, calls), strict=True):
        np.testing.assert_allclose(mlirlab.run(module, name, *given)[0], real, rtol=1e-5, err_msg=name)


def test_their_loops_are_in_mlirs_order(mlir_opt):
    text = "\n".join(map(function, CASES))
    generic = mlirlab.parse(mlir_opt().run(Source(text), "--linalg-generalize-named-ops"))
    ours, theirs = (
        [STRUCTURED[op](op) for op in m.walk() if op in STRUCTURED] for m in (mlirlab.parse(text), generic)
    )
    for mine, real in zip(ours, theirs, strict=True):
        assert (list(mine.maps), list(mine.iterators)) == (list(real.maps), list(real.iterators)), (
            mine.op.name
        )


@pytest.mark.parametrize("name", ["conv_2d_nchw_fchw", "depthwise_conv_2d_nhwc_hwcm", "pooling_nhwc_max"])
def test_tiles_and_the_fast_way_agree_with_the_reference(name, monkeypatch):
    module, given = mlirlab.parse(function(name)), arguments(name, 1)
    (expected,) = mlirlab.run(module, f"on_{name}", *given, reference=True)
    monkeypatch.setattr("mlirlab.dialects.linalg.meaning_at_once.IN_ORDER_UP_TO", 0)
    for program in (module, mlirlab.tile(module, "%r", [1, 1, 2]).module):
        np.testing.assert_allclose(mlirlab.run(program, f"on_{name}", *given)[0], expected, rtol=1e-5)


def test_softmax():
    module = mlirlab.parse("""func.func @main(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
      %r = linalg.softmax dimension(0) ins(%x : tensor<2x3xf32>) outs(%x : tensor<2x3xf32>) -> tensor<2x3xf32>
      return %r : tensor<2x3xf32>
    }""")
    x = np.array([[1, 200, 3], [4, 201, -6]], np.float32)
    expected = np.exp(x.astype(float)) / np.exp(x.astype(float)).sum(axis=0)
    for program in (module, mlirlab.bufferize(module).module):
        np.testing.assert_allclose(mlirlab.run(program, "main", x.copy())[0], expected, rtol=1e-6)


def test_no_window_is_left_out():
    windows = {name[7:] for name in DEFINITIONS if "conv" in name or "pooling" in name}
    assert windows <= CASES.keys()
