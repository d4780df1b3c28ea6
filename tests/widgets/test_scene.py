"""The figure's data, on the lessons' programs and on others."""

import inspect

import numpy as np
import pytest

import mlirlab
from mlirlab.classroom.exercises.catalog import catalog, find
from mlirlab.classroom.exercises.programs import ProgramTask
from mlirlab.runtime import Schedule
from mlirlab.tools.check.inputs import make_call
from mlirlab.tools.scene.recording import Run
from mlirlab_widgets import Scene, panels
from mlirlab_widgets.core.programs import text_of
from mlirlab_widgets.panels.captions import numbers_text
from mlirlab_widgets.views.exercise import feedback_panel
from support.lessons import run_lesson
from support.random_programs import tensor_program
from support.scenes import Shown


def first_scene(lesson):
    return next(widget for widget in run_lesson(lesson).widgets if isinstance(widget, Scene))


@pytest.mark.parametrize(
    ("lesson", "caption", "wrong", "right"),
    [
        (
            "03",
            "Thread 2 expects 2 in %shared_t[1], but finds the 5 that thread 1 wrote",
            ["%shared_t"],
            ["%t"],
        ),
        (
            "04",
            "The extract expects 1 in %t[0], but finds the 9 that the insert wrote",
            ["%t"],
            ["copy(", ")"],
        ),
        ("05", "Thread 1 expects 10 in %scratch[0], but finds the 11 that", ["%scratch"], ["copy(", ")"]),
        ("07", "the matmul expects 1 in %acc_i[0, 0], but finds the 4 that an earlier", ["%acc_i"], ["%C"]),
        ("08", "finds the 4 that thread 1 of block 1 wrote", ["%tile = gpu.alloc"], [" workgroup(%tile)"]),
    ],
)
def test_a_lesson_opens_on_its_bug_and_the_fix_keeps_the_step(lesson, caption, wrong, right):
    widget = run_lesson(lesson).widgets[0]
    before, after = (widget.at(version=label) for label in list(widget.versions)[:2])
    bug, fix = Shown(before), Shown(after)
    assert caption in bug.caption
    assert (bug.marked, fix.marked) == (wrong, right)
    assert bug.steps[bug.at - 1]["key"] == fix.steps[fix.at - 1]["key"]
    assert ("[✗]" in repr(before), "[✗]" in repr(after)) == (True, False)
    assert not any(touch.get("wrong") for step in fix.steps for touch in step["touches"])


def test_what_follows_from_a_wrong_read_stays_marked():
    assert Shown(first_scene("03").at()).memory("%shared_t") == ["5 5 8! 9!"]
    shown = Shown(first_scene("05").at())
    assert (shown.memory("%scratch and %mine"), shown.memory("%out")) == (["12!"], ["11 12!"])


def test_the_listing_has_no_types_and_slices_as_in_python():
    assert Shown(first_scene("07").at()).lines[:2] == [
        "for %i = 0 to 4 step 2 iter_args(%acc_i = %C)",
        "  %r_tile = matmul ins(%A[%i:%i+2], %acc_i) outs(%acc_i[%i:%i+2])",
    ]


def test_an_edit_redraws_it_and_a_slice_has_a_bracket():
    shown = Shown(first_scene("04").at(source=text_of(run_lesson("04").half)))
    assert [touch["slice"] for touch in shown.steps[0]["touches"]] == [["%low", 0, 3]]


def test_a_loop_that_does_not_hand_on_its_insert_is_drawn_so():
    shown = Shown(Scene(run_lesson("01").sevens, np.zeros(4)).at())
    assert shown.memory("%next") == ["0 0 0 7"]
    assert shown.memory("%t") == ["0 0 0 0"]


@pytest.mark.parametrize("seed", range(25))
def test_the_cells_hold_what_each_read_gets_and_what_the_program_returns(seed):
    module = mlirlab.parse(tensor_program(seed))
    call = make_call(module)
    for version in module, mlirlab.bufferize(module, allow_return_allocs_from_loops=True).module:
        run = Run(version, call, Schedule())
        cells = {each: list(each.start) for each in run.arrays.values()}
        for touch in (touch for touch in run.touches if touch.role != "hidden"):
            for address, value in zip(touch.addresses, touch.values, strict=True):
                if touch.writes:
                    cells[touch.cells][address] = value
                assert repr(cells[touch.cells][address]) == repr(value), touch.op
    for label in "as written", "on buffers":
        frame = Scene(module).at(version=label)
        assert frame.error is None
        assert all(caption.endswith(".") for caption in Shown(frame).captions)


@pytest.mark.parametrize("seed", range(25))
def test_a_forced_copy_goes_wrong_at_a_step_whenever_the_result_does(seed):
    def forced(module):
        uses = [copy.use for copy in mlirlab.analyze(module, allow_return_allocs_from_loops=True).copies]
        return mlirlab.bufferize(module, force=uses, allow_return_allocs_from_loops=True)

    frame = Scene(tensor_program(seed), versions={"forced": forced}).at()
    marked = [
        step
        for step in Shown(frame).steps
        if step.get("spoiled") or any(t.get("wrong") for t in step["touches"])
    ]
    of_this_run = repr(frame).partition("[✗] The program has")[0]  # a race is about other orders
    assert bool(marked) == ("[✗]" in of_this_run) or "error:" in repr(frame)


@pytest.mark.parametrize("id", [id for id, each in catalog().items() if isinstance(each.task(), ProgramTask)])
def test_it_draws_the_program_of_each_exercise(id):
    frame = Scene(find(id).task().starter).at()
    assert frame.error.line if frame.error else Shown(frame).steps


@pytest.mark.parametrize("id", ["08-own-tile", "03-no-overlap"])
def test_a_wrong_answer_is_shown_as_a_scene(id):
    task = find(id).task()
    panel = feedback_panel(task.mark(task.starter))
    assert Shown(panel).steps
    assert "[✗]" in repr(panel).partition(Shown(panel).caption[:10])[2]


def test_a_large_array_is_sampled_and_a_long_run_is_cut_around_the_bug():
    program = text_of(run_lesson("07").small).replace("4x4", "120x120")
    frame = Scene(program, versions={"old": lambda module: mlirlab.tile(module, "%r", [60], release=15)}).at()
    assert {(array["rows"], array["columns"]) for array in Shown(frame).data["arrays"]} == {(40, 40)}
    assert "**7,200 of 14,400 elements** of the result are wrong" in repr(frame)
    many = Scene(
        text_of(run_lesson("05").is_read).replace("(2)", "(250)").replace("2xindex", "250xindex")
    ).at()
    assert "of a longer run" in repr(many)


def test_numbers_are_short():
    assert numbers_text([1.0, 1 / 3, None, True, float("nan")]) == "1 0.3333 ? 1 nan"


@pytest.mark.parametrize(
    ("lesson", "said"),
    [("00", "is **1 1 1 1**"), ("01", "is **0 0 0 7**"), ("06", "**2**"), ("09", "nobody has written")],
)
def test_the_other_lessons_open_on_a_wrong_result_and_its_fix(lesson, said):
    figure = run_lesson(lesson).widgets[0]
    bug, fix = (repr(figure.at(version=label)) for label in figure.versions)
    assert said in bug
    assert ("[✗]" in bug, "[✗]" in fix) == (True, False)


@pytest.mark.parametrize("lesson", ["01", "02", "03", "04", "05", "06", "07", "08", "09"])
def test_a_function_that_a_lesson_shows_has_at_most_15_lines(lesson, monkeypatch):
    shown = []
    monkeypatch.setattr(panels, "python_source", lambda *functions: shown.extend(functions))
    run_lesson.__wrapped__(lesson)
    assert 0 < max(len(inspect.getsourcelines(function)[0]) for function in shown) <= 15


def test_a_result_that_is_right_by_the_order_of_the_threads_is_called_luck():
    program = """func.func @main(%sum: memref<index>) {
      scf.forall (%i) in (3) {
        %old = memref.load %sum[] : memref<index>
        %new = arith.addi %old, %i : index
        memref.store %new, %sum[] : memref<index>
      }
      return
    }"""
    assert "a right result would be luck" in repr(Scene(program).at())
    assert "luck" not in repr(Scene(program.replace("(3)", "(1)")).at())
