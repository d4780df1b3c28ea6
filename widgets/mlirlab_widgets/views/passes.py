"""The passes of a pipeline in a row, each with its verdict, its diff, and its allocations and copies."""

from collections import Counter
from collections.abc import Sequence

from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Error, Module
from mlirlab.tools.bisect import Bisection, PassResult, bisect
from mlirlab.transforms.rewriting import Pass, name_of, run_pass
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, chip, column, details, diff, note, problem, table
from mlirlab_widgets.views.parts.verdicts import verdict_panel


class Passes(Widget):
    """What `mlirlab.bisect` found, as in `Passes(mlirlab.bisect(module, dumps))`.

    `Passes(program, first, second)` runs passes of your own, one after the other.
    Each pass has its verdict, its diff, and its allocations and copies.
    """

    title = "Which pass broke it?"

    def __init__(self, bisection: Bisection | Program, *passes: Pass) -> None:
        if isinstance(bisection, Bisection) == bool(passes):
            kind = type(bisection).__name__
            raise Error(f"expected the result of mlirlab.bisect, or a program and passes, not a lone {kind}")
        self.given, self.passes = bisection, passes

    def frame(self, ui: Controls) -> Panel:
        if isinstance(self.given, Bisection):
            found = self.given
        else:
            found = self.once(_bisect_own, ui.source(self.given), self.passes)
        suspects = found.suspects
        stops = {f"{result.number}: {result.flag}": result for result in found.passes}
        current = ui.slider("pass", "Pass", stops, default=suspects[-1] if suspects else None)
        rows: list[list[object]] = [["the input", "", *_costs(found.program)]]
        for label, result in stops.items():
            button = chip(f"`{label}`", "focus" if result is current else None, click={"pass": label})
            rows.append([button, _status(result, found), *_costs(result.module)])
        before, headline = found.text_before(current), found.headline()
        tone: Tone = "wrong" if suspects else "good" if found.is_cleared else "muted"
        if before == current.text:
            change = note("This pass changed nothing.", "muted")
        else:
            change = diff(before, current.text, title=f"What `{current.flag}` changed")
        verdict = self.once(_verdict, current)
        return column(
            note(f"**Result:** {headline}.", tone),
            table(["After", "Verdict", "Allocations", "Copies"], rows),
            verdict
            if current.is_invalid
            else details(f"What the program computes after {current.flag}", verdict),
            change,
        )


def _bisect_own(program: Module, passes: Sequence[Pass]) -> Bisection:
    dumps, module = [], program
    for number, a_pass in enumerate(passes, 1):
        module, name = run_pass(a_pass, module).module, name_of(a_pass) or f"pass-{number}"
        dumps.append(f"// -----// IR Dump After {name} ({name}) //----- //\n{module}")
    return bisect(program, "\n".join(dumps))


def _status(result: PassResult, found: Bisection) -> Panel:
    if result.is_cleared:
        return chip("no difference", "good")
    if result.is_invalid:
        return chip("invalid", "wrong")
    if result.skipped:
        return chip("skipped, and so a suspect" if result in found.suspects else "skipped", "muted")
    return chip("first to differ" if result in found.suspects else "differs", "wrong")


def _costs(module: Module | None) -> list[object]:
    """The ops as written; one in a loop counts once."""
    if module is None:
        return ["?", "?"]
    ops = Counter(op.name for op in module.walk())
    return [ops["memref.alloc"] + ops["memref.alloca"], ops["memref.copy"]]


def _verdict(result: PassResult) -> Panel:
    if result.skipped and result.is_invalid:
        return problem(result.skipped)
    if result.verdict is None or result.reference is None or result.module is None:
        reason = details("Why?", problem(result.skipped or ""))
        return column(
            note("It could not be read, run or compared, so this pass is not cleared.", "muted"), reason
        )
    return verdict_panel(result.reference, result.module, result.verdict)
