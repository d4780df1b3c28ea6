"""The parts of the book that are computed from the code and the lessons, as Markdown."""

from __future__ import annotations

import argparse
import importlib
import inspect
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlirlab
import mlirlab_widgets
from mlirlab.bounds import Limits
from mlirlab.cli.lab import lessons
from mlirlab.cli.main import COMMANDS
from mlirlab.diagrams.graph import Graph, Line
from mlirlab.diagrams.palette import PALETTE
from mlirlab.ir import DEFINITIONS, Port

METADATA_VERSION = 1


@dataclass(frozen=True)
class Lesson:
    """What a notebook says of itself in its first heading and under `mlirlab` in its metadata."""

    name: str
    title: str
    summary: str
    minutes: int | None
    needs: list[str]

    @property
    def link(self) -> str:
        return f"[{self.title}](/lessons/{self.name}.ipynb)"


def read_lesson(path: Path) -> Lesson:
    notebook = json.loads(path.read_text(encoding="utf-8"))
    facts = notebook["metadata"].get("mlirlab", {})
    heading = re.match(r"# (.+)", "".join(notebook["cells"][0]["source"]))
    if not heading or facts.get("version") != METADATA_VERSION or "summary" not in facts:
        raise SystemExit(f"{path} needs a title and `mlirlab` metadata; see book/manual/writing-a-lesson.md")
    needs = facts.get("needs", [])
    if unknown := set(needs) - {lesson.stem for lesson in lessons()}:
        raise SystemExit(f"{path} needs lessons that do not exist: {', '.join(sorted(unknown))}")
    return Lesson(path.stem, heading[1], facts["summary"], facts.get("minutes"), needs)


def lesson_map() -> str:
    known = {path.stem: read_lesson(path) for path in lessons()}
    graph = Graph()
    nodes = {
        name: graph.node([Line(lesson.title, bold=True), Line(_time(lesson), faint=True)], style="rounded")
        for name, lesson in known.items()
    }
    rows = []
    for lesson in known.values():
        for need in lesson.needs:
            graph.edge(nodes[need], nodes[lesson.name], minlen="2")
        needs = ", ".join(known[need].link for need in lesson.needs) or "nothing"
        rows.append([lesson.link, lesson.summary, _time(lesson), needs])
    svg = graph.finish(
        "The lessons, each with arrows from those it builds on. The table says the same."
    ).inline_svg()
    picture = f'```{{raw}} html\n<div style="overflow-x:auto;text-align:center">{svg}</div>\n```\n\n'
    return picture + _table(["Lesson", "What you see", "Time", "Builds on"], rows)


def _time(lesson: Lesson) -> str:
    return f"{lesson.minutes} minutes" if lesson.minutes else "open-ended"


def supported_ops() -> str:
    mlirlab.parse("")  # loads the dialects
    dialects = defaultdict(list)
    for name, definition in sorted(DEFINITIONS.items()):
        ports = (", ".join(_ports(group.items())) for group in (definition.operands, definition.results))
        row = [f"`{name}`", *ports, ", ".join(f"`{attribute}`" for attribute in definition.properties)]
        dialects[name.partition(".")[0]].append(row)
    head = ["Op", "Operands", "Results", "Attributes"]
    return "\n".join(f"## {dialect}\n\n{_table(head, rows)}" for dialect, rows in dialects.items())


def _ports(ports: Iterable[tuple[str, Port]]) -> list[str]:
    return [f"`{name}`{ {'optional': '?', 'many': '…'}.get(port.count, '') }" for name, port in ports]


def palette() -> str:
    swatch = '<span style="background:{0.hex};color:#000;padding:0 .5em;border-radius:4px">{0.sign}</span>'
    rows = [[swatch.format(colour), f"`{tone}`", colour.meaning] for tone, colour in PALETTE.items()]
    return _table(["Sign", "Tone", "Meaning"], rows)


def limits() -> str:
    source = inspect.getsource(Limits)
    fields = re.findall(r'(\w+): int = (\S+)\s+"""(.*?)\."""', source)
    return _table(["Limit", "Default", "Counts"], [[f"`{n}`", f"{int(v):,}", text] for n, v, text in fields])


def commands() -> str:
    sections = []
    for name, (module, summary) in COMMANDS.items():
        parser = argparse.ArgumentParser(
            f"mlirlab {name}",
            add_help=False,
            formatter_class=lambda prog: argparse.HelpFormatter(prog, width=96),
        )
        importlib.import_module(f"mlirlab.cli.{module}").add_arguments(parser)
        sections.append(
            f"## mlirlab {name}\n\n{summary[0].upper()}{summary[1:]}.\n\n```text\n{parser.format_help()}```\n"
        )
    return "\n".join(sections)


def python_api() -> str:
    sections = []
    for package in (mlirlab, mlirlab_widgets, mlirlab_widgets.panels):
        sections.append(f"## {package.__name__}\n")
        public = {name: getattr(package, name) for name in package.__all__ if not name.startswith("_")}
        sections += [
            _entry(name, thing, "###") for name, thing in public.items() if not inspect.ismodule(thing)
        ]
    return "\n".join(sections)


def _entry(name: str, thing: Any, level: str) -> str:
    """A name with its signature and docstring, and for a class its documented members."""
    call = f"```python\n{name}{_signature(thing)}\n```\n\n" if callable(thing) else ""
    text = f"{level} `{name}`\n\n{call}{inspect.getdoc(thing) or ''}\n"
    for member_name, member in vars(thing).items() if inspect.isclass(thing) else ():
        is_member = inspect.isfunction(member) or isinstance(member, property)
        if is_member and member.__doc__ and not member_name.startswith("_"):
            call = _signature(member) if callable(member) else ""
            text += f"\n`.{member_name}{call}`\n: {' '.join(member.__doc__.split())}\n"
    return text


def _signature(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def _table(head: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


PARTS = {
    "palette": palette,
    "limits": limits,
    "lesson-map": lesson_map,
    "supported-ops": supported_ops,
    "commands": commands,
    "python-api": python_api,
}
"""A page asks for one of these with a line such as `<!-- generated: commands -->`."""
