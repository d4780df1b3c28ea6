"""Widgets with no kernel: their frames are computed ahead and packed into the page."""

import json
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

from mlirlab_widgets import frontend
from mlirlab_widgets.core.controls import State, moves
from mlirlab_widgets.core.frames import Frame, Renderer


@dataclass(frozen=True)
class Recording:
    """The frames that a widget's controls can reach."""

    frames: list[Frame]
    leads_to: dict[str, int]
    """From each state that the browser may ask for, as JSON, to the number of its frame."""
    complete: bool
    """False if `frame_limit` cut the search short. The page then says which states need the lab."""


def record(widget: Renderer) -> Recording:
    """Try every move from every frame, breadth first."""
    frames: list[Frame] = []
    leads_to: dict[str, int] = {}
    waiting: deque[State] = deque([{}])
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
            for move in chain(*map(moves, frame.controls), frame.panel.clicks()):
                waiting.append({name: new for name, new in (frame.state | move).items() if new is not None})
        leads_to[_key(state)] = leads_to[_key(frame.state)]
    return Recording(frames, leads_to, complete=True)


def _key(state: Mapping[str, str]) -> str:
    return json.dumps(state, sort_keys=True)


def pack(recording: Recording) -> str:
    return frontend.pack([frame.data() for frame in recording.frames], recording.leads_to)


def fragment(widget: Renderer) -> str:
    """The widget as an element that the front end's script brings to life."""
    recording = record(widget)
    return frontend.player(pack(recording), repr(recording.frames[0]), complete=recording.complete)
