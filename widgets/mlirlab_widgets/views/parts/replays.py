"""What the widgets that show a scene share: running the versions of a program, and their races."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import mlirlab
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Module, Op, count
from mlirlab.releases import Release
from mlirlab.runtime import Race, Schedule
from mlirlab.tools.check.inputs import Call
from mlirlab.tools.scene.recording import Run
from mlirlab.tools.scene.replay import Replay, Version
from mlirlab.transforms.steps import Transformed
from mlirlab_widgets.panels import Panel, column, details, listing, note
from mlirlab_widgets.panels.captions import who
from mlirlab_widgets.panels.scene import scene

RACES_SHOWN = 3


def on_buffers(module: Module, release: int | Release) -> Transformed[Any]:
    layout = "identity-layout-map"
    return mlirlab.bufferize(
        module, release, allow_return_allocs_from_loops=True, function_boundary_type_conversion=layout
    )


def replays(
    source: Module,
    versions: Mapping[str, Module | Transformed[Any]],
    call: Call,
    schedule: Schedule,
    sees_inserts: bool = False,
) -> dict[str, Replay]:
    """Each version is judged by what `source` does with its threads one after another."""
    meaning = Run(source, call, Schedule())
    made = {label: Version.of(version) for label, version in versions.items()}
    runs = {label: Run(made[label].module, call, schedule, sees_inserts) for label in made}
    return {label: Replay(made[label], runs[label], meaning, list(runs.values())) for label in made}


def switched(made: Mapping[str, Replay], chosen: str, control: str) -> Panel:
    others = [(replay, {control: label}) for label, replay in made.items() if label != chosen]
    return scene(made[chosen], others)


def real_ir(source: Module, replay: Replay) -> Panel:
    """Folded away under a scene."""
    is_changed = replay.run.module is not source
    return details("The same in real IR", listing(replay.run.module, written=not is_changed))


def line_of(op: Op) -> str:
    return f"line {op.span.line}" if op.span else op.name


def race_note(race: Race, tone: Tone | None = "wrong") -> Panel:
    """It names lines and no ops: on buffers, the ops are not those that the learner wrote."""
    first, second = (
        f"{who(access.thread)} {'writes' if access.writes else 'reads'} it ({line_of(access.op)})"
        for access in (race.first, race.second)
    )
    element = f"`{race.buffer.name}{list(race.element)}`"
    said = note(f"**Race** on {element}: {first}, and {second}. Nothing orders the two.", tone)
    return replace(said, places=tuple(op.span for op in race.ops if op.span))


def race_verdict(replay: Replay, more: str = "") -> Panel:
    """No race is good news only if nothing else is amiss."""
    races = replay.races
    if not races:
        is_amiss = replay.run.outcome.error or replay.ending.mismatches or replay.has_undefined_output
        said = f"There is no race on these inputs, in any order of the threads.{more}"
        return note(said, None if is_amiss else "good")
    found = [race_note(race, None) for race in races[:RACES_SHOWN]]
    if all(race.is_harmless for race in races):
        said = f"Several threads write one element. On these inputs, they all store the same value.{more}"
        return column(note(said, "focus"), details("Which ops race?", *found))
    said = f"The program has {count(len(races), 'race')}, so a right result would be luck.{more}"
    return column(note(said, "wrong"), details("Which ops race?", *found))
