"""The book's page for your own IR: one program, and the other widgets in turn."""

from collections.abc import Callable, Mapping
from functools import partial

import mlirlab
from mlirlab.ir import Error, Module, Source
from mlirlab.syntax import print_op
from mlirlab.syntax.dumps import has_dumps
from mlirlab.tools import explanation
from mlirlab.tools.account.account import Account
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import read, text_of
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.pages.report import preformatted
from mlirlab_widgets.panels import Panel, code, column, listing, note, problem, row
from mlirlab_widgets.views.explorer import Explorer
from mlirlab_widgets.views.inspector import ConflictInspector
from mlirlab_widgets.views.parts.verdicts import verdict_panel
from mlirlab_widgets.views.passes import Passes
from mlirlab_widgets.views.stepper import steps
from mlirlab_widgets.views.timeline import MemoryTimeline, after_fix, timeline
from mlirlab_widgets.views.verifier import Runner

NO_DUMPS = "// Paste here what mlir-opt --mlir-print-ir-after-all printed for your program.\n"


class Workbench(Widget):
    """Every tool reads the control `source`, so the text stays while the tool changes."""

    title = "Your own IR"
    frame_limit = 30

    def __init__(self, examples: Mapping[str, str]) -> None:
        self.examples = {name: text_of(program) for name, program in examples.items()}

    def frame(self, ui: Controls) -> Panel:
        example = ui.choice("example", "Example", self.examples, resets=["source", "second"])
        ui.hidden("second", example, keep=True)  # these texts stay while another tool is on show
        ui.hidden("dumps", NO_DUMPS, keep=True)
        tools: dict[str, Callable[[Controls], Panel]] = {
            "explain": partial(self._explain, example),
            "conflicts": self.once(ConflictInspector, example).frame,
            "fix": partial(self._fix, example),
            "diagrams": self.once(Explorer, example).frame,
            "run": self.once(Runner, example).frame,
            "check": partial(self._check, example),
            "bisect": partial(self._bisect, example),
        }
        return ui.choice("tool", "Tool", tools)(ui)

    def _explain(self, example: str, ui: Controls) -> Panel:
        view = self.once(MemoryTimeline, example)
        account = view.once(view.account, ui.source(example, suits=view.has_items))
        shown, title = timeline(view, ui, account), "Why"
        if ui.state.get("fixed"):
            account, title = view.once(after_fix, account)[1], "Why, after the fix"
        return column(shown, column(preformatted(self.once(_explained, account)), title=title))

    def _fix(self, example: str, ui: Controls) -> Panel:
        """Whichever step is on show, the result to take away has them all, and the locations too."""
        result = self.once(mlirlab.fix, ui.source(example))
        ui.result = print_op(result.module, locations=True)
        return steps(ui, result)

    def _check(self, example: str, ui: Controls) -> Panel:
        text = ui.text(example, "second", "Edit the second program")
        first, second = ui.source(example), self.once(mlirlab.parse, text, "<second program>")
        try:
            verdict = verdict_panel(first, second, self.once(mlirlab.check, first, second))
        except Error as error:
            verdict = problem(error)
            if text == example:
                verdict = column(note("The second program is still the example. Give your own too."), verdict)
        left = listing(first, written=True, editor="source", title="The first program")
        right = listing(second, written=True, editor="second", title="The second program")
        return column(verdict, row(left, right))

    def _bisect(self, example: str, ui: Controls) -> Panel:
        dumps = ui.text(NO_DUMPS, "dumps", "Edit the dumps")
        text = ui.text(example)
        given = row(
            code(text, editor="source", title="The program"), code(dumps, editor="dumps", title="The dumps")
        )
        is_log = has_dumps(Source(text))
        if dumps == NO_DUMPS and not is_log:
            return column(note("Give the dumps too, to see which pass changed the meaning."), given)
        if is_log or text == example:
            said = note("You gave only a log, so its first program is taken to be right.", "muted")
            log = text if dumps == NO_DUMPS else dumps
            return column(given, said, self.once(_passes, None, log).frame(ui))
        return column(given, self.once(_passes, read(ui.piece(text, None, example)), dumps).frame(ui))


def _explained(account: Account) -> str:
    return "\n\n".join(explanation.explain(account, top=None))


def _passes(module: Module | None, dumps: str) -> Passes:
    return Passes(mlirlab.bisect(module, dumps))
