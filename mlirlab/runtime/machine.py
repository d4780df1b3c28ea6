"""What all threads of one run share: prepared code, globals, the count of steps, and the record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mlirlab import dialects
from mlirlab.dialects.linalg.meaning import STRUCTURED_MEANING
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import WIDE_FLOATS, Fault
from mlirlab.interfaces.semantics.protocol import MEANING, Run, Values
from mlirlab.interfaces.semantics.values import Cause
from mlirlab.ir import Block, Error, LimitError, Op, SymbolTables, Unsupported, Value
from mlirlab.ir.limits import limits
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.record import Record
from mlirlab.runtime.surroundings import Outside, Surroundings

dialects.load("meaning", MEANING)

_STEPS_BETWEEN_REPORTS = 2_000


class Instruction(NamedTuple):
    """An op, with everything looked up that running it needs."""

    op: Op
    run: Run
    operands: Sequence[Value]
    results: Sequence[Value]
    suspends: bool
    is_turn: bool


@dataclass
class Series:
    """What the runs of one program in a search have in common."""

    most_steps: int | None = None
    surroundings: Surroundings | None = None
    """Without them, a call of a function that has no body is an error."""
    code: dict[Block, list[Instruction]] = field(default_factory=dict)
    wide_code: dict[Block, list[Instruction]] = field(default_factory=dict)
    """The same for runs in `f64`."""


class Machine:
    """The state of one run, apart from its threads."""

    def __init__(
        self, record: Record | None, progress: Progress, reference_only: bool, series: Series
    ) -> None:
        self.most_steps = min(series.most_steps or limits.steps, limits.steps)
        self.record, self.progress, self.reference_only = record, progress, reference_only
        self.symbols = SymbolTables()
        self.globals: dict[Op, MemRef] = {}
        self.output: list[str] = []
        self.series, self.outside = series, Outside(series.surroundings)
        self.steps = self.next_report = 0
        self.causes: dict[int, Cause] = {}
        self._marks: dict[Cause, int] = {}
        self._code = series.wide_code if WIDE_FLOATS.get() else series.code

    def code(self, block: Block) -> list[Instruction]:
        if block not in self._code:
            self._code[block] = [_instruction(op) for op in block.ops]
        return self._code[block]

    def count(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.next_report:
            if self.steps > self.most_steps:
                raise Fault(f"is still running after too many steps; {limits.describe('steps')}", LimitError)
            self.next_report = min(self.steps + _STEPS_BETWEEN_REPORTS, self.most_steps)
            self.progress.report(self.steps)

    def mark(self, cause: Cause) -> int:
        mark = self._marks.setdefault(cause, len(self._marks) + 1)
        self.causes[mark] = cause
        return mark

    def blame(self, mark: int, consequence: str = "") -> Error:
        """The error for an undefined element that has come to matter, placed at the op that first used it."""
        cause = self.causes[mark]
        place = cause.user or cause.reader or cause.origin
        verb = "uses" if cause.user else "reads" if cause.reader else "makes"
        what = f"{verb} an element that was never written"
        what = f"{cause.poison}, which gives poison" if cause.poison else what
        error = shown(place).error(f"{what}{cause.thread}{consequence}")
        if cause.reader and cause.reader is not place:
            error.note(f"'{cause.reader.name}' read the element here", cause.reader.span)
        if cause.origin is not place:
            error.note(f"it comes from this '{cause.origin.name}'", cause.origin.span)
        return error


def shown(op: Op) -> Op:
    """The op to name in a message. One in the unwritten body of a named linalg op stands for its parent."""
    return op.parent if op.parent and op.parent in STRUCTURED and op.span in (None, op.parent.span) else op


def _instruction(op: Op) -> Instruction:
    """An op that cannot run is an error only if a thread gets to it."""
    meaning = MEANING.get(op) or (STRUCTURED_MEANING if op in STRUCTURED else None)
    try:
        if meaning is None:
            raise Fault("has no meaning to run; give it one with mlirlab.runtime.meaning", Unsupported)
        run = meaning.prepare(op)
    except Fault as fault:
        message, kind = str(fault), fault.kind

        def refuse(*arguments: object) -> Values:
            raise Fault(message, kind)

        return Instruction(op, refuse, (), (), False, False)
    return Instruction(op, run, op.operands, op.results, meaning.suspends, meaning.touches_memory(op))
