"""The map of the lessons, made from what each notebook says of itself."""

from __future__ import annotations

import json
import re
import textwrap
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from mlirlab.classroom.course import lessons
from mlirlab.diagrams.graph import Graph, Line

METADATA_VERSION = 1
PARTS = {0: "See it", 10: "Use it", 13: "Build it"}
"""By the number of the lesson that each starts with."""


@dataclass(frozen=True)
class Lesson:
    """What a notebook says of itself in its first heading and under `mlirlab` in its metadata."""

    name: str
    title: str
    summary: str
    minutes: int | None
    needs: list[str]
    exercises: list[str]
    """The ids of their answer cells."""

    @property
    def numbered(self) -> str:
        return f"{int(self.name.partition('-')[0])}. {self.title}"

    @property
    def part(self) -> str:
        return PARTS[max(first for first in PARTS if first <= int(self.name.partition("-")[0]))]

    @property
    def time(self) -> str:
        return f"{self.minutes} minutes" if self.minutes else "open-ended"

    def link(self, text: str) -> str:
        return f"[{text}](/lessons/{self.name}.ipynb)"


def read_lesson(path: Path) -> Lesson:
    notebook = json.loads(path.read_text(encoding="utf-8"))
    facts = notebook["metadata"].get("mlirlab", {})
    heading = re.match(r"# (.+)", "".join(notebook["cells"][0]["source"]))
    if not heading or facts.get("version") != METADATA_VERSION or "summary" not in facts:
        raise SystemExit(f"{path} needs a title and `mlirlab` metadata; see book/manual/writing-a-lesson.md")
    needs = facts.get("needs", [])
    if unknown := set(needs) - {lesson.stem for lesson in lessons() if lesson.name < path.name}:
        raise SystemExit(f"{path} needs lessons that do not come before it: {', '.join(sorted(unknown))}")
    exercises = [cell["id"] for cell in notebook["cells"] if cell["id"].startswith("answer-")]
    return Lesson(path.stem, heading[1], facts["summary"], facts.get("minutes"), needs, exercises)


def lesson_map() -> str:
    known = {path.stem: read_lesson(path) for path in lessons()}
    entries: list[str] = []
    for lesson in known.values():
        if (heading := f"## {lesson.part}\n") not in entries:
            entries.append(heading)
        needs = ", ".join(known[need].link(known[need].title) for need in lesson.needs) or "nothing"
        cells = " ".join(lesson.exercises)
        progress = f'<span class="solved" data-lesson="{lesson.name}" data-cells="{cells}"></span>'
        entries.append(
            f"{lesson.link(lesson.numbered)}\n: {lesson.summary}\n\n"
            f"  {{.faint}}\n  {lesson.time.capitalize()}. Builds on {needs}. {progress}\n"
        )
    pictures = (
        f'<div class="lesson-map wide">{_picture(known, in_a_column=False)}</div>'
        f'<div class="lesson-map narrow">{_picture(known, in_a_column=True)}</div>'
    )
    return "\n".join([f"```{{raw}} html\n{pictures}\n```\n", *entries])


def _picture(known: dict[str, Lesson], in_a_column: bool) -> str:
    """A box for each lesson that links to it. An arrow that follows from others is left out.

    In one column it fits a phone, and its arrows only give the order.
    """
    graph, nodes = Graph(), {}
    behind: dict[str, set[str]] = {}
    for name, lesson in known.items():
        title = textwrap.wrap(lesson.numbered, 18)
        lines = [*(Line(part, bold=True) for part in title), Line(lesson.time, faint=True)]
        nodes[name] = graph.node(lines, style="rounded", href=f"lessons/{name}.html", tooltip=lesson.title)
        implied = {earlier for need in lesson.needs for earlier in behind[need]}
        behind[name] = implied | set(lesson.needs)
        for need in [] if in_a_column else sorted(set(lesson.needs) - implied):
            graph.edge(nodes[need], nodes[name], minlen="2")
    if in_a_column:
        for upper, lower in pairwise(nodes.values()):
            graph.edge(upper, lower)
    words = "The lessons, in an order in which you can take them. The list below says what each builds on."
    return graph.finish(words).inline_svg().replace("xlink:", "").replace('role="img"', 'role="group"')
