"""What lessons 14 to 16 say, tried on real MLIR."""

import shlex
import shutil
import subprocess

import nbformat
import pytest

import mlirlab
from mlirlab.classroom.course import lessons
from mlirlab.classroom.exercises.catalog import find
from mlirlab.interfaces.options import Options
from mlirlab.ir import Source
from mlirlab.transforms.rewriting import run_pass
from mlirlab_widgets import Prediction
from solutions import solve
from support.lessons import run_lesson


@pytest.mark.parametrize(
    ("lesson", "answers"),
    [("14", ["4", "0"]), ("15", ["%a"]), ("16", ["Remove the branch, so that there is one block"])],
)
def test_the_computed_answers_are_those_that_the_feedback_explains(lesson, answers):
    assert [each.answer for each in run_lesson(lesson).widgets if isinstance(each, Prediction)] == answers


def test_mlir_hoists_only_what_touches_no_memory_and_cannot_trap(mlir_opt):
    lesson = run_lesson("14")
    for program, left in (lesson.counter, ["memref.load", "arith.addi"]), (lesson.never, ["arith.divui"]):
        after = mlirlab.parse(mlir_opt().run(Source(str(program)), "--loop-invariant-code-motion"))
        loop = next(op for op in after.walk() if op.name == "scf.for")
        assert [op.name for op in loop.body.ops] == [*left, "memref.store", "scf.yield"]


def test_the_commands_lower_the_sum_and_run_it(mlir_opt, tmp_path):
    mlir_opt(22)
    assert shutil.which("mlir-translate-22")
    (tmp_path / "sum.mlir").write_text(run_lesson("14").sum_program)
    cells = nbformat.read(next(path for path in lessons() if path.name.startswith("14")), 4).cells
    commands = next(cell for cell in cells if cell.id == "commands").source.split("```")[1].splitlines()[1:]
    printed = [subprocess.check_output(shlex.split(line), cwd=tmp_path, text=True) for line in commands]
    assert "cf.cond_br" in (tmp_path / "blocks.mlir").read_text()
    assert "define i32 @main()" in printed[2]
    assert printed[3].strip() == "10"


@pytest.mark.parametrize("name", ["reset", "two_blocks", "twins"])
def test_real_mlir_22_miscompiles_the_programs_of_lesson_16(name, mlir_opt):
    program = getattr(run_lesson("16"), name)
    assert not mlirlab.check(program, mlir_opt(22).bufferize(program, Options())).ok


@pytest.mark.parametrize(
    "id", ["14-lower-for", "15-shared-output", "15-tile-matmul", "15-outline", "16-twin-results"]
)
def test_real_mlir_takes_what_a_solution_makes(id, mlir_opt):
    task = find(id).task()
    for example in map(mlirlab.parse, task.examples):
        made = run_pass(task.define(solve(id)), example).module
        theirs = mlir_opt(22).bufferize(made, Options()) if task.then else mlir_opt(22).run(Source(str(made)))
        assert mlirlab.check(example, mlirlab.parse(str(theirs)), inputs=2).ok
