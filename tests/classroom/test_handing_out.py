"""Rosters, variants, running the commands again, and a teacher's own exercise."""

import json
import re
import subprocess
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from mlirlab.classroom.admin.assignment import read_assignment
from mlirlab.classroom.exercises.catalog import SUPERSEDED, catalog
from solutions import SOLUTIONS, solve
from support.classes import command, contents, grades, hand_out, write_answers

GUIDE = Path(__file__).parents[2] / "book" / "manual" / "teaching.md"


def test_a_name_is_never_a_path_or_a_formula_or_markup(tmp_path):
    names = ["../../up", "/etc/x", "C:\\x", "..", "CON", "feedback", "x" * 300, "李明", "Zoë", "ZOE", "zoe"]
    names += ["=1+1", "+1", "-1", "@SUM(A1)", "<img src=x>", 'a";=1', "zoe"]
    hand_out(folder := tmp_path / "work", names, "--only", "01-old-values")
    homes = [path.name for path in folder.iterdir() if path.is_dir()]
    assert len(homes) == len(names)
    assert all(re.fullmatch(r"\w[\w-]{,40}", name) and name not in ("con", "feedback") for name in homes)
    assert {path.name for path in tmp_path.iterdir()} == {"work", "work.csv"}
    rows = grades(folder)
    assert set(rows) == {f"'{name}" if name[0] in "=+-@" else name for name in names}
    assert not any(b"<img" in path.read_bytes() for path in folder.rglob("*.html"))


def test_the_whole_course_is_valid_holds_no_solution_and_grades_to_nothing(tmp_path):
    (student,) = hand_out(folder := tmp_path / "work", ["Al"]).values()
    notebooks = [nbformat.read(path, 4) for path in (folder / "al").iterdir()]
    for notebook in notebooks:
        nbformat.validate(notebook)
    cells = {cell.id: cell.source for notebook in notebooks for cell in notebook.cells}
    assert not any(f"answer-{id}" in cells for id in SUPERSEDED)
    for id in SOLUTIONS.keys() - SUPERSEDED.keys():
        assert cells[f"answer-{id}"].partition("\n")[2] == catalog()[id].task(student.variant).starter
        assert cells[f"answer-{id}"].partition("\n")[2] != solve(id, student.variant)
    assert grades(folder)["Al"]["total"] == "0"


def test_a_superseded_exercise_is_handed_out_only_by_name_or_again(tmp_path):
    hand_out(tmp_path / "new", ["Al"], "--only", "3,5,7,12")
    ids = read_assignment(tmp_path / "new").exercises
    assert set(SUPERSEDED.values()) <= set(ids)
    assert not set(SUPERSEDED) & set(ids)

    former = {new: old for old, new in SUPERSEDED.items()}
    old_ids = [former.get(id, id) for id in ids]
    hand_out(tmp_path / "old", ["Al"], "--only", ",".join(old_ids))
    for options in ["--only", "3,5,7,12"], []:
        hand_out(tmp_path / "old", ["Al", "Bo"], *options)
        assert set(read_assignment(tmp_path / "old").exercises) == set(old_ids)


def test_variants_depend_on_the_seed_and_the_student_alone(tmp_path):
    def sheets(name, students, *options):
        hand_out(tmp_path / name, students, "--only", "1", *options)
        return contents(tmp_path / name / "al"), contents(tmp_path / name / "bo")

    first = sheets("first", ["Al", "Bo"])
    assert first == sheets("longer", ["Cy", "Bo", "Di", "Al"])
    assert all(a != b for a, b in zip(first, sheets("seeded", ["Al", "Bo"], "--seed", "x"), strict=True))


def test_running_again_keeps_all_work(tmp_path, capsys):
    (al,) = hand_out(folder := tmp_path / "work", ["Al"], "--only", "1").values()
    assert grades(folder)["Al"]["total"] == "0"
    write_answers(folder / "al", {"01-old-values": solve("01-old-values", al.variant)})
    work, edited = contents(folder / "al"), (folder / "grades.csv").read_bytes() + b"my note\r\n"
    (folder / "grades.csv").write_bytes(edited)
    (folder / "stray.ipynb").touch()

    assert hand_out(folder, ["AL.", "Al"])["AL."].folder == "al-2"
    assert command("hand-out", folder.with_suffix(".csv"), folder, "--seed", "1") == 1
    assert command("hand-out", folder.with_suffix(".csv"), folder, "--only", "2") == 1
    assert [row["total"] for row in grades(folder).values()] == ["1", "0", ""]
    assert contents(folder / "al") == work
    assert b"my note" in (folder / "grades.csv").read_bytes()
    assert (folder / "grades.csv.1.bak").read_bytes() == edited
    printed = capsys.readouterr().out
    assert "Al: 1 point; was 0" in printed
    assert "stray.ipynb" in printed


def test_mistakes_on_the_command_line_get_a_sentence(tmp_path, capsys):
    (roster := tmp_path / "roster.csv").write_text("name\nAl\n")
    (broken := tmp_path / "broken.py").write_text("\n1 / 0\n")
    for words, cause in [
        (["grade", tmp_path], "assignment.json"),
        (["hand-out", roster, roster], "cannot use"),
        (["hand-out", roster, tmp_path / "new", "--only", "77"], "no exercise '77'"),
        (["hand-out", roster, tmp_path / "new", "--own", broken], "broken.py:2: ZeroDivisionError"),
    ]:
        assert command(*words) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_the_guides_own_exercise_is_handed_out_and_graded(tmp_path):
    def run(*words):
        script = "import sys; from mlirlab.cli.main import main; sys.exit(main())"
        subprocess.run([sys.executable, "-c", script, "class", *words], cwd=tmp_path, check=True)

    example, _ = re.findall(r"```python\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "mine.py").write_text(example)
    (tmp_path / "roster.csv").write_text("name\nAl\nBo\n")
    run("hand-out", "roster.csv", "extra", "--own", "mine.py")
    (tmp_path / "mine.py").unlink()
    for name, op in ("al", "muli"), ("bo", "subi"):
        sheet = tmp_path / "extra" / name / "exercises.ipynb"
        sheet.write_bytes(sheet.read_bytes().replace(b"addi", op.encode()))
    (tmp_path / "extra" / "bo" / "own_exercises.py").write_text(example.replace("factor * x", "x - factor"))
    run("grade", "extra")
    rows = (tmp_path / "extra" / "grades.csv").read_text(encoding="utf-8").splitlines()[1:]
    assert [json.loads(f"[{row}]")[3] for row in rows] == [2, 0]

    notebook = nbformat.read(tmp_path / "extra" / "al" / "exercises.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path / "extra" / "al"}}).execute()
    assert notebook.cells[-1].outputs[0].data["text/plain"] == "2"
