"""A feedback page agrees with the gradebook, says why work did not count, and names nobody else."""

import json
import os
import re
import sys

import pytest

from mlirlab.classroom.admin.assignment import read_assignment
from mlirlab.classroom.admin.sheets import new_cell
from solutions import solve
from support.classes import change_notebooks, command, correct, grades, page_of, write_answers, zipped

PREDICT, REPAIR = "01-old-values", "01-running-sum"
ANA = "ana-li-1001"
CANVAS = """Student,ID,SIS User ID,Section,W (7)
Points Possible,,,,20.00
"Li, Ana",5,1001,A,{}
"Wu, Bo",6,1002,A,{}
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "roster.csv").write_text("name,id\nAna Li,1001\nBo Wu,1002\n")
    options = "--only", f"{PREDICT},{REPAIR}", "--one-notebook"
    assert command("hand-out", tmp_path / "roster.csv", tmp_path / "work", *options) == 0
    return tmp_path / "work"


def solve_first(folder):
    """Gives Ana's notebook."""
    write_answers(folder / ANA, {PREDICT: solve(PREDICT, read_assignment(folder).students[0].variant)})
    return next((folder / ANA).iterdir())


def upload(folder, number, name, content):
    (path := folder.parent / f"{number}.zip").write_bytes(zipped({f"liana_5_{number}_{name}": content}))
    return grades(folder, path)["Ana Li"]


def export(folder, *options, cells=("", "")):
    (path := folder.parent / "canvas.csv").write_text(CANVAS.format(*cells))
    if command("export", folder, path, "--column", "W", *options):
        assert not (folder / "grades-to-import.csv").exists()
        return None
    return [
        line.rpartition(",")[2] for line in (folder / "grades-to-import.csv").read_text().splitlines()[2:]
    ]


def test_a_maximum_that_disagrees_stops_the_export(folder, capsys):
    solve_first(folder)
    grades(folder)
    assert export(folder, "--out-of", 100) is None
    assert "is out of 20, but --out-of says 100" in capsys.readouterr().err
    for heading in "Maximum Grade", "Bestwertung":
        (path := folder.parent / "moodle.csv").write_text(f"Full name,Grade,{heading}\nAna Li,,20.00\n")
        assert command("export", folder, path, "--column", "Grade", "--out-of", 100) == 1
        assert "but --out-of says 100" in capsys.readouterr().err
    assert export(folder, "--out-of", 20) == export(folder) == ["6.67", "0"]


def test_a_mark_that_canvas_will_not_take_stops_the_export(folder, capsys):
    solve_first(folder)
    grades(folder)
    assert export(folder, cells=("N/A", "N/A")) is None
    assert "post the grades" in capsys.readouterr().err
    assert export(folder, cells=("N/A", "")) is None
    assert "give this student the assignment" in capsys.readouterr().err
    assert export(folder, cells=("", "N/A")) == ["6.67", "N/A"]


def test_the_export_gives_the_pages_its_marks_and_a_note_needs_no_changed_mark(folder):
    solve_first(folder)
    grades(folder)
    correct(folder, "Ana Li", {REPAIR: 2})
    correct(folder, "Bo Wu", {"notes": "come and see me"})
    assert export(folder) == ["20", "0"]
    assert "Ana Li: 3 of 3 points" in page_of(folder, ANA)
    assert "Your teacher's note: come and see me" in page_of(folder, "bo-wu-1002")
    assert "Ana Li | 1 | 2 | 3" in (folder / "summary.html").read_text(encoding="utf-8")
    correct(folder, "Ana Li", {REPAIR: ""})
    assert export(folder) == ["6.67", "0"]
    assert "Ana Li: 1 of 3 points" in page_of(folder, ANA)


@pytest.mark.parametrize("note", ["copied from Bo Wu?", "see wu, bo", "same as 1002"])
def test_a_note_that_names_a_classmate_stays_with_the_teacher(folder, capsys, note):
    grades(folder)
    correct(folder, "Ana Li", {"notes": note, PREDICT: 1})
    assert grades(folder)["Ana Li"]["notes"] == note
    assert note not in page_of(folder, ANA)
    assert "names a classmate" in capsys.readouterr().out


def test_the_page_says_why_a_file_or_a_new_cell_did_not_count(folder):
    upload(folder, 1, "hw.pdf", b"%PDF")
    assert "hw.pdf' was not graded, because it is no notebook" in page_of(folder, ANA)
    upload(folder, 2, "start.ipynb", (folder / "to_send" / "start.ipynb").read_bytes())
    assert "because it is start.ipynb, and not the notebook with the exercises" in page_of(folder, ANA)
    change_notebooks(folder / ANA, lambda notebook: notebook["cells"].insert(4, new_cell("a1", "3 4", True)))
    row = grades(folder)["Ana Li"]
    assert (row["status"], "has new cells" in row["notes"]) == ("blank", True)
    assert "An answer counts only in the cell that starts with %%answer" in page_of(folder, ANA)


def test_a_message_and_the_listing_count_lines_alike(folder):
    write_answers(folder / ANA, {REPAIR: "func.func @main() {\n  nonsense\n}"})
    grades(folder)
    assert "<cell>:3:" in page_of(folder, ANA)
    assert re.search(r"3\s*nonsense", page_of(folder, ANA))


def test_a_good_resubmission_ends_the_status_corrupt_and_a_bad_one_starts_it(folder):
    work = (sheet := solve_first(folder)).read_bytes()
    sheet.unlink()
    assert upload(folder, 1, "hw.ipynb", work[:200])["status"] == "corrupt"
    row = upload(folder, 2, "hw-1.ipynb", work)
    assert (row["status"], row["total"], row["notes"]) == ("graded", "1", "")
    assert "could not be read" not in page_of(folder, ANA)
    row = upload(folder, 3, "hw-2.ipynb", work[:300])
    assert (row["status"], row["total"]) == ("corrupt", "1")


def test_the_summary_tells_namesakes_apart(tmp_path):
    (tmp_path / "roster.csv").write_text("name,id\nWei Wang,1\nWei Wang,2\nAl,\nAl,\n")
    assert command("hand-out", tmp_path / "roster.csv", tmp_path / "work", "--only", PREDICT) == 0
    grades(tmp_path / "work")
    summary = (tmp_path / "work" / "summary.html").read_text(encoding="utf-8")
    for label in "Wei Wang (1)", "Wei Wang (2)", "Al (al)", "Al (al-2)":
        assert f"{label} | missing" in summary
        assert f"{label} | 0" in summary


@pytest.mark.parametrize(
    "text",
    ["```csv\nname\nAl\n```\n", "Here:\n~~~\nname,id\nAl,1\n~~~\nAsk me for more.", "name\n----\nAl\n"],
)
def test_markdown_around_a_roster_is_no_student(tmp_path, capsys, text):
    (tmp_path / "roster.csv").write_text(text)
    assert command("hand-out", tmp_path / "roster.csv", tmp_path / "work", "--only", PREDICT) == 0
    assert [each.name for each in read_assignment(tmp_path / "work").students] == ["Al"]
    assert "Left out line" in capsys.readouterr().out


def test_the_drafts_of_a_killed_run_are_no_work(folder):
    grades(folder)
    listed = (folder / "files.csv").read_bytes()
    drafts = [".grades.csv.41.tmp", f"{ANA}/.a.ipynb.41.tmp", "returned_work/.k2_x9abc/copy/a.zip"]
    for name in *drafts, ".~lock.grades.csv#":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps({"cells": []}))
    grades(folder)
    assert (folder / "files.csv").read_bytes() == listed


@pytest.mark.skipif(sys.platform == "win32", reason="looks at POSIX modes")
def test_no_other_user_can_read_the_class(folder, tmp_path):
    def open_to_others(*paths):
        return [path.name for path in paths if path.stat().st_mode & 0o077]

    umask = os.umask(0o022)
    grades(folder)
    export(folder)
    assert (
        command("export", folder, tmp_path / "canvas.csv", "--column", "W", "-o", tmp_path / "marks.csv") == 0
    )
    (course := tmp_path / "course" / "source" / "work").mkdir(parents=True)
    (course / "assignment.json").write_text("as an earlier release left it")
    assert command("to-nbgrader", folder, tmp_path / "course") == 0
    assert os.umask(umask) == 0o022
    (record,) = (tmp_path / "course").rglob("assignment.json")
    assert open_to_others(folder, *folder.rglob("*"), tmp_path / "marks.csv", record, record.parent) == []
    older = [folder, folder / "assignment.json", folder / "grades.csv", folder / "feedback"]
    for path in older:
        path.chmod(0o755)
    grades(folder)
    assert open_to_others(*older) == []
