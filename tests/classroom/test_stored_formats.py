"""Files of the first release, in `stored/`. Every later release must read them, so never rewrite them."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import pytest

from mlirlab.classroom.exercises.catalog import find
from support.classes import command, correct, grades, hand_out, page_of, solved_from_start

STORED = Path(__file__).parent / "stored"
SHEET = "zoe-muller-7/01-reading-mlir-exercises.ipynb"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "version-1", tmp_path / "work")


def fingerprint(id):
    """The programs and numbers of some variants. An exercise's wording is free to change."""
    tasks = [(find(id).given(variant), find(id).task(variant)) for variant in ("", "0badcafe", "12345678")]
    facts = [(given, getattr(task, "program", ""), getattr(task, "name", "")) for given, task in tasks]
    return hashlib.sha256(json.dumps([find(id).points, facts]).encode()).hexdigest()[:12]


def test_released_exercises_keep_their_ids_points_and_variants():
    stored = json.loads((STORED / "exercises.json").read_bytes())
    assert {id: fingerprint(id) for id in stored} == stored


def test_a_stored_assignment_gets_its_stored_grades(folder):
    assert [row["total"] for row in grades(folder).values()] == ["3", "0"]
    now = (folder / "grades.csv").read_bytes().replace(b',"stamp"', b"")
    assert re.sub(rb',2,"g\w+"', b",1", now) == (STORED / "version-1" / "grades.csv").read_bytes()


def test_a_roster_still_gives_the_stored_variants(folder, tmp_path):
    (tmp_path / "roster.csv").write_text("name,id\nZoë Müller,7\nAl,\n", encoding="utf-8")
    assert command("hand-out", tmp_path / "roster.csv", tmp_path / "new", "--only", "1") == 0
    old, new = (json.loads((each / "assignment.json").read_bytes()) for each in (folder, tmp_path / "new"))
    assert all(a.items() <= b.items() for a, b in zip(old["students"], new["students"], strict=True))
    assert list(hand_out(folder, ["Bo", "Al"])) == ["Zoë Müller", "Al", "Bo"]


def replace_in(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new))


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("assignment.json", b'"version": 1', b'"version": 4', "format version 4"),
        ("assignment.json", b'"students"', b'"people"', "damaged"),
        ("assignment.json", b'"folder": "al"', b'"folder": "../al"', "damaged"),
        ("grades.csv", b",1\r\n", b",3\r\n", "format version 3"),
    ],
)
def test_a_later_or_damaged_file_is_refused(folder, capsys, file, old, new, cause):
    replace_in(folder / file, old, new)
    assert command("grade", folder) == 1
    assert cause in capsys.readouterr().err


def test_a_later_notebook_is_reported(folder):
    replace_in(folder / SHEET, b'"sheet_version": 1', b'"sheet_version": 2')
    assert "format version 2" in grades(folder)["Zoë Müller"]["notes"]


def test_a_stored_assignment_gets_a_secret_once_and_keeps_the_teachers_marks(folder):
    replace_in(folder / "grades.csv", b'"Al","",0,3,', b'"Al","",1.5,3,')
    secrets = []
    for _ in range(2):
        assert [row["total"] for row in grades(folder).values()] == ["3", "1.5"]
        secrets.append(json.loads((folder / "assignment.json").read_bytes())["secret"])
    assert secrets[0] == secrets[1]


def test_a_class_of_release_9afc126_keeps_its_start_notebook_and_its_corrections(tmp_path, capsys):
    folder = shutil.copytree(STORED / "9afc126", tmp_path / "week1")
    (export := tmp_path / "export.csv").write_text("name,W\nAna Li,\nBo Wu,\n")
    correct(folder, "Ana Li", {"01-old-values": "0.5", "notes": "half"})
    assert command("export", folder, export, "--column", "W") == 1
    assert "does not have your corrections yet" in capsys.readouterr().err
    (folder / "returned.ipynb").write_bytes(solved_from_start(folder, "1002", ""))
    assert [(row["total"], row["notes"]) for row in grades(folder).values()] == [("0.5", "half"), ("1", "")]
    assert "Your teacher's note: half" in page_of(folder, "ana-li-1001")
    assert command("export", folder, export, "--column", "W") == 0
