"""A widget's controls. Asking for one both puts it on screen and returns its present value.

So a control can depend on the program or on another control: a slider over the iterations of a loop
is simply asked for after the loop has been built.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from mlirlab.ir import Error, Module, Source
from mlirlab.syntax.pieces import late_start, whole
from mlirlab_widgets.core.programs import EDITOR, Program, Suits, read, sources, text_of, useful_piece
from mlirlab_widgets.panels import Panel, note
from mlirlab_widgets.panels.panel import Click, as_state

T = TypeVar("T")
State: TypeAlias = dict[str, str]
"""The controls that are not at their default, by name."""


class Controls:
    """Given to `Widget.frame`. A value that no longer fits its control gives way to the default.

    `resets` names other controls that go back to their default when this one changes.
    """

    def __init__(self, wanted: Mapping[str, str], live: bool) -> None:
        self.live = live
        """False while frames are computed ahead for a page, where every further choice costs space."""
        self.state: State = {}
        self.shown: list[dict[str, Any]] = []
        self.kept: list[str] = []
        """The hidden values that outlast a new run of the cell. Edited text always does."""
        self.program: Source | None = None
        """The text that messages mean when they name a line."""
        self.footnotes: list[Panel] = []
        """These stand under the frame, even if it ends in an error."""
        self.result = ""
        """The program that the learner can take away, if that is not the one listing on show."""
        self.solved = False
        """Whether the frame shows a right answer to an exercise. The book counts these."""
        self._wanted = wanted

    def choice(
        self,
        name: str,
        label: str,
        options: Mapping[str, T] | Sequence[T],
        default: T | None = None,
        resets: Iterable[str] = (),
    ) -> T:
        """One of a few options, the first by default. A mapping gives each a label; clicks name the label."""
        table = dict(options) if isinstance(options, Mapping) else {str(option): option for option in options}
        if not table:
            raise Error(f"there is nothing to choose for '{label}'")
        first = next(iter(table))
        usual = first if default is None else next((key for key in table if table[key] == default), first)
        chosen = self._wanted[name] if self._wanted.get(name) in table else usual
        if chosen != usual:
            self.state[name] = chosen
        control = {"kind": "choice", "name": name, "label": label, "options": list(table), "value": chosen}
        self.shown.append(control | {"resets": list(resets)})
        return table[chosen]

    def relabel(self, name: str, labels: Mapping[str, str]) -> None:
        """Before a choice: read a stored state in which its options had other labels."""
        if self._wanted.get(name) in labels:
            self._wanted = {**self._wanted, name: labels[self._wanted[name]]}

    def slider(
        self,
        name: str,
        label: str,
        options: Mapping[str, T] | Sequence[T],
        default: T | None = None,
        resets: Iterable[str] = (),
    ) -> T:
        """Like `choice`, for options in a row, such as `range(n)`. It has buttons for back and forward."""
        chosen = self.choice(name, label, options, default, resets)
        self.shown[-1]["kind"] = "slider"
        return chosen

    def toggle(self, name: str, label: str, default: bool = False, resets: Iterable[str] = ()) -> bool:
        """A switch."""
        is_on = self.choice(name, label, [False, True], default, resets)
        self.shown[-1]["kind"] = "toggle"
        return is_on

    def button(self, label: str, click: Click, enabled: bool = True) -> None:
        """A button that changes other controls."""
        self.shown.append({"kind": "button", "name": label, "click": as_state(click) if enabled else None})

    def hidden(self, name: str, default: str = "", keep: bool = False) -> str:
        """A value that only clicks set, such as the key of a selected operand. It may be out of date.

        With `keep`, it is saved with the notebook, and is still there when the cell is run again.
        """
        if keep:
            self.kept.append(name)
        value = self._wanted.get(name, default)
        if value != default:
            self.state[name] = value
        return value

    def text(
        self, default: str, name: str = "source", label: str = "Edit the IR", sent_with: str = ""
    ) -> str:
        """Text that the learner can edit. Panels with `editor=name` make room for the editor.

        It is sent as it is typed, unless `sent_with` names the hidden value that a button sets to send it.
        """
        text = self.hidden(name, default)
        self.shown.append({"kind": "text", "name": name, "label": label, "text": text, "default": default})
        if sent_with:
            self.shown[-1]["sentWith"] = sent_with
        if name == "source":
            self.program = Source(text, EDITOR)
        return text

    def source(
        self, program: Program, name: str = "source", label: str = "Edit the IR", suits: Suits | None = None
    ) -> Module:
        """A program that the learner can edit. The same text gives the same module: do not change it.

        If the text holds several programs, the learner chooses one, starting on one that `suits`.
        """
        return read(self.piece(self.text(text_of(program), name, label), suits, program))

    def piece(self, text: str, suits: Suits | None, given: Program) -> Source:
        """One of the programs between `// -----` lines, or one of the dumps around passes.

        While `given` is being edited, the choice stays on its piece, even if that is broken or renamed.
        """
        known, original = sources(text), text_of(given)
        if warning := late_start(Source(text)):
            self.footnotes.append(note(warning, "focus"))
        if len(known) == 1:
            return next(iter(known.values()))
        if text == original:
            return self.choice("piece", "Piece", known, known[useful_piece(text, suits, given)])
        by_number = {label.partition(":")[0]: label for label in known}
        usual = None
        if self._wanted.get("pieces", str(len(sources(original)))) == str(len(known)):
            last = self._wanted.get("piece") or useful_piece(original, suits, given)
            usual = by_number.get(last.partition(":")[0])
        chosen = self.choice("piece", "Piece", list(known), usual or useful_piece(text, suits))
        self.state |= {"piece": chosen, "pieces": str(len(known))}
        return known[chosen]


def with_errors(control: dict[str, Any], shown: Panel) -> dict[str, Any]:
    """Add the places in a text control's text that messages point at, for its editor to underline."""
    errors = []
    for panel in shown.walk():
        if panel.places and whole(panel.places[0].source).text == control.get("text"):
            span, message = panel.places[0], panel.text.partition("\n")[0]
            length = len(span.text.partition("\n")[0])
            errors.append({"line": span.line, "column": span.column, "length": length, "message": message})
    return control | {"errors": errors} if errors else control


def moves(control: Mapping[str, Any]) -> list[dict[str, str | None]]:
    """Every change that the learner can make with one control, short of typing."""
    if control["kind"] == "button":
        return [control["click"]] if control["click"] else []
    resets = dict.fromkeys(control.get("resets", ()))
    return [resets | {control["name"]: option} for option in control.get("options", ())]
