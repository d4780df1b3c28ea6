"""What all threads of one run share: prepared code, globals, the count of steps, and an observer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from mlirlab import dialects
from mlirlab.dialects.linalg.meaning import STRUCTURED_MEANING
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.interfaces.semantics.memory import Buffer, MemRef
from mlirlab.interfaces.semantics.numbers import WIDE_FLOATS, Fault
from mlirlab.interfaces.semantics.protocol import MEANING, Run, Values
from mlirlab.interfaces.semantics.values import Cause
from mlirlab.ir import Block, Error, LimitError, Op, SymbolTables, Unsupported, Value
from mlirlab.ir.limits import limits
from mlirlab.runtime.accesses import Access
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.surroundings import Outside, Surroundings

if TYPE_CHECKING:
    from mlirlab.runtime.interpreter import Interpreter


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


class Observer:
    """Is told what happens during a run. This one ignores it all."""

    watches_memory = False
    watches_ops = False
    sees_inserts = False
    """Threads read a shared output as it is being filled, as they will once it is a buffer."""

    def started(self, threads: Sequence[Interpreter]) -> None:
        """A parallel loop has made its threads."""

    def allocated(self, buffer: Buffer) -> None:
        """A buffer has come to be."""

    def accessed(self, thread: Interpreter, access: Access, buffer: Buffer) -> None:
        """An op is about to touch memory."""

    def executed(self, thread: Interpreter, op: Op, operands: Values, results: Values) -> None:
        """An op has finished."""

    def met(self, parent: Interpreter, threads: Sequence[Interpreter], barrier: Op | None) -> None:
        """All threads of one loop or block are at `barrier`, or have ended."""


class Probe(Protocol):
    """Is told of each block that a thread enters, and of each op in `watched` that it finishes."""

    watched: set[Op]

    def entered(self, thread: Interpreter, block: Block) -> None: ...

    def finished(self, thread: Interpreter, op: Op, operands: Values) -> None: ...


@dataclass
class Series:
    """What the runs of one program in a search have in common."""

    probe: Probe | None = None
    most_steps: int | None = None
    surroundings: Surroundings | None = None
    """Without them, a call of a function that has no body is an error."""
    code: dict[Block, list[Instruction]] = field(default_factory=dict)
    wide_code: dict[Block, list[Instruction]] = field(default_factory=dict)
    """The same for runs in `f64`."""


class Machine:
    """The state of one run, apart from its threads."""

    def __init__(self, observer: Observer, progress: Progress, reference_only: bool, series: Series) -> None:
        self.probe, self.most_steps = series.probe, min(series.most_steps or limits.steps, limits.steps)
        self.observer, self.progress, self.reference_only = observer, progress, reference_only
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
