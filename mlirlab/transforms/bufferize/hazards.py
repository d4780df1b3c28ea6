"""Where a release's own decisions are unsafe. If that release is named, we decide as it does, and warn."""

from collections.abc import Iterator
from typing import NamedTuple

from mlirlab.analysis.bufferization.conflicts import clearing_rule, intrudes, outside_definition
from mlirlab.analysis.bufferization.decisions import Decision, mention
from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.analysis.bufferization.hand_overs import risky_yields, twin_results
from mlirlab.analysis.bufferization.harm import does_harm
from mlirlab.analysis.bufferization.rules import ANOTHER_BLOCK, OVERLOOKED_LOOP, UNORDERED
from mlirlab.analysis.bufferization.shared_outputs import shared_outputs, strays
from mlirlab.analysis.bufferization.state import OneShotAnalysisState, region_of
from mlirlab.interfaces.bufferizable import UNKNOWN, tensor_uses, tensors_of
from mlirlab.interfaces.subsets import is_parallel_insert
from mlirlab.ir import Diagnostic, Op, Trait, Use, Value

_NO_COPY = "Like MLIR, we make no copy, so the result may be wrong"
_IN_PLACE = "Like MLIR, we write it in place, so the result may be wrong"


class Fault(NamedTuple):
    """One place at which the program on buffers may go wrong."""

    op: Op
    message: str
    use: Use
    """The fault is gone once this operand has a buffer of its own."""
    does_harm: bool = True
    """False if MLIR's reasoning is wrong, but nothing depends on what is overwritten."""

    @property
    def warning(self) -> Diagnostic:
        return self.op.warning(self.message)


def hazards(analysis: Analysis) -> list[Diagnostic]:
    return [fault.warning for fault in faults(analysis)]


def faults(analysis: Analysis) -> list[Fault]:
    """In the order of the text."""
    found: list[Fault] = []
    for decision in analysis.decisions:
        if analysis.state.writes(decision.use):
            for find in _AT_A_WRITE:
                found += find(analysis, decision)
    if not analysis.state.options.copy_before_write:
        copied = {copy.use for copy in analysis.copies}
        for op in analysis.tensor_ops:
            found += _at_yields(analysis.state, op, copied) if op.regions else _at_a_call(analysis, op)
    return sorted(found, key=lambda fault: fault.op.span.start if fault.op.span else 0)


def _missing_copy(analysis: Analysis, decision: Decision) -> Iterator[Fault]:
    state, use = analysis.state, decision.use
    behaviour = state.bufferizable(use.op)
    needs_copy = not decision.in_place and behaviour is not UNKNOWN
    if decision.conflict and needs_copy and not behaviour.copy_before(use):
        others = (other for other in use.value.uses if state.aliases(other) or state.reads(other))
        message = f"{decision.conflict.sentence}. Like MLIR, we make no copy here, so the result may be wrong"
        yield Fault(use.op, message, next((other for other in others if other in state.in_place), use))


def _unordered_inserts(analysis: Analysis, decision: Decision) -> Iterator[Fault]:
    insert = decision.use.op
    if is_parallel_insert(insert):
        onto_itself = analysis.state.equivalent(*insert.operands[:2])
        for clearance in analysis.clearances(decision.use):
            read = clearance.read
            if clearance.rule is UNORDERED and not (onto_itself and read.op is insert):
                message = (
                    f"this insert may overwrite {read.value!r} before {mention(read.op)} has read it. "
                    "Like MLIR, we assume that all inserts of a loop read first, so the result may be wrong"
                )
                yield Fault(insert, message, read)


def _in_unseen_loops(analysis: Analysis, decision: Decision) -> Iterator[Fault]:
    write = decision.use
    found = []
    for clearance in analysis.clearances(write) if analysis.may_be_misjudged(write.op) else ():
        if clearance.rule in (ANOTHER_BLOCK, OVERLOOKED_LOOP):
            read = clearance.read
            harm = f"this may overwrite {read.value!r}, which {mention(read.op)} still reads"
            matters = clearance.rule is OVERLOOKED_LOOP or does_harm(analysis.state, read, write)
            if matters or not analysis.state.release.see_later_blocks:
                found.append(
                    Fault(write.op, f"{harm}. {clearance.rule.sentence}. {_NO_COPY}", write, matters)
                )
    yield from sorted(found, key=lambda fault: not fault.does_harm)[:1]


def _shared_by_threads(analysis: Analysis, decision: Decision) -> Iterator[Fault]:
    """A write that was not privatized. Even MLIR 22 leaves one whose buffer is never read."""
    state, use = analysis.state, decision.use
    loop = state.threads_around(region_of(use.op))
    if loop is None or not decision.in_place or decision.forced:
        return
    outside = outside_definition(state, use)
    results = [result for result in loop.results if result in tensors_of(loop)]
    is_result = any(state.sharing(result) is state.sharing(use.value) for result in results)
    if outside and not is_result:  # in MLIR 15, the loop's own destinations are outside tensors too
        why = "these rules do not"
        if state.is_overlooked_loop(loop):
            why = "MLIR does not see those threads, so it does not"
        elif state.release.privatize_written and state.options.check_parallel_regions:
            why = "nothing reads it, so MLIR does not"
        message = (
            f"every thread of {mention(loop)} writes into the one buffer of {outside!r}, and {why} "
            "privatize it. That is a race, unless the threads keep to different elements"
        )
        yield Fault(use.op, message, use)


def _beyond_own_slice(analysis: Analysis, decision: Decision) -> Iterator[Fault]:
    state, loop = analysis.state, decision.use.op
    for shared in shared_outputs(state, loop):
        if shared.init == decision.use:
            for stray in strays(state, shared.argument):
                if _stays_in_the_buffer(analysis, stray):
                    yield Fault(loop, _beyond(stray), stray)
                    return


def _stays_in_the_buffer(analysis: Analysis, stray: Use) -> bool:
    """A write that was given a buffer of its own does no harm, unless it fills that buffer by a read."""
    state, loop = analysis.state, stray.value.owner
    has_threads = state.bufferizable(loop).is_parallel_region(loop)
    return analysis.by_use[stray].in_place or (has_threads and state.counts_as_read(stray))


def _beyond(stray: Use) -> str:
    return (
        f"{mention(stray.op)} uses {stray.value!r}, and not just the slice that its thread inserts. "
        "If it touches what another thread writes, that is a race; like MLIR, we make no copy for it"
    )


def _used_by_two(analysis: Analysis, decision: Decision) -> Iterator[Fault]:
    state, holder = analysis.state, decision.use
    if not state.bufferizable(holder.op).holds_buffers or holder not in state.in_place or decision.forced:
        return
    sharing = state.sharing(holder.value)
    for use in (use for op in holder.op.walk() for use in tensor_uses(op)):
        if state.sharing(use.value) is sharing and intrudes(state, use, holder):
            is_later_operand = use.op is holder.op and use.number > holder.number  # that one is told
            if state.writes_in_place(use) and not is_later_operand:
                harm = f"{mention(use.op)} writes {use.value!r}, which is in the same buffer"
                yield Fault(holder.op, f"this works in {holder.value!r}, and {harm}. {_NO_COPY}", holder)
                return
            if not state.writes(use):
                yield Fault(holder.op, _beyond(use), holder)
                return


def _lost_elements(analysis: Analysis, decision: Decision) -> Iterator[Fault]:
    state, use = analysis.state, decision.use
    if state.reads(use) or not state.bufferizable(use.op).leaves_elements(use):
        return
    definitions = state.definitions(use.value)
    # The old contents last only in a buffer that is certain to have them, and that nothing else writes.
    has_them = decision.in_place and all(value in state.sharing(use.value) for value in definitions)
    for value in definitions:
        is_outermost = value.owner.has(Trait.ISOLATED) and "sym_visibility" not in value.owner.attrs
        has_them &= bool(value.producer) or is_outermost or state.is_read(value)
    writes = _writes(state, use.value)
    is_overwritten = any(clearing_rule(state, use, write, analysis.rules) is None for write in writes)
    if definitions and (is_overwritten or not has_them):
        message = (
            f"this leaves some elements of {use.value!r} as they are. Like MLIR, we take it to overwrite "
            "them all, and do not keep the old ones, so the result may be wrong"
        )
        yield Fault(use.op, message, use)


_AT_A_WRITE = (
    _lost_elements,
    _missing_copy,
    _unordered_inserts,
    _in_unseen_loops,
    _shared_by_threads,
    _beyond_own_slice,
    _used_by_two,
)


def _at_yields(state: OneShotAnalysisState, loop: Op, copied: set[Use]) -> Iterator[Fault]:
    for risky in risky_yields(state, loop, copied):
        yield Fault(risky.use.op, f"{risky.sentence}. {_NO_COPY}", risky.use)


def _at_a_call(analysis: Analysis, op: Op) -> Iterator[Fault]:
    state = analysis.state
    for result in tensors_of(op):
        constant = state.bufferizable(op).returned(result, state) and state.constant_behind(result)
        if constant and (writes := _writes(state, result)):
            message = f"{result!r} may be the buffer of {constant!r}, which is read-only. {_IN_PLACE}"
            yield Fault(op, message, writes[0])
    for twins in twin_results(state, op) if len(op.results) > 1 else ():
        for a, b in (twins, twins[::-1]):
            if state.sharing(a) is not state.sharing(b) and (write := _hurting_write(analysis, a, b)):
                yield Fault(op, f"{a!r} may share its buffer with {b!r}. {_IN_PLACE}", write)


def _hurting_write(analysis: Analysis, written: Value, other: Value) -> Use | None:
    """A write to one tensor that would be a conflict, if the analysis knew that the other is its alias."""
    state = analysis.state
    uses = [use for alias in state.sharing(other) for use in alias.uses]
    for write in _writes(state, written):
        for use in uses:
            if state.counts_as_read(use) and clearing_rule(state, use, write, analysis.rules) is None:
                return write
            if state.bufferizable(write.op).holds_buffers and intrudes(state, use, write):
                return write
    return None


def _writes(state: OneShotAnalysisState, value: Value) -> list[Use]:
    """The writes in place to the value's buffer, in the order of the text."""
    writes = [use for alias in state.sharing(value) for use in alias.uses if state.writes_in_place(use)]
    return sorted(writes, key=lambda use: use.op.span.start if use.op.span else 0)
