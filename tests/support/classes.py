"""A teacher at the command line, and students who fill in their notebooks."""

import csv
import io
import json
import zipfile

from mlirlab.classroom.admin.assignment import read_assignment
from mlirlab.cli.main import main


def command(*words):
    return main(["class", *map(str, words)])


def hand_out(folder, names, *options):
    """The students, by name."""
    roster = folder.with_suffix(".csv")
    with roster.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["name"], *([name] for name in names)])
    assert command("hand-out", roster, folder, *options) == 0
    return {student.name: student for student in read_assignment(folder).students}


def grades(folder, *options):
    assert command("grade", folder, *options) == 0
    with (folder / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def change_notebooks(home, change):
    for path in home.glob("*.ipynb"):
        notebook = json.loads(path.read_bytes())
        change(notebook)
        path.write_text(json.dumps(notebook), encoding="utf-8")


def write_answers(home, answers):
    def change(notebook):
        for cell in notebook["cells"]:
            if (id := cell["id"].removeprefix("answer-")) in answers:
                cell["source"] = "".join(cell["source"]).partition("\n")[0] + "\n" + answers[id]

    change_notebooks(home, change)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def zipped(files, day=1):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name, (2025, 3, day, 12, 0, 0)), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()
