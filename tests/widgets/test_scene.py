"""The figure's data, on the lessons' programs and on others."""

import inspect
import re
import tracemalloc

import numpy as np
import pytest

import mlirlab
from mlirlab.classroom.exercises.catalog import catalog, find
from mlirlab.classroom.exercises.programs import ProgramTask
from mlirlab.runtime import Schedule, tracing
from mlirlab.runtime.schedule import SCHEDULES
from mlirlab.scene.captions import numbers_text
from mlirlab.scene.cells import numbers
from mlirlab.tools.check.inputs import make_call
from mlirlab.tools.random_programs.tensors import tensor_program
from mlirlab.tools.scenes import run_of
from mlirlab_widgets import MemoryView, Scene, panels
from mlirlab_widgets.core.programs import text_of
from mlirlab_widgets.views.exercise import feedback_panel
from support.corpus import FILES
from support.lessons import run_lesson
from support.scenes import Shown


def first_scene(lesson):
    return next(widget for widget in run_lesson(lesson).widgets if isinstance(widget, Scene))


def copy_of(name):
    """The line that makes a copy, and the operand that uses it."""
    return [f"{name}_copy = bufferization.alloc_tensor() copy({name})", f"{name}_copy"]


@pytest.mark.parametrize(
    ("lesson", "caption", "wrong", "right"),
    [
        (
            "03",
            "Thread 2 expects 2 in %t[1], but finds the 5 that thread 1 wrote",
            ["%t", "%t"],
            [copy_of("%t")[0], "%shared_t", "%shared_t"],
        ),
        (
            "04",
            "The extract expects 1 in %t[0], but finds the 9 that the insert wrote",
            ["%t"],
            copy_of("%t"),
        ),
        (
            "05",
            "Thread 1 expects 10 in %scratch[0], but finds the 11 that",
            ["%scratch", "%out"],
            [*copy_of("%scratch"), "%shared_out"],
        ),
        ("07", "the matmul expects 1 in %acc_i[0, 0], but finds the 4 that an earlier", ["%acc_i"], ["%C"]),
        ("08", "finds the 4 that thread 1 of block 1 wrote", ["%tile = gpu.alloc ()"], ["workgroup(%tile)"]),
    ],
)
def test_a_lesson_opens_on_its_bug_and_the_fix_keeps_the_step(lesson, caption, wrong, right):
    widget = run_lesson(lesson).widgets[0]
    before, after = (widget.at(version=label) for label in list(widget.versions)[:2])
    bug, fix = Shown(before), Shown(after)
    assert caption in bug.caption
    marked = [
        [words for words in it.marked if not re.match(r"scf\.|\) shared_outs", words)] for it in (bug, fix)
    ]
    assert marked == [wrong, right]  # besides the loop's own spelling
    assert bug.steps[bug.at]["key"] == fix.steps[fix.at]["key"]
    assert ("[✗]" in repr(before), "[✗]" in repr(after)) == (True, False)
    assert (bug.has_wrong_cells, fix.has_wrong_cells) == (True, False)


def test_what_follows_from_a_wrong_read_stays_marked():
    assert Shown(first_scene("03").at()).memory("%t and %r") == ["5 5 8! 9!"]
    shown = Shown(first_scene("05").at())
    assert (shown.memory("%scratch and %mine"), shown.memory("%out")) == (["12!"], ["11 12!"])


def test_the_listing_is_mlir_without_types():
    assert Shown(first_scene("07").at()).lines[:2] == [
        "%r = scf.for %i = 0 to 4 step 2 iter_args(%acc_i = %C)",
        "  %A_tile = tensor.extract_slice %A[%i, 0] [2, 4] [1, 1]",
    ]


def test_an_edit_redraws_it_and_a_slice_has_a_bracket():
    shown = Shown(first_scene("04").at(source=text_of(run_lesson("04").half)))
    assert [label.text for label in shown.picture(1).select(".slice")] == ["%low"]


def test_a_loop_that_does_not_hand_on_its_insert_is_drawn_so():
    shown = Shown(Scene(run_lesson("01").sevens, np.zeros(4)).at())
    assert shown.memory("%next") == ["0 0 0 7"]
    assert shown.memory("%t") == ["0 0 0 0"]


@pytest.mark.parametrize("seed", range(25))
def test_the_cells_hold_what_each_read_gets_and_what_the_program_returns(seed):
    module = mlirlab.parse(tensor_program(seed))
    call = make_call(module)
    for version in module, mlirlab.bufferize(module, allow_return_allocs_from_loops=True).module:
        run = run_of(call, version, Schedule())
        cells = {each: numbers(each.start) for each in run.arrays}
        for touch in (touch for touch in run.touches if touch.role != "hidden"):
            for address, value in zip(touch.addresses, numbers(touch.values), strict=True):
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
    of_this_run = repr(frame).partition("[✗] The program has")[0]  # a race is about other orders
    assert Shown(frame).has_wrong_cells == ("[✗]" in of_this_run) or "error:" in repr(frame)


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


def test_a_large_array_has_a_map_and_a_window_on_the_bug():
    program = text_of(run_lesson("07").small).replace("4x4", "120x120")
    frame = Scene(program, versions={"old": lambda module: mlirlab.tile(module, "%r", [60], release=15)}).at()
    picture = Shown(frame).picture(Shown(frame).at)
    assert picture.select(".map")
    assert picture.select(".cell.spoiled text")
    assert "**7,200 of 14,400 elements** of the result are wrong" in repr(frame)


def test_the_steps_of_a_long_run_are_folded_and_can_be_opened():
    widget = Scene(text_of(run_lesson("05").is_read).replace("(2)", "(250)").replace("2xindex", "250xindex"))
    shown = Shown(widget.at())
    assert shown.captions[-1] == "The run is over."
    assert any(caption.startswith("Thread 249 ") for caption in shown.captions)
    assert "Of the 250 threads" in shown.picture().text
    fold = next(number for number, step in enumerate(shown.steps) if "opens" in step)
    first_hidden = shown.steps[fold - 1]["number"] + 1
    opened = Shown(widget.at(**shown.steps[fold]["opens"]["click"]))
    assert opened.steps[opened.at]["number"] == first_hidden


def test_a_title_is_dropped_when_the_program_is_edited():
    widget = first_scene("04")
    assert widget.at().title == widget.title != Scene.title
    assert widget.at(source=text_of(run_lesson("04").half)).title == Scene.title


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


@pytest.mark.parametrize("schedule", SCHEDULES.values(), ids=SCHEDULES)
def test_watching_does_not_change_the_run(schedule):
    text = FILES["analysis/hazards/neighbour.mlir"].read_text()
    (result,) = mlirlab.run(mlirlab.parse(text), "main", np.arange(4), schedule=schedule)
    frame = Scene(text, np.arange(4), schedule=schedule).at(version="as written")
    assert f"the result is **{numbers_text(result.tolist())}**" in repr(frame)
    assert result.tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("names", ["kept", "numbered"])
def test_programs_that_were_parsed_apart_are_explained_too(names):
    def apart(module):
        forced = mlirlab.bufferize(module, force=[copy.use for copy in mlirlab.analyze(module).copies]).module
        for value in (value for op in forced.walk() for value in op.results if names == "numbered"):
            value.name = None
        return mlirlab.parse(f"// another text\n{forced}")

    frame = Scene(run_lesson("04").exchange, [1, 2, 3, 4], 9, versions={"apart": apart}).at()
    assert "expects 1 in %t[0], but finds the 9" in Shown(frame).caption


def test_loads_that_swap_places_are_not_taken_for_each_other():
    def program(first, second, result):
        return f"""func.func @main(%m: memref<2xi32>) -> i32 {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %0 = memref.load %m[{first}] : memref<2xi32>
          %1 = memref.load %m[{second}] : memref<2xi32>
          %2 = arith.subi {result} : i32
          return %2 : i32 }}"""

    swapped = {"swapped": lambda _: mlirlab.parse(program("%c1", "%c0", "%0, %1"))}
    frame = Scene(program("%c0", "%c1", "%0, %1"), [3, 5], versions=swapped).at()
    assert "but it should be -2" in repr(frame)
    assert not any("expects" in caption for caption in Shown(frame).captions)


def test_an_op_keeps_its_identity_when_it_is_cloned_and_bufferized():
    module = run_lesson("04").exchange
    (extract,) = (op for op in module.walk() if op.name == "tensor.extract")
    ops = mlirlab.bufferize(module.clone()).module.walk()
    assert [op.name for op in ops if op.identity == extract.identity] == ["memref.load"]


def test_a_state_of_the_memory_view_takes_one_run(monkeypatch):
    runs, execute, lesson = [], tracing.execute, run_lesson("08")
    monkeypatch.setattr(tracing, "execute", lambda *given: runs.append(given) or execute(*given))
    widget = MemoryView(lesson.reverse, lesson.rows)
    for number, order in enumerate(["one by one", "backwards", "in lockstep"], 1):
        assert widget.at(order=order).error is None
        assert len(runs) == number


def test_a_scene_of_a_large_array_needs_little_more_memory_than_the_run():
    text = """!t = tensor<1000000xf32>
    func.func @main(%a: !t, %b: !t) -> !t {
      %r = linalg.add ins(%a, %b : !t, !t) outs(%a : !t) -> !t
      return %r : !t
    }"""

    def peak(work):
        tracemalloc.start()
        work(*(np.arange(1_000_000, dtype=np.float32) for _ in "ab"))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    module, _ = mlirlab.parse(text), Scene(text.replace("1000000", "4")).at()
    plain = peak(lambda *inputs: mlirlab.run(module, "main", *inputs))
    assert peak(lambda *inputs: Scene(text, *inputs).at(version="on buffers")) < 4 * plain
