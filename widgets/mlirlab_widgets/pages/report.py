"""The page that `mlirlab explain` writes."""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from mlirlab.tools import explanation
from mlirlab.tools.account.account import Account
from mlirlab.tools.account.timeline import draw_timeline
from mlirlab.tools.fix.repairs import faults_of_script
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.page import page
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, column, details, legend, picture
from mlirlab_widgets.panels.panel import element
from mlirlab_widgets.panels.prose import say
from mlirlab_widgets.views.inspector import ConflictInspector, inspect
from mlirlab_widgets.views.timeline import MEANINGS, MemoryTimeline, peak_list, timeline

DECISIONS, EFFORT = 12, 600
"""Every copy can be opened. So many decisions can be tried too, but no more than `EFFORT` divided by the
program's ops, and at least two: each needs runs of its own, made ahead of time."""
LISTED_CHARACTERS = 2_000_000
"""A longer text, such as one with a model's weights, is not put into the page."""


class _Fixed(Widget):
    """A view of one account, with nothing to edit."""

    def __init__(self, title: str, view: Callable[[Widget, Controls], Panel]) -> None:
        self.title, self.view = title, view

    def frame(self, ui: Controls) -> Panel:
        return self.view(self, ui)


def report(title: str, sections: Sequence[tuple[str, Account, Account, Sequence[str]]]) -> str:
    """Each section is a heading, an account, the whole that it is a part of, and what real MLIR says."""
    return page(title, *(part for section in sections for part in _section(*section)))


def _section(
    heading: str, account: Account, whole: Account, answer: Sequence[str]
) -> Iterator[Widget | Panel | str]:
    source = account.analysis.module.source
    is_small = explanation.is_small(account) and not (source and len(source.text) > LISTED_CHARACTERS)
    if heading:
        yield heading
    paragraphs = list(
        explanation.explain(
            account, top=max(len(account.by_cause()), explanation.TOP), whole=whole, with_rules=True
        )
    )
    if whole.faults or faults_of_script(whole):
        yield preformatted(paragraphs.pop(0))
    if is_small:
        yield _Fixed(MemoryTimeline.title, partial(timeline, account=account))
    else:
        yield column(picture(draw_timeline({}, account)), legend(MEANINGS), title=MemoryTimeline.title)
        if alive := peak_list(account):
            yield alive
        yield say("The program is large, so this page has no listing and no inspector.", "muted")
    yield from (say(line, "focus") for line in answer)
    yield preformatted("\n\n".join(paragraphs))
    if explanation.has_locations(account):
        yield details(
            "Every entry, by line of the model", preformatted(explanation.by_source(account, None, None))
        )
    for cause, part in account.by_cause().items():
        lines = (
            f"{item.place}: {'copy' if item.is_copy else 'allocation'} of {item!r}" for item in part.items
        )
        yield details(f"Every entry for “{cause}”: {part!r}", preformatted("\n".join(lines)))
    if is_small:
        most = min(DECISIONS, max(2, EFFORT // len(list(account.analysis.module.walk()))))
        yield _Fixed(ConflictInspector.title, partial(inspect, analysis=account.analysis, most=most))


def preformatted(text: str) -> Panel:
    """Each lesson that the text names is a link, which leads from the book's front pages."""
    inner = re.sub(
        r"(?<=\()(\d\d-[a-z-]+)\.ipynb(?=\))",
        lambda name: element("a", name[0], href=f"lessons/{name[1]}.html#the-rule"),
        html.escape(text),
    )
    return Panel(element("pre", inner, "scrolls", style="white-space:pre-wrap", tabindex=0), text)
