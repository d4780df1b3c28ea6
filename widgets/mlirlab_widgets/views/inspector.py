"""The decisions of One-Shot Bufferize, one at a time, each with its reason."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import mlirlab
from mlirlab.analysis.bufferization.decisions import Decision, mention
from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.diagrams.aliasing import draw_decisions
from mlirlab.diagrams.index import Index, Part
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Error, Module, Use, count
from mlirlab.releases import RELEASES
from mlirlab.runtime import Schedule
from mlirlab.scene.replay import Version, replays
from mlirlab.tools import explanation
from mlirlab.tools.account.account import Account, Item, account_of
from mlirlab.tools.account.causes import ELSEWHERE
from mlirlab.tools.check.inputs import make_call
from mlirlab.tools.fix.trials import advise, side_effects
from mlirlab.tools.real.opinion import second_opinion
from mlirlab.tools.scenes import run_of
from mlirlab.tools.what_if import forced_in_place, is_quick, what_if
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import (
    Panel,
    chip,
    column,
    details,
    diff,
    legend,
    listing,
    note,
    picture,
    problem,
    row,
)
from mlirlab_widgets.panels.panel import with_code_names
from mlirlab_widgets.panels.prose import say
from mlirlab_widgets.views.parts.bridge import real_source
from mlirlab_widgets.views.parts.verdicts import verdict_panel
from mlirlab_widgets.views.scene import switched

OVERVIEW = "all"
ON_A_PAGE = 40
"""A page with no kernel offers every copy, and up to this many decisions in all: the writes come first."""
MARKED = 150
MEANINGS: dict[Tone, str] = {
    "good": "in place",
    "copy": "gets a new buffer, or is copied",
    "definition": "definition",
    "write": "write",
    "read": "read",
}
UNSAFE: dict[Tone, str] = {"wrong": "in place, but unsafe"}


class ConflictInspector(Widget):
    """Step through the in-place decisions, click an operand to ask why, and force it in place.

    `releases` are the ones to choose from, starting with the last. With `real`, the lab offers to ask an
    installed `mlir-opt` too. `options` are those of `mlirlab.analyze`.
    """

    title = "Why is it copied?"

    def __init__(
        self, program: Program, releases: Sequence[int] = tuple(RELEASES), real: bool = False, **options: Any
    ) -> None:
        self.program, self.releases, self.real, self.options = program, releases, real, options

    def frame(self, ui: Controls) -> Panel:
        release = self.releases[-1]
        if len(self.releases) > 1:
            release = ui.choice("release", "MLIR", self.releases, release, resets=["force", "fix"])
        module, mlir_opt = real_source(ui, self.program, release, offered=self.real, suits=self.has_copies)
        analysis = self.once(self.analyze, module, release)
        answer = self.once(second_opinion, analysis, mlir_opt) if mlir_opt else []
        return column(inspect(self, ui, analysis), *(say(line, "focus") for line in answer))

    def has_copies(self, module: Module) -> bool:
        return bool(self.once(self.analyze, module, self.releases[-1]).copies)

    def analyze(self, module: Module, release: int) -> Analysis:
        return mlirlab.analyze(module, release, **self.options)


def inspect(widget: Widget, ui: Controls, analysis: Analysis, most: int = ON_A_PAGE) -> Panel:
    """The controls `decision`, `force` and `fix`, and what they show."""
    index, decisions = widget.once(Index, analysis.module), analysis.decisions
    copied = {_operand_of(item) for item in _items(widget, analysis) if item.is_copy}
    ranked = _by_interest(analysis, copied)
    offered = ranked if ui.live else ranked[: max(most, len(copied & analysis.by_use.keys()))]
    labels = {number: f"{number + 1} of {len(decisions)}" for number in sorted(offered)}
    stops = {label: number for number, label in labels.items()} | {OVERVIEW: -1}
    number = ui.slider("decision", "Decision", stops, default=-1, resets=["force", "fix"])
    clicks: dict[Any, Any] = {
        decisions[n].use: {"decision": text, "force": None, "fix": None} for n, text in labels.items()
    }
    current = decisions[number] if number >= 0 else None
    made = decisions[: number + 1] if current else decisions
    items = _items_at(widget, analysis, current.use) if current else ()
    words = column(*_reasons(analysis, current, items)) if current else _overview(widget, analysis, clicks)
    can_run = ui.live or (number in ranked[:most] and widget.once(is_quick, analysis.module))
    can_force = current and not current.in_place and can_run
    forced = can_force and ui.toggle("force", "Force it in place", resets=["fix"])
    if items and can_run and ui.toggle("fix", "Try this fix", resets=["force"]) and not forced:
        return column(words, widget.once(_tried, widget.once(account_of, analysis), items))
    if current and forced:
        words = widget.once(_experiment, analysis, current.use)
        analysis = widget.once(_forced, analysis, current.use)
        made = analysis.decisions[: number + 1]
    diagram = draw_decisions(index, analysis, made, current.use if current else None)
    suspects = made[-MARKED:] if widget.once(explanation.problems, analysis) else ()
    unsafe: dict[Part, Tone] = {d.use: "wrong" for d in suspects if _is_unsafe(analysis, d.use)}
    marks = _marks(analysis, made, current) | unsafe
    marks |= {
        item.origin.use(0): "copy"
        for item in _items(widget, analysis)
        if item.cause == ELSEWHERE and marks.get(item.origin.use(0)) == "good"
    }
    text = listing(index, marks=marks, clicks=clicks, written=True, editor="source")
    boxes = picture(diagram, clicks={index.keys[use]: click for use, click in clicks.items()})
    shown = column(row(text, boxes, weights=(6, 5)), legend(MEANINGS | (UNSAFE if unsafe else {})))
    if current and current.conflict and not forced and widget.once(is_quick, analysis.module):
        return column(words, shown, widget.once(_watched, analysis, current.use))
    return column(words, shown)


def _by_interest(analysis: Analysis, copied: set[Use]) -> list[int]:
    def dullness(number: int) -> tuple[bool, bool, bool, int]:
        use = analysis.decisions[number].use
        return use not in copied, analysis.by_use[use].in_place, not analysis.state.writes(use), -number

    return sorted(range(len(analysis.decisions)), key=dullness)


def _operand_of(item: Item) -> Use:
    return item.copy.use if item.copy else item.origin.use(0)


def _items(widget: Widget, analysis: Analysis) -> tuple[Item, ...]:
    """There are none if the program cannot be turned into buffers."""
    try:
        return widget.once(account_of, analysis).items
    except Error:
        return ()


def _items_at(widget: Widget, analysis: Analysis, use: Use) -> tuple[Item, ...]:
    """What is allocated or copied for the sake of this operand."""
    items = [item for item in _items(widget, analysis) if item.copy or item.is_copy]
    return tuple(item for item in items if _operand_of(item) == use)


def _overview(widget: Widget, analysis: Analysis, clicks: dict[Any, Any]) -> Panel:
    offered = [copy for copy in analysis.copies if copy.use in clicks]
    copies = [chip(with_code_names(copy.headline), "copy", click=clicks[copy.use]) for copy in offered]
    others = [
        chip(with_code_names(f"Line {item.line}, {item!r}."), "copy", click=clicks.get(_operand_of(item)))
        for item in _items(widget, analysis)
        if item.is_copy and not item.copy
    ]
    problems = widget.once(explanation.problems, analysis)
    left_out = []
    if len(clicks) < len(analysis.decisions):
        left_out.append(
            f"This page can show {len(clicks)} of the {len(analysis.decisions)} decisions; the lab shows all."
        )
    if len(offered) < len(analysis.copies) or len(problems) > ON_A_PAGE:
        left_out.append("`mlirlab explain --all` lists every copy and warning.")
    said = explanation.summary(analysis)
    if others:
        said += (
            f" Besides, {count(len(others), 'op has', 'ops have')} to copy, although there is no conflict."
        )
    return column(
        note(f"{said} Click a tensor operand to ask why.", "muted"),
        row(*copies, tight=True) if copies else None,
        note(" ".join(left_out), "muted") if left_out else None,
        *map(problem, problems[:ON_A_PAGE]),
        details("Copies that no conflict causes", *others) if others else None,
    )


def _tried(account: Account, items: tuple[Item, ...]) -> Panel:
    advice = advise(account, items)
    if advice.way_out is None:
        return say(f"**Way out:** {explanation.no_way_out(advice)}", "muted")
    trial = advice.way_out
    return column(
        say(f"**{trial.rewrite.title}.** {trial.rewrite.reason}", "good"),
        say(" ".join([f"Effect: {trial.effect}.", *side_effects(trial), trial.checked.sentence])),
        diff(str(account.analysis.module), str(trial.module), editor="source"),
    )


def _reasons(analysis: Analysis, decision: Decision, items: Sequence[Item]) -> Iterator[Panel]:
    use, conflict, others = decision.use, decision.conflict, [item for item in items if not item.copy]
    verdict, _, reason = analysis.why(use).partition(": ")
    tone: Tone = "good" if decision.in_place and not others else "copy"
    if _is_unsafe(analysis, use):
        tone = "wrong"
    yield say(f"**{use.value!r} of {mention(use.op)} is {verdict}:** {reason}.", tone)
    for item in others:
        yield say(f"Still, {item.reason}.", "copy")
    for clearance in sorted(analysis.clearances(use), key=lambda clearance: clearance.rule.sound)[:6]:
        yield say(f"Rule **{clearance.rule.name}**: {clearance.sentence}.")
    if conflict:
        yield say(f"Rule **{conflict.rule}**.")
    for copy in (copy for copy in analysis.copies if copy.use == use):
        if decision.in_place:
            yield say(f"Still, {copy.headline}: {copy.reason}.", "copy")
        elif not copy.keeps_contents:
            yield say("The old contents are not needed, so the new buffer is allocated but not filled.")


def _is_unsafe(analysis: Analysis, use: Use) -> bool:
    return not all(clearance.rule.sound for clearance in analysis.clearances(use))


def _forced(analysis: Analysis, use: Use) -> Analysis:
    return mlirlab.analyze(analysis.module, force=[use], **analysis.settings)


def _experiment(analysis: Analysis, use: Use) -> Panel:
    heading = say(
        f"**We removed the copy of {use.value!r} for {mention(use.op)}, and ran the program again.**", "focus"
    )
    try:
        outcome = what_if(analysis, use)
    except Error as error:
        return column(note("It could not be run, so nothing was tried.", "muted"), problem(error))
    if outcome.verdict.ok:
        found, *caveats = repr(outcome).splitlines()
        return column(
            heading, note(f"{found.capitalize()}.", "good"), *(say(f"{line}.", "muted") for line in caveats)
        )
    return column(heading, verdict_panel(outcome.before, forced_in_place(analysis, use), outcome.verdict))


def _watched(analysis: Analysis, use: Use) -> Panel | None:
    """The scene with the copy, which opens on the step that would go wrong without it."""
    *_, function, _ = use.op.ancestors()
    try:
        call = make_call(analysis.module, function.attrs.get("sym_name"))
        versions = {
            "False": Version.of(forced_in_place(analysis)),
            "True": Version.of(forced_in_place(analysis, use)),
        }
        made = replays(analysis.module, versions, partial(run_of, call), Schedule())
        return details("Watch it run", switched(made, "False", "force"))
    except Error:
        return None


def _marks(analysis: Analysis, made: Sequence[Decision], current: Decision | None) -> dict[Part, Tone]:
    """A long listing is folded to what is marked, so only the latest decisions are."""
    marks: dict[Part, Tone] = {d.use: "good" if d.in_place else "copy" for d in made[-MARKED:]}
    if current is None:
        return marks
    marks[current.use.op] = "focus"
    if conflict := current.conflict:
        marks |= {conflict.read.op: "read"} if conflict.read else {}
        marks |= {conflict.definition: "definition", conflict.write.op: "write"}
        marks |= {current.use: "write"} if analysis.by_use[current.use].forced else {}
    elif analysis.state.writes(current.use):
        marks |= {clearance.read.op: "read" for clearance in analysis.clearances(current.use)}
        marks[current.use.op] = "write"
    return marks
