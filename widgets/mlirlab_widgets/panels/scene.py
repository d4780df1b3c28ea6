"""A judged run as a panel: the figure that `static/scene.js` plays, and the verdicts under it."""

import html
import json
from collections.abc import Sequence
from dataclasses import replace

from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Op, count
from mlirlab.runtime import Race
from mlirlab.runtime.asynchrony import UNSEEN
from mlirlab.scene.captions import ending_text, who
from mlirlab.scene.picture import Line, Picture
from mlirlab.scene.replay import Replay
from mlirlab_widgets.panels.layout import column, details
from mlirlab_widgets.panels.panel import Click, Panel, element, prose
from mlirlab_widgets.panels.prose import footnote, note, problem

RACES_SHOWN = 3


def scene(replay: Replay, others: Sequence[tuple[Replay, Click]] = (), at_end: bool = False) -> Panel:
    """`others` are the versions that a switch leads to. The scene opens where one of them goes wrong."""
    picture = Picture(replay, [other for other, _ in others], at_end)
    said = picture.steps[picture.at - 1]["caption"] if picture.at else "Nothing has run yet."
    steps = [step | {"caption": prose(step["caption"])} for step in picture.steps]
    data = picture.data() | {"steps": steps, "follows": at_end}
    listing = "".join(element("div", _marked(line), data_line=n) for n, line in enumerate(picture.lines))
    inner = element("div", prose(said), "caption", aria_live="polite")
    inner += element("pre", listing, "summary", tabindex=0)
    inner += "".join(element("span", "", "drop", click=click, hidden="hidden") for _, click in others)
    figure = element("figure", inner, "scene", data_scene=json.dumps(data, separators=(",", ":")))
    first, last = picture.start + 1, picture.start + len(steps)
    left_out = footnote(f"The slider has steps {first:,} to {last:,} of a longer run.")
    is_cut = picture.start or not picture.is_whole or replay.run.is_cut
    return column(Panel(figure, said), left_out if is_cut else None, verdict(replay))


def _marked(line: Line) -> str:
    """Marked words that have only spaces between them get one mark."""
    pieces: list[str] = []
    position = 0
    for columns in line.marked:
        between = line.text[position : columns.start]
        if pieces and not between.strip():
            pieces[-1] = pieces[-1].removesuffix("</mark>") + between
        else:
            pieces.append(f"{html.escape(between)}<mark>")
        pieces.append(f"{html.escape(line.text[columns.start : columns.stop])}</mark>")
        position = columns.stop
    return "".join([*pieces, html.escape(line.text[position:])])


def verdict(replay: Replay) -> Panel | None:
    """How the run ends. Right numbers get a tick only if the run is cleared."""
    if error := replay.run.outcome.error:
        return problem(error)
    if replay.meaning.outcome.error:
        return note("The program as written fails, so there is nothing to compare this run with.", "focus")
    if replay.ending.mismatches:
        return note(" ".join(_faults(replay)), "wrong")
    is_compared = not (replay.is_the_meaning or replay.has_undefined_output)
    said = ending_text(replay.ending.outputs, is_compared)
    if replay.has_undefined_output:
        return note(f"{said} The elements shown as `?` were never written.".strip(), "focus")
    if replay.ending.is_judged and replay.changes_waiting:
        return note(f"{said} This run proves nothing, because {UNSEEN}.".strip(), "focus")
    return note(said, "good" if replay.is_cleared else None) if said else None


def _faults(replay: Replay) -> list[str]:
    """A difference that is not one of single elements comes first, in the judge's own words."""
    mismatches, outputs = replay.ending.mismatches, replay.ending.outputs
    whole = [each for each in mismatches if each.wrong is None]
    if not whole and any(output.is_wrong for output in outputs):
        return [ending_text(outputs, True)]
    sentences = []
    for mismatch in (whole or mismatches)[:2]:
        text = mismatch.error.message if mismatch.error else mismatch.headline()
        text = text.replace("the first program", "the program as written").replace("the second", "this one")
        sentences.append(f"{text[0].upper()}{text[1:]}.")
    return sentences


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


def race_note(race: Race, tone: Tone | None = "wrong") -> Panel:
    """It names lines and no ops: on buffers, the ops are not those that the learner wrote."""
    first, second = (
        f"{who(access.thread)} {'writes' if access.writes else 'reads'} it ({line_of(access.op)})"
        for access in (race.first, race.second)
    )
    place = f"`{race.buffer.name}{list(race.element)}`"
    said = note(f"**Race** on {place}: {first}, and {second}. Nothing orders the two.", tone)
    return replace(said, places=tuple(op.span for op in race.ops if op.span))


def line_of(op: Op) -> str:
    return f"line {op.span.line}" if op.span else op.name
