"""A class of thirty, from a platform's roster through its bulk downloads to a file that it can import."""

import csv
import io
import json
import shutil
import zipfile

import pytest

from mlirlab.classroom.admin.assignment import read_assignment
from mlirlab.classroom.start import my_exercises
from solutions import solve
from support.classes import command, grades, write_answers, zipped

PREDICT, REPAIR = BOTH = "01-old-values", "01-running-sum"
NAMES = [
    (first, last)
    for first in ("Zoë", "Wei", "Ana María", "Sam", "Ivan")
    for last in ("Ünal", "Wang", "O'Neil", "Roy-Li", "Díaz", "Berg")
]
NAMES[29] = NAMES[28]


class Canvas:
    header = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (11)", "Week 1 (12)")
    others = (
        ["Points Possible", "", "", "", "", "5", "6"],
        ["Student, Test", "999", "", "4f9c", "A", "", ""],
    )
    options, column, maximum = ("--column", "Week 1"), 6, 6

    def row(self, n):
        return [f"{NAMES[n][1]}, {NAMES[n][0]}", str(500 + n), f"{n:05}", f"user{n}", "A", "4", ""]

    def path(self, n, name, attempt):
        sender = "".join(filter(str.isalpha, "".join(NAMES[n][::-1]).lower()))
        return f"{sender}{'_LATE' if attempt else ''}_{500 + n}_{9000 + 100 * attempt + n}_{name}"


class Moodle:
    header = ("Identifier", "Full name", "Email address", "Grade", "Maximum Grade", "Last modified (grade)")
    others, options, column, maximum = (), (), 3, 100

    def row(self, n):
        return [f"Participant {700 + n}", " ".join(NAMES[n]), f"user{n}@example.edu", "", "100.00", "-"]

    def path(self, n, name, attempt):
        return f"{' '.join(NAMES[n])}_{700 + n}_assignsubmission_file/{name}"


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("platform", [Canvas(), Moodle()], ids=["Canvas", "Moodle"])
def test_from_the_roster_to_the_import(platform, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    folder, roster = tmp_path / "week1", tmp_path / "roster.csv"
    table = [platform.header, *platform.others[:1], *map(platform.row, range(30)), *platform.others[1:]]
    with roster.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(table)
    assert command("hand-out", roster, folder, "--only", "1", "--one-notebook", "--zips") == 0
    students, start = read_assignment(folder).students, (folder / "to_send" / "start.ipynb").read_bytes()
    assert len(students) == len(list((folder / "to_send" / "zips").iterdir())) == 30
    assert b"Wang" not in start
    exec(json.loads(start)["cells"][2]["source"], cell := {})

    def work(n, right=BOTH):
        path = my_exercises(students[n].id, cell["handout"]).path
        write_answers(
            path.parent, {id: solve(id, students[n].variant) if id in right else "0" for id in BOTH}
        )
        return path.read_bytes()

    def sent(n, name, content, attempt=0):
        return {platform.path(n, name, attempt): content}

    first = {}
    for n in range(12, 30):
        first |= sent(n, "my-week1.ipynb", work(n))
    first |= sent(0, "hw.ipynb", work(0, [PREDICT]))
    first |= sent(1, "hw.ipynb.txt", work(1))
    first |= sent(2, "hw.json", work(2))
    first |= sent(3, "hw.zip", zipped({"a/hw.ipynb": work(3), "__MACOSX/a/._hw.ipynb": b"\0"}))
    first |= sent(4, "hw.pdf", b"%PDF")
    first |= sent(5, "hw.ipynb", work(5)[:500])
    first |= sent(6, "hw.zip", (folder / "to_send" / "zips" / f"{students[6].folder}.zip").read_bytes())
    first |= sent(7, "hw.ipynb", work(12))
    first |= sent(8, "start.ipynb", start)
    first |= {"Untitled (3).ipynb": work(9)}
    second = sent(0, "hw.ipynb", work(0), 1) | sent(10, "hw.ipynb", work(10, [REPAIR]), 1)
    (tmp_path / "cs_1_2_first.zip").write_bytes(zipped(first, day=1))
    (tmp_path / "second.zip").write_bytes(zipped(second, day=2))

    grades(folder, "second.zip")  # the teacher's order is not the platform's
    grades(folder, "cs_1_2_first.zip", "second.zip")
    _, *rows = rows_of(folder / "grades.csv")
    expected = dict.fromkeys(range(30), (3, "graded")) | dict.fromkeys([4, 6, 8, 11], (0, "missing"))
    expected |= {5: (0, "corrupt"), 7: (0, "graded"), 10: (2, "graded")}
    assert {n: (int(row[3]), row[5]) for n, row in enumerate(rows)} == expected
    assert f"another variant, that of {students[12]}" in rows[7][-3]

    printed = capsys.readouterr().out
    outcomes = {
        name: outcome for name, _, outcome, _ in rows_of(folder / "files.csv") if "returned_work" in name
    }
    assert len(outcomes) == len(first) + len(second) + 1  # one zip holds two files
    assert sum(outcome == "graded" for outcome in outcomes.values()) == 25
    assert all(f"'{name}': {outcome}" in printed for name, outcome in outcomes.items() if outcome != "graded")

    assert command("export", folder, roster, *platform.options) == 0
    for n in range(30):
        table[n + 1 + len(platform.others[:1])][platform.column] = (
            f"{round(expected[n][0] * platform.maximum / 3, 2):g}"
        )
    assert rows_of(folder / "grades-to-import.csv") == list(map(list, table))

    shutil.rmtree(folder / "returned_work")
    for name, files in ("first", first), ("second", second):
        zipfile.ZipFile(io.BytesIO(zipped(files))).extractall(tmp_path / name)
    grades(folder, "first", "second")
    assert [row[:6] for row in rows_of(folder / "grades.csv")[1:]] == [row[:6] for row in rows]
    assert "Judged new answers of 0 students" in capsys.readouterr().out


def test_moodles_gradebook_is_filled_in_too(tmp_path, capsys):
    text = "First name,Last name,ID number,Assignment: Week 1 (Real),Course total (Real)\nAl,Li,7,-,-\n"
    (export := tmp_path / "export.csv").write_text(text)
    folder = tmp_path / "work"
    assert command("hand-out", export, folder, "--only", "1") == 0
    write_answers(folder / "al-li-7", {PREDICT: solve(PREDICT, read_assignment(folder).students[0].variant)})
    grades(folder)
    assert command("export", folder, export) == 1
    assert "'Assignment: Week 1 (Real)'" in capsys.readouterr().err
    assert command("export", folder, export, "--column", "week 1", "--out-of", "30") == 0
    assert rows_of(folder / "grades-to-import.csv")[1] == ["Al", "Li", "7", "10", "-"]
