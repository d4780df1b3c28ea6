"""What `mlirlab.check` found, as a scene."""

from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.constants import with_made_up_constants
from mlirlab.interfaces.semantics.numbers import unequal
from mlirlab.ir import Module, count
from mlirlab.runtime import Schedule
from mlirlab.runtime.arguments import functions
from mlirlab.tools.check.inputs import Call
from mlirlab.tools.check.verdicts import Verdict
from mlirlab.tools.scene.recording import Run
from mlirlab.tools.scene.replay import Replay, Version
from mlirlab.transforms.steps import Transformed
from mlirlab_widgets.panels import Mark, Panel, column, grid, note, problem, row
from mlirlab_widgets.panels.prose import say
from mlirlab_widgets.panels.scene import scene
from mlirlab_widgets.views.parts.inputs import shown_arguments
from mlirlab_widgets.views.parts.replays import race_note


def verdict_panel(before: Module, after: Module | Transformed[Any], verdict: Verdict) -> Panel:
    """The verdict in a sentence, and the run that goes wrong."""
    found = verdict.counterexample
    if found is None:
        caveats = (say(f"Note: {caveat}.", "muted") for caveat in verdict.notes)
        return column(note(f"No difference in {count(verdict.runs, 'run')}.", "good"), *caveats)
    version = Version.of(after)
    first, second = (with_made_up_constants(module)[0] for module in (before, version.module))
    name = found.function if found.function in functions(second) else next(iter(functions(second)))
    meaning = Run(first, Call(found.function, found.arguments), Schedule())
    run = Run(second, Call(name, found.arguments), found.schedule)
    races = [found.race] if found.race and second is version.module else []
    replay = Replay(version, run, meaning, races=races)
    shown = [scene(replay), None if run.outcome.error or not found.error else problem(found.error)]
    is_in_the_scene = any(output.wrong for output in replay.outputs)  # a global is not, nor is rounding
    if found.wrong is not None and not is_in_the_scene:
        actual = grid(found.actual, marks=[Mark(found.wrong, "wrong")], title="Actual")
        shown = [row(grid(found.expected, title="Expected"), actual, tight=True)]
    headline = found.headline().replace("the second program", "the new program")
    said = race_note(found.race) if found.race else say(f"{headline[0].upper()}{headline[1:]}.", "wrong")
    return column(said, *shown, shown_arguments(before, found.function, found.arguments))


def differs(expected: Any, actual: Any) -> Any:
    """Where a defined element has become another number, or undefined."""
    if np.shape(expected) != np.shape(actual):
        return np.ones(np.shape(actual), bool)
    changed = unequal(np.ma.getdata(expected), np.ma.getdata(actual)) | np.ma.getmaskarray(actual)
    return np.asarray(changed & ~np.ma.getmaskarray(expected))
