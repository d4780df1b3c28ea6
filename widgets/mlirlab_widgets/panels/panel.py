"""What every panel is, and the few helpers that write its HTML."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from mlirlab.diagrams.palette import PALETTE, Tone
from mlirlab.ir import Span
from mlirlab_widgets import frontend

Click: TypeAlias = Mapping[str, object]
"""New values for some controls. None puts a control back to its default."""


@dataclass(frozen=True, repr=False)
class Panel:
    """Either a piece of HTML, or a box of other panels. `text` is the same in plain words."""

    html: str = ""
    text: str = ""
    children: tuple[Panel, ...] = ()
    box: Mapping[str, Any] = field(default_factory=dict)
    """For a box: its `kind`, and whatever that kind needs."""
    numbered: str = ""
    """For a listing: the whole text whose line numbers it shows."""
    places: tuple[Span, ...] = ()
    """For an error or a warning: where it points."""

    def walk(self) -> Iterator[Panel]:
        yield self
        for child in self.children:
            yield from child.walk()

    def clicks(self) -> list[dict[str, str | None]]:
        """Everything that clicking in this panel can ask for."""
        found = (text for panel in self.walk() for text in re.findall(r' data-set="([^"]*)"', panel.html))
        return [json.loads(html.unescape(text)) for text in dict.fromkeys(found)]

    def __repr__(self) -> str:
        return "\n".join(panel.text for panel in self.walk() if panel.text)

    def data(self) -> Any:
        """The panel as JSON."""
        if self.box:
            return {**self.box, "children": [child.data() for child in self.children]}
        return self.html

    def _repr_html_(self) -> str:
        frame = {"title": "", "state": {}, "controls": [], "root": self.data()}
        return frontend.player(frontend.pack([frame], {"{}": 0}), repr(self)) + frontend.small_script()


def as_state(click: Click) -> dict[str, str | None]:
    """Controls hold text, so that Python and the browser agree on when two states are the same."""
    return {name: None if value is None else str(value) for name, value in click.items()}


def element(
    tag: str,
    inner: str,
    classes: str = "",
    *,
    tone: Tone | None = None,
    keys: Iterable[str] = (),
    click: Click | None = None,
    **attributes: object,
) -> str:
    """One HTML element. `inner` is HTML already; everything else is escaped here."""
    given = {
        "class": f"{classes} {tone or ''}".strip(),
        "data-keys": " ".join(keys),
        "data-set": json.dumps(as_state(click)) if click else "",
    } | {name.replace("_", "-"): value for name, value in attributes.items()}
    written = "".join(f' {name}="{html.escape(str(value))}"' for name, value in given.items() if value != "")
    return f"<{tag}{written}>{inner}</{tag}>"


def sign(tone: Tone | None) -> str:
    """The tone's sign, so that colour is never the only signal."""
    if tone is None:
        return ""
    return element("i", PALETTE[tone].sign, "sign", tone=tone, title=PALETTE[tone].meaning)


def plain_sign(tone: Tone | None) -> str:
    return f"[{PALETTE[tone].sign}] " if tone else ""


def prose(text: str) -> str:
    """Text as HTML, with `code` in backticks and **bold** between double stars."""
    return re.sub(r"`([^`]+)`|\*\*(.+?)\*\*", _marked_up, html.escape(text))


def _marked_up(match: re.Match[str]) -> str:
    return f"<code>{match[1]}</code>" if match[1] else f"<b>{prose(html.unescape(match[2]))}</b>"


def with_code_names(text: str) -> str:
    """One of the library's sentences, with its `%values` put in backticks for `prose`."""
    return re.sub(r"(`[^`]*`)|(%[\w$#]+(?:[.-]\w+)*)", lambda match: match[1] or f"`{match[2]}`", text)


def titled(title: str, panel: Panel) -> Panel:
    if not title:
        return panel
    heading = Panel(element("div", prose(title), "title"), f"{title}:")
    return Panel(children=(heading, panel), box={"kind": "titled"})


def editable(source: str | None, *panels: Panel) -> Panel:
    """While the learner edits the source control of that name, its editor takes the place of `panels`."""
    return Panel(children=panels, box={"kind": "editor", "name": source}) if source else panels[0]
