"""The one rule that compares two runs. `check`, races, scenes, widgets and grades all ask it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Array, is_float
from mlirlab.interfaces.semantics.values import shape_text
from mlirlab.ir import Error, Op, count
from mlirlab.runtime.outputs import Outputs, Pair, prints_the_same
from mlirlab.runtime.rounding import Arithmetic, Rounding
from mlirlab.runtime.running import Outcome

CALLS, TEXT, RESULTS = "the calls", "the printed text", "the results"
"""The outputs whose `expected` and `actual` are words."""


@dataclass(frozen=True, eq=False, repr=False)
class Mismatch:
    """One way in which the second run does not do what the first does."""

    kind: str
    """`difference`, `undefined` (an element that the first run defines) or `error`."""
    output: str = ""
    """Which result, argument or global differs."""
    expected: Any = None
    actual: Any = None
    wrong: Array | None = None
    """True at each differing element; None if the two cannot be laid over each other."""
    error: Error | None = None

    @property
    def elements(self) -> list[tuple[int, ...]]:
        """The indices of the differing elements."""
        return [] if self.wrong is None else [tuple(index) for index in np.argwhere(self.wrong).tolist()]

    def headline(self) -> str:
        if self.kind == "error":
            return "the second program fails where the first does not"
        if self.output == TEXT:
            return f"the first program prints {self.expected[:200]!r}, the second {self.actual[:200]!r}"
        if self.output in (CALLS, RESULTS):
            verb = "calls" if self.output == CALLS else "returns"
            return (
                f"the first program {verb} {self.expected[:200]}, but the second {verb} {self.actual[:200]}"
            )
        if self.wrong is None and self.expected.shape == self.actual.shape:
            return f"{self.output} should hold {self.expected.dtype}, but holds {self.actual.dtype}"
        if self.wrong is None:
            shapes = shape_text(self.expected.shape), shape_text(self.actual.shape)
            return f"{self.output} should be {shapes[0]}, but is {shapes[1]}"
        state = "is undefined" if self.kind == "undefined" else "differs"
        if self.wrong.ndim == 0:
            return f"{self.output} {state}"
        return f"{self.output} {state} in {self.wrong.sum():,} of {self.wrong.size:,} elements"


class Judge:
    """Compares runs of the function `second` with runs of `first` on the same arguments.

    A relative `tolerance` replaces the rule of `rounding.py`.
    """

    def __init__(self, first: Op, second: Op, tolerance: float | None = None) -> None:
        self.outputs, self.arithmetic = Outputs(first, second), Arithmetic.of(first, second)
        self.tolerance = tolerance
        self.steps = 0
        """What it has cost so far to repeat runs."""

    def agree(self, expected: Outcome, actual: Outcome) -> bool:
        """For two runs of one program, of which neither is more right than the other."""
        if expected.error or actual.error:
            return bool(expected.error and actual.error)
        return not any(self.mismatches(expected, actual)) and not any(self.mismatches(actual, expected))

    def mismatches(self, expected: Outcome, actual: Outcome) -> Iterator[Mismatch]:
        """The most telling comes first. `expected` has finished, and `actual` has finished or failed."""
        if error := actual.error or _freed_argument(expected, actual):
            yield Mismatch("error", error=error)
            return
        same_order = expected.schedule == actual.schedule  # under another, threads may call in any order
        ours, theirs = (
            [f"@{call.callee}" for call in run.machine.outside.calls] for run in (expected, actual)
        )
        if sorted(ours) != sorted(theirs) or (same_order and ours != theirs):
            yield Mismatch("difference", CALLS, ", ".join(ours) or "nothing", ", ".join(theirs) or "nothing")
            return
        if actual.machine.outside.is_called_by_threads and not same_order:
            return  # each call has given other numbers than in the first run
        counts = len(expected.results or ()), len(self.outputs.results(actual))
        if counts[0] != counts[1]:
            yield Mismatch("difference", RESULTS, count(counts[0], "result"), count(counts[1], "result"))
        rounding = Rounding(expected, actual, self.outputs, self.arithmetic, self.tolerance)
        for name, pair in self.outputs.pairs(expected, actual).items():
            before = rounding.steps
            mismatch = _in_output(name, pair, rounding)
            self.steps += rounding.steps - before
            if mismatch:
                yield mismatch
        if not prints_the_same(expected, actual) and not rounding.prints_alike():
            yield Mismatch(
                "difference", TEXT, "".join(expected.machine.output), "".join(actual.machine.output)
            )


def _in_output(name: str, pair: Pair, rounding: Rounding) -> Mismatch | None:
    """Where the first run leaves an element undefined, the second may have anything."""
    expected, actual = pair.wanted.to_numpy(), pair.got.to_numpy()
    has_other_floats = expected.dtype != actual.dtype and (is_float(expected) or is_float(actual))
    if expected.shape != actual.shape or has_other_floats:
        return Mismatch("difference", name, expected, actual)
    defined, holes = ~np.ma.getmaskarray(expected), np.ma.getmaskarray(actual)
    lost = np.asarray(defined & holes)
    wrong = rounding.differing(name, pair.wanted.data, pair.got.data, defined & ~holes)
    if pair.got.marks is not None and lost.any():
        error = rounding.actual.machine.blame(int(pair.got.marks[lost][0]))
        kind = "difference" if wrong.any() else "undefined"
        return Mismatch(kind, name, expected, actual, np.asarray(lost | wrong), error)
    return Mismatch("difference", name, expected, actual, wrong) if wrong.any() else None


def _freed_argument(expected: Outcome, actual: Outcome) -> Error | None:
    parameters = actual.function.body.arguments
    for parameter, ours, theirs in zip(parameters, expected.arguments, actual.arguments, strict=False):
        is_freed = isinstance(ours, MemRef) and ours.buffer.ended_by
        if isinstance(theirs, MemRef) and (op := theirs.buffer.ended_by) and not is_freed:
            return op.error(f"frees {parameter!r}, which belongs to the caller")
    return None
