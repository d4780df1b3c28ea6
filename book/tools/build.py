"""Builds the book from the pages in `book/` and the lessons in `notebooks/`, with warnings as errors."""

from __future__ import annotations

import argparse
import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import nbformat
from myst_nb.core.read import read_myst_markdown_notebook
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from book.tools import runtime
from book.tools.generated import PARTS
from book.tools.lesson_map import read_lesson
from book.tools.lite import build_lite
from book.tools.notices import add_fonts
from book.tools.recipes import ELEMENT, add_recipes, answer_recipe, as_python
from book.tools.terms import link_terms
from mlirlab.classroom.course import lessons
from mlirlab_widgets.core.widget import EMBED
from mlirlab_widgets.frontend import script

BOOK = Path(__file__).resolve().parent.parent

FIRST_IN_MANUAL = [
    *("in-the-browser", "install", "commands", "python-api", "bufferization", "your-own-model"),
    *("tiling", "gpu", "running", "writing-a-pass", "diagrams"),
    *("teaching", "grading", "lecturing", "supported-ops", "limits", "differences"),
    *("measurements", "architecture", "adding-an-op"),
]
"""The other pages of `manual/` follow these, by name."""

LAB_HINT = (
    "## Your work\n\n{{.lab-hint}}\nEvery switch, slider and picture on this page works as it is. {typing}"
)
TYPING = {
    True: "You can edit the programs and answer the exercises [right here](../manual/in-the-browser.md).",
    False: "To type programs or answers of your own, [open the lesson in the lab](../manual/install.md).",
}
"""By whether the book has Python in it."""
HOW_TO = "Answer right here, and choose **Check**. Your answers stay in this browser."
LEFT_OUT = (
    "This book was built without Node.js, so it leaves out editing programs and typing answers in its pages, "
    "and JupyterLite. To have them, install Node.js 18 or later, and run `python tasks.py book` again."
)
IF_LEFT_OUT = "<!-- if left out -->"
"""In a page that promises those things, this marks the place for the warning."""
SET_UP = "# In the lab, choose Run"
"""So begins a lesson's cell of imports. The book hides it, to get the surprise onto the first screen."""
COLLECT_SELDOM = "--IPKernelApp.code_to_run=__import__('gc').set_threshold(50_000)"
"""A kernel keeps thousands of frames, which the garbage collector would look at again and again."""


def gather(source: Path, computes: bool) -> None:
    """Sphinx wants all sources in one folder, so copy them there."""
    shutil.copytree(
        BOOK, source, ignore=shutil.ignore_patterns("_build", "tools", "browser", "*.py", "__pycache__", ".*")
    )
    shutil.copyfile(runtime.WIDGET_FILES / "tokens.css", source / "_static" / "tokens.css")
    add_fonts(source / "_static")
    for page in list(source.rglob("*.md")):
        text = page.read_text(encoding="utf-8").replace("../notebooks/", "lessons/")
        text = re.sub(
            r"^<!-- generated: (\S+) -->$", lambda match: PARTS[match[1]](), text, flags=re.MULTILINE
        )
        if not computes:
            text = text.replace(IF_LEFT_OUT, f"```{{warning}}\n{LEFT_OUT}\n```")
        page.write_text(text, encoding="utf-8")
        if text.startswith("---\nfile_format: mystnb"):
            notebook = read_myst_markdown_notebook(text)
            for number, cell in enumerate(notebook.cells):
                cell.id = f"cell-{number}"  # a reader's edits are kept under it
            nbformat.write(executed(notebook, page.name, computes), page.with_suffix(".ipynb"))
            page.unlink()
    (source / "lessons").mkdir()
    slowest_first = sorted(lessons(), key=lambda path: -path.stat().st_size)  # more output, more work
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as kernels:
        notebooks = kernels.map(partial(as_page, computes=computes), slowest_first)
        for path, notebook in zip(slowest_first, notebooks, strict=True):
            nbformat.write(notebook, source / "lessons" / path.name)
    (source / "_toc.yml").write_text(json.dumps(contents(source)), encoding="utf-8")  # JSON is YAML too


def as_page(path: Path, computes: bool) -> nbformat.NotebookNode:
    """A lesson with its outputs. Sphinx could run it too, but only one lesson after another."""
    notebook: nbformat.NotebookNode = nbformat.read(path, as_version=4)
    minutes = read_lesson(path).minutes
    title, _, rest = notebook.cells[0].source.partition("\n")
    if minutes:
        notebook.cells[0].source = f"{title}\n\n{{.minutes}}\nAbout {minutes} minutes\n{rest}"
    linked: set[str] = set()
    for cell in notebook.cells:
        if cell.id == "task-how-to" and computes:
            cell.source = HOW_TO
        if cell.cell_type == "markdown":
            cell.source = link_terms(cell.source, linked)
        if cell.source.startswith((SET_UP, "%%answer")):
            cell.metadata.tags = ["remove-input"]
        if cell.source.startswith("%%answer"):
            cell.source = answer_recipe(cell.source.split()[1])
    hint = LAB_HINT.format(typing=TYPING[computes])
    notebook.cells.append(nbformat.v4.new_markdown_cell(hint, id="your-work"))
    for cell in executed(notebook, path.name, computes).cells:
        if only_calls_a_widget(cell):
            cell.metadata.tags = ["remove-input"]
    return notebook


def only_calls_a_widget(cell: nbformat.NotebookNode) -> bool:
    shown = [output.get("data", {}).get("text/html", "") for output in cell.get("outputs", [])]
    return any(ELEMENT in each for each in shown) and len(ast.parse(as_python(cell.source)).body) == 1


def executed(notebook: nbformat.NotebookNode, name: str, computes: bool) -> nbformat.NotebookNode:
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, kernel_name="python3", timeout=300, store_widget_state=False)
        client.extra_arguments = [COLLECT_SELDOM]
        try:
            client.execute(cwd=folder, env=os.environ | {EMBED: "1"})
        except CellExecutionError as failure:
            raise SystemExit(f"A cell of {name} failed.\n{failure}") from None
    if computes:
        add_recipes(notebook)
    keep_one_script(notebook)
    notebook.metadata.mystnb = {"execution_mode": "off"}
    return notebook


def keep_one_script(notebook: nbformat.NotebookNode) -> None:
    """Each widget brings the front end's script, and a page needs it once."""
    shown = (output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", []))
    for data in [data for data in shown if script() in data.get("text/html", "")][1:]:
        data["text/html"] = data["text/html"].replace(script(), "")


def contents(source: Path) -> dict[str, object]:
    found = sorted(page.stem for page in (source / "manual").glob("*.md"))
    course: dict[str, list[dict[str, str]]] = {}
    for each in map(read_lesson, lessons()):
        course.setdefault(each.part, []).append({"file": f"lessons/{each.name}", "title": each.numbered})
    parts = {
        "The course": [{"file": "lesson-map"}, {"file": "your-ir"}, {"file": "glossary"}],
        **course,
        "Manual": [{"file": f"manual/{name}"} for name in dict.fromkeys(FIRST_IN_MANUAL + found)],
        "About": [{"file": "notices"}],
    }
    chapters = [{"caption": name, "chapters": pages} for name, pages in parts.items()]
    return {"format": "jb-book", "root": "index", "parts": chapters}


def build(output: Path) -> int:
    """The pages land in `output/_build/html`."""
    source = output / "_build" / "source"
    shutil.rmtree(output / "_build", ignore_errors=True)
    computes = runtime.is_available()
    if not computes and os.environ.get("CI"):
        raise SystemExit("Node.js or its packages are missing, and CI must build the whole book")
    gather(source, computes)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", str(source)]
    options = ["--warningiserror", "--keep-going", "--nitpick", "--quiet", "--path-output", str(output)]
    built = subprocess.run(command + options, cwd=BOOK.parent, env=os.environ | {EMBED: "1"}, check=False)
    if built.returncode:
        return built.returncode
    site = output / "_build" / "html"
    for path in lessons():  # a page's download button gives the lesson itself, without the packed frames
        shutil.copyfile(path, site / "_sources" / "lessons" / path.name)
    if computes:
        runtime.build_runtime(site / "python")
        build_lite(site / "lite")
    else:
        print(LEFT_OUT)
    return 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python tasks.py book", description=__doc__)
    parser.add_argument("--output", type=Path, default=BOOK, help="build into OUTPUT/_build/html")
    sys.exit(build(parser.parse_args().output.resolve()))
