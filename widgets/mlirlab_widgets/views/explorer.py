"""A program's text beside its diagram."""

from collections.abc import Mapping

from mlirlab.analysis.dominance import dominance
from mlirlab.diagrams.index import Index, Part
from mlirlab.diagrams.ops import tone_of_use
from mlirlab.diagrams.palette import Tone
from mlirlab.drawing import VIEWS, draw
from mlirlab.ir import Block, Error, Value, count
from mlirlab.syntax import print_op
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program, parsed
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, column, listing, note, picture, row
from mlirlab_widgets.views.parts.bridge import real_reading, real_source


class Explorer(Widget):
    """Highlighted IR beside a diagram. Pointing at either marks the other; a click picks a value or block.

    `view` is the diagram to start with, and `focus` the name of what is picked at first, such as `"%sum"`.
    With `real`, the lab offers to ask an installed `mlir-opt` too.
    """

    title = "Explorer"

    def __init__(self, program: Program, view: str = "ops", focus: str = "", real: bool = False) -> None:
        if view not in VIEWS:
            raise Error(f"there is no view {view!r}; the views are {', '.join(VIEWS)}")
        self.program, self.view, self.focus, self.real = program, view, focus, real

    def frame(self, ui: Controls) -> Panel:
        view = ui.choice("view", "Diagram", list(VIEWS), self.view)
        picked = ui.hidden("focus", self.focus)
        module, mlir_opt = real_source(ui, self.program, offered=self.real)
        index = self.once(Index, module)
        handles = self.once(_handles, index)
        focus = next((part for part, handle in handles.items() if handle == picked), None)
        clicks = {part: {"focus": "" if part is focus else handle} for part, handle in handles.items()}
        marks, verdict, tone = _dominated(index, focus) if view == "dominance" else _used(index, focus)
        diagram = draw(module, view, focus=focus)
        return column(
            note(verdict, tone),
            row(
                listing(index, marks=marks, clicks=clicks, written=True, editor="source"),
                picture(diagram, clicks={index.keys[part]: click for part, click in clicks.items()}),
            ),
            self.once(real_reading, module, mlir_opt) if mlir_opt else None,
        )


def _handles(index: Index) -> dict[Part, str]:
    """A unique name for each value and block. Unlike a key, it survives most edits."""
    handles: dict[Part, str] = {}
    seen: dict[str, int] = {}
    for part in index.keys:
        if isinstance(part, Value) or (isinstance(part, Block) and part.owner is not index.module):
            name = index.name(part)
            seen[name] = seen.get(name, 0) + 1
            handles[part] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return handles


def _used(index: Index, focus: Part | None) -> tuple[Mapping[Part, Tone], str, Tone]:
    if isinstance(focus, Block):
        contents = f"{count(len(focus.arguments), 'argument')} and holds {count(len(focus.ops), 'op')}"
        text = f"The block `{index.name(focus)}` takes {contents}."
        return dict.fromkeys(focus.ops, "focus"), text, "focus"
    if not isinstance(focus, Value):
        return {}, "Point at a line or a box to find its twin. Click a `%value` to follow it.", "muted"
    origin = f"an argument of the block `{index.name(focus.block)}`"
    if focus.producer:
        origin = f"a result of `{focus.producer.name}`"
    users = ", ".join(dict.fromkeys(f"`{user.name}`" for user in focus.users))
    uses = f"has {count(len(focus.uses), 'use')}, in {users}" if users else "is never used"
    marks: dict[Part, Tone] = {use: tone_of_use(use) for use in focus.uses}
    marks[focus] = "definition"
    return marks, f"`{index.name(focus)} : {focus.type}` is {origin}. It {uses}.", "definition"


def _dominated(index: Index, focus: Part | None) -> tuple[Mapping[Part, Tone], str, Tone]:
    if not isinstance(focus, Value | Block):
        text = "Click a `%value` to see where it may be used, or a block to see what it dominates."
        return {}, text, "muted"
    facts, name = dominance(index.module), index.name(focus)
    ops = list(index.function_around(focus.block if isinstance(focus, Value) else focus).walk())[1:]
    marks: dict[Part, Tone]
    if isinstance(focus, Block):
        marks = {op: "good" for op in ops if op.block and facts.dominates(focus, op.block)}
        return marks | {focus: "focus"}, f"Every path to a line marked ✓ enters `{name}` first.", "focus"
    marks = {op: "good" if facts.can_use(focus, op) else "wrong" for op in ops}
    allowed = f"{sum(tone == 'good' for tone in marks.values())} of these {count(len(ops), 'op')}"
    marks |= {focus.producer or focus: "definition"}
    return marks, f"`{name}` may be used by {allowed} (✓), and not by the others (✗).", "definition"


class TwoForms(Widget):
    """A program in its custom form beside its generic form. Pointing at either marks the other."""

    title = "One program, two forms"

    def __init__(self, program: Program) -> None:
        self.program = program

    def frame(self, ui: Controls) -> Panel:
        module = ui.source(self.program)
        generic = parsed(print_op(module, generic=True))
        return row(
            listing(module, editor="source", title="Custom form"),
            listing(generic, written=True, title="Generic form"),
        )
