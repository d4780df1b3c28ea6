"""The widget of the page Your own IR."""

import pytest

from mlirlab_widgets.views.workbench import Workbench

EXAMPLE = "func.func @main(%x: i32) -> i32 {\n  %same = arith.addi %x, %x : i32\n  return %same : i32\n}\n"
OWN = (
    "func.func @main(%y: f32) -> f32 {\n  %minus = arith.negf %y : f32\n  // mine\n  return %minus : f32\n}\n"
)


@pytest.mark.parametrize("tool", ["explain", "conflicts", "fix", "diagrams", "run", "bisect"])
def test_a_program_of_your_own_takes_the_place_of_the_example(tool):
    assert "%same" not in str(Workbench({"one": EXAMPLE}).at(tool=tool, source=OWN).panel.data())


def test_check_asks_for_the_second_program():
    bench = Workbench({"one": EXAMPLE})
    assert "still the example" in repr(bench.at(tool="check", source=OWN))
    assert "differ" in repr(
        bench.at(tool="check", source=OWN, second=OWN.replace("return %minus", "return %y"))
    )
