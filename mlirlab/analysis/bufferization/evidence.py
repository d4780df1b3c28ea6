"""What the analysis returns: each decision with its reason, and the copies that follow from them."""

from __future__ import annotations

import bisect
import enum
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from mlirlab.analysis.bufferization.facts import Facts, branching_around
from mlirlab.analysis.bufferization.rules import Rule, clearing_rule
from mlirlab.dialects.bufferizable import BUFFERS, UNKNOWN, tensor_uses, tensors_of
from mlirlab.dialects.interfaces import LOOP
from mlirlab.ir import Module, Op, Result, TensorType, Use, Value

NEAREST = 16
"""A buffer can have thousands of reads. So many before a write, and after it, are accounted for.
Where there are branches, so is every read of contents from another block, as MLIR can misjudge those."""


def mention(op: Op) -> str:
    """An op as a sentence would name it."""
    return f"{op.name} on line {op.span.line}" if op.span else op.name


class Kind(enum.Enum):
    READ_ONLY = "not writable"
    THREADS = "written by several threads"
    READ_AFTER_WRITE = "read after write"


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
        return self.loop is not None and self.loop in LOOP and LOOP[self.loop](self.loop).parallel

    @property
    def rule(self) -> str:
        repeated = self.kind is Kind.READ_AFTER_WRITE and self.loop
        return "read after write in a repetitive region" if repeated else self.kind.value

    @property
    def sentence(self) -> str:
        writer, value = mention(self.write.op), repr(self.definition)
        if self.loop and self.kind is Kind.THREADS:
            return f"every thread of {mention(self.loop)} would run {writer} on the one buffer of {value}"
        direct = self.write.value is self.definition
        harm = "overwrite" if direct else f"write into {self.write.value!r} and so may overwrite"
        if self.read is None:
            return f"{writer} would {harm} {value}, whose buffer may not be written"
        reader = "the same op" if self.read.op is self.write.op else mention(self.read.op)
        turn = "thread" if self.between_threads else "round"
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


@dataclass(frozen=True)
class Clearance:
    """A read of the same buffer that a write in place does not hurt, and the rule that says so."""

    read: Use
    write: Use
    rule: Rule

    @property
    def sentence(self) -> str:
        return f"{mention(self.read.op)} reads {self.read.value!r}, but {self.rule.sentence}"


@dataclass(frozen=True)
class Copy:
    """A new buffer for one operand."""

    use: Use
    value: Value
    """What gets the new buffer: the operand, or the result of a slice, which is smaller."""
    keeps_contents: bool
    """If the old contents are never read, the buffer is allocated but not filled."""
    reason: str

    @property
    def headline(self) -> str:
        fate = "is copied" if self.keeps_contents else "gets a new buffer"
        return f"{self.value!r} {fate} for {mention(self.use.op)}"


@dataclass(frozen=True, repr=False)
class Analysis:
    module: Module
    facts: Facts
    decisions: tuple[Decision, ...]
    """In the order in which they were made."""
    rules: Sequence[Rule]

    @cached_property
    def by_use(self) -> dict[Use, Decision]:
        return {decision.use: decision for decision in self.decisions}

    def alias_sets(self) -> list[list[Value]]:
        """The tensors grouped by the buffer that they may share, in the order of the text."""
        groups: dict[Value, list[Value]] = {}
        for op in self.module.walk():
            for value in tensors_of(op):
                groups.setdefault(self.facts.sharing(value)[0], []).append(value)
        return list(groups.values())

    def clearances(self, write: Use) -> list[Clearance]:
        """For a write in place: the nearest reads of its buffer, each with the rule that cleared it."""
        facts = self.facts
        if write not in facts.in_place or not facts.writes(write):
            return []
        reads = self._reads[facts.sharing(write.value)[0]]
        at = bisect.bisect(reads, self._position[write.op], key=lambda read: self._position[read.op])
        far = self._reads_across_blocks[facts.sharing(write.value)[0]] if branching_around(write.op) else ()
        chosen = dict.fromkeys([*reads[max(0, at - NEAREST) : at + NEAREST], *far])
        found = [(read, clearing_rule(facts, read, write, self.rules)) for read in chosen]
        return sorted(
            (Clearance(read, write, rule) for read, rule in found if rule),
            key=lambda c: self.rules.index(c.rule),
        )

    @cached_property
    def _position(self) -> dict[Op, int]:
        return {op: number for number, op in enumerate(self.module.walk(post_order=True))}

    @cached_property
    def _reads(self) -> dict[Value, list[Use]]:
        """In the order of the text, by the first value of their alias set."""
        reads = defaultdict(list)
        for use in (use for op in self._position for use in tensor_uses(op)):
            if self.facts.counts_as_read(use):
                reads[self.facts.sharing(use.value)[0]].append(use)
        return reads

    @cached_property
    def _reads_across_blocks(self) -> dict[Value, list[Use]]:
        def crosses(read: Use) -> bool:
            return any(value.block is not read.op.block for value in self.facts.definitions(read.value))

        return defaultdict(
            list, {first: list(filter(crosses, reads)) for first, reads in self._reads.items()}
        )

    def why(self, use: Use) -> str:
        """The reason for one decision, in a sentence."""
        decision, facts = self.by_use[use], self.facts
        if decision.conflict:
            outcome = "forced in place, although" if decision.forced else "not in place:"
            return f"{outcome} {decision.conflict.sentence}"
        if not decision.in_place:
            return "not in place: under copy-before-write, whatever is written is copied"
        if facts.behaviour(use.op).always_in_place:
            return f"in place: an operand of {use.op.name} always is"
        if not facts.writes(use):
            access = "only reads it" if facts.reads(use) else "neither reads nor writes it"
            return f"in place: {use.op.name} {access}"
        rules = dict.fromkeys(clearance.rule for clearance in self.clearances(use))
        if unsound := next((rule for rule in rules if not rule.sound), None):
            return f"in place, although a read may be hurt: {unsound.sentence}"
        if not rules:
            return "in place: nothing reads this buffer"
        return f"in place: no read is hurt ({', '.join(rule.name for rule in rules)})"

    @cached_property
    def copies(self) -> tuple[Copy, ...]:
        """In the order of the text, with inner ops first."""
        moved = [
            d.use
            for d in self.decisions
            if not d.in_place and self.facts.behaviour(d.use.op).copy_before(d.use)
        ]
        copies = [self._copy(use) for use in moved]
        copies += self._loop_copies({copy.value for copy in copies if copy.value is not copy.use.value})
        return tuple(sorted(copies, key=lambda copy: (self._position[copy.use.op], copy.use.number)))

    def _copy(self, use: Use) -> Copy:
        facts, value = self.facts, use.value
        views = [alias.value for alias in facts.aliases(use)]
        if len(views) == 1 and not facts.writes(use) and isinstance(views[0], Result):
            value = (
                views[0]
                if len(facts.sources(views[0])) == 1 and isinstance(views[0].type, TensorType)
                else value
            )
        defined = facts.options.copy_before_write or bool(facts.definitions(use.value))
        return Copy(
            use, value, defined and facts.counts_as_read(use), self.why(use).removeprefix("not in place: ")
        )

    def _loop_copies(self, fresh: set[Value]) -> Iterator[Copy]:
        for op in () if self.facts.options.copy_before_write else self.module.walk():
            for use in self.facts.behaviour(op).extra_copies(op, self.facts):
                if use.value not in fresh or len(op.regions) > 1:
                    reason = f"{mention(use.op)} hands on another buffer than this round of the loop got"
                    yield Copy(use, use.value, True, reason)

    def unknown_ops(self) -> list[Op]:
        """The ops on tensors that have no buffer behaviour. Function boundaries left alone do not count."""
        on_tensors = {use.op for use in self.by_use}
        return [
            op
            for op in self.module.walk()
            if (op in on_tensors or tensors_of(op))
            and self.facts.behaviour(op) is UNKNOWN
            and op not in BUFFERS
        ]

    def __repr__(self) -> str:
        lines = [f"{copy.headline}: {copy.reason}" for copy in self.copies]
        return "\n".join(lines) or "every operand is in place"
