"""The verdicts on `CHECK` lines are those of LLVM's FileCheck."""

import subprocess

import pytest

from mlirlab.classroom.exercises.catalog import find
from mlirlab.classroom.exercises.check_lines import file_check
from mlirlab_widgets import CheckLines
from solutions import solve

OUTPUT = "func.func @main(%x: i32) {\n  %c4 = arith.constant 4 : i32\n  %y = arith.addi %x, %c4 : i32\n}\n"
TESTS = [
    r"CHECK: %{{\w+}} = arith",
    r"CHECK: constant {{\d}}",
    r"CHECK: %[[A:\w+]] = arith",
    r"CHECK: arith{{\s}}constant",
    r"CHECK: %{{[\w]+}} = arith",
    "CHECK: %{{.*?}} = arith",
    "CHECK: %[[A:.+?]] = arith",
    "CHECK: {{(?:arith)}}",
    "CHECK: {{(arith)?}}.addi",
    "CHECK: constant {{[*?4]}}",
    r"CHECK: @main{{\(?}}%x",
    r"CHECK: {{arith\.addi}}",
    "CHECK-LABEL: @[[NAME:[a-z]+]]",
    "CHECK-LABEL: @{{[a-z]+}}",
    "CHECK: %c[[#N:]] = \nCHECK: %x, %c[[#N]]",
    "CHECK: %c[[#%u,N:]] = \nCHECK: i[[#N]]",
    "CHECK: %c[[#NUM:]] = \nCHECK: %x, %c[[#NUM]]",
    "CHECK: %[[C:[[:alnum:]]+]] = arith.constant\nCHECK-NEXT: %[[C]] :",
    "CHECK: arith.muli",
    "CHECK: [[UNKNOWN]]",
    "CHECK: {{[}}",
    "CHECK: {{.*",
    "CHECK:",
    "",
]


@pytest.mark.parametrize("checks", TESTS)
def test_the_verdict_is_that_of_llvm(tool, tmp_path, checks):
    (tmp_path / "test").write_text(f"{checks}\n")
    command = [tool("FileCheck-22"), tmp_path / "test"]
    real = subprocess.run(command, input=OUTPUT, text=True, capture_output=True, check=False)
    assert bool(file_check(checks, OUTPUT)) == bool(real.returncode), real.stderr


def test_what_only_llvm_can_check_is_said():
    assert "this one cannot" in file_check("CHECK: %c[[#N:]]\nCHECK: i[[#N+28]]", OUTPUT)


@pytest.mark.parametrize("checks", ["", "// CHECK:", "// CHECK: {{[}}", "// CHECK: no.such_op"])
def test_a_test_that_always_fails_gets_no_praise(checks):
    task = find("12-only-the-point").task()
    widget = CheckLines(task.program, solve("12-only-the-point"), task.old, task.new)
    assert "as it should" in repr(widget.at(bug=True))
    assert "proves nothing" in repr(widget.at(bug=True, checks=checks))


def test_the_buffer_must_be_checked_to_be_inside_the_loop():
    without_the_loop = solve("12-only-the-point").replace("// CHECK: scf.forall\n", "")
    assert "before the loop" in find("12-only-the-point").task().mark(without_the_loop).message
