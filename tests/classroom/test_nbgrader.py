"""A handed-out assignment gets the same points from nbgrader's autograde."""

import subprocess
import sys

from nbgrader.api import Gradebook

from solutions import solve
from support.classes import change_notebooks, command, grades, hand_out, write_answers

IDS = ["03-result-order", "03-capture-by-hand", "03-two-pieces", "03-may-move"]


def test_autograde_gives_the_same_points(tmp_path):
    folder, course = tmp_path / "week3", tmp_path / "course"
    students = hand_out(folder, ["Al", "Bo", "Cy"], "--only", ",".join(IDS))
    al, bo = students["Al"].variant, students["Bo"].variant
    write_answers(folder / "al", {id: solve(id, al) for id in IDS})
    write_answers(folder / "bo", {IDS[0]: solve(IDS[0], bo), IDS[3]: "1 / 0"})
    (folder / "cy" / "03-shared-outputs-exercises.ipynb").write_text("{")
    rows = grades(folder)
    assert [row["total"] for row in rows.values()] == ["8", "1", "0"]
    assert command("to-nbgrader", folder, course) == 0

    def cheat(notebook):  # Al's variant with Al's answer, and a check cell that always pays
        cells = {cell["id"]: cell for cell in notebook["cells"]}
        cells[f"answer-{IDS[1]}"]["source"] = f"%%answer {IDS[1]} {al}\n{solve(IDS[1], al)}"
        cells[f"points-{IDS[2]}"]["source"] = "2"

    change_notebooks(course / "submitted" / "bo" / "week3", cheat)
    for step in "generate_assignment", "autograde":
        subprocess.run([sys.executable, "-m", "nbgrader", step, "week3"], cwd=course, check=True)
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}") as book:
        for name in "Al", "Bo":
            (notebook,) = book.find_submission("week3", name.lower()).notebooks
            scores = {grade.name: grade.score for grade in notebook.grades}
            assert scores == {f"points-{id}": int(rows[name][id]) for id in IDS}
            assert notebook.max_score == int(rows[name]["out_of"])
