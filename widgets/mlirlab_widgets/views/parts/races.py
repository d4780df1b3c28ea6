"""Threads and their races, in words."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Op
from mlirlab.runtime import Race, ThreadId
from mlirlab_widgets.panels import Panel, note


def line_of(op: Op) -> str:
    return f"line {op.span.line}" if op.span else op.name


def who(thread: ThreadId) -> str:
    """A block or a thread by its number, in which x runs fastest."""
    names = [f"{kind} {number}" for kind, number in zip(thread.kinds, thread.path, strict=True)]
    return " of ".join(reversed(names))


def race_note(race: Race, name: Callable[[ThreadId], str] = who, tone: Tone | None = "wrong") -> Panel:
    """It names lines and no ops: on buffers, the ops are not those that the learner wrote."""
    first, second = (
        f"{name(access.thread)} {'writes' if access.writes else 'reads'} it ({line_of(access.op)})"
        for access in (race.first, race.second)
    )
    element = f"`{race.buffer.name}{list(race.element)}`"
    said = note(f"**Race** on {element}: {first}, and {second}. Nothing orders the two.", tone)
    return replace(said, places=tuple(op.span for op in race.ops if op.span))
