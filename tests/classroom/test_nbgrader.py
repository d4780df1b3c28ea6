"""A handed-out assignment gets the same points from nbgrader's autograde."""

import os
import subprocess
import sys
import sysconfig

from nbgrader.api import Gradebook

from solutions import solve
from support.classes import change_notebooks, command, grades, hand_out, write_answers

IDS = ["03-result-order", "03-capture-by-hand", "03-two-pieces", "03-may-move", "04-swap"]


def test_autograde_gives_the_same_points(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)  # nbgrader runs alembic
    folder, course = tmp_path / "week3", tmp_path / "course"
    students = hand_out(folder, ["Al", "Bo", "Cy"], "--only", ",".join(IDS))
    al, bo = students["Al"].variant, students["Bo"].variant
    write_answers(folder / "al", {id: solve(id, al) for id in IDS})
    reaching = f"import contextlib\nwith contextlib.suppress(OSError): open('{tmp_path}/reached', 'w')\n"
    write_answers(folder / "al", {IDS[3]: reaching + solve(IDS[3])})
    write_answers(
        folder / "bo",
        {IDS[0]: solve(IDS[0], bo), IDS[4]: solve(IDS[4], bo), IDS[3]: "import os; os._exit(1)"},
    )
    (folder / "cy" / "03-shared-outputs-exercises.ipynb").write_text("{")
    rows = grades(folder)
    assert [row["total"] for row in rows.values()] == ["9", "2", "0"]
    assert command("to-nbgrader", folder, course) == 0

    def cheat(notebook):  # Al's variant with Al's answer, and a check cell that always pays
        cells = {cell["id"]: cell for cell in notebook["cells"]}
        if f"answer-{IDS[1]}" not in cells:
            return
        cells[f"answer-{IDS[1]}"]["source"] = f"%%answer {IDS[1]} {al}\n{solve(IDS[1], al)}"
        cells[f"points-{IDS[2]}"]["source"] = "2"

    change_notebooks(course / "submitted" / "bo" / "week3", cheat)
    for step in "generate_assignment", "autograde":
        subprocess.run([sys.executable, "-m", "nbgrader", step, "week3"], cwd=course, check=True)
    assert not (tmp_path / "reached").exists()
    assert list(course.rglob("assignment.json")) == [course / "mlirlab_private/week3/assignment.json"]
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as book:
        for name in "Al", "Bo":
            submission = book.find_submission("week3", name.lower())
            scores = {grade.name: grade.score for each in submission.notebooks for grade in each.grades}
            assert scores == {f"points-{id}": int(rows[name][id]) for id in IDS}
            assert submission.max_score == int(rows[name]["out_of"])
