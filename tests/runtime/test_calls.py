import numpy as np
import pytest

import mlirlab
from mlirlab.ir import Unsupported
from mlirlab.runtime.arguments import entry_points
from mlirlab.tools.check.inputs import make_call

MATMUL = mlirlab.parse("""!t = tensor<?x?xf32>
func.func @mm(%A: !t, %B: tensor<?x7xf32>, %C: !t) -> !t {
  %0 = linalg.matmul ins(%A, %B : !t, tensor<?x7xf32>) outs(%C : !t) -> !t
  return %0 : !t
}""")


def test_the_entry_is_public_and_not_called():
    module = mlirlab.parse("""func.func private @hidden() { return }
    func.func @helper() { return }
    func.func @forward() { call @helper() : () -> ()
      return }""")
    assert entry_points(module) == ["forward", "helper", "hidden"]
    assert make_call(module).function == "forward"


def test_dynamic_sizes_fit_each_other_and_what_was_given():
    call = make_call(MATMUL, given=[np.ones((3, 5))])
    assert [argument.shape for argument in call.arguments] == [(3, 5), (5, 7), (3, 7)]
    assert call.made_up == ("%B", "%C")
    assert mlirlab.run(MATMUL, "mm", *make_call(MATMUL).arguments)[0].shape == (4, 7)


@pytest.mark.parametrize(("shape", "position"), [("?", "%far"), ("1", "%i")])
def test_sizes_and_indices_keep_an_access_in_bounds(shape, position):
    module = mlirlab.parse(f"""func.func @f(%t: tensor<{shape}xf32>, %i: index) -> f32 {{
      %far = arith.constant 40 : index
      %x = tensor.extract %t[{position}] : tensor<{shape}xf32>
      return %x : f32
    }}""")
    numbers, index = make_call(module).arguments
    assert mlirlab.run(module, "f", numbers, index)[0] == numbers[40 if position == "%far" else index]


def test_an_argument_that_does_not_fit_is_refused_or_named():
    with pytest.raises(mlirlab.Error, match="argument 0"):
        make_call(MATMUL, given=[np.ones(3)])
    call = make_call(MATMUL, given=[np.ones(3)], replace=True)
    assert "%A" in call.made_up
    assert "is given an array" in call.replaced[0]


def test_passing_a_limit_is_no_counterexample(monkeypatch):
    loop = """func.func @f() {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = arith.constant {} : index
      scf.for %i = %c0 to %n step %c1 {{}}
      return
    }}"""
    monkeypatch.setattr(mlirlab.limits, "steps", 100)
    with pytest.raises(mlirlab.Error, match="nothing was compared") as raised:
        mlirlab.check(mlirlab.parse(loop.format(1)), mlirlab.parse(loop.format(1000)))
    assert isinstance(raised.value, Unsupported)
