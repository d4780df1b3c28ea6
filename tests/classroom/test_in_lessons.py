"""The exercises as the lessons show them, with and without a kernel, and beside real MLIR."""

import re

import pytest

import mlirlab
from book.tools.exercises import is_up_to_date
from mlirlab.classroom import Break, no_copies
from mlirlab.classroom.course import lessons
from mlirlab.classroom.exercises.catalog import find
from mlirlab.classroom.exercises.programs import ProgramTask
from mlirlab.ir import Source
from mlirlab_widgets import points
from mlirlab_widgets.core.embed import record
from mlirlab_widgets.views.exercise import Answer, answer
from mlirlab_widgets.views.page_answer import PageAnswer
from solutions import SOLUTIONS, solve

EDITS = [id for id in SOLUTIONS if isinstance(find(id).task(), ProgramTask)]
BUFFERIZE = "--one-shot-bufferize=bufferize-function-boundaries"


def test_the_lessons_hold_the_current_exercises():
    stale = [lesson.name for lesson in lessons() if not is_up_to_date(lesson)]
    assert stale == [], "run python -m book.tools.exercises"


def test_a_wrong_answer_gets_a_picture_and_then_one_hint_at_a_time():
    widget = answer("01-running-sum", solve("01-running-sum").replace("addi %sum", "addi %zero"))
    frames = [repr(frame) for frame in record(widget).frames]
    assert all("Not yet" in frame and "but it should be" in frame for frame in frames)
    assert [frame.count("**Hint") for frame in frames] == [0, 1, 2]
    assert points("01-running-sum") == 0
    assert "Right" in repr(answer("01-running-sum", solve("01-running-sum")))
    assert points("01-running-sum") == 2


@pytest.mark.parametrize("id", SOLUTIONS)
def test_an_unanswered_exercise_works_with_no_kernel(id):
    widget = PageAnswer(id)
    recording = record(widget)
    assert recording.complete
    assert not any(frame.error for frame in recording.frames)
    assert "Not answered yet" in repr(Answer(id, find(id).task().starter))
    assert any(re.search(r"Not yet|It is \*\*", repr(frame)) for frame in recording.frames)


def test_a_choice_can_be_made_on_a_page():
    widget = PageAnswer("02-usable-values")
    right = [frame.state for frame in record(widget).frames if "**Right" in repr(frame)]
    assert {state["answer"] for state in right} == {solve("02-usable-values")}


def test_a_damaged_first_line_gets_a_sentence():
    for line in "", "01-nothing", "01-old-values a b":
        with pytest.raises(mlirlab.Error):
            answer(line, "1")


@pytest.mark.parametrize("id", EDITS)
def test_real_mlir_accepts_the_solution(mlir_opt, id):
    task, text = find(id).task(), solve(id)
    assert "func.func @main" in mlir_opt().run(Source(text))
    if no_copies in task.demands:
        flags = (
            f"{BUFFERIZE} function-boundary-type-conversion=identity-layout-map",
            "--cse",
            "--canonicalize",
        )
        before, after = (mlir_opt().run(Source(each), *flags) for each in (task.starter, text))
        assert "memref.copy" in before
        assert not re.search(r"memref\.(alloc|copy)", after)
    elif "transform." in text and not isinstance(task, Break):
        before, after = (
            mlir_opt().run(Source(each), "--transform-interpreter") for each in (task.starter, text)
        )
        assert mlirlab.check(mlirlab.parse(text), mlirlab.parse(after), inputs=1).ok
        assert not mlirlab.check(mlirlab.parse(text), mlirlab.parse(before), inputs=1).ok


@pytest.mark.parametrize(
    ("id", "release"),
    [("04-which-copied", 22), ("05-which-private", 16), ("05-which-private", 22), ("05-break-16", 16)],
)
def test_real_mlir_puts_the_same_operands_in_place(mlir_opt, id, release):
    for variant in "", "1", "2":
        task = find(id).task(variant)
        for text in [task.program, *([solve(id, variant)] if id in EDITS else [])]:
            analysis = mlirlab.analyze(mlirlab.parse(text), release)
            theirs = mlir_opt(release).decisions(analysis.module, analysis.state.options)
            assert theirs
            assert theirs == {use: analysis.by_use[use].in_place for use in theirs}
