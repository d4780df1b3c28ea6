"""Grading again: after corrections, after an interruption, and with archives that should not be trusted."""

import csv
import signal
import subprocess
import sys
import time

import psutil
import pytest

from mlirlab.classroom.admin import returned
from solutions import solve
from support.classes import command, grades, hand_out, write_answers, zipped

PREDICT, RULE = "01-old-values", "03-may-move"


@pytest.fixture
def folder(tmp_path):
    students = hand_out(folder := tmp_path / "work", ["Al", "Bo", "Cy"], "--only", f"{PREDICT},{RULE}")
    write_answers(folder / "al", {PREDICT: solve(PREDICT, students["Al"].variant)})
    return folder


def test_the_teachers_marks_comments_and_columns_survive(folder, capsys):
    rows = grades(folder)
    rows["Al"] |= {RULE: "1,5", "notes": "half right"}
    rows["Bo"] |= {"total": "EX", "seen": "yes"}
    with (folder / "grades.csv").open("w", encoding="cp1252", newline="") as file:
        writer = csv.DictWriter(file, ["seen", *rows["Al"]], delimiter=";")
        writer.writeheader()
        writer.writerows(rows.values())
    write_answers(folder / "cy", {RULE: solve(RULE)})
    capsys.readouterr()
    for judged in "1 student", "0 students":
        rows = grades(folder)
        assert [row["total"] for row in rows.values()] == ["2.5", "EX", "3"]
        assert (rows["Al"][RULE], rows["Al"]["notes"], rows["Bo"]["seen"]) == ("1.5", "half right", "yes")
        assert f"Judged new answers of {judged}." in capsys.readouterr().out
    assert "Al: 2.5 of 4 points" in (folder / "feedback" / "al.html").read_text(encoding="utf-8")
    assert "Predictions (of 1)" in (folder / "summary.html").read_text(encoding="utf-8")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_leaves_no_loop_running_and_grading_resumes(folder, tmp_path, capsys, monkeypatch, name):
    write_answers(folder / "bo", {RULE: "open('looping', 'w').close()\nwhile True: pass"})
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # for the answer's scratch folder
    script = (
        "import signal, sys; from mlirlab.cli.main import main\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main())"
    )
    words = ["class", "grade", str(folder), "--jobs", "1", "--time-limit", "9999"]
    grader = psutil.Popen([sys.executable, "-c", script, *words], stdout=subprocess.DEVNULL)
    try:
        wait_for(lambda: any(tmp_path.glob("*/looping")))
        children = grader.children(recursive=True)
    finally:
        grader.send_signal(getattr(signal, name))
    assert grader.wait(120) == (-9 if name == "SIGKILL" else 130)
    assert children
    wait_for(lambda: not any(map(is_alive, children)))
    write_answers(folder / "bo", {RULE: ""})
    assert grades(folder)["Al"]["total"] == "1"
    assert "Judged new answers of 0 students" in capsys.readouterr().out


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_an_archive_writes_nothing_and_a_large_one_is_refused(folder, tmp_path, monkeypatch, capsys):
    (tmp_path / "a.zip").write_bytes(
        zipped({"../../../escaped.txt": b"x", str(tmp_path / "escaped.txt"): b"x"})
    )
    grades(folder, tmp_path / "a.zip")
    assert not list(tmp_path.rglob("escaped.txt"))
    assert capsys.readouterr().out.count("escaped.txt': it is no Jupyter notebook") == 2

    monkeypatch.setattr(returned, "LARGEST_ARCHIVE", 100_000)
    (tmp_path / "b.zip").write_bytes(zipped({"large.ipynb": bytes(200_000)}))
    assert command("grade", folder, tmp_path / "b.zip") == 1
    assert "unpacks to 200,000 bytes" in capsys.readouterr().err
    assert len(list((folder / "returned_work").iterdir())) == 1
