"""What `check` answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.semantics.values import shape_text
from mlirlab.ir import Error, count
from mlirlab.runtime.racing import Race
from mlirlab.runtime.schedule import Schedule

_ELEMENTS_SHOWN = 4


@dataclass(frozen=True, eq=False, repr=False)
class Counterexample:
    """An input on which the second program does not do what the first does."""

    kind: str
    """`difference`, `undefined` (an element that the first program defines), `race` or `error`."""
    function: str
    arguments: tuple[Any, ...]
    schedule: Schedule
    """The second program's. The first always runs under the default one."""
    output: str = ""
    """Which result, argument or global differs."""
    expected: Any = None
    actual: Any = None
    wrong: Array | None = None
    """True at each differing element; None if the two cannot be laid over each other."""
    race: Race | None = None
    error: Error | None = None

    @property
    def elements(self) -> list[tuple[int, ...]]:
        """The indices of the differing elements."""
        return [] if self.wrong is None else [tuple(index) for index in np.argwhere(self.wrong).tolist()]

    def __repr__(self) -> str:
        lines = [f"@{self.function}: {self.headline()}"]
        for index in self.elements[:_ELEMENTS_SHOWN]:
            got = "undefined" if self.actual[index] is np.ma.masked else self.actual[index]
            place = f"at {list(index)}: " if index else ""
            lines.append(f"  {place}expected {self.expected[index]!s}, got {got!s}")
        if self.schedule != Schedule() and not self.race:
            lines.append(f"  when run {self.schedule}")
        for number, argument in enumerate(self.arguments):
            lines.append(f"  argument {number} = {_brief(argument)}")
        return "\n".join([*lines, str(self.error)] if self.error else lines)

    def headline(self) -> str:
        if self.race:
            return f"the second program has a {self.race}"
        if self.kind == "error":
            return "the second program fails where the first does not"
        if isinstance(self.expected, str):
            first, second = self.expected[:200], self.actual[:200]
            if self.output == "the calls":
                return f"the first program calls {first}, but the second calls {second}"
            return f"the first program prints {first!r}, the second {second!r}"
        if self.wrong is None:
            shapes = shape_text(self.expected.shape), shape_text(self.actual.shape)
            return f"{self.output} should be {shapes[0]}, but is {shapes[1]}"
        state = "is undefined" if self.kind == "undefined" else "differs"
        if self.wrong.ndim == 0:
            return f"{self.output} {state}"
        return f"{self.output} {state} in {self.wrong.sum():,} of {self.wrong.size:,} elements"


def _brief(argument: Any) -> str:
    array = np.asarray(argument)
    if array.size > 16:
        if np.all(array == array.flat[0]):
            return f"{shape_text(array.shape)} times {array.flat[0]!s}"
        odd = np.argwhere(array != 1)
        if 0 < len(odd) <= _ELEMENTS_SHOWN:
            others = ", ".join(f"{array[tuple(at)]!s} at {at.tolist()}" for at in odd)
            return f"{shape_text(array.shape)} ones, but {others}"
        return f"{shape_text(array.shape)} numbers from {array.min()!s} to {array.max()!s}"
    if not array.size:
        return f"{shape_text(array.shape)}, with no elements"
    return " ".join(np.array2string(array, separator=", ", formatter={"all": str}).split())


@dataclass(frozen=True, repr=False)
class Verdict:
    """`ok` says that no difference was found, which is evidence and no proof."""

    counterexample: Counterexample | None
    runs: int
    """How many runs of the second program were compared with the first."""
    notes: tuple[str, ...] = ()
    """What makes the comparison weaker than it looks."""
    engines: str = ""
    """With `real`, a sentence that says what ran each program."""

    @property
    def ok(self) -> bool:
        return self.counterexample is None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        headline = f"no difference in {count(self.runs, 'run')}" if self.ok else repr(self.counterexample)
        return "\n".join([headline, *(f"note: {note}" for note in (self.engines, *self.notes) if note)])
