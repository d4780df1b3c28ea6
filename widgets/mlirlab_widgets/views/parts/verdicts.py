"""What `mlirlab.check` found, as a scene."""

from typing import Any

from mlirlab.interfaces.semantics.constants import with_made_up_constants
from mlirlab.ir import Module, count
from mlirlab.runtime import Schedule
from mlirlab.runtime.arguments import functions
from mlirlab.scene.pairing import Pairing
from mlirlab.scene.replay import Replay, Version
from mlirlab.tools.check.inputs import Call
from mlirlab.tools.check.verdicts import Counterexample, Verdict
from mlirlab.tools.scenes import run_of
from mlirlab.transforms.steps import Transformed
from mlirlab_widgets.panels import Mark, Panel, column, grid, note, problem, row
from mlirlab_widgets.panels.prose import say
from mlirlab_widgets.panels.scene import race_note, scene
from mlirlab_widgets.views.parts.inputs import shown_arguments


def verdict_panel(before: Module, after: Module | Transformed[Any], verdict: Verdict) -> Panel:
    """The verdict in a sentence, and the run that goes wrong."""
    found = verdict.counterexample
    version = Version.of(after)
    if found is None:
        caveats = (say(f"Note: {caveat}.", "muted") for caveat in verdict.notes)
        if verdict.doubt:
            return column(note(f"It is not cleared, because {verdict.doubt}.", "focus"), *caveats)
        is_cleared = not verdict.harmless_races and str(before) != str(version.module)
        said = note(f"No difference in {count(verdict.runs, 'run')}.", "good" if is_cleared else None)
        return column(said, *caveats)
    headline = found.headline().replace("the second program", "the new program")
    shown: list[Panel | None] = []
    if found.kind != "race":
        shown.append(say(f"{headline[0].upper()}{headline[1:]}.", "wrong"))
    if found.race:
        shown.append(race_note(found.race))
    replay = _replay(before, version, found)
    if replay:
        shown.append(scene(replay))
    elif found.wrong is not None:
        actual = grid(found.actual, marks=[Mark(found.wrong, "wrong")], title="Actual")
        shown.append(row(grid(found.expected, title="Expected"), actual, tight=True))
    if found.error and not (replay and replay.run.outcome.error):
        shown.append(problem(found.error))
    shown += [say(f"In this run, {circumstance}.", "muted") for circumstance in found.circumstances]
    return column(*shown, shown_arguments(before, found.function, found.arguments))


def _replay(before: Module, version: Version, found: Counterexample) -> Replay | None:
    """None if a scene cannot repeat the run, or does not show what was found, as with a tolerance."""
    first, second = (with_made_up_constants(module)[0] for module in (before, version.module))
    name = found.function if found.function in functions(second) else next(iter(functions(second)))
    if found.circumstances or len(functions(second)[name].body.arguments) != len(found.arguments):
        return None
    meaning = run_of(Call(found.function, found.arguments), first, Schedule())
    run = run_of(Call(name, found.arguments), second, found.schedule)
    replay = Replay(version, run, meaning, Pairing([first, second]))
    if found.wrong is not None and not any(output.is_wrong for output in replay.ending.outputs):
        return None
    return None if replay.is_cleared else replay
