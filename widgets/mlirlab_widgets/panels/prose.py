"""Panels of words: notes, errors, chips, tables and lanes."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from mlirlab.diagrams.dominance import draw_dominance
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Diagnostic, Error, Span, Unsupported
from mlirlab.ir.errors import DominanceError
from mlirlab_widgets.panels.layout import picture
from mlirlab_widgets.panels.panel import (
    Click,
    Panel,
    element,
    plain_sign,
    prose,
    sign,
    titled,
    with_code_names,
)


class NotApplicable(Error):
    """The program may be fine, but it lacks what this widget shows."""


def note(text: str, tone: Tone | None = None, *, keys: Iterable[str] = ()) -> Panel:
    """A sentence or two, with `code` and **bold**. With a tone it stands out as a verdict."""
    inner = sign(tone) + element("span", prose(text))
    return Panel(element("p", inner, "note", tone=tone, keys=keys), plain_sign(tone) + text)


def say(sentence: str, tone: Tone | None = None) -> Panel:
    """One of the library's sentences as a note."""
    return note(with_code_names(sentence), tone)


def problem(error: Error | Diagnostic | str) -> Panel:
    """An error or a warning as a compiler prints it: its place, the line and a caret.

    What is no fault of the program, such as one of mlirlab's limits, is said calmly instead.
    A dominance error comes with its picture.
    """
    if isinstance(error, NotApplicable):
        return note(f"{error.message[0].upper()}{error.message[1:]}.", "muted")
    if isinstance(error, Unsupported):
        where = f", at line {error.line}" if error.span else ""
        said = f"**mlirlab stops here{where}, which is no fault of the program:** {error.message}."
        return replace(note(said, "muted"), places=_places(error))
    text = str(error) + _origin(error)
    first, _, rest = text.partition("\n")
    inner = element("div", html.escape(first), "message")
    if rest:
        inner += element("pre", html.escape(rest))
    message = element("div", inner, "problem", tone="wrong", tabindex=0)
    return Panel(message + _picture_of(error), text, places=_places(error))


def _picture_of(error: Error | Diagnostic | str) -> str:
    if not isinstance(error, DominanceError) or error.module is None:
        return ""
    try:
        return picture(draw_dominance(error.module, tree=False), prefix="refused-").html
    except Error:  # too large to draw, and the message gives the reason as well
        return ""


def _places(error: Error | Diagnostic | str) -> tuple[Span, ...]:
    if isinstance(error, str):
        return ()
    return tuple(each.span for each in [error, *getattr(error, "notes", ())] if each.span)


def _origin(error: Error | Diagnostic | str) -> str:
    """An op that a pass has made keeps the place of the op that it came from."""
    if isinstance(error, str) or error.span is None:
        return ""
    named = re.match(r"'\w+\.([\w.]+)'", error.message)
    if not named or named[1] in error.span.text + error.span.excerpt():
        return ""
    return f"\nnote: {named[0]} is not written there; it is part of what line {error.span.line} becomes"


def chip(
    text: str, tone: Tone | None = None, *, keys: Iterable[str] = (), click: Click | None = None
) -> Panel:
    """A short label, for a table, a lane or a tight row. With a `click` it is a button."""
    inner = sign(tone) + prose(text)
    tag = "button" if click else "span"
    return Panel(element(tag, inner, "chip", tone=tone, keys=keys, click=click), plain_sign(tone) + text)


def legend(meanings: Mapping[Tone, str]) -> Panel:
    """What each colour and sign means in this widget."""
    entries = (element("span", sign(tone) + prose(text)) for tone, text in meanings.items())
    return Panel(element("div", "".join(entries), "legend"))


def table(head: Sequence[str], rows: Iterable[Sequence[object]], *, title: str = "") -> Panel:
    """Each cell is a chip, a note, or anything that prints."""
    cells = [[_as_panel(cell) for cell in row] for row in rows]
    top = element("tr", "".join(element("th", prose(name), scope="col") for name in head))
    body = "".join(element("tr", "".join(element("td", cell.html) for cell in row)) for row in cells)
    text = "\n".join(" | ".join(row) for row in [head, *([cell.text for cell in row] for row in cells)])
    scrolling = element("div", element("table", top + body), "table scrolls", tabindex=0)
    return titled(title, Panel(scrolling, text))


def lanes(rows: Mapping[str, Sequence[Panel | None]], *, title: str = "") -> Panel:
    """A lane for each thread, with time running to the right. None is a moment in which it waits."""
    length = max(map(len, rows.values()), default=0)
    body, lines = "", []
    for name, chips in rows.items():
        cells = [*chips, *[None] * (length - len(chips))]
        slots = "".join(element("td", cell.html if cell else "") for cell in cells)
        body += element("tr", element("th", prose(name), scope="row") + slots)
        lines.append(f"{name}: {' | '.join(cell.text if cell else '-' for cell in cells)}")
    inner = element("div", element("table", body), "lanes scrolls", tabindex=0)
    return titled(title, Panel(inner, "\n".join(lines)))


def _as_panel(cell: object) -> Panel:
    return cell if isinstance(cell, Panel) else Panel(prose(str(cell)), str(cell))


def footnote(text: str) -> Panel:
    return Panel(element("div", prose(text), "footnote"), text)
