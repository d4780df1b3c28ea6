"""Whether a conflict that MLIR overlooks can do harm. Where it cannot, the fixes decide as MLIR does."""

from mlirlab.analysis.bufferization.state import OneShotAnalysisState, region_of
from mlirlab.interfaces.ops import LOOP, loop_of
from mlirlab.interfaces.subsets import EXTRACTION
from mlirlab.ir import Use, Value


def does_harm(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    """A read by a thread always counts: even if its result is not used, it may race."""
    is_noticed = state.matters(read) or state.threads_around(region_of(read.op)) is not None
    return is_noticed and may_change(state, write)


def may_change(state: OneShotAnalysisState, write: Use) -> bool:
    """False for a write that leaves every element as it is, such as a loop that never runs."""
    op, behaviour = write.op, state.bufferizable(write.op)
    if op in LOOP and 0 in loop_of(op).trip_counts():
        return False
    results = [alias.value for alias in state.aliases(write)]
    if arguments := [argument for argument, result in behaviour.entries(op) if result in results]:
        return op not in LOOP or any(_is_changed(state, argument) for argument in arguments)
    insertion = behaviour.insertion(op)
    if insertion is None or insertion.source.value is insertion.dest.value:
        return insertion is None
    taken = insertion.source.value.producer
    if taken and taken in EXTRACTION and taken.operands[0] is write.value and insertion.window:
        return not EXTRACTION[taken](taken).same_as(insertion.window)
    return True


def _is_changed(state: OneShotAnalysisState, value: Value) -> bool:
    pending, seen = [value], {value}
    while pending:
        for use in pending.pop().uses:
            if state.writes(use) and may_change(state, use):
                return True
            pending += [alias.value for alias in state.aliases(use) if alias.value not in seen]
            seen.update(pending)
    return False
