"""Break a program, or mend it, and hear what the verifier or the interpreter says."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

import mlirlab
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Error, Module
from mlirlab_widgets.core.controls import Controls, Program, parsed, text_of
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, code, column, diff, grid, note, problem, row
from mlirlab_widgets.views.parts.inputs import argument_grids, call_for

Edits: TypeAlias = Mapping[str, Mapping[str, str]]

UNCHANGED = "as written"


class Verifier(Widget):
    """A program that need not be valid, and the verdict on it.

    `edits` offers ready-made changes: for each label, which pieces of the text to replace by what.
    """

    title = "Ask the verifier"

    def __init__(self, program: Program, edits: Edits | None = None) -> None:
        self.original = text_of(program)
        self.versions = {UNCHANGED: self.original}
        self.versions |= {label: _edited(self.original, changes) for label, changes in (edits or {}).items()}

    def frame(self, ui: Controls) -> Panel:
        offered = (
            ui.choice("edit", "Try", self.versions, resets=["source"]) if len(self.versions) > 1 else None
        )
        text = ui.text(offered or self.original)
        marks: dict[int, Tone] = {}
        try:
            verdict = self.outcome(parsed(text))
        except Error as error:
            verdict, marks = problem(error), {error.line or 0: "wrong"}
        if text == self.original:
            return column(code(text, marks=marks, editor="source"), verdict)
        return column(diff(self.original, text, editor="source"), verdict)

    def outcome(self, module: Module) -> Panel:
        return note("The program is valid.", "good")


class Runner(Verifier):
    """A program and what it returns. `edits` are as in `Verifier`; missing `arguments` are made up."""

    title = "Run it"

    def __init__(
        self, program: Program, *arguments: Any, edits: Edits | None = None, function: str = "main"
    ) -> None:
        super().__init__(program, edits)
        self.arguments, self.function = arguments, function

    def outcome(self, module: Module) -> Panel:
        call = call_for(module, self.arguments, self.function)
        results = mlirlab.run(module, *call)
        titles = ["returns"] if len(results) == 1 else [f"result {at}" for at in range(len(results))]
        grids = [grid(result, title=title) for result, title in zip(results, titles, strict=True)]
        return row(*argument_grids(module, call), *grids, tight=True)


def _edited(text: str, changes: Mapping[str, str]) -> str:
    for old, new in changes.items():
        if old not in text:
            raise Error(f"cannot replace {old!r}: the program does not have it")
        text = text.replace(old, new)
    return text
