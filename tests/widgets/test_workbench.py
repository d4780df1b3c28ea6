"""The widget of the page Your own IR."""

import nbformat
import pytest

from mlirlab.classroom.course import lessons
from mlirlab_widgets.core.programs import text_of
from mlirlab_widgets.views.workbench import Workbench
from support.lessons import run_lesson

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


def fills(number):
    lines = ["%zero = arith.constant 0.0 : f32", "%empty = tensor.empty() : !m"]
    lines.append("%zeros = linalg.fill ins(%zero : f32) outs(%empty : !m) -> !m")
    lines += [f"%r{n} = linalg.matmul ins(%a, %a : !m, !m) outs(%zeros : !m) -> !m" for n in range(number)]
    types = ", ".join(["!m"] * number)
    lines.append(f"return {', '.join(f'%r{n}' for n in range(number))} : {types}")
    return "\n".join(["!m = tensor<2x2xf32>", f"func.func @main(%a: !m) -> ({types}) {{", *lines, "}"])


def test_after_the_fix_the_reasons_are_those_of_the_fixed_program():
    bench = Workbench({"one": fills(2)})
    before, after = (repr(bench.at(fixed=fixed)) for fixed in (False, True))
    assert before.count("leaves 1 copy") == 2
    assert "leaves 1 copy" not in after


def test_the_page_advises_no_flag_of_the_command():
    assert "--all" not in repr(Workbench({"one": fills(8)}).at())


def test_the_playground_numbers_its_lines_as_its_cell_does():
    notebook = nbformat.read(next(path for path in lessons() if "playground" in path.name), 4)
    cell = next(cell.source for cell in notebook.cells if cell.source.startswith("%%mlir"))
    assert text_of(run_lesson("10").mine).splitlines()[1:] == cell.splitlines()[1:]
