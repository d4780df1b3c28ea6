"""The record of one decision: in place or not, and which conflict or rule it rests on."""

import enum
from collections.abc import Callable
from dataclasses import dataclass

from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.interfaces.ops import is_parallel_loop
from mlirlab.ir import Op, Use, Value


def mention(op: Op) -> str:
    """An op as a sentence would name it."""
    return f"{op.name} on line {op.span.line}" if op.span else op.name


@dataclass(frozen=True)
class Rule:
    name: str
    sentence: str
    applies: Callable[[OneShotAnalysisState, Use, Use], bool]
    """Takes the state, the read and the write."""
    needs_order: bool = False
    """It relies on the order of the text, so it is void where both ops run again and again."""
    sound: bool = True
    """False for a rule that MLIR has, although it can clear a write that does hurt."""


class Kind(enum.Enum):
    READ_ONLY = "not writable"
    THREADS = "written by several threads"
    READ_AFTER_WRITE = "read after write"
    IN_USE = "used by two at once"


@dataclass(frozen=True)
class Conflict:
    """`write` would destroy the contents of `definition`, which `read` still expects."""

    kind: Kind
    definition: Value
    write: Use
    read: Use | None = None
    loop: Op | None = None
    """The loop whose rounds or threads make it a conflict, whatever the order of the text."""

    @property
    def between_threads(self) -> bool:
        return self.loop is not None and is_parallel_loop(self.loop)

    @property
    def rule(self) -> str:
        repeated = self.kind is Kind.READ_AFTER_WRITE and self.loop
        return "read after write in a repetitive region" if repeated else self.kind.value

    @property
    def sentence(self) -> str:
        writer, value = mention(self.write.op), repr(self.definition)
        if self.loop and self.kind is Kind.THREADS:
            return f"every thread of {mention(self.loop)} would run {writer} on the one buffer of {value}"
        if self.read and self.kind is Kind.IN_USE:
            user = "it" if self.read.op is self.write.op else mention(self.read.op)
            return f"{writer} would work in the buffer of {value}, while {user} also uses {self.read.value!r}"
        direct = self.write.value is self.definition
        harm = "overwrite" if direct else f"write into {self.write.value!r} and so may overwrite"
        if self.read is None:
            return f"{writer} would {harm} {value}, whose buffer may not be written"
        reader = "the same op" if self.read.op is self.write.op else mention(self.read.op)
        turn = "thread" if self.between_threads else "iteration"
        when = f"reads in another {turn} of {mention(self.loop)}" if self.loop else "still reads"
        return f"{writer} would {harm} {value}, which {reader} {when}"


@dataclass(frozen=True)
class Decision:
    use: Use
    in_place: bool
    conflicts: tuple[Conflict, ...] = ()
    forced: bool = False
    """It is in place only because someone asked what would happen."""

    @property
    def conflict(self) -> Conflict | None:
        """The most telling conflict: a lost read says more than the rule about threads."""
        return min(self.conflicts, key=lambda conflict: conflict.kind is Kind.THREADS, default=None)
