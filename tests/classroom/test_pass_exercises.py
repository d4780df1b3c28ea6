"""Exercises whose answer is a pass: in the lab, under the class's secret, and as a teacher's own."""

import json

import pytest

import mlirlab
from mlirlab.classroom import WritePass
from mlirlab.classroom.exercises.catalog import built_in, find
from mlirlab.classroom.exercises.seeds import drawing_from
from mlirlab_widgets.views.page_answer import PageAnswer
from solutions import solve

IDS = [id for id, each in built_in().items() if isinstance(each.task(), WritePass)]


def graded(task, answer, seed=2**47 + 5):
    with drawing_from(seed):
        return task.replay(*json.loads(json.dumps(task.record(answer))))


@pytest.mark.parametrize("id", IDS)
def test_the_grader_agrees_with_the_lab(id):
    task = find(id).task()
    assert graded(task, solve(id)).right
    assert not graded(task, task.starter).right
    assert len(solve(id).splitlines()) <= 30


@pytest.mark.parametrize("id", IDS)
def test_the_starter_runs_and_its_feedback_is_a_small_program(id):
    (verdict,) = find(id).task().mark(find(id).task().starter).evidence
    assert len(list(verdict.program.walk())) <= 20
    assert verdict.counterexample or id in ("09-pipeline", "14-make-it-stop", "14-hoist-arithmetic")


def test_the_labs_results_do_not_pass_the_grader_and_neither_do_forged_ones():
    task = find("14-hoist-loads").task()
    results, _ = task.record(solve("14-hoist-loads"))
    assert task.replay(results, "").right
    for forged in results[:-15], [None] * 30, ["nonsense"] * 30, [results[0]] * 30:
        assert not task.replay(forged, "").right
    with drawing_from(77):
        assert not task.replay(results, "").right


def test_an_error_of_the_answer_has_its_line():
    task = find("14-power-of-two").task()
    slip = task.starter.replace("op.operands", "op.operand")
    assert "line 9 of your code" in repr(task.mark(slip).evidence[0])
    assert "line 9 of your code" in repr(graded(task, slip).evidence[0])
    assert "SyntaxError" in str(task.mark("def (").evidence[0])


def test_a_right_answer_is_shown_running():
    frame = PageAnswer("13-rewire").at(answer=solve("13-rewire"), check="yes")
    assert frame.solved
    assert "as it should be" in repr(frame)


def test_a_teachers_own_task_on_the_usual_programs():
    def goal(before, after):
        return "An unused op is left." if str(mlirlab.cse(after).module) != str(after) else None

    task = WritePass("Tidy up.", "def tidy(module):\n    return module", "tidy", goal)
    task.verify()
    assert not task.mark(task.starter).right
    assert graded(task, "from mlirlab import cse as tidy").right
    anything = WritePass("Do something.", task.code, "tidy", lambda before, after: None)
    assert "changed none" in anything.mark(task.starter).message
    with pytest.raises(mlirlab.Error, match="must return a sentence"):
        WritePass("Tidy up.", task.code, "tidy", lambda before, after: True).verify()


ANY_CONSTANT = 'op.name == "arith.divsi" and mlirlab.queries.constant_value(op.operands[1]) is None'


@pytest.mark.parametrize(
    ("id", "right", "nearly"),
    [
        ("14-hoist-divisions", "may_trap(op)", ANY_CONSTANT),
        ("14-hoist-loads", "if may_trap(op):", "if False:"),
        ("15-shared-output", " and loop.contains(use.op)", ""),
        ("16-twin-results", "in op.uses()", "in op.uses()[:2]"),
    ],
)
def test_an_answer_that_is_nearly_right_fails(id, right, nearly):
    feedback = find(id).task().mark(solve(id).replace(right, nearly))
    assert not feedback.right
    assert feedback.evidence[0].program
