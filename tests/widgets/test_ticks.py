"""A tick means that a run was compared with another program and is right, and a cross that it is wrong."""

import numpy as np
import pytest

import mlirlab
from mlirlab.classroom.exercises.catalog import find
from mlirlab.classroom.exercises.feedback import Difference
from mlirlab_widgets import MemoryView, Scene, ThreadView
from mlirlab_widgets.core.programs import text_of
from mlirlab_widgets.views.exercise import feedback_panel
from mlirlab_widgets.views.parts.verdicts import verdict_panel
from support.lessons import run_lesson
from support.scenes import Shown

TICK, CROSS = "[✓]", "[✗]"


def shown(first, second, *arguments):
    frame = Scene(first, *arguments, versions={"other": lambda module: mlirlab.parse(second)}).at()
    assert frame.error is None
    return repr(frame)


def function(body, results="%r : tensor<3xf32>", head=""):
    types = results.partition(": ")[2]
    return (
        f"{head}\nfunc.func @main(%t: tensor<3xf32>, %x: f32) -> ({types}) {{\n{body}\nreturn {results}\n}}"
    )


SCALED = """%s = arith.constant dense<[2.0, 1.0e12, 2.0]> : tensor<3xf32>
  %r = arith.mulf %t, %s : tensor<3xf32>"""
GLOBAL = "memref.global @g : memref<f32> = dense<0.0>"
STORES = f"{SCALED}\n%m = memref.get_global @g : memref<f32>\nmemref.store %x, %m[] : memref<f32>"
PRINTS = (
    f"{SCALED}\ncall @printF32(%x) : (f32) -> ()",
    "%r : tensor<3xf32>",
    "func.func private @printF32(f32)",
)
SLICED = "%r = tensor.extract_slice %t[0] [2] [1] : tensor<3xf32> to tensor<2xf32>"
WRONG = {
    "beside a huge element": (
        function(SCALED),
        function(SCALED.replace("[2.0", "[3.0")),
        "but it should be 2",
    ),
    "another shape": (function(SCALED), function(SLICED, "%r : tensor<2xf32>"), "should be 3, but is 2"),
    "a dropped result": (
        function(SCALED, "%r, %x : tensor<3xf32>, f32"),
        function(SCALED),
        "returns 2 results",
    ),
    "no result at all": (function(SCALED), function(SCALED, ""), "returns 0 results"),
    "a global": (function(STORES, head=GLOBAL), function(SCALED, head=GLOBAL), "`@g` is **0**"),
    "printed text": (function(*PRINTS), function(SCALED), "prints '5'"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_version_gets_a_cross_and_the_reason(name):
    first, second, reason = WRONG[name]
    said = shown(first, second, [1, 2, 3], 5)
    assert (CROSS in said, TICK in said) == (True, False)
    assert reason in said


def test_a_sum_in_another_order_is_right_though_it_rounds_otherwise():
    def total(a, b, c):
        reads = "".join(
            f"%i{n} = arith.constant {n} : index\n%e{n} = tensor.extract %t[%i{n}] : tensor<3xf32>\n"
            for n in range(3)
        )
        return function(
            f"{reads}%s = arith.addf %e{a}, %e{b} : f32\n%r = arith.addf %s, %e{c} : f32", "%r : f32"
        )

    numbers = [1e8, 1, -1e8]
    assert (
        len(
            {
                float(mlirlab.run(mlirlab.parse(total(*order)), "main", numbers, 0)[0])
                for order in ((0, 1, 2), (0, 2, 1))
            }
        )
        == 2
    )
    said = shown(total(0, 1, 2), total(0, 2, 1), numbers, 0)
    assert (CROSS in said, TICK in said) == (False, True)


def test_a_program_that_is_compared_with_itself_gets_no_tick():
    program = function(SCALED)
    versions = {"itself": lambda module: module, "a copy": lambda module: module.clone()}
    for label in versions:
        said = repr(Scene(program, versions=versions).at(version=label))
        assert "In the end" in said
        assert TICK not in said
    module = mlirlab.parse(program)
    assert TICK not in repr(verdict_panel(module, module, mlirlab.check(module, module)))


def test_an_undefined_element_gets_no_tick():
    empty = function("%r = tensor.empty() : tensor<3xf32>")
    said = repr(Scene(empty).at(version="on buffers"))
    assert "never written" in said
    assert TICK not in said


def test_lesson_8_has_no_tick_with_one_thread():
    lesson = run_lesson("08")
    alone = text_of(lesson.reverse).replace("%sx = %c2", "%sx = %c1")
    figure = lesson.widgets[0]
    frames = [figure.at(version=label, source=alone) for label in figure.versions]
    for frame in [*frames, MemoryView(alone, lesson.rows).at()]:
        assert "? 2 ? 4" in repr(frame)
        assert TICK not in repr(frame)


SUMS = """func.func @main(%m: memref<index>) {
  LOOP {
    %old = memref.load %m[] : memref<index>
    %new = arith.addi %old, %i : index
    memref.store %new, %m[] : memref<index>
  }
  return
}"""


def test_a_race_gets_no_tick_and_the_scene_opens_on_it():
    in_turn, at_once = (
        SUMS.replace("LOOP", loop) for loop in ("affine.for %i = 0 to 3", "scf.forall (%i) in (3)")
    )
    frame = Scene(in_turn, versions={"threads": lambda module: mlirlab.parse(at_once)}).at()
    assert (CROSS in repr(frame), TICK in repr(frame)) == (True, False)
    assert "nothing says which of them goes first" in Shown(frame).caption


def test_orders_that_only_round_otherwise_agree():
    program = """func.func @main(%t: tensor<3xf32>, %out: tensor<1xf32>) -> (tensor<1xf32>, f32) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %zero = arith.constant 0.0 : f32
      %sum = scf.parallel (%j) = (%c0) to (%c3) step (%c1) init (%zero) -> f32 {
        %x = tensor.extract %t[%j] : tensor<3xf32>
        scf.reduce(%x : f32) {
        ^bb0(%a: f32, %b: f32):
          %s = arith.addf %a, %b : f32
          scf.reduce.return %s : f32
        }
      }
      %r = scf.forall (%i) in (1) shared_outs(%o = %out) -> tensor<1xf32> {
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %out into %o[0] [1] [1] : tensor<1xf32> into tensor<1xf32>
        }
      }
      return %r, %sum : tensor<1xf32>, f32
    }"""
    assert CROSS not in repr(ThreadView(program, np.array([1, 1e8, -1e8])).at(order="backwards"))


@pytest.mark.parametrize("neighbour", ["(i + 1)", "(i + 3)"])
def test_a_wrong_capture_by_hand_shows_a_run_that_fails(neighbour):
    task = find("03-capture-by-hand").task()
    right = task.starter.replace("into %t[", "into %o[").replace("%o[%j]", "%t[%j]")
    assert task.mark(right).right
    feedback = task.mark(right.replace("%t[%j]", "%o[%j]").replace("(i + 1)", neighbour))
    assert not feedback.right
    assert any(isinstance(each, Difference) for each in feedback.evidence)
    said = repr(feedback_panel(feedback))
    assert "but it should be" in said
    assert TICK not in said


def test_a_race_that_the_usual_order_hides_is_shown_in_an_order_that_fails():
    in_turn, at_once = (
        mlirlab.parse(SUMS.replace("LOOP", loop))
        for loop in ("affine.for %i = 1 to 3", "scf.forall (%i) = (1) to (3) step (1)")
    )
    said = repr(verdict_panel(in_turn, at_once, mlirlab.check(in_turn, at_once)))
    assert "but it should be" in said
    assert TICK not in said


def test_a_counterexample_that_needs_a_declared_function_says_what_that_did():
    text = """func.func private @f() -> i32
    func.func @main() -> i32 {
      %a = call @f() : () -> i32
      %r = arith.addi %a, %a : i32
      return %r : i32
    }"""
    first, second = mlirlab.parse(text), mlirlab.parse(text.replace("addi", "subi"))
    assert "call 1, to @f, returned" in repr(verdict_panel(first, second, mlirlab.check(first, second)))
