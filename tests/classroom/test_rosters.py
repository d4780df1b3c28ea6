"""Rosters as platforms export them, and as they change during a term."""

import io

import openpyxl
import pytest

import mlirlab
from mlirlab.classroom.admin.assignment import read_assignment
from mlirlab.classroom.admin.roster import read_roster
from support.classes import command, grades


def people_in(data, **columns):
    return [(each.name, each.id) for each in read_roster(data, "roster", **columns).people.values()]


@pytest.mark.parametrize(
    "data",
    [
        'name,id\n"Müller, Zoë",007\nAl,8'.encode(),
        "ID;Name;Mail\r\n007;Müller, Zoë;z\r\n;;\r\n\r\n8;Al;\r\n".encode("utf-8-sig"),
        'sep=,\n\n"NAME", "Id"\n"Mu\u0308ller,  Zoe\u0308 ", 007\n,\nAl,8,,\n'.encode(),
        "name\tid\rMüller, Zoë\t007\rAl\t8\r".encode("utf-16"),
        "name;id\nMüller, Zoë;007\nAl;8\n".encode("cp1252"),
    ],
)
def test_a_roster_is_read_however_it_was_saved(data):
    assert people_in(data) == [("Müller, Zoë", "007"), ("Al", "8")]


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"", 1, "which column"),
        (b"who,nr\nAl,1\n", 1, "'who', 'nr'"),
        (b"name,id\nAl,1.23457E+11\n", 2, "rounded"),
        (b"\nname\n\n", 2, "no students"),
        (b"name,id\nAl,1\n\nBo,1\n", 4, "belongs to Al"),
        (b"name,id\n,1\n", 2, "no name"),
        (b"name,id\nLee, Ann,1\n", 2, "needs quotes"),
        (b'name,id\n"Al,1\nBo,2', 3, "not valid CSV"),
    ],
)
def test_a_bad_roster_is_refused_at_its_line(data, line, cause):
    with pytest.raises(mlirlab.Error, match=cause) as raised:
        people_in(data)
    assert raised.value.line == line


def test_a_single_column_may_hold_commas():
    assert people_in(b'Name\nLee, Ann\n"Li, Bo"\n') == [("Lee, Ann", ""), ("Li, Bo", "")]


@pytest.mark.parametrize(
    ("text", "person", "left_out"),
    [
        (
            "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7)\n,,,,,Manual Posting\n"
            '  Points Possible,,,,,5\n"Ode, Åsa",31,0042,aode,A,\n"Student, Test",32,,9c1f,A,',
            ("Ode, Åsa", "0042"),
            3,
        ),
        (
            "First name,Last name,ID number,Email address\nÅsa,Ode,,a@example.edu",
            ("Åsa Ode", "a@example.edu"),
            0,
        ),
        (
            "Last Name,First Name,Username,Student ID\nOde,Åsa,aode,0042\nX_PreviewUser,T,tx_previewuser,",
            ("Åsa Ode", "0042"),
            1,
        ),
        (
            "Last Name,First Name,Email Address,Quiz\nDate,,,2 May\nPoints,,,5\nOde,Åsa,a@example.edu,4",
            ("Åsa Ode", "a@example.edu"),
            2,
        ),
        (
            "Compilers; spring\n\nStudent Name;Student ID;Role\nÅsa Ode;42;Student\nT;1;Teacher",
            ("Åsa Ode", "42"),
            2,
        ),
    ],
)
def test_a_platforms_roster_gives_its_students_and_names_the_other_rows(text, person, left_out):
    assert people_in(text.encode()) == [person]
    assert sum("Left out" in line for line in read_roster(text.encode(), "roster").report) == left_out


def test_a_workbook_is_read_as_it_is_shown():
    book, data = openpyxl.Workbook(), io.BytesIO()
    sheet = book.create_sheet("Class")
    for row in (
        ["Spring term"],
        [],
        ["Surname", "First name", "Student ID"],
        ["Ode", "Åsa", 42],
        ["Li", "Bo", 7.0],
    ):
        sheet.append(row)
    sheet["C4"].number_format = "0000"
    book.save(data)
    assert people_in(data.getvalue()) == [("Åsa Ode", "0042"), ("Bo Li", "7")]
    with pytest.raises(mlirlab.Error, match="cannot be read as .xlsx"):
        people_in(data.getvalue()[:300])


def test_columns_can_be_picked():
    data = b"Vorname;Nachname;Matrikel\nBo;Li;7"
    assert people_in(data, name_column="Vorname+Nachname", id_column="Matrikel") == [("Bo Li", "7")]


@pytest.fixture
def enrol(tmp_path):
    def enrol(text, *options, status=0):
        (tmp_path / "roster.csv").write_text(text, encoding="utf-8")
        assert (
            command("hand-out", tmp_path / "roster.csv", tmp_path / "work", "--only", "1", *options) == status
        )
        return [(each.folder, each.variant) for each in read_assignment(tmp_path / "work").students]

    return enrol


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("name,id\nAl,00123\nBo,0", "name,id\nBo,0.0\nAl,123"),
        ("name,id\nAl,00123", "name,id\nAl,123.0"),
        ("name\nWei Wang\nWei Wang\nBo", "name,id\nWei Wang,1\nWei Wang,2\nBo,"),
        ("name,id\nAl Li,7", 'Student,ID,SIS User ID,Section\n"Li, Al",31,007,A'),
        ("name,email\nAl Li,al@example.edu", "First name,Last name,Email address\nAlan,Li,AL@example.edu"),
    ],
)
def test_a_changed_roster_enrols_nobody_twice(enrol, before, after):
    assert enrol(before) == enrol(after)


def test_a_corrected_name_reaches_the_gradebook_and_a_student_can_be_dropped(enrol, tmp_path, capsys):
    folder, first = tmp_path / "work", enrol("name,id\nAl,1\nJon Smith,\nCy,3")
    grades(folder)
    corrected = "name,id\nAlan,1\nJohn Smith,\nCy,3"
    assert enrol(corrected, status=1) == first
    assert '--same jon-smith "John Smith"' in capsys.readouterr().err
    assert enrol(corrected, "--same", "jon-smith", "John Smith") == first
    assert command("drop", folder, "3") == 0
    assert enrol(corrected) == first
    assert list(grades(folder)) == ["Alan", "John Smith"]
    assert command("drop", folder, "Cy", "--undo") == 0
    assert list(grades(folder)) == ["Alan", "John Smith", "Cy"]
