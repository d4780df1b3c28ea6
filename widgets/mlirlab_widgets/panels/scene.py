"""A judged run as a panel: the figure that `static/scene.js` plays, and the verdicts under it."""

import html
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Op, count
from mlirlab.runtime import Race
from mlirlab.runtime.asynchrony import UNSEEN
from mlirlab.scene.captions import ending_text, who
from mlirlab.scene.film import films
from mlirlab.scene.layout import NARROW, WIDE
from mlirlab.scene.picture import Line, Opened, Picture
from mlirlab.scene.replay import Replay
from mlirlab.scene.standalone import caption_under, document
from mlirlab_widgets.panels.layout import column, details
from mlirlab_widgets.panels.panel import Click, Panel, element, prose
from mlirlab_widgets.panels.prose import note, problem

RACES_SHOWN = 3


def scene(
    replay: Replay,
    others: Sequence[tuple[Replay, Click]] = (),
    at_end: bool = False,
    opened: str | None = None,
) -> Panel:
    """`others` are the versions that a switch leads to. The scene opens where one of them goes wrong.

    `opened` is the value of the widget's hidden control of that name. Without it, nothing can be unfolded.
    """
    words = (opened or "").split()
    first_step = int(words[-1]) if words and words[-1].isdecimal() else None
    picture = Picture(replay, [other for other, _ in others], at_end, Opened("threads" in words, first_step))
    said = picture.moments[picture.at].caption
    data = _data(picture, can_open=opened is not None) | {"follows": at_end}
    listing = "".join(element("div", _marked(line), data_line=n) for n, line in enumerate(picture.lines))
    inner = element("div", prose(said), "caption", aria_live="polite")
    inner += element("pre", listing, "summary", tabindex=0)
    inner += "".join(element("span", "", "drop", click=click, hidden="hidden") for _, click in others)
    # Only what an attribute needs is escaped. Escaping every bracket would double the size of a book's page.
    attribute = json.dumps(data, separators=(",", ":")).replace("&", "&amp;").replace('"', "&quot;")
    figure = f'<figure class="scene" data-scene="{attribute}">{inner}</figure>'
    return column(Panel(figure, said), verdict(replay))


def _data(picture: Picture, can_open: bool) -> dict[str, Any]:
    """Each piece of SVG is stored once, however many steps have it."""
    pieces: dict[str, int] = {}

    def stored(piece: str) -> int:
        return pieces.setdefault(piece, len(pieces))

    drawn, steps, height = films(picture, [WIDE, NARROW]), [], 0.0
    threads = "threads " * picture.opened.threads
    for moment in picture.moments:
        foot, with_foot = caption_under(drawn[0], moment.caption)
        height = max(height, with_foot)
        step = {name: getattr(moment, name) for name in ("key", "number", "lines")}
        if moment.folded and can_open:
            step["opens"] = {"label": "Open these steps", "click": {"opened": f"{threads}{moment.key}"}}
        steps.append(step | {"caption": prose(moment.caption), "foot": stored(foot)})
    reels = [
        {
            "width": film.width,
            "height": film.height,
            "steps": [list(map(stored, moment)) for moment in film.moments],
            "folded": [number for number, is_folded in enumerate(film.folds_threads) if is_folded],
        }
        for film in drawn
    ]
    return {
        "at": picture.at,
        "steps": steps,
        "wide": WIDE,
        "films": reels,
        "pieces": [piece.replace('"', "'") for piece in pieces],  # JSON would escape each double quote
        "file": document("<!---->", drawn[0].width, height, "A step of a program"),
        "opensThreads": can_open and {"label": "Show one thread at a time", "click": {"opened": "threads"}},
    }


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


def race_note(race: Race, tone: Tone | None = "wrong", names_threads: bool = True) -> Panel:
    """It names lines and no ops: on buffers, the ops are not those that the learner wrote."""
    accesses = race.first, race.second
    threads = [who(access.thread) for access in accesses] if names_threads else ["one thread", "another"]
    first, second = (
        f"{thread} {'writes' if access.writes else 'reads'} it ({line_of(access.op)})"
        for thread, access in zip(threads, accesses, strict=True)
    )
    place = f"`{race.buffer.name}{list(race.element)}`"
    said = note(f"**Race** on {place}: {first}, and {second}. Nothing orders the two.", tone)
    return replace(said, places=tuple(op.span for op in race.ops if op.span))


def line_of(op: Op) -> str:
    return f"line {op.span.line}" if op.span else op.name
