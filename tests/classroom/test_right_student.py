"""No mark goes to the wrong student, and none is lost."""

import csv
import html
import json
import shutil
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from mlirlab.classroom.admin.people import Student
from mlirlab.classroom.admin.processes import Allowance, Child
from mlirlab.classroom.admin.roster import read_roster
from mlirlab.classroom.admin.senders import sender_of
from mlirlab.classroom.exercises.exercise import OWN
from solutions import solve
from support.classes import command, grades, hand_out, write_answers, zipped

PREDICT, RULE = "01-old-values", "03-may-move"


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    """Ana is right, and Bo and Cy have handed in nothing."""
    root = tmp_path_factory.mktemp("class")
    (root / "roster.csv").write_text("name,id\nAna,1\nBo,2\nCy,3\n")
    assert command("hand-out", root / "roster.csv", root / "work", "--only", PREDICT) == 0
    answer(root / "work", 0)
    grades(root / "work")
    return root / "work"


@pytest.fixture
def folder(graded_once, tmp_path):
    return shutil.copytree(graded_once, tmp_path / "work")


def answer(folder, number):
    """Gives that student's notebook."""
    student = json.loads((folder / "assignment.json").read_bytes())["students"][number]
    write_answers(folder / student["folder"], {PREDICT: solve(PREDICT, student["variant"])})
    return next((folder / student["folder"]).glob("*.ipynb"))


def save(folder, rows):
    with (folder / "grades.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows["Ana"]))
        writer.writeheader()
        writer.writerows(rows.values())


def exported(folder, text, *options):
    """The rows below the header, or None if the command refuses."""
    (path := folder.parent / "export.csv").write_text(text, encoding="utf-8")
    if command("export", folder, path, *options):
        return None
    return (folder / "grades-to-import.csv").read_text(encoding="utf-8").splitlines()[1:]


def test_ids_of_different_kinds_are_never_matched(folder):
    text = "Student,ID,Section,W\nAna,3,A,\nBo,1,A,\nCy,2,A,\n"
    assert exported(folder, text, "--column", "W") == ["Ana,3,A,1", "Bo,1,A,0", "Cy,2,A,0"]


@pytest.mark.parametrize("name", ["Bo", "Someone Else"])
def test_an_id_with_another_name_stops_the_export(folder, capsys, name):
    assert exported(folder, f"name,id,W\n{name},1,\n", "--column", "W") is None
    assert "has the id of Ana (1)" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("Week 5_wei_li_attempt_2025-03-01-12-00-00_hw.ipynb", "Wei Li"),
        ("Week_5_li_attempt_2025-03-01-12-00-00_hw.ipynb", "Li"),
        ("mu\u0308ller_31_900_hw.ipynb", "Müller"),
        ("शर्मा_31_900_hw.ipynb", "Müller"),
        ("2pac_LATE_31_900_hw.ipynb", "Müller"),
        ("Group A_7_assignsubmission_file", None),
    ],
)
def test_a_files_name_gives_its_sender(file, expected):
    known = {"Li": {"login": "li", "moodle": "7"}, "Wei Li": {"login": "wei_li"}, "Müller": {"canvas": "31"}}
    students = [Student(name, "", name, name, "", ids=ids) for name, ids in known.items()]
    assert [each.name for each in sender_of([file], students).among(students)] == (
        [expected] if expected else []
    )


def test_anonymous_uploads_go_by_variant_and_in_their_order(folder, tmp_path):
    right, copied = (answer(folder, number).read_bytes() for number in (1, 2))
    write_answers(folder / "bo-2", {PREDICT: "0"})
    wrong = next((folder / "bo-2").glob("*.ipynb")).read_bytes()
    for home in "bo-2", "cy-3":
        shutil.rmtree(folder / home)
    files = {"anon_Ab3xZ_9_zzzzzz.ipynb": wrong, "anon_Ab3xZ_10_a.ipynb": right}
    files |= {"anon_Cd4yW_11_a.ipynb": copied, "anon_Ef5zV_12_a.ipynb": copied}
    (tmp_path / "all.zip").write_bytes(zipped(files))
    assert grades(folder, tmp_path / "all.zip")["Bo"]["total"] == "1"
    assert (folder / "files.csv").read_text("utf-8").count("several senders have the variant of Cy") == 2


def test_a_name_in_a_windows_code_page_spoils_no_archive(folder, tmp_path):
    work = answer(folder, 1).read_bytes()
    shutil.rmtree(folder / "bo-2")
    archive = zipped({"JXrgen/a.txt": b"", "Bo/week5.ipynb": work})
    (tmp_path / "all.zip").write_bytes(archive.replace(b"JXrgen", "Jürgen".encode("cp850")))
    assert grades(folder, tmp_path / "all.zip")["Bo"]["total"] == "1"
    assert "Jürgen" in (folder / "files.csv").read_text("utf-8")


def test_a_file_left_open_during_a_regrade_holds_only_what_was_typed(folder):
    left_open = grades(folder)
    answer(folder, 1)
    assert grades(folder)["Bo"]["total"] == "1"
    left_open["Cy"][PREDICT] = "0.5"
    save(folder, left_open)
    assert exported(folder, "name,W\nBo,\nCy,\n", "--column", "W") == ["Bo,1", "Cy,0.5"]
    rows = grades(folder)
    assert (rows["Bo"]["total"], rows["Bo"]["status"], rows["Cy"]["total"]) == ("1", "graded", "0.5")


@pytest.mark.parametrize("column", [PREDICT, "total"])
def test_a_correction_outlasts_a_drop_and_the_graders_agreement(folder, column):
    rows = grades(folder)
    rows["Bo"] |= {column: "1", "notes": "shown in class"}
    save(folder, rows)
    assert command("drop", folder, "Bo") == 0
    assert "Bo" not in grades(folder)
    assert command("drop", folder, "Bo", "--undo") == 0
    notebook = answer(folder, 1)
    grades(folder)
    notebook.unlink()
    row = grades(folder)["Bo"]
    assert (row["total"], row["notes"]) == ("1", "shown in class")


def test_corrections_in_another_file_are_not_ignored(folder, capsys):
    (folder / "grades.xlsx").write_bytes(b"PK")
    assert command("grade", folder) == 1
    assert exported(folder, "name,W\nAna,\n", "--column", "W") is None
    assert capsys.readouterr().err.count("grades.xlsx' may hold corrections") == 2


def test_a_changed_mark_is_shown_as_the_teachers_and_one_too_high_is_named(folder, capsys):
    rows = grades(folder)
    rows["Bo"] |= {PREDICT: "10", "notes": "well <argued>"}
    save(folder, rows)
    grades(folder)
    page = (folder / "feedback" / "bo-2.html").read_text("utf-8")
    assert "changed by your teacher" in page
    assert html.escape("Your teacher's note: well <argued>") in page
    assert exported(folder, "name,W\nBo,\n", "--column", "W") == ["Bo,10"]
    assert capsys.readouterr().out.count(f"10 for {PREDICT} is above its maximum of 1") == 2


def test_the_corrections_of_release_20d1b7b_are_kept(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stored" / "20d1b7b", tmp_path / "work")
    for _ in range(2):
        rows = grades(folder)
        assert [(row["total"], row["notes"]) for row in rows.values()] == [("0.5", "half"), ("EX", "")]


def test_a_maximum_under_an_unknown_heading_stops_the_export(folder, capsys):
    long = "Bewertung der Aufgabe aus der fünften Woche des Semesters"
    text = f'Vollständiger Name,{long},Bestwertung\nAna,,"100,00"\nBo,,"100,00"\n'
    names = ("--name-column", "Vollständiger Name")
    assert exported(folder, text, *names) is None
    assert long in capsys.readouterr().err
    assert exported(folder, text, *names, "--column", long) is None
    assert "'Bestwertung' may be the maximum" in capsys.readouterr().err
    assert exported(folder, text, *names, "--column", long, "--out-of", "100")[0] == 'Ana,100,"100,00"'


def test_a_member_of_a_group_that_handed_in_gets_no_silent_zero(folder, capsys):
    text = (
        "Identifier,Full name,Group,Grade\nParticipant 7,Ana,A,\nParticipant 8,Bo,A,\nParticipant 9,Cy,B,\n"
    )
    assert exported(folder, text) is None
    assert "Bo (2) would get 0, although the group 'A' handed in" in capsys.readouterr().err
    rows = grades(folder)
    rows["Bo"]["total"] = "1"
    save(folder, rows)
    assert [row[-1] for row in exported(folder, text)] == ["1", "1", "0"]


def test_canvas_is_known_in_any_order_of_its_columns():
    text = b'ID,Section,Student,SIS User ID\n,,Points Possible,\n1,A,"Li, Al",7\n9,A,"Student, Test",\n'
    assert [person.name for person in read_roster(text, "roster").people.values()] == ["Li, Al"]


def test_a_time_out_is_judged_again(tmp_path, capsys):
    hand_out(folder := tmp_path / "work", ["Al"], "--only", RULE)
    write_answers(folder / "al", {RULE: "import time\ntime.sleep(9999)"})
    for _ in range(2):
        assert grades(folder, "--time-limit", 1)["Al"]["status"] == "timed out"
        assert "Judged new answers of 1 student" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_suspended_job_uses_up_no_time(tmp_path, monkeypatch):
    source = "import signal\nfrom mlirlab.classroom.admin.processes import serve\n"
    source += "serve(print, lambda job: signal.raise_signal(signal.SIGSTOP) or job)"
    (tmp_path / "pausing.py").write_text(source)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    child = Child("pausing", None, Allowance(seconds=0.5), threading.Event())

    def resume_late():
        while not child.process or child.process.status() != psutil.STATUS_STOPPED:
            time.sleep(0.05)
        process = child.process
        time.sleep(1)
        process.resume()

    threading.Thread(target=resume_late, daemon=True).start()
    assert child.do("done") == "done"
    child.close()


@pytest.mark.parametrize("changed", ["mine.py", "work/own_exercises.py"])
def test_a_changed_exercise_neither_submits_hand_outs_nor_lowers_marks_unannounced(
    tmp_path, capsys, request, changed
):
    request.addfinalizer(OWN.clear)
    folder, mine = tmp_path / "work", tmp_path / "mine.py"
    program = "func.func @main(%x: i32) -> i32 {\n%c = arith.constant 41 : i32\nreturn %x : i32\n}"
    mine.write_text(
        "from mlirlab.classroom import *\n@exercise('my-task', 'Mine')\n"
        f"def task(): return Repair('Return the constant.', {program!r}, lambda x: 0 * x + 41)"
    )
    hand_out(folder, ["Al", "Bo"], "--own", mine)
    write_answers(folder / "al", {"my-task": program.replace("return %x", "return %c")})
    (tmp_path / changed).write_text(mine.read_text().replace("41", "42"))
    hand_out(folder, ["Al", "Bo"], "--own", mine)
    assert command("grade", folder) == 1
    assert "Al would get 0 for my-task, and not 1" in capsys.readouterr().err
    assert not (folder / "grades.csv").exists()
    assert [(row["total"], row["status"]) for row in grades(folder).values()] == [
        ("0", "graded"),
        ("0", "missing"),
    ]
