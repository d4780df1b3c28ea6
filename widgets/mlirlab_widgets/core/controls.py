"""A widget's controls. Asking for one both puts it on screen and returns its present value.

So a control can depend on the program or on another control: a slider over the iterations of a loop
is simply asked for after the loop has been built.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

import mlirlab
from mlirlab.ir import Error, Module, Source
from mlirlab_widgets.panels.panel import Click, as_state

T = TypeVar("T")
State: TypeAlias = dict[str, str]
"""The controls that are not at their default, by name."""
Program: TypeAlias = Module | str

EDITOR = "<program>"
"""The file name in the errors of an edited program."""


class Controls:
    """Given to `Widget.frame`. A value that no longer fits its control gives way to the default.

    `resets` names other controls that go back to their default when this one changes.
    """

    def __init__(self, wanted: Mapping[str, str], live: bool) -> None:
        self.live = live
        """False while frames are computed ahead for a page, where every further choice costs space."""
        self.state: State = {}
        self.shown: list[dict[str, Any]] = []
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
        return self._pick("choice", name, label, options, default, resets)

    def slider(
        self,
        name: str,
        label: str,
        options: Mapping[str, T] | Sequence[T],
        default: T | None = None,
        resets: Iterable[str] = (),
    ) -> T:
        """Like `choice`, for options in a row, such as `range(n)`. It has buttons for back and forward."""
        return self._pick("slider", name, label, options, default, resets)

    def toggle(self, name: str, label: str, default: bool = False, resets: Iterable[str] = ()) -> bool:
        """A switch."""
        return self._pick("toggle", name, label, [False, True], default, resets)

    def button(self, label: str, click: Click, enabled: bool = True) -> None:
        """A button that changes other controls."""
        self.shown.append({"kind": "button", "name": label, "click": as_state(click) if enabled else None})

    def hidden(self, name: str, default: str = "") -> str:
        """A value that only clicks set, such as the key of a selected operand. It may be out of date."""
        value = self._wanted.get(name, default)
        if value != default:
            self.state[name] = value
        return value

    def text(self, default: str, name: str = "source", label: str = "Edit the IR") -> str:
        """Text that the learner can edit in the lab. Panels with `editor=name` make room for the editor."""
        text = self.hidden(name, default)
        self.shown.append({"kind": "text", "name": name, "label": label, "text": text, "default": default})
        return text

    def source(self, program: Program, name: str = "source", label: str = "Edit the IR") -> Module:
        """A program that the learner can edit. The same text gives the same module: do not change it."""
        return parsed(self.text(text_of(program), name, label))

    def _pick(
        self,
        kind: str,
        name: str,
        label: str,
        options: Mapping[str, T] | Sequence[T],
        default: T | None,
        resets: Iterable[str],
    ) -> T:
        table = dict(options) if isinstance(options, Mapping) else {str(option): option for option in options}
        if not table:
            raise Error(f"there is nothing to choose for '{label}'")
        first = next(iter(table))
        usual = first if default is None else next((key for key in table if table[key] == default), first)
        chosen = self._wanted[name] if self._wanted.get(name) in table else usual
        if chosen != usual:
            self.state[name] = chosen
        control = {"kind": kind, "name": name, "label": label, "options": list(table), "value": chosen}
        self.shown.append(control | {"resets": list(resets)})
        return table[chosen]


def moves(control: Mapping[str, Any]) -> list[dict[str, str | None]]:
    """Every change that the learner can make with one control, short of typing."""
    if control["kind"] == "button":
        return [control["click"]] if control["click"] else []
    resets = dict.fromkeys(control.get("resets", ()))
    return [resets | {control["name"]: option} for option in control.get("options", ())]


@lru_cache(maxsize=64)
def parsed(text: str) -> Module:
    return mlirlab.parse(Source(text, EDITOR))


def text_of(program: Program) -> str:
    """The text to edit: what the author wrote, unless the module has changed since it was read."""
    if isinstance(program, str):
        return program.lstrip("\n").rstrip() + "\n"
    if not isinstance(program, Module):
        raise Error(f"expected a module or MLIR text, not {type(program).__name__}")
    return _text_of(str(program), next((op.span.source.text for op in program.walk() if op.span), None))


@lru_cache(maxsize=64)
def _text_of(printed: str, written: str | None) -> str:
    try:
        return text_of(written) if written and str(parsed(text_of(written))) == printed else printed
    except Error:
        return printed
