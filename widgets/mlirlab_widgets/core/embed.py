"""Widgets with no kernel: their frames are computed ahead and packed into the page."""

from __future__ import annotations

import base64
import gzip
import html
import json
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mlirlab_widgets.core import assets
from mlirlab_widgets.core.controls import State, moves
from mlirlab_widgets.panels import Panel

if TYPE_CHECKING:
    from mlirlab_widgets.core.widget import Frame, Widget

VERSION = 1
"""Of the packed frames. A page carries the script that reads them."""


@dataclass(frozen=True)
class Recording:
    """The frames that a widget's controls can reach."""

    frames: list[Frame]
    leads_to: dict[str, int]
    """From each state that the browser may ask for, as JSON, to the number of its frame."""
    complete: bool
    """False if `frame_limit` cut the search short. The page then says which states need the lab."""


def record(widget: Widget) -> Recording:
    """Try every move from every frame, breadth first."""
    frames: list[Frame] = []
    leads_to: dict[str, int] = {}
    waiting: deque[State] = deque([{}])
    asked = {_key({})}
    while waiting:
        state = waiting.popleft()
        if _key(state) in leads_to:
            continue
        frame = widget.render(state, live=False)
        if _key(frame.state) not in leads_to:  # several requests can settle on one frame
            if len(frames) == widget.frame_limit:
                return Recording(frames, leads_to, complete=False)
            leads_to[_key(frame.state)] = len(frames)
            frames.append(frame)
            for move in [
                move for control in frame.controls for move in moves(control)
            ] + frame.panel.clicks():
                wanted = {name: value for name, value in (frame.state | move).items() if value is not None}
                if _key(wanted) not in asked:
                    asked.add(_key(wanted))
                    waiting.append(wanted)
        leads_to[_key(state)] = leads_to[_key(frame.state)]
    return Recording(frames, leads_to, complete=True)


def _key(state: Mapping[str, str]) -> str:
    return json.dumps(state, sort_keys=True)


def pack(recording: Recording) -> str:
    """The frames as compressed JSON, in which a panel or control that recurs is stored once."""
    numbers: dict[str, int] = {}

    def store(piece: Any) -> int:
        return numbers.setdefault(json.dumps(piece), len(numbers))

    frames = [frame.data(store) for frame in recording.frames]
    data = {
        "version": VERSION,
        "frames": frames,
        "pieces": list(map(json.loads, numbers)),
        "states": [[json.loads(state), number] for state, number in recording.leads_to.items()],
    }
    return base64.b64encode(gzip.compress(json.dumps(data, separators=(",", ":")).encode(), mtime=0)).decode()


def fragment(widget: Widget) -> str:
    """An element that `script` brings to life. Until then, and in a search index, it is plain text."""
    recording = record(widget)
    return (
        f'<mlirlab-frames data-frames="{pack(recording)}" data-complete="{str(recording.complete).lower()}">'
        f'<pre style="white-space:pre-wrap">{html.escape(repr(recording.frames[0]))}</pre></mlirlab-frames>'
    )


def script() -> str:
    return f'<script type="module">{assets.module()}</script>'


def page(title: str, *parts: Widget | Panel | str) -> str:
    """One self-contained HTML file of widgets and panels. A string is a heading."""
    from mlirlab_widgets.core.widget import Figure

    body = "".join(
        f"<h2>{html.escape(part)}</h2>"
        if isinstance(part, str)
        else fragment(Figure(part) if isinstance(part, Panel) else part)
        for part in parts
    )
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"<title>{html.escape(title)}</title><style>:root{{color-scheme:light dark}}"
        "body{font:16px/1.5 system-ui,sans-serif;max-width:76rem;margin:2rem auto;padding:0 1rem}"
        "h1{font-size:1.5rem;overflow-wrap:anywhere}h2{font-size:1.15rem;margin-top:2rem}</style></head>"
        f"<body><main><h1>{html.escape(title)}</h1>{body}</main>{script()}</body></html>\n"
    )
