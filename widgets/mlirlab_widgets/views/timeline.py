"""The memory timeline beside the program, as written and after `fix`."""

from typing import Any

import mlirlab
from mlirlab.diagrams.index import Index
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Module
from mlirlab.syntax import print_op
from mlirlab.tools import explanation
from mlirlab.tools.account.account import Account
from mlirlab.tools.account.timeline import NAMED, alive_at_peak, draw_timeline, functions_by_bytes
from mlirlab.tools.fix import Fixes
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, column, details, legend, listing, note, picture, table
from mlirlab_widgets.panels.prose import say

MEANINGS: dict[Tone, str] = {
    "write": "allocated for a new tensor",
    "copy": "allocated to avoid a conflict, or (an arrow) a copy",
    "muted": "not allocated here",
}
FUNCTIONS_ON_A_PAGE = 8


class MemoryTimeline(Widget):
    """Each buffer from its allocation to its last use, with the copies and the peak, before and after `fix`.

    `options` are those of `mlirlab.account`.
    """

    title = "Where the memory goes"

    def __init__(self, program: Program, **options: Any) -> None:
        self.program, self.options = program, options

    def frame(self, ui: Controls) -> Panel:
        return timeline(self, ui, self.once(self.account, ui.source(self.program, suits=self.has_items)))

    def has_items(self, module: Module) -> bool:
        return bool(self.once(self.account, module).items)

    def account(self, module: Module) -> Account:
        return mlirlab.account(module, **self.options)


def timeline(widget: Widget, ui: Controls, account: Account) -> Panel:
    """The controls `function` and `fixed`, and what they show."""
    names = {f"@{name}": name for name in functions_by_bytes(account)}
    if not ui.live:
        names = dict(list(names.items())[:FUNCTIONS_ON_A_PAGE])
    function = ui.choice("function", "Function", names) if len(names) > 1 else None
    shown, words = account, []
    if account.items and ui.toggle("fixed", "After fix"):
        fixes, shown = widget.once(after_fix, account)
        words = [say(line, "good" if fixes.trials else "muted") for line in repr(fixes).splitlines()]
    index = widget.once(Index, shown.analysis.module)
    marks: dict[Any, Tone] = {
        item.origin: "copy" if item.copy or item.is_copy else "write" for item in shown.items
    }
    return column(
        note(explanation.headline(shown), "focus"),
        *words,
        picture(draw_timeline(index.keys, shown, function, beside=account)),
        legend(MEANINGS),
        widget.once(peak_list, shown, function),
        listing(index, marks=marks, written=True, editor="source" if shown is account else None),
        note(
            "The peak counts what is allocated here, as if each buffer were freed after its last use.",
            "muted",
        ),
    )


def peak_list(account: Account, function: str | None = None) -> Panel | None:
    """The picture has room for only a few names."""
    lines = alive_at_peak(account, function)
    if len(lines) <= NAMED:
        return None
    rows = [line.split(": ", 1) for line in lines]
    return details("Everything that is alive at the peak", table(["Buffer", "Size and place"], rows))


def after_fix(account: Account) -> tuple[Fixes, Account]:
    """The new program is read again from its text, so that lines are those of its own listing."""
    result = mlirlab.fix(account.analysis.module, **account.analysis.settings)
    if not result.evidence.trials:
        return result.evidence, account
    module = mlirlab.parse(print_op(result.module, locations=True), "<after fix>")
    return result.evidence, mlirlab.account(module, **account.analysis.settings)
