"""Side topics of a lesson, each with a small program, folded away until one is chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Error, Module, Op
from mlirlab.transforms.rewriting import Pass, run_pass
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, chip, code, column, listing, note, problem, row


@dataclass(frozen=True)
class Example:
    """A paragraph, a program, and the passes to run on it. `flags` make `mlir-opt-22` do the same."""

    text: str
    program: Program
    passes: Sequence[Pass] = ()
    flags: str = ""
    marked: Sequence[str] = ()
    """The names of the ops to look at."""

    def result(self, module: Module) -> Module:
        for a_pass in self.passes:
            module = run_pass(a_pass, module).module
        return module


class Examples(Widget):
    """A button for each example. The chosen one shows its program, which can be edited, and the result."""

    title = "In depth"

    def __init__(self, examples: Mapping[str, Example]) -> None:
        self.examples = examples

    def frame(self, ui: Controls) -> Panel:
        chosen = ui.hidden("topic")
        buttons = []
        for number, name in enumerate(self.examples):
            is_open = name == chosen
            click = {"topic": None if is_open else name, "source": None, "stage": None}
            buttons.append(chip(name, "focus" if is_open else None, keys=[f"topic{number}"], click=click))
        topics = row(*buttons, tight=True)
        if chosen not in self.examples:
            return column(note("Choose a topic.", "muted"), topics)
        example = self.examples[chosen]
        try:
            shown = self._program(ui, example)
        except Error as error:  # the topics must stay, and some examples are about a refusal
            shown = column(problem(error), code(ui.program or "", editor="source"))
        return column(topics, note(" ".join(example.text.split())), shown)

    def _program(self, ui: Controls, example: Example) -> Panel:
        module = ui.source(example.program)
        is_after = bool(example.passes) and ui.choice("stage", "Show", ["before", "after"]) == "after"
        if is_after:
            module = example.result(module)
        marks: dict[Op, Tone] = {op: "focus" for op in module.walk() if op.name in example.marked}
        command = note(f"In real MLIR: `mlir-opt-22 {example.flags}`", "muted") if example.flags else None
        return column(listing(module, marks=marks, written=not is_after, editor="source"), command)
