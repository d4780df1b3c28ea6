"""What `mlirlab.check` found, as a picture."""

from __future__ import annotations

from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.numbers import unequal
from mlirlab.ir import Module, count
from mlirlab.runtime import trace
from mlirlab.tools.check.verdicts import Counterexample, Verdict
from mlirlab_widgets.panels import Mark, Panel, column, grid, note, problem, row
from mlirlab_widgets.panels.arrays import value_range
from mlirlab_widgets.panels.panel import with_code_names
from mlirlab_widgets.views.parts.inputs import shown_arguments
from mlirlab_widgets.views.parts.races import race_note


def verdict_panel(before: Module, after: Module, verdict: Verdict) -> Panel:
    """The verdict in a sentence, and the expected and actual results with the wrong elements marked."""
    found = verdict.counterexample
    if found is None:
        caveats = (note(with_code_names(f"Note: {caveat}."), "muted") for caveat in verdict.notes)
        return column(note(f"No difference in {count(verdict.runs, 'run')}.", "good"), *caveats)
    call = found.function, *found.arguments
    if found.race:
        expected = trace(before, *call, events=False).results
        actual = trace(after, *call, schedule=found.schedule, events=False).results
        pictures = [
            expected_and_actual(*pair) for pair in zip(expected, actual, strict=False) if differs(*pair).any()
        ]
    else:
        pictures = (
            [] if found.wrong is None else [expected_and_actual(found.expected, found.actual, found.wrong)]
        )
    return column(
        race_note(found.race) if found.race else note(with_code_names(_headline(found)), "wrong"),
        note(f"These are the results when it is run {found.schedule}.") if found.race and pictures else None,
        problem(found.error) if found.error else None,
        *pictures,
        shown_arguments(before, found.function, found.arguments),
    )


def _headline(found: Counterexample) -> str:
    text = repr(found).partition("\n")[0].partition(": ")[2].replace("the second program", "the new program")
    return f"{text[0].upper()}{text[1:]}."


def differs(expected: Any, actual: Any) -> Any:
    """Where a defined element has become another number, or undefined."""
    if np.shape(expected) != np.shape(actual):
        return np.ones(np.shape(actual), bool)
    changed = unequal(np.ma.getdata(expected), np.ma.getdata(actual)) | np.ma.getmaskarray(actual)
    return np.asarray(changed & ~np.ma.getmaskarray(expected))


def expected_and_actual(expected: Any, actual: Any, wrong: Any = None, name: str = "") -> Panel:
    """Both are shaded on the scale of the expected numbers."""
    marks, scale = (
        [Mark(differs(expected, actual) if wrong is None else wrong, "wrong")],
        value_range(expected),
    )
    suffix = f" ({name})" if name else ""
    return row(
        grid(expected, scale=scale, title=f"Expected{suffix}"),
        grid(actual, marks=marks, scale=scale, title=f"Actual{suffix}"),
        tight=True,
    )
