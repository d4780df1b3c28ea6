"""What `mlirlab.check` or `mlirlab.check_pass` found, as a scene."""

from functools import partial
from typing import Any

from mlirlab.ir import Module, count
from mlirlab.runtime import Schedule
from mlirlab.scene.replay import Version, replays
from mlirlab.tools.check.inputs import make_call
from mlirlab.tools.check.verdicts import Verdict, as_old_and_new
from mlirlab.tools.check_pass.verdict import PassVerdict
from mlirlab.tools.scenes import replay_of, run_of
from mlirlab.transforms.steps import Transformed
from mlirlab_widgets.panels import Mark, Panel, code, column, details, diff, grid, note, picture, problem, row
from mlirlab_widgets.panels.prose import say
from mlirlab_widgets.panels.scene import race_note, scene
from mlirlab_widgets.views.parts.inputs import numbers_given, shown_arguments


def verdict_panel(
    before: Module, after: Module | Transformed[Any], verdict: Verdict, blame: str = ""
) -> Panel:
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
    headline = as_old_and_new(found.headline())
    replay = replay_of(found, before, version)
    if replay and not replay.run.touches and (found.wrong is None or found.wrong.ndim == 0):
        replay = None  # no array has a part in it, so a scene would be empty
    shown: list[Panel | None] = []
    if found.kind != "race":
        shown.append(say(f"{headline[0].upper()}{headline[1:]}.", "wrong"))
    if found.race:
        shown.append(race_note(found.race, names_threads=not replay))  # the scene may open on other threads
    shown.append(numbers_given(before, found.function, found.arguments))
    if replay:
        replay.blame = blame
        shown.append(scene(replay))
    elif found.wrong is not None:
        actual = grid(found.actual, marks=[Mark(found.wrong, "wrong")], title="Actual")
        shown.append(row(grid(found.expected, title="Expected"), actual, tight=True))
    if blame and not replay:
        shown.append(note(blame, "wrong"))
    if found.error and not (replay and replay.run.outcome.error):
        shown.append(problem(found.error))
    shown += [say(f"In this run, {circumstance}.", "muted") for circumstance in found.circumstances]
    return column(*shown, shown_arguments(before, found.function, found.arguments))


def pass_panel(verdict: PassVerdict, with_headline: bool = True) -> Panel:
    """The small program on which a pass goes wrong, what the pass makes of it, and how that runs."""
    shown: list[Panel | None] = []
    if with_headline:
        shown.append(
            note(verdict.headline, "good" if verdict.ok else "wrong" if verdict.program else "focus")
        )
    shown += [say(f"Note: {caveat}.", "muted") for caveat in verdict.notes]
    if verdict.program is None:
        return column(*shown)
    before = str(verdict.program)
    after = str(verdict.result.module) if verdict.result else before
    if verdict.error:
        shown.append(
            note(verdict.error.message, "focus") if verdict.is_goal_missed else problem(verdict.error)
        )
    if verdict.final and verdict.counterexample:
        shown.append(verdict_panel(verdict.program, verdict.final, verdict, verdict.blame))
    if diagram := verdict.dominance_picture():
        shown.append(picture(diagram))
    if after != before:
        shown.append(diff(before, after, title="What the pass makes of it"))
    title, names_a_line = "The program, before the pass", any(it.places for it in column(*shown).walk())
    if after == before or names_a_line:
        return column(*shown, code(before, title=title))
    return column(*shown, details(title, code(before)))


def demonstration_panel(before: Module, after: Transformed[Any]) -> Panel:
    """One run of what a pass has made, on made-up inputs."""
    (replay,) = replays(
        before, {"": Version.of(after)}, partial(run_of, make_call(before)), Schedule()
    ).values()
    changes = details("What your pass makes of this program", code(str(after.module)))
    return column(note("This is a program after your code has worked on it."), scene(replay), changes)
