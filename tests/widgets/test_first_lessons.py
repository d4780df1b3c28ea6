"""What the first three lessons say, checked against real MLIR, and their widgets beyond the first frame."""

import subprocess

import numpy as np
import pytest

import mlirlab
from mlirlab_widgets import Destinations, Explorer, Prediction, Stepper, ThreadView, Verifier
from mlirlab_widgets.core.programs import text_of
from support.lessons import run_lesson
from support.scenes import Shown


def real(program, text, *flags):
    return subprocess.run([program, *flags], input=text, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("lesson", ["01", "02", "03"])
def test_each_offered_edit_is_accepted_or_refused_as_by_real_mlir(tool, lesson):
    verifiers = [widget for widget in run_lesson(lesson).widgets if isinstance(widget, Verifier)]
    verifiers = [widget for widget in verifiers if len(widget.versions) > 1]  # the others offer no edit
    assert verifiers
    for widget in verifiers:
        for label, text in widget.versions.items():
            refused = real(tool("mlir-opt-22"), text).returncode != 0
            assert ("error:" in repr(widget.at(edit=label))) == refused, label


@pytest.mark.parametrize(
    ("lesson", "answers"), [("01", ["0"]), ("02", ["%more", "Yes"]), ("03", ["Its own element", "%mine"])]
)
def test_the_computed_answers_are_those_that_the_feedback_explains(lesson, answers):
    questions = [widget for widget in run_lesson(lesson).widgets if isinstance(widget, Prediction)]
    assert [question.answer for question in questions] == answers
    for question in questions:
        assert [option for option in question.options if "**Right" in repr(question.at(answer=option))] == [
            question.answer
        ]


def test_the_commands_of_reading_mlir(tool):
    text = text_of(run_lesson("01").sevens)
    assert '"scf.for"(%0, %2, %1, %arg0)' in real(tool("mlir-opt-22"), text, "--mlir-print-op-generic").stdout
    assert "digraph" in real(tool("mlir-opt-22"), text, "--view-op-graph").stderr
    assert "{value = 7" in real(tool("mlir-opt-16"), text, "--mlir-print-op-generic").stdout.replace("<{", "")


@pytest.mark.parametrize("release", [15, 16, 22])
def test_each_release_refuses_the_first_program_of_dominance(tool, release):
    refusal = real(tool(f"mlir-opt-{release}"), run_lesson("02").twice).stderr
    assert "operand #0 does not dominate this use" in refusal


def test_the_picture_and_the_definition_of_dominance_agree_with_the_library():
    lesson = run_lesson("02")
    assert "the path entry -> ^middle -> ^use" in repr(lesson.widgets[0])
    facts, blocks = mlirlab.dominance(lesson.odd_sum), lesson.blocks
    for a in blocks:
        reached = lesson.reachable(blocks[0], a, set())
        assert [facts.dominates(a, b) for b in blocks] == [b not in reached for b in blocks]
    assert [facts.post_dominates(block, lesson.body) for block in (lesson.latch, lesson.add)] == [True, False]


def test_real_mlir_lists_the_dominance_relations(tool):
    pipeline = "--pass-pipeline=builtin.module(func.func(test-print-dominance))"
    done = real(tool("mlir-opt-22"), text_of(run_lesson("02").odd_sum), pipeline)
    assert "--- PostDominanceInfo ---" in done.stdout + done.stderr


def test_real_mlir_15_swaps_the_results_and_16_refuses_the_loop(tool):
    text = text_of(run_lesson("03").old)
    analysis = "--one-shot-bufferize=bufferize-function-boundaries test-analysis-only"
    assert "__equivalent_func_args__ = [1, 0]" in real(tool("mlir-opt-15"), text, analysis).stdout
    assert real(tool("mlir-opt-16"), text).returncode == 1


def test_the_old_programs_are_real_mlir_15_and_their_captures_real_mlir_22(tool):
    for program in (run_lesson("03").old, run_lesson("03").mirror):
        assert real(tool("mlir-opt-15"), text_of(program)).stderr == ""
        assert real(tool("mlir-opt-22"), str(mlirlab.capture(program).module)).stderr == ""


def test_swapping_inserts_matters_only_without_shared_outs():
    widget = Destinations(run_lesson("03").old, np.zeros(4), np.zeros(4))
    assert "0 1[✗] 4 9[✗]" in repr(widget.at(swapped=True))
    assert "the results are the same" in repr(widget.at(swapped=True, captured=True))


def test_the_thread_view_follows_the_order_the_slider_and_an_edit():
    program = text_of(run_lesson("03").overlap)
    widget = ThreadView(program, np.zeros(8))
    assert "the result is **1 1 1 2 2 3 3 0**.\n[✗] The program has 1 race" in repr(
        widget.at(order="reverse")
    )
    assert Shown(widget.at()).memory("%o", after=1) == ["1 1 1 0 0 0 0 0"]
    written = [Shown(widget.at()).marked_cells(step, "written") for step in (1, 2)]
    assert written == [{"%o": [0, 1, 2]}, {"%o": [2, 3, 4]}]
    assert Shown(widget.at()).picture(1).select_one(".slice").text == "%piece"
    longer = program.replace("8xindex", "9xindex").replace("2 * i", "3 * i")
    assert "[✓] There is no race" in repr(widget.at(source=longer))
    assert "<program>:7:7: error:" in repr(widget.at(source=program.replace("2 * i", "3 * i")))


def test_the_stepper_shows_each_step_and_says_when_there_is_none():
    lesson = run_lesson("03")
    stepper = Stepper(lesson.mirror, mlirlab.capture)
    assert "+ %mine = tensor.extract_slice %shared_t[%i]" in repr(stepper.at(step="3 of 4"))
    assert "nothing to change" in repr(stepper.at(source=str(mlirlab.capture(lesson.mirror).module)))


def test_the_explorer_keeps_its_focus_through_an_edit():
    text = text_of(run_lesson("01").sevens)
    edited = text.replace("  %c0 =", "  %extra = arith.constant 9 : index\n  %c0 =")
    assert "`%acc : tensor<4xi32>` is an argument" in repr(Explorer(text).at(focus="%acc", source=edited))
