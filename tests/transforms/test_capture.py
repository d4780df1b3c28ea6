import pytest

import mlirlab
from mlirlab.ir import Source
from support.corpus import case
from support.lessons import run_lesson


@pytest.mark.parametrize("name", ["scratch-is-read", "scratch-is-only-written"])
def test_the_results_stay_and_the_input_is_untouched(name, mlir_opt):
    old = case(f"{name}.15")
    text, result = str(old), mlirlab.capture(old)
    assert str(old) == text == result.steps[0].before
    assert result.steps[-1].after == str(result.module)
    assert mlirlab.check(old, result.module).ok
    assert "shared_outs" in mlir_opt().run(Source(str(result.module)))


def test_only_the_thread_s_own_slice_moves():
    verdicts = mlirlab.capture(run_lesson("03").mirror).evidence
    assert {v.use.op.result.name: v.moves for v in verdicts if v.use.op.results} == {
        "mine": True,
        "other": False,
    }


def test_two_results_with_one_destination_get_an_argument_each():
    text = str(run_lesson("03").old).replace("into %d[", "into %s[")
    old = mlirlab.parse(text)
    new = mlirlab.parse(str(mlirlab.capture(old).module))
    assert mlirlab.check(old, new).ok
    assert mlirlab.check(old, mlirlab.bufferize(old).module).ok


def test_a_destination_from_inside_the_loop_is_refused():
    text = str(run_lesson("03").old).replace("into %d[", "into %inner[")
    text = text.replace("%a = ", "%inner = tensor.empty() : tensor<4xindex>\n%a = ")
    with pytest.raises(mlirlab.Error, match="defined inside the loop"):
        mlirlab.capture(mlirlab.parse(text))
