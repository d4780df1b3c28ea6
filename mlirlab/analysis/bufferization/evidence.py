"""What the analysis returns: each decision with its reason, and the copies that follow from them."""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mlirlab.analysis.bufferization.alias_sets import Timeline, by_start, overlapping
from mlirlab.analysis.bufferization.conflicts import clearing_rule
from mlirlab.analysis.bufferization.decisions import Decision, Rule, mention
from mlirlab.analysis.bufferization.hand_overs import risky_yields
from mlirlab.analysis.bufferization.state import OneShotAnalysisState, branching_around
from mlirlab.interfaces.bufferizable import BUFFERIZABLE, has_tensors, tensor_uses, tensors_of
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.ir import Module, Op, Result, TensorType, Trait, Use, Value

TO_LINALG = "--convert-elementwise-to-linalg"
"""The pass of MLIR that turns arithmetic on tensors into ops that it can bufferize."""
NEAREST = 16
"""A buffer can have thousands of reads. So many before a write, and after it, are accounted for.
So is every read that MLIR can misjudge: of a block argument, in a cycle, or in an unseen loop."""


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
    state: OneShotAnalysisState
    decisions: tuple[Decision, ...]
    """In the order in which they were made."""
    rules: Sequence[Rule]

    @cached_property
    def by_use(self) -> dict[Use, Decision]:
        return {decision.use: decision for decision in self.decisions}

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords with which `analyze` or `bufferize` decides in the same way again."""
        return {"release": self.state.release, "rules": self.rules, **vars(self.state.options)}

    def alias_sets(self) -> list[list[Value]]:
        """The tensors grouped by the buffer that they may share, in the order of the text."""
        groups: dict[Value, list[Value]] = {}
        for op in self.module.walk():
            for value in tensors_of(op):
                groups.setdefault(self.state.sharing(value)[0], []).append(value)
        return list(groups.values())

    def clearances(self, write: Use) -> list[Clearance]:
        """For a write in place: the nearest reads of its buffer, each with the rule that cleared it."""
        state = self.state
        if write not in state.in_place or not state.writes(write):
            return []
        first = state.sharing(write.value)[0]
        reads = self._reads[first]
        at = bisect.bisect(reads, self.position[write.op], key=lambda read: self.position[read.op])
        far = self._doubtful_reads.get(write, []) if self.may_be_misjudged(write.op) else []
        chosen = dict.fromkeys([*reads[max(0, at - NEAREST) : at + NEAREST], *far])
        found = [(read, clearing_rule(state, read, write, self.rules)) for read in chosen]
        return [Clearance(read, write, rule) for rule in self.rules for read, used in found if used is rule]

    def may_be_misjudged(self, op: Op) -> bool:
        """Whether the op is among branches, or in a loop that MLIR does not see."""
        around = op.parent.ancestors() if op.parent else ()
        return bool(branching_around(op)) or any(map(self.state.is_overlooked_loop, around))

    @cached_property
    def position(self) -> dict[Op, int]:
        """In the order of the text, with inner ops first."""
        return {op: number for number, op in enumerate(self.module.walk(post_order=True))}

    @cached_property
    def _reads(self) -> dict[Value, list[Use]]:
        """In the order of the text, by the first value of their alias set."""
        reads = defaultdict(list)
        for use in (use for op in self.position for use in tensor_uses(op)):
            if self.state.counts_as_read(use):
                reads[self.state.sharing(use.value)[0]].append(use)
        return reads

    @cached_property
    def _doubtful_reads(self) -> dict[Use, list[Use]]:
        """For each write in place, the reads in its time whose order MLIR may misjudge."""

        def crosses(read: Use) -> bool:
            definitions = self.state.definitions(read.value)
            may_repeat = not all(self.state.is_straight(op.block) for op in read.op.ancestors() if op.block)
            elsewhere = [it for it in definitions if it.block is not read.op.block]
            loops = (loop for it in elsewhere for loop in self.state.loops_without(read.op, it))
            in_unseen_loop = any(map(self.state.is_overlooked_loop, loops))
            return in_unseen_loop or any(may_repeat or not it.producer for it in elsewhere)

        found, timeline = defaultdict(list), Timeline(self.module, self.state, timed=True)
        for first, all_reads in self._reads.items():
            reads = sorted(map(timeline.read, filter(crosses, all_reads)), key=by_start)
            uses = (use for value in self.state.sharing(first) for use in value.uses)
            writes = sorted(map(timeline.write, filter(self.state.writes_in_place, uses)), key=by_start)
            for read, write in overlapping(reads, writes):
                found[write].append(read)
        return found

    def why(self, use: Use) -> str:
        """The reason for one decision, in a sentence."""
        decision, state = self.by_use[use], self.state
        if decision.conflict:
            outcome = "forced in place, although" if decision.forced else "not in place:"
            return f"{outcome} {decision.conflict.sentence}"
        if not decision.in_place:
            return "not in place: under copy-before-write, whatever is written is copied"
        if state.bufferizable(use.op).always_in_place:
            return f"in place: an operand of {use.op.name} always is"
        if not state.writes(use):
            access = "only reads it" if state.reads(use) else "neither reads nor writes it"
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
        moved = [decision.use for decision in self.decisions if not decision.in_place]
        copies = [self._copy(use) for use in moved if self.state.bufferizable(use.op).copy_before(use)]
        copies += self._loop_copies({copy.value for copy in copies if copy.value is not copy.use.value})
        return tuple(sorted(copies, key=lambda copy: (self.position[copy.use.op], copy.use.number)))

    def _copy(self, use: Use) -> Copy:
        state, value = self.state, use.value
        views = [alias.value for alias in state.aliases(use)]
        is_view = len(views) == 1 and not state.writes(use) and isinstance(views[0], Result)
        if is_view and len(state.sources(views[0])) == 1 and isinstance(views[0].type, TensorType):
            value = views[0]
        defined = state.options.copy_before_write or bool(state.definitions(use.value))
        reason = self.why(use).removeprefix("not in place: ")
        return Copy(use, value, defined and state.counts_as_read(use), reason)

    def _loop_copies(self, fresh: set[Value]) -> Iterator[Copy]:
        if self.state.options.copy_before_write:
            return
        for op in self.tensor_ops:
            copied = []
            for use in self.state.bufferizable(op).extra_copies(op, self.state):
                if use.value not in fresh or len(op.regions) > 1:
                    copied.append(use)
                    reason = f"{mention(use.op)} yields a buffer other than the one that this iteration got"
                    yield Copy(use, use.value, True, reason)
            for risky in risky_yields(self.state, op, copied) if op.regions else ():
                if getattr(self.state.release, risky.risk.value):
                    yield Copy(risky.use, risky.use.value, True, risky.sentence)

    def unknown_ops(self) -> list[Op]:
        """The ops on tensors that have no buffer behaviour. Function boundaries left alone do not count."""
        return [op for op in self.tensor_ops if op not in BUFFERIZABLE and op not in STRUCTURED]

    @cached_property
    def tensor_ops(self) -> list[Op]:
        """Those that use or define a tensor, in the order of the text. Most ops of a model do neither."""
        return [op for op in self.module.walk() if has_tensors(op)]

    def refused_ops(self) -> list[Op]:
        """Arithmetic on whole tensors. Real MLIR has no buffer behaviour for it either."""
        if self.state.options.allow_unknown_ops:
            return []
        return [op for op in self.unknown_ops() if op.has(Trait.ELEMENTWISE)]

    def __repr__(self) -> str:
        lines = [f"{copy.headline}: {copy.reason}" for copy in self.copies]
        return "\n".join(lines) or "every operand is in place"
