"""Builds the book from the pages in `book/` and the lessons in `notebooks/`, with warnings as errors."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat

from book.tools.generated import PARTS, read_lesson
from mlirlab.cli.lab import lessons
from mlirlab_widgets.widget import EMBED

BOOK = Path(__file__).resolve().parent.parent

FIRST_IN_MANUAL = [
    *("install", "commands", "python-api", "bufferization", "tiling", "gpu", "running", "diagrams"),
    *("supported-ops", "limits", "differences", "figures", "architecture", "adding-an-op"),
]
"""The other pages of `manual/` follow these, by name."""

LAB_HINT = (
    "{{.lab-hint}}\n{time}Every switch, slider and picture on this page works as it is. "
    "To edit the programs too, [open the lesson in the lab](../manual/install.md)."
)


def gather(source: Path) -> None:
    """Sphinx wants all sources in one folder, so copy them there."""
    shutil.copytree(
        BOOK, source, ignore=shutil.ignore_patterns("_build", "tools", "*.py", "__pycache__", ".*")
    )
    for page in source.rglob("*.md"):
        text = page.read_text(encoding="utf-8").replace("../notebooks/", "lessons/")
        text = re.sub(
            r"^<!-- generated: (\S+) -->$", lambda match: PARTS[match[1]](), text, flags=re.MULTILINE
        )
        page.write_text(text, encoding="utf-8")
    (source / "lessons").mkdir()
    for path in lessons():
        nbformat.write(with_lab_hint(path), source / "lessons" / path.name)
    (source / "_toc.yml").write_text(json.dumps(contents(source)), encoding="utf-8")  # JSON is YAML too


def with_lab_hint(path: Path) -> nbformat.NotebookNode:
    notebook: nbformat.NotebookNode = nbformat.read(path, as_version=4)
    minutes = read_lesson(path).minutes
    title, _, rest = notebook.cells[0].source.partition("\n")
    hint = LAB_HINT.format(time=f"About {minutes} minutes. " if minutes else "")
    notebook.cells[0].source = f"{title}\n\n{hint}\n{rest}"
    return notebook


def contents(source: Path) -> dict[str, object]:
    found = sorted(page.stem for page in (source / "manual").glob("*.md"))
    parts = {
        "Lessons": ["lesson-map", *(f"lessons/{path.stem}" for path in lessons()), "glossary"],
        "Manual": [f"manual/{name}" for name in dict.fromkeys(FIRST_IN_MANUAL + found)],
    }
    chapters = [
        {"caption": name, "chapters": [{"file": file} for file in files]} for name, files in parts.items()
    ]
    return {"format": "jb-book", "root": "index", "parts": chapters}


def build(output: Path) -> int:
    """The pages land in `output/_build/html`."""
    source = output / "_build" / "source"
    shutil.rmtree(output / "_build", ignore_errors=True)
    gather(source)
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", str(source)]
    options = ["--warningiserror", "--keep-going", "--nitpick", "--quiet", "--path-output", str(output)]
    return subprocess.run(
        command + options, cwd=BOOK.parent, env=os.environ | {EMBED: "1"}, check=False
    ).returncode


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python tasks.py book", description=__doc__)
    parser.add_argument("--output", type=Path, default=BOOK, help="build into OUTPUT/_build/html")
    sys.exit(build(parser.parse_args().output.resolve()))
