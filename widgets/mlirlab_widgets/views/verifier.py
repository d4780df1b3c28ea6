"""Break a program, or fix it, and hear what the verifier or the interpreter says."""

import contextlib
import io
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any, TypeAlias

import numpy as np

import mlirlab
from mlirlab.diagrams.palette import Tone
from mlirlab.interfaces.semantics.numbers import unequal
from mlirlab.ir import Error, Module, Unsupported, is_memref
from mlirlab.runtime.arguments import find_function
from mlirlab.syntax.pieces import Excerpt
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program, read, text_of
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Mark, Panel, code, column, diff, grid, note, problem, row
from mlirlab_widgets.views.parts.inputs import Running

Edits: TypeAlias = Mapping[str, Mapping[str, str]]

UNCHANGED = "as written"


class Verifier(Widget):
    """A program that need not be valid, and the verdict on it.

    `edits` offers ready-made changes: for each label, which pieces of the text to replace by what.
    """

    title = "Ask the verifier"

    def __init__(self, program: Program, edits: Edits | None = None) -> None:
        self.program, self.original = program, text_of(program)
        self.versions = {UNCHANGED: self.original}
        self.versions |= {label: _edited(self.original, changes) for label, changes in (edits or {}).items()}

    def ask_text(self, ui: Controls) -> str:
        """The chosen version, or what the reader has made of it."""
        offered = len(self.versions) > 1 and ui.choice("edit", "Try", self.versions, resets=["source"])
        return ui.text(offered or self.original)

    def frame(self, ui: Controls) -> Panel:
        text = self.ask_text(ui)
        source = ui.piece(text, None, self.program)
        marks: dict[int, Tone] = {}
        try:
            verdict = self.outcome(ui, read(source))
        except Error as error:
            verdict = problem(error)
            if error.line and not isinstance(error, Unsupported):
                marks[error.line] = "wrong"
        is_another = SequenceMatcher(None, self.original.splitlines(), text.splitlines()).quick_ratio() < 0.25
        if text == self.original or is_another or isinstance(source, Excerpt):
            return column(code(source, marks=marks, editor="source"), verdict)
        return column(diff(self.original, text, editor="source"), verdict)

    def outcome(self, ui: Controls, module: Module) -> Panel:
        return note("The program is valid.", "good")


class Runner(Verifier, Running):
    """A program and what it returns. `edits` are as in `Verifier`; missing `arguments` are made up.

    It starts on `function`, or else on the module's public entry.
    """

    title = "Run it"

    def __init__(
        self, program: Program, *arguments: Any, edits: Edits | None = None, function: str | None = None
    ) -> None:
        Verifier.__init__(self, program, edits)
        Running.__init__(self, program, *arguments, function=function)

    def outcome(self, ui: Controls, module: Module) -> Panel:
        call = self.ask_call(ui, module)
        after = [np.array(argument) for argument in call.arguments]
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            results = mlirlab.run(module, call.function, *after)
        grids = []
        parameters = find_function(module, call.function).body.arguments
        for parameter, old, new in zip(parameters, call.arguments, after, strict=True):
            if is_memref(parameter.type):
                grids.append(grid(old, title=f"`{parameter!r}` before"))
                written = Mark(unequal(old, new), "write")
                grids.append(grid(new, marks=[written], title=f"`{parameter!r}` after"))
            else:
                grids.append(grid(old, title=f"`{parameter!r}`"))
        for number, result in enumerate(results):
            grids.append(grid(result, title="returns" if len(results) == 1 else f"result {number}"))
        if printed.getvalue():
            grids.append(code(printed.getvalue(), language="text", title="prints"))
        return row(*grids, tight=True)


def _edited(text: str, changes: Mapping[str, str]) -> str:
    for old, new in changes.items():
        if old not in text:
            raise Error(f"cannot replace {old!r}: the program does not have it")
        text = text.replace(old, new)
    return text
