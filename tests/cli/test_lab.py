"""Copying the lessons. tests/browser/test_lab.py starts the real server."""

from mlirlab.classroom.course import lessons
from mlirlab.cli.main import main


def test_lessons_are_copied_and_never_over_a_learners_work(tmp_path, capsys):
    folder = tmp_path / "my course" / "week 1"
    assert main(["lab", str(folder), "--copy-only"]) == 0
    first, second, *_ = lessons()
    assert sorted(path.name for path in folder.iterdir()) == [lesson.name for lesson in lessons()]

    (folder / first.name).write_text("my notes")
    (folder / second.name).unlink()
    assert main(["lab", str(folder), "--copy-only"]) == 0
    assert (folder / first.name).read_text() == "my notes"
    assert (folder / second.name).read_bytes() == second.read_bytes()
    assert "1 copied" in capsys.readouterr().out.splitlines()[-1]


def test_a_file_in_place_of_the_folder_is_reported(tmp_path, capsys):
    (tmp_path / "taken").write_text("mine")
    assert main(["lab", str(tmp_path / "taken"), "--copy-only"]) == 1
    assert "cannot copy the lessons" in capsys.readouterr().err
    assert (tmp_path / "taken").read_text() == "mine"


def test_an_impossible_port_is_reported(tmp_path, capsys):
    assert main(["lab", str(tmp_path), "--port", "70000"]) == 1
    assert "0 to 65535" in capsys.readouterr().err
