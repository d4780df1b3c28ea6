"""What `check` answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.memory import MemRef, lay_out
from mlirlab.interfaces.semantics.values import shape_text
from mlirlab.ir import count
from mlirlab.runtime.judge import Mismatch
from mlirlab.runtime.racing import Race
from mlirlab.runtime.running import Outcome
from mlirlab.runtime.schedule import Schedule

_ELEMENTS_SHOWN = _CALLS_SHOWN = 4


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Counterexample(Mismatch):
    """An input on which the second program does not do what the first does.

    Its `kind` is `race` if the numbers were right in the default order of the threads, but only by luck.
    """

    function: str
    arguments: tuple[Any, ...]
    schedule: Schedule
    """The second program's. The first always runs under the default one."""
    race: Race | None = None
    """Beside a wrong value, it may be the cause."""
    circumstances: tuple[str, ...] = ()
    """What else it takes to repeat the run: the strides of arguments, and what declared functions did."""

    def __repr__(self) -> str:
        lines = [f"@{self.function}: {self.headline()}"]
        for index in self.elements[:_ELEMENTS_SHOWN]:
            got = "undefined" if self.actual[index] is np.ma.masked else self.actual[index]
            place = f"at {list(index)}: " if index else ""
            lines.append(f"  {place}expected {self.expected[index]!s}, got {got!s}")
        if self.schedule != Schedule() and not self.race:
            lines.append(f"  when run {self.schedule}")
        if self.race and self.kind != "race":
            lines.append(f"  the second program also has a {self.race}")
        for number, argument in enumerate(self.arguments):
            lines.append(f"  argument {number} = {_brief(argument)}")
        lines += [f"  {circumstance}" for circumstance in self.circumstances]
        return "\n".join([*lines, str(self.error)] if self.error else lines)

    def headline(self) -> str:
        return f"the second program has a {self.race}" if self.kind == "race" else super().headline()


def as_old_and_new(text: str) -> str:
    """Reword a counterexample, where the second program was made from the first."""
    return text.replace("the second program", "the new program").replace("the first does", "the old one does")


def circumstances(outcome: Outcome) -> Iterator[str]:
    """What the surroundings of a run did, in words."""
    for parameter, value in zip(outcome.function.body.arguments, outcome.arguments, strict=True):
        if isinstance(value, MemRef):
            _, offset, strides = lay_out(value.live, parameter.type)
            if (value.offset, value.strides) != (offset, strides):
                layout = f"the strides {list(value.strides)} and the offset {value.offset}"
                yield f"argument {parameter.index} has {layout}"
    outside = outcome.machine.outside
    for number, call in enumerate(outside.calls[:_CALLS_SHOWN], 1):
        deeds = [f"returned {_brief(result.data)}" for result in call.results]
        if call.has_written:
            deeds.append("overwrote the memory that it can reach")
        yield f"call {number}, to @{call.callee}, {' and '.join(deeds) or 'changed nothing'}"
    if len(outside.calls) > _CALLS_SHOWN:
        yield f"{count(len(outside.calls) - _CALLS_SHOWN, 'more call')} followed"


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
    harmless_races: tuple[Race, ...] = ()
    """Those in which all threads store the same value. Each has a note."""
    doubt: str = ""
    """Why the second program is not cleared, although no run has shown a difference."""

    @property
    def ok(self) -> bool:
        return self.counterexample is None and not self.doubt

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        headline = f"no difference in {count(self.runs, 'run')}"
        if self.counterexample:
            headline = repr(self.counterexample)
        elif self.doubt:
            headline = f"not cleared: {self.doubt}"
        return "\n".join([headline, *(f"note: {note}" for note in (self.engines, *self.notes) if note)])
