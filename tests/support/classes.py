"""A teacher at the command line, and students who fill in their notebooks."""

import base64
import csv
import gzip
import html
import io
import json
import re
import tempfile
import zipfile
from contextlib import chdir

from mlirlab.classroom.admin.assignment import read_assignment
from mlirlab.cli.main import main
from solutions import solve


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
    return rows_in(folder)


def rows_in(folder):
    with (folder / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def correct(folder, name, cells):
    rows = rows_in(folder)
    rows[name] |= cells
    with (folder / "grades.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[name]))
        writer.writeheader()
        writer.writerows(rows.values())


def page_of(folder, home):
    """The text of a feedback page's panels, which are packed, and then all else in the file."""
    page = (folder / "feedback" / f"{home}.html").read_text(encoding="utf-8")
    frames = [gzip.decompress(base64.b64decode(each)) for each in re.findall(r'data-frames="([^"]+)"', page)]
    panels = re.sub(r"<[^<>]*>", "", b"".join(frames).decode())
    return html.unescape(panels + re.sub(r'data-frames="[^"]+"', "", page))


def solved_from_start(folder, id, name):
    """The notebook of a student who runs `start.ipynb` at a computer of their own, and gets all right."""
    cells = json.loads((folder / "to_send" / "start.ipynb").read_bytes())["cells"]
    names = {"my_id": id, "my_name": name}
    with tempfile.TemporaryDirectory() as computer, chdir(computer):
        exec("".join(cells[2]["source"]), names)
        path = eval("".join(cells[3]["source"]), names).path
        magics = re.findall(r"%%answer ([\w-]+) (\w+)\\n", path.read_text(encoding="utf-8"))
        write_answers(path.parent, {exercise: solve(exercise, variant) for exercise, variant in magics})
        return path.read_bytes()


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
