"""Whenever a message names a line, the frame shows that line and marks it. No widget has to see to that."""

import re
from dataclasses import replace

from mlirlab.ir import Source
from mlirlab.syntax.pieces import whole
from mlirlab_widgets.panels import Panel, column
from mlirlab_widgets.panels.code import excerpt
from mlirlab_widgets.panels.layout import details


def cited_lines(panel: Panel, program: Source, in_prose: bool) -> list[int]:
    """The lines of `program` that a message points at, and with `in_prose` those that a sentence names."""
    lines: set[int] = set()
    for inner in panel.walk():
        if inner.places:
            lines |= {span.line for span in inner.places if whole(span.source).text == program.text}
        elif in_prose and not inner.numbered:
            lines |= {int(number) for number in re.findall(r"\b[Ll]ine (\d{1,9})\b", inner.text)}
    return sorted(line for line in lines if 0 <= line - program.first_line < len(program.line_starts))


def cited_sources(panel: Panel, program: Source | None) -> list[Source]:
    """`program`, and any other text that a message points into."""
    sources = {program.text: program} if program else {}
    for inner in panel.walk():
        for span in inner.places:
            sources.setdefault(whole(span.source).text, whole(span.source))
    return list(sources.values())


def with_lines_marked(panel: Panel, program: Source, lines: list[int]) -> Panel:
    """Mark the lines in each listing of `program`, and add an excerpt for those that none shows."""
    on_show = _listed(panel, program)
    if missing := [line for line in lines if _number(line) not in on_show]:
        title, cited = "The lines that are named above", excerpt(program, missing)
        has_problem = _shows_a_problem(panel)
        shown = column(cited, title=title) if has_problem else details(title, cited)
        panel = column(panel, _silent(shown))
    return _marked(panel, program, lines)


def _shows_a_problem(panel: Panel) -> bool:
    """Whether an error or a warning is in sight, and not folded away."""
    if panel.box and panel.box.get("kind") == "details":
        return False
    return bool(panel.places) or any(map(_shows_a_problem, panel.children))


def _number(line: int, classes: str = "number") -> str:
    return f'<span class="{classes}">{line}</span>'


def _listed(panel: Panel, program: Source) -> str:
    if panel.box.get("kind") == "details":
        return ""
    if panel.numbered == program.text:
        return panel.html
    return "".join(_listed(child, program) for child in panel.children)


def _marked(panel: Panel, program: Source, lines: list[int]) -> Panel:
    html = panel.html
    if panel.numbered == program.text:
        for line in lines:
            html = html.replace(_number(line), _number(line, "number cited"))
    return replace(panel, html=html, children=tuple(_marked(each, program, lines) for each in panel.children))


def _silent(panel: Panel) -> Panel:
    """A frame's plain text has no listings."""
    return replace(panel, text="", children=tuple(map(_silent, panel.children)))
