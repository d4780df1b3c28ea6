"""What the lessons on tiling say, checked against real MLIR, and their widgets beyond the first frame."""

import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.tools.random_programs.chains import script, transform
from mlirlab_widgets import Prediction, Stepper, TileView
from mlirlab_widgets.core.programs import text_of
from support.lessons import run_lesson
from support.tiling import answer, ask, depth, named, wiring

TIDY = "--canonicalize", "--cse"


def widgets(lesson, kind):
    return [widget for widget in run_lesson(lesson).widgets if isinstance(widget, kind)]


@pytest.mark.parametrize(
    ("lesson", "answers"), [("06", ["4", "[0 1 2 3 4 5 6]"]), ("07", ["The transpose's", "[4, 2]"])]
)
def test_the_computed_answers_are_those_that_the_feedback_explains(lesson, answers):
    assert [question.answer for question in widgets(lesson, Prediction)] == answers


def test_the_script_of_the_first_lesson(tool):
    lesson, real = run_lesson("06"), tool("mlir-opt-22")
    theirs = answer(real, text_of(lesson.scripted), "--transform-interpreter", *TIDY)
    ours = mlirlab.cse(mlirlab.canonicalize(mlirlab.apply_script(lesson.scripted).module).module).module
    assert wiring(ours) == wiring(theirs)

    unsafe = text_of(lesson.scripted).replace("num_threads [2]", "num_threads [0, 0, 2]")
    done = ask(real, unsafe, "--transform-interpreter")
    assert "warning: tiling is not thread safe at axis #2" in done.stderr
    assert "tiling is not thread safe at axis #2" in str(
        mlirlab.apply_script(mlirlab.parse(unsafe), 22).warnings[0]
    )
    with pytest.raises(mlirlab.Error, match="tiling is not thread safe at axis #2"):
        mlirlab.apply_script(mlirlab.parse(unsafe))
    assert (
        mlirlab.run(mlirlab.parse(done.stdout), "main", lesson.ones, lesson.ones, lesson.zeros)[0] == 2
    ).all()


def test_tiling_consumes_its_handle_and_the_script_can_be_edited(tool):
    text = text_of(run_lesson("06").scripted)
    again = text.replace("tile_using_for %rows", "tile_using_for %op")
    assert (
        "invalidated by a previously executed"
        in ask(tool("mlir-opt-22"), again, "--transform-interpreter").stderr
    )
    edited = text.replace("num_threads [2]", "num_threads [0, 0, 2]")
    assert "not thread safe" in repr(widgets("06", Stepper)[1].at(source=edited))


def test_the_steps_are_numbered_as_the_text_says():
    lesson, stepper = run_lesson("06"), widgets("06", Stepper)[0]
    first, second, _ = stepper.transformation(lesson.product).steps
    assert [mlirlab.check(lesson.product, mlirlab.parse(step.after)).ok for step in (first, second)] == [
        False,
        True,
    ]

    _, stepper = widgets("07", Stepper)
    problem, new_init, corrected = (step.after for step in stepper.transformation(stepper.program).steps[2:5])
    marks = "iter_args(%acc_i = %z)", "tensor.extract_slice %C"
    assert [[mark in text for mark in marks] for text in (problem, new_init, corrected)] == [
        [True, True],
        [False, True],
        [False, False],
    ]
    tidy = [mlirlab.cse(mlirlab.parse(text)).module for text in (new_init, corrected)]
    assert [bool(mlirlab.analyze(module).copies) for module in tidy] == [True, False]


@pytest.mark.parametrize(("release", "said"), [(15, "differs in 200 of 400 elements"), (16, "no difference")])
def test_the_commands_for_the_old_releases(release, said, tool, tmp_path, capsys):
    marked = 'linalg.matmul {__internal_linalg_transform__ = "simple_gemm"}'
    text = text_of(run_lesson("07").small).replace("4x4", "20x20").replace("linalg.matmul", marked)
    done = ask(tool(f"mlir-opt-{release}"), text, "-test-tiling-interface=tile-using-scf-for")
    (before := tmp_path / "twice.mlir").write_text(text, encoding="utf-8")
    (after := tmp_path / "tiled.mlir").write_text(done.stdout, encoding="utf-8")
    assert main(["check", str(before), str(after)]) == (release == 15)
    assert said in capsys.readouterr().out


def test_mlir_22_miscompiles_silently_and_the_safe_order_helps(tool):
    lesson, real = run_lesson("07"), tool("mlir-opt-22")
    done = ask(real, text_of(lesson.today), "--transform-interpreter")
    assert done.stderr == ""
    assert (mlirlab.run(mlirlab.parse(done.stdout), "main", *lesson.all_ones)[0] == 2).all()
    safe = script(
        transform(["%op"], 'structured.match ops{["linalg.matmul"]} in %root'),
        transform(["%tile", "%i", "%j"], "structured.fuse %op tile_sizes [2, 2, 0]"),
        transform(["%inner", "%k"], "structured.tile_using_for %tile tile_sizes [0, 0, 2]"),
    )
    theirs = answer(real, text_of(lesson.today).partition("!ops")[0] + safe, "--transform-interpreter")
    fused = mlirlab.fuse(lesson.today, "%r", [2, 2, 0]).module
    assert wiring(theirs) == wiring(mlirlab.tile(fused, "linalg.matmul", [0, 0, 2]).module)
    assert mlirlab.check(lesson.today, theirs).ok


def test_the_bug_of_the_shared_init_needs_both_the_old_rule_and_fusion():
    view = widgets("07", TileView)[1]
    assert "**600 of 1,600 elements** of the result are wrong" in repr(view)
    assert all(
        "are right" in repr(view.at(**state)) for state in ({"rule": "16 and later"}, {"fuse %mm": False})
    )


@pytest.mark.parametrize(
    ("name", "miswired"),
    [
        ("fill", False),
        ("element-wise", True),
        ("two matmuls", False),
        ("transpose", True),
        ("sum of matmuls", True),
    ],
)
@pytest.mark.parametrize("order", [[0, 1], [1, 0]], ids=str)
def test_the_patterns(name, miswired, order, tool):
    text, real = run_lesson("07").patterns[name], tool("mlir-opt-22")
    frame = widgets("07", TileView)[3].at(program=name, rule="MLIR 15", order="j, i" if order[0] else "i, j")
    assert ("right, by luck" if miswired else "All 16 elements of the result are right") in repr(frame)
    assert ("computes 32 elements" in repr(frame)) == (name == "two matmuls")

    module = mlirlab.parse(text)
    marked = text.replace("%r = " + (kind := module.body.ops[0].body.ops[-2].name), f"%r = {kind} {{last}}")
    if kind == "linalg.transpose":
        marked = text.replace("[1, 0]", "[1, 0] {last}")
    fusing = script(
        transform(["%op"], "structured.match attributes {last} in %root"),
        transform(["%tile", "%i", "%j"], f"structured.fuse %op tile_sizes [2, 2] interchange {order}"),
    )
    ours = mlirlab.fuse(module, "%r", [2, 2], interchange=order).module
    assert wiring(answer(real, ours, *TIDY)) == wiring(
        answer(real, marked + fusing, "--transform-interpreter", *TIDY)
    )


def test_the_sum_of_matmuls_breaks_with_one_other_operand():
    view = widgets("07", TileView)[3]
    edited = run_lesson("07").patterns["sum of matmuls"].replace("ins(%A, %B", "ins(%A, %C")
    assert "are wrong." in repr(view.at(source=edited, rule="MLIR 15"))
    assert "are right" in repr(view.at(source=edited))


@pytest.mark.parametrize(("release", "depths"), [(15, [2]), (22, [0])])
def test_real_mlir_copies_where_the_lesson_says(release, depths, tool):
    tiled = mlirlab.tile(run_lesson("07").small, "%r", [2, 2], release=release).module
    flags = "--one-shot-bufferize=bufferize-function-boundaries", "--cse", "--canonicalize"
    for module in (answer(tool("mlir-opt-22"), tiled, *flags), mlirlab.bufferize(tiled).module):
        assert [depth(copy) for copy in named(module, "memref.copy")] == depths
