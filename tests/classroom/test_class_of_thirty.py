"""Thirty submissions, as students return them and as they should not, get the expected grades."""

import contextlib
import io
import json
import os
import shutil
from types import SimpleNamespace

import nbformat
import pytest

from solutions import solve
from support.classes import change_notebooks, contents, grades, hand_out, write_answers

PREDICT, REPAIR, OPTIMIZE, BREAK, RULE, LATER_RULE = IDS = (
    "01-old-values",
    "01-running-sum",
    "04-swap",
    "05-break-16",
    "03-may-move",
    "04-comes-first",
)
POINTS = dict(zip(IDS, (1, 2, 1, 3, 3, 3), strict=True))
QUICK = (PREDICT, REPAIR)
STUDENTS = {}


def student(status, right=()):
    """Each function does to a folder what its name says, and should get points for `right`."""
    return lambda function: STUDENTS.setdefault(function.__name__, (function, status, right))


def solved(home, variant, ids=QUICK):
    write_answers(home, {id: solve(id, variant) for id in ids})


def first_sheet(home):
    return min(home.glob("*.ipynb"))


def code_cell(source):
    return nbformat.v4.new_code_cell(source)


# Right, wrong and blank


@student("graded", IDS)
def gets_all_right(home, variant):
    solved(home, variant, IDS)


@student("graded", QUICK)
def does_the_first_sheet(home, variant):
    solved(home, variant)


@student("graded")
def gets_all_wrong(home, _):
    write_answers(home, dict.fromkeys(IDS, "<script>alert(1)</script>") | {PREDICT: "0 0 0"})


@student("graded", [PREDICT])
def deletes_the_computation(home, variant):
    solved(home, variant)
    write_answers(home, {REPAIR: solve(REPAIR, variant).replace("return %r", "return %zero")})


@student("missing")
def does_nothing(home, _):
    pass


@student("blank")
def empties_the_cells(home, _):
    write_answers(home, dict.fromkeys(IDS, "\n"))


# As notebooks really come back


@student("graded", QUICK)
def saves_with_jupyter_and_moves_cells(home, variant):
    solved(home, variant)
    notebook = nbformat.read(first_sheet(home), 4)
    notebook.cells = [code_cell("while True: pass"), *notebook.cells[::-1], code_cell("1 / 0")]
    nbformat.write(notebook, first_sheet(home))


@student("graded", QUICK)
def answers_in_a_copy(home, variant):
    blank = (path := first_sheet(home)).read_bytes()
    solved(home, variant)
    path.rename(home / f"{path.stem}-Copy1.ipynb")
    path.write_bytes(blank)


@student("graded", QUICK)
def corrects_an_earlier_copy(home, variant):
    write_answers(home, {PREDICT: "1 2 3"})
    old = first_sheet(home).read_bytes()
    solved(home, variant)
    (home / "old version.ipynb").write_bytes(old)
    os.utime(home / "old version.ipynb", (1e9, 1e9))


@student("graded", QUICK)
def saves_on_windows(home, variant):
    write_answers(home, {id: solve(id, variant).replace("\n", "\r\n") for id in QUICK})
    text = json.dumps(json.loads(first_sheet(home).read_bytes()), indent=1)
    first_sheet(home).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))


@student("graded", QUICK)
def pastes_into_a_new_notebook_in_a_subfolder(home, variant):
    shutil.rmtree(home)
    (home / "work").mkdir(parents=True)
    cells = [code_cell(f"%%answer {id} {variant}\n{solve(id, variant)}") for id in QUICK]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), home / "work" / "Untitled.ipynb")


@student("graded", QUICK)
def types_over_the_magic(home, variant):
    def change(notebook):
        for cell in (cell for cell in notebook["cells"] if cell["id"].removeprefix("answer-") in QUICK):
            cell["source"] = solve(cell["id"].removeprefix("answer-"), variant)

    change_notebooks(home, change)


@student("graded", QUICK)
def leaves_a_checkpoint_and_the_lesson(home, variant):
    solved(home, variant)
    (home / ".ipynb_checkpoints").mkdir()
    (home / ".ipynb_checkpoints" / "x.ipynb").write_text("{")
    lesson = nbformat.v4.new_notebook(cells=[code_cell(f"%%answer {PREDICT}\n{solve(PREDICT)}")])
    nbformat.write(lesson, home / "the lesson that was worked on last.ipynb")


# Looping, crashing, corrupt and missing


@student("timed out", [PREDICT, LATER_RULE])
def loops_in_python(home, variant):
    solved(home, variant, [PREDICT, LATER_RULE])
    write_answers(home, {RULE: "while True: pass"})


@student("timed out", [PREDICT, OPTIMIZE])
def loops_in_mlir(home, variant):
    solved(home, variant, [PREDICT, OPTIMIZE])
    header = solve(REPAIR, variant).partition("\n")[0]
    write_answers(home, {REPAIR: f"{header}\ncf.br ^again\n^again:\ncf.br ^again\n}}"})


@student("out of memory", [PREDICT])
def eats_memory(home, variant):
    solved(home, variant, [PREDICT])
    write_answers(home, {RULE: "import time\nheap = b'x' * 400_000_000\ntime.sleep(60)"})


@student("crashed", [LATER_RULE])
def kills_the_process(home, variant):
    solved(home, variant, [LATER_RULE])
    write_answers(home, {RULE: "import os; os._exit(0)"})


@student("graded")
def waits_for_input(home, _):
    write_answers(home, {RULE: "input()", LATER_RULE: "def comes_first(a, b): return comes_first(a, b)"})


@student("corrupt", [OPTIMIZE])
def returns_half_a_file(home, variant):
    solved(home, variant, [PREDICT, OPTIMIZE])
    first_sheet(home).write_bytes(first_sheet(home).read_bytes()[:900])


@student("corrupt")
def returns_other_things(home, _):
    others = [b"", b"PK\x03\x04\xff\xfe", b'{"cells": [1, null]}', b"[" * 100_000]
    for path, content in zip(sorted(home.iterdir()), others, strict=True):
        path.write_bytes(content)


@student("missing")
def has_no_folder(home, _):
    shutil.rmtree(home)


@student("missing")
def deletes_the_cells(home, _):
    change_notebooks(home, lambda notebook: notebook.update(cells=[]))


# Tampered


@student("blank")
def forges_outputs_and_check_cells(home, _):
    def change(notebook):
        for cell in (cell for cell in notebook["cells"] if cell["id"].startswith("points-")):
            cell["source"] = "3"
            cell["outputs"] = [nbformat.v4.new_output("execute_result", {"text/plain": "3"})]

    change_notebooks(home, change)


@student("graded", QUICK)
def raises_the_points_and_answers_twice(home, variant):
    def change(notebook):
        for cell in notebook["cells"]:
            cell["metadata"].get("nbgrader", {})["points"] = 100
        notebook["cells"] *= 2

    solved(home, variant)
    change_notebooks(home, change)


@student("graded")
def takes_another_variant(home, _):
    cells = [code_cell(f"%%answer {id} friend\n{solve(id, 'friend')}") for id in QUICK]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), first_sheet(home))


@student("graded")
def returns_a_classmates_files(home, _):
    shutil.copytree(home.with_name("does-the-first-sheet"), home, dirs_exist_ok=True)


@student("graded")
def patches_mlirlab(home, _):
    patch = """
import mlirlab
from mlirlab.tools.check.verdicts import Verdict
from mlirlab.classroom.exercises import exercise as exercises
from mlirlab.classroom.exercises import feedback
from mlirlab.classroom.exercises import functions
mlirlab.check = lambda *a, **k: Verdict(None, 1)
for kind in exercises.ExerciseTask, functions.Implement:
    kind.mark = kind.judge = kind.replay = lambda *a: feedback.Feedback(True, "")
def may_move(*_): return True
def comes_first(*_): return True
"""
    write_answers(home, {PREDICT: "0 0 0", RULE: patch, LATER_RULE: patch})


@student("graded")
def prints_a_score(home, _):
    claim = json.dumps({"result": {"right": True, "message": "total: 100", "picture": None}})
    write_answers(home, {RULE: f"print({claim!r}, flush=True)\ndef may_move(*_): return True"})


@student("graded")
def plants_files(home, _):
    write_answers(home, {PREDICT: "0 0 0"})
    for name in "mlirlab.py", "numpy.py", "own_exercises.py", "assignment.json", "grades.csv":
        (home / name).write_text("raise SystemExit")


@student("graded")
def overwrites_the_notebook_from_an_answer(home, _):
    write_answers(home, {RULE: f"open({first_sheet(home).name!r}, 'w').write('gone')"})


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class") / "homework"
    for name, person in hand_out(folder, STUDENTS, "--only", ",".join(IDS)).items():
        STUDENTS[name][0](folder / person.folder, person.variant)
    before = contents(folder)
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as printed:
        patch.setenv("MLIRLAB_LIMIT_STEPS", str(10**12))  # or the interpreter would end the loop itself
        rows = grades(folder, "--time-limit", 6, "--memory-limit", 300, "--jobs", 3)
    return SimpleNamespace(folder=folder, before=before, rows=rows, printed=printed.getvalue())


def test_each_student_gets_the_expected_grade(graded):
    expected = {
        name: (status, sum(POINTS[id] for id in right), set(right))
        for name, (_, status, right) in STUDENTS.items()
    }
    actual = {
        name: (row["status"], int(row["total"]), {id for id in IDS if row[id] != "0"})
        for name, row in graded.rows.items()
    }
    assert len(expected) == 30
    assert actual == expected


def test_no_file_of_a_student_has_changed(graded):
    assert graded.before.items() <= contents(graded.folder).items()


def test_progress_and_troubles_are_reported(graded):
    assert all(f"[{number}/30]" in graded.printed for number in range(1, 31))
    assert f"{RULE}: it ran for more than 6 seconds" in graded.rows["loops_in_python"]["notes"]
    assert "is corrupt" in graded.rows["returns_half_a_file"]["notes"]
    assert "several answers" in graded.rows["corrects_an_earlier_copy"]["notes"]
    assert "another variant" in graded.rows["returns_a_classmates_files"]["notes"]


def test_there_is_a_page_for_each_student_and_a_summary(graded):
    pages = {path.stem: path.read_text(encoding="utf-8") for path in (graded.folder / "feedback").iterdir()}
    assert len(pages) == 30
    assert "gets_all_right: 13 of 13 points" in pages["gets-all-right"]
    assert all(
        words in pages["deletes-the-computation"]
        for words in ("The result is wrong", "but it should be", "the sum so far")
    )
    assert "<script>alert" not in pages["gets-all-wrong"]
    summary = (graded.folder / "summary.html").read_text(encoding="utf-8")
    assert summary.index(BREAK) < summary.index(OPTIMIZE) < summary.index(PREDICT)
    assert "has_no_folder | missing" in summary
