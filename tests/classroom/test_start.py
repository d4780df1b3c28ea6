"""`start.ipynb` holds nothing about the roster, and a slip in it costs no marks."""

import json
import shutil

import pytest

from mlirlab.classroom.admin.assignment import read_assignment
from mlirlab_widgets.views.exercise import answer, points
from support.classes import command, grades, page_of, solved_from_start, zipped

ONLY = "01-old-values,01-running-sum"
ROSTER = "name,id,email\nAna Li,001001,ana@example.edu\nBo Wu,001002,bo@example.edu\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "roster.csv").write_text(ROSTER)
    assert command("hand-out", "roster.csv", "week1", "--only", ONLY, "--one-notebook") == 0
    return tmp_path / "week1"


def hand_in(folder, files):
    (folder.parent / "all.zip").write_bytes(zipped(files))
    return grades(folder, folder.parent / "all.zip")


def test_it_is_the_same_for_any_roster(folder, tmp_path):
    (tmp_path / "other.csv").write_text("name\nCy\n")
    assert command("hand-out", "other.csv", "other/week1", "--only", ONLY, "--one-notebook") == 0
    start = "to_send/start.ipynb"
    assert (folder / start).read_bytes() == (tmp_path / "other/week1" / start).read_bytes()


@pytest.mark.parametrize(
    ("typed", "note"),
    [
        ("001001", ""),
        ("ana@example.edu", ""),
        ("1001", "the id '1001'"),
        ("010001", "the id '010001'"),
        ("001002", "Bo Wu (001002) has the same variant"),
    ],
)
@pytest.mark.parametrize("file", ["liana_5_90_hw.ipynb", "anon_Ab3xZ_90_hw.ipynb", "Untitled.ipynb"])
def test_whatever_id_was_typed_the_marks_are_the_students(folder, typed, note, file):
    files = {file: solved_from_start(folder, typed, "Ana Li")}
    rows = hand_in(folder, files | {"wubo_6_91_hw.ipynb": solved_from_start(folder, "001002", "Bo Wu")})
    assert [row["total"] for row in rows.values()] == ["3", "3"]
    assert note in rows["Ana Li"]["notes"]
    assert bool(note) == bool(rows["Ana Li"]["notes"])
    assert "Bo Wu" not in page_of(folder, "ana-li-001001")


@pytest.mark.parametrize(("id", "name"), [("001002", ""), ("001002", "Bo Wu"), ("999", "Bo Wu")])
def test_a_copy_of_a_classmates_notebook_earns_nothing_and_its_page_names_nobody(folder, id, name):
    work = solved_from_start(folder, id, name)
    rows = hand_in(folder, {"liana_5_90_hw.ipynb": work, "wubo_6_91_hw.ipynb": work})
    assert [row["total"] for row in rows.values()] == ["0", "3"]
    assert "another variant" in rows["Ana Li"]["notes"]
    page = page_of(folder, "ana-li-001001")
    assert "other numbers than yours" in page
    assert [word for word in ("Bo Wu", "001002", "wubo") if word in page] == []


def test_the_page_shows_the_task_that_the_student_saw(folder):
    work = solved_from_start(folder, "77", "")
    hand_in(folder, {"liana_5_90_hw.ipynb": work})
    cells = {cell["id"]: cell["source"] for cell in json.loads(work)["cells"]}
    program = cells["task-01-old-values"].partition("```mlir")[2].removesuffix("```")
    page = page_of(folder, "ana-li-001001")
    assert all(line.strip() in page for line in program.splitlines())


def test_an_id_as_the_roster_has_it_gives_the_variant_of_the_folder(folder):
    ana = read_assignment(folder).students[0]
    assert ana.variant.encode() in solved_from_start(folder, ana.id, "")


def test_nbgrader_gets_the_variant_that_the_student_saw(folder, tmp_path, monkeypatch):
    hand_in(folder, {"liana_5_90_hw.ipynb": solved_from_start(folder, "77", "")})
    assert command("to-nbgrader", folder, "course") == 0
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    home = shutil.copytree("course/submitted", tmp_path / "course/autograded") / "ana-li-001001" / "week1"
    monkeypatch.chdir(home)
    cells = {cell["id"]: cell["source"] for cell in json.loads(next(home.iterdir()).read_bytes())["cells"]}
    magic, _, text = cells["answer-01-old-values"].partition("\n")
    answer(magic.removeprefix("%%answer"), text)
    assert points("01-old-values") == 1
