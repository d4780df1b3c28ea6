"""Each exercise takes its solution and other right answers, and refuses the starter and plausible slips."""

import re
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from mlirlab.classroom import Choose, Implement, Predict, Repair, WritePass, WriteTest
from mlirlab.classroom.exercises.catalog import catalog, find
from mlirlab.classroom.exercises.exercise import LESSON, is_built_in
from mlirlab.classroom.exercises.predictions import words_of
from mlirlab.classroom.exercises.programs import ProgramTask
from mlirlab.classroom.exercises.seeds import drawing_from
from mlirlab.tools.check.verdicts import Verdict
from solutions import SOLUTIONS, solve
from solutions.registry import edited
from support.answers import OTHER_RIGHT, PLAUSIBLE

IDS = [id for id, each in catalog().items() if is_built_in(each.build)]


def of_kind(*kinds):
    return [id for id in IDS if isinstance(find(id).task(), kinds)]


def answer_from(id, change):
    """A whole answer, or some changes to the solution."""
    return change if isinstance(change, str) else edited(solve(id), change)


def test_there_are_enough_of_every_kind_for_every_change():
    lessons = Counter(id[:2] for id in IDS)
    assert len(IDS) >= 30
    assert all(lessons[change] >= 4 for change in ("03", "05", "07", "08"))
    assert len(lessons) == 15
    kinds = {find(id).task().kind for id in IDS}
    assert kinds == {"predict", "repair", "optimize", "break it", "implement", "test", "pass"}
    assert all(len(find(id).task().hints) >= 2 for id in IDS)
    assert all(SOLUTIONS[id].__doc__ for id in IDS)


@pytest.mark.parametrize("id", IDS)
def test_the_solution_passes_and_the_starter_fails(id):
    for variant in [LESSON, "1", "2"] if find(id).parameters else [LESSON]:
        task = find(id).task(variant)
        feedback = task.mark(solve(id, variant))
        assert feedback.right, feedback
    assert not task.mark(task.starter).right


@pytest.mark.parametrize(("id", "change", "reason"), PLAUSIBLE)
def test_a_plausible_answer_fails_for_its_own_reason_with_evidence(id, change, reason):
    feedback = find(id).task().mark(answer_from(id, change))
    assert not feedback.right
    assert reason in feedback.message + "".join(
        repr(it) for it in feedback.evidence if isinstance(it, Verdict)
    )
    assert feedback.evidence


def test_every_exercise_has_plausible_wrong_answers():
    assert {id for id, *_ in PLAUSIBLE} | set(of_kind(Predict, Choose)) == set(IDS)


@pytest.mark.parametrize(("id", "change"), OTHER_RIGHT)
def test_another_right_answer_passes(id, change):
    feedback = find(id).task().mark(answer_from(id, change))
    assert feedback.right, feedback


@pytest.mark.parametrize("id", of_kind(Predict))
def test_each_number_of_a_prediction_counts(id):
    task, numbers = find(id).task(), list(map(int, words_of(solve(id))))
    for at in range(len(numbers)):
        feedback = task.mark(str([number + (place == at) for place, number in enumerate(numbers)]))
        assert not feedback.right
        assert feedback.evidence
    assert not any(task.mark(answer).right for answer in (str(numbers * 2), "nan " * len(numbers), "many"))


@pytest.mark.parametrize("id", of_kind(Predict))
def test_a_likely_mistake_gets_its_own_reply(id):
    task = find(id).task()
    assert task.mistakes
    assert task.reason
    assert task.reason in task.mark(solve(id)).message
    for numbers, reply in task.mistakes:
        assert task.mark(str(np.ravel(numbers).tolist())).message == reply


@pytest.mark.parametrize("id", of_kind(Choose))
def test_just_one_choice_is_right(id):
    task = find(id).task()
    choices = [choice for size in range(6) for choice in combinations(task.options, size)]
    verdicts = [task.mark(", ".join(choice) or "none") for choice in choices]
    assert sum(verdict.right for verdict in verdicts) == 1
    assert all(verdict.right or verdict.evidence for verdict in verdicts)


@pytest.mark.parametrize("id", of_kind(ProgramTask))
def test_deleting_the_computation_fails(id):
    task = find(id).task()
    start = re.search(r"func\.func @main\((.*?)\)(?: -> (\S+))? \{\n", task.starter)
    parameters = re.findall(r"(%\w+): ([^,]+)", start[1])
    name = next((name for name, type in parameters if type == start[2]), None)
    body = f"return {name} : {start[2]}" if name else "return"
    if start[2] and not name:
        zero = "dense<0.0>" if start[2].startswith("!") else "0"
        body = f"%zero = arith.constant {zero} : {start[2]}\nreturn %zero : {start[2]}"
    feedback = task.mark(f"{task.starter[: start.end()]}{body}\n}}")
    assert not feedback.right
    assert "wrong for these" in feedback.message or "no longer computes" in feedback.message
    assert not task.mark("// nothing").right


@pytest.mark.parametrize("id", of_kind(ProgramTask))
def test_names_and_comments_do_not_matter(id):
    renamed = re.sub(r"%(\w+)", r"%my_\1", solve(id)).replace("\n", " // mine\n\n")
    assert find(id).task().mark(renamed).right


@pytest.mark.parametrize("id", of_kind(Implement))
def test_a_function_that_does_not_think_fails(id):
    task = find(id).task()
    for body in "return True", "return False", "pass", "raise SystemExit":
        assert not task.mark(f"def {task.name}(*_):\n    {body}").right
    assert "line 3: ZeroDivisionError" in str(task.mark(f"def {task.name}(*_):\n    1 / 0").evidence[0])
    assert "SyntaxError" in str(task.mark("def (").evidence[0])
    assert f"define a function '{task.name}'" in str(task.mark("x = 1").evidence[0])


@pytest.mark.parametrize("id", sorted(set(IDS) - set(of_kind(Implement, WriteTest, WritePass))))
def test_a_classmates_answer_mostly_fails(id):
    """An implemented rule or a test is right for everyone. All other exercises vary."""
    task = find(id).task("me")
    copied = [solve(id, f"classmate {number}") for number in range(12)]
    verdicts = {answer: task.mark(answer).right for answer in set(copied)}
    assert len(verdicts) >= 4
    assert sum(verdicts[answer] for answer in copied) <= 4


SEEDS = [2**47 + 5, 77, 123456]


@pytest.mark.parametrize("id", of_kind(Implement))
def test_the_labs_replies_do_not_pass_the_grader(id):
    task = find(id).task()
    replies, _ = task.record(solve(id))
    replay = f"bits = iter({replies})\ndef {task.name}(*_): return next(bits)"
    assert task.mark(replay).right
    for seed in SEEDS:
        with drawing_from(seed):
            assert not task.mark(replay).right
            assert task.replay(*task.record(solve(id))).right


def test_a_table_of_the_labs_inputs_does_not_pass_the_grader():
    task = find("01-running-sum").task()
    lines = [
        task.starter.partition("\n")[0],
        "%c0 = arith.constant 0 : index",
        "%r0 = arith.constant 0 : i32",
    ]
    lines += ["%c1 = arith.constant 1 : index", "%k = arith.constant 10000 : i32"]
    lines += [f"%x{at} = tensor.extract %t[%c{at}] : tensor<4xi32>" for at in (0, 1)]
    lines += ["%high = arith.muli %x0, %k : i32", "%key = arith.addi %high, %x1 : i32"]
    seen = []
    replace(task, meaning=lambda t: seen.append(t) or task.meaning(t)).mark(solve("01-running-sum"))
    for n, t in enumerate(seen):
        lines += [
            f"%key{n} = arith.constant {int(t[0]) * 10000 + t[1]} : i32",
            f"%sum{n} = arith.constant {3 * t.sum()} : i32",
            f"%is{n} = arith.cmpi eq, %key, %key{n} : i32",
            f"%r{n + 1} = arith.select %is{n}, %sum{n}, %r{n} : i32",
        ]
    table = "\n".join([*lines, f"return %r{len(seen)} : i32", "}"])
    assert task.mark(table).right
    with drawing_from(SEEDS[0]):
        assert "is wrong" in task.mark(table).message


def test_the_teacher_sets_the_tolerance_of_a_prediction():
    strict, loose = (Predict("A third?", "", lambda _: 1 / 3, **how) for how in ({}, {"tolerance": 0.02}))
    assert [strict.mark(each).right for each in ("0.33", "0.3333333")] == [False, True]
    assert [loose.mark(each).right for each in ("0.3", "0.33")] == [False, True]
    assert "off by 2%" in loose.statement


def test_a_check_line_with_no_colon_is_pointed_out():
    task = find("12-silent-test").task()
    assert "no colon" in task.mark(task.starter).message
    assert "no colon" not in task.mark("// CHECK: scf.forall").message


def test_a_wrong_choice_is_told_whether_to_add_or_to_drop():
    task = find("02-usable-values").task()
    assert task.mark("%d").message.startswith("%a is missing")
    assert task.mark("%a %b %d").message.startswith("%b does not belong")


def test_a_repair_is_judged_with_the_tolerance_of_check():
    program = """func.func @main(%x: f32) -> f32 {
      %k = arith.constant FACTOR : f32
      %y = arith.mulf %x, %k : f32
      return %y : f32
    }"""
    task = Repair("Scale it.", program.replace("FACTOR", "1.0"), lambda x: x * 1e-9)
    assert task.mark(program.replace("FACTOR", "1.0e-9")).right
    assert not task.mark(program.replace("FACTOR", "0.0")).right
