"""Hand-out names a teacher's mistake, and takes the mended exercise."""

import json
import subprocess
import sys

import pytest

from mlirlab.classroom.exercises.exercise import OWN
from support.classes import command, contents, grades, hand_out, page_of, write_answers

PROGRAM = "func.func @main(%x: i32) -> i32 { return %x : i32 }"
FILE = f"""from mlirlab.classroom import *
P = {PROGRAM!r}
@exercise("my-task", "Mine", n=[2, 1, 0])
def task(n):
    return TASK
"""


@pytest.fixture(autouse=True)
def forget_own_exercises():
    yield
    OWN.clear()


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("Repair('Do.', P.replace('main', 'f'), lambda x: x)", "needs a func.func @main"),
        ("Optimize('Do.', P.replace('main', 'f'))", "needs a func.func @main"),
        ("Repair('Do.', P, lambda x, y: x)", "`meaning` gets the parameters of @main (%x)"),
        ("Repair('Do.', P, lambda x: None)", "gives 0 results"),
        ("Repair('Do.', P, lambda x: [x, x])", "the shape (2,)"),
        ("Repair('Do.', P, lambda x: x * (6 // n))", "mine.py:5: cannot hand out my-task with n=0"),
        ("Optimize('Do.', P.replace('%x :', '%y :'))", "line 1 of its program"),
        ("Optimize('Do.', P, demands=[threads])", "threads(4)"),
        ("Predict('Say.', P, lambda module: 'many')", "finite numbers"),
        ("Choose('Say.', P, ['a', 'b'], lambda module: {'a': (True, '')})", "no such pair for b"),
        (
            "Break('Do.', P, lambda module: None, lambda module: module)",
            "the pass returned nothing; it must return a module",
        ),
        ("Implement('Do.', 'def f(): pass', 'g', lambda g: 'Good.')", "the function 'g'"),
        ("None", "must return its task"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, capsys, task, cause):
    (tmp_path / "mine.py").write_text(FILE.replace("TASK", task))
    (tmp_path / "roster.csv").write_text("name\nAl")
    assert command("hand-out", tmp_path / "roster.csv", tmp_path / "work", "--own", tmp_path / "mine.py") == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "work").exists()


@pytest.mark.parametrize("mended", ["mine.py", "work/own_exercises.py"])
def test_the_same_command_adds_a_student_after_either_copy_was_mended(tmp_path, mended):
    folder, mine = tmp_path / "work", tmp_path / "mine.py"
    mine.write_text(FILE.replace("TASK", "Predict('Six times seven?', P, lambda module: 41)"))
    hand_out(folder, ["Al"], "--own", mine)
    write_answers(folder / "al", {"my-task": "42"})
    assert grades(folder)["Al"]["total"] == "0"
    (tmp_path / mended).write_text(mine.read_text().replace("41", "42"))
    for _ in range(2):
        hand_out(folder, ["Al", "Bo"], "--own", mine)
    assert "42" in (folder / "bo" / "own_exercises.py").read_text()
    assert grades(folder)["Al"]["total"] == "1"


@pytest.mark.parametrize("mended", ["mine.py", "work/own_exercises.py"])
def test_a_correction_reaches_every_notebook_that_nobody_has_touched(tmp_path, capsys, monkeypatch, mended):
    def run_start():
        cells = json.loads((folder / "to_send" / "start.ipynb").read_bytes())["cells"]
        exec(cells[2]["source"], names := {})
        return names["my_exercises"]("Cy", names["handout"]).path.read_text(encoding="utf-8")

    monkeypatch.chdir(tmp_path)
    folder, mine = tmp_path / "work", tmp_path / "mine.py"
    mine.write_text(FILE.replace("TASK", "Predict('Six times six?', P, lambda module: 42)"))
    hand_out(folder, ["Al", "Bo"], "--own", mine, "--one-notebook")
    assert "times six" in run_start()
    write_answers(folder / "al", {"my-task": "42"})
    started = (folder / "al" / "exercises.ipynb").read_bytes()
    (tmp_path / mended).write_text(mine.read_text().replace("times six", "times seven"))
    hand_out(folder, ["Al", "Bo"], "--own", mine)
    assert all(b"times seven" in content for content in contents(folder / "bo").values())
    assert (folder / "al" / "exercises.ipynb").read_bytes() == started
    assert "keep the old text: Al." in capsys.readouterr().out
    assert "times seven" in run_start()


@pytest.mark.parametrize(
    "reading",
    [
        "open('data.txt').read()",
        "open(__file__.replace('mine.py', 'data' + '.txt')).read()",
        "open('FOLDER/data.txt').read()",
        "helper.TEXT",
    ],
)
def test_an_exercise_that_needs_another_file_is_refused(tmp_path, reading):
    (tmp_path / "data.txt").write_text("Say.")
    (tmp_path / "helper.py").write_text("TEXT = 'Say.'")
    task = f"Predict({reading.replace('FOLDER', tmp_path.as_posix())}, P, lambda module: 1)"
    imports = "import helper; " if "helper" in reading else ""
    (tmp_path / "mine.py").write_text(FILE.replace("return TASK", f"{imports}return {task}"))
    (tmp_path / "roster.csv").write_text("name\nAl")
    script = "import sys; from mlirlab.cli.main import main; sys.exit(main())"
    words = ["class", "hand-out", "roster.csv", "work", "--own", str(tmp_path / "mine.py")]
    done = subprocess.run(
        [sys.executable, "-c", script, *words], cwd=tmp_path, capture_output=True, check=False
    )
    assert done.returncode == 1
    assert b"mine.py:5" in done.stderr
    assert b"students get only this one file" in done.stderr
    assert not (tmp_path / "work").exists()


def test_the_page_has_all_of_a_tasks_text(tmp_path):
    text = "First words.\n\n```python\nearly = 1\n```\n\nMiddle words."
    (tmp_path / "mine.py").write_text(
        FILE.replace("TASK", f"Predict({text!r}, P, lambda _: 1, tolerance=0.1)")
    )
    hand_out(folder := tmp_path / "work", ["Al"], "--own", tmp_path / "mine.py")
    write_answers(folder / "al", {"my-task": "1"})
    grades(folder)
    parts = ["First words.", "early = 1", "Middle words.", "func.func @main", "may be off by 10%"]
    places = [page_of(folder, "al").index(part) for part in parts]
    assert places == sorted(places)


def test_a_student_gets_and_answers_it_from_the_class_notebook_with_no_other_process(tmp_path):
    """As in a browser, which has neither processes nor psutil nor openpyxl."""
    (tmp_path / "mine.py").write_text(FILE.replace("TASK", "Predict('Which?', P, lambda module: n)"))
    hand_out(tmp_path / "work", ["Al Li"], "--own", tmp_path / "mine.py", "--only", "3", "--one-notebook")
    script = """
import json, subprocess, sys
sys.modules["psutil"] = sys.modules["openpyxl"] = None
del subprocess.Popen.__init__
cells = json.load(open("work/to_send/start.ipynb", encoding="utf-8"))["cells"]
exec(cells[2]["source"])
assert "my-task" in my_exercises("li al", handout).path.read_text(encoding="utf-8")
from mlirlab_widgets.views.exercise import answer, points
answer("my-task", "2")
answer("03-may-move", "def may_move(a, b): return a == b")
assert (points("my-task"), points("03-may-move")) == (1, 3)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
