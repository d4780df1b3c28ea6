"""When is a write harmless to a read of the same buffer?

A read expects the contents that its definition left. A write in place conflicts with it if it can land
between the two. Each rule here is one way to know that it cannot, or that it does not matter. If no
rule applies, there is a conflict.
"""

import itertools

from mlirlab.analysis.bufferization.conflicts import repeating_op
from mlirlab.analysis.bufferization.decisions import Rule
from mlirlab.analysis.bufferization.harm import does_harm
from mlirlab.analysis.bufferization.order import (
    destroys_from_later_block,
    happens_before,
    on_a_cycle,
    overwritten_definition,
)
from mlirlab.analysis.bufferization.state import OneShotAnalysisState, branching_around, region_of
from mlirlab.interfaces.bufferizable import Alias, Insertion
from mlirlab.interfaces.ops import made_by
from mlirlab.interfaces.subsets import EXTRACTION
from mlirlab.interfaces.value_bounds import are_equal_in_loops
from mlirlab.ir import Result, Trait, Use, Value

# The rules


def contents_undefined(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    return not state.definitions(read.value)


def read_comes_first(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    return happens_before(state, read.op, write.op)


def same_operand(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    return read == write


def exclusive_branches(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    regions = {op.parent: region_of(op) for op in read.op.ancestors()}
    for op in write.op.ancestors():
        if op.parent and op.parent in regions:
            return state.bufferizable(op.parent).exclusive_regions and regions[op.parent] is not region_of(op)
    return False


def elementwise(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    def stems_from(value: Value, other: Value) -> bool:
        return bool(state.trace_back(value, lambda found: found is other, keeps_positions)[0])

    if read.op is not write.op or not state.bufferizable(read.op).is_elementwise(read, write):
        return False
    return stems_from(read.value, write.value) or stems_from(write.value, read.value)


def keeps_positions(alias: Alias) -> bool:
    return alias.equivalent and (alias.use.value.type == alias.value.type or made_by(alias.value, Trait.CAST))


def matching_slices(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    """Extract a slice, update it, and insert it at the same place: all of that can happen in place."""
    reader, writer = (state.bufferizable(use.op).insertion(use.op) for use in (read, write))
    if reader and read == reader.dest and _is_window_of(state, write.value, reader):
        return True  # the insert reads only the elements around the window, and the write is inside it
    if writer and write == writer.dest and read.value is writer.source.value:
        return _is_window_of(state, read.value, writer)  # the insert writes what is there already
    return False


def _is_window_of(state: OneShotAnalysisState, value: Value, insertion: Insertion) -> bool:
    """Whether every way back from `value` ends at the elements that the insertion overwrites."""

    def matches(candidate: Value) -> bool:
        if not isinstance(candidate, Result):
            return False
        if insertion.window is None:
            return candidate is insertion.dest.value
        op = candidate.op
        if op not in EXTRACTION or op.operands[0] is not insertion.dest.value:
            return False
        return EXTRACTION[op](op).same_as(insertion.window, are_equal_in_loops)

    def is_the_end(candidate: Value) -> bool:
        """What is older than the destination cannot stem from a slice of it, so the walk may stop."""
        older = candidate.producer and happens_before(state, candidate.owner, insertion.dest.value.owner)
        return bool(older) or matches(candidate)

    return all(map(matches, itertools.chain(*state.trace_back(value, is_the_end))))


def write_precedes_definition(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    return not overwritten_definition(state, read, write) and not overlooks_argument(state, read, write)


def overlooks_argument(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    arguments = (definition for definition in state.definitions(read.value) if not definition.producer)
    return any(destroys_from_later_block(state, write.op, argument, read.op) for argument in arguments)


# Rules that MLIR has, although they are not always true. A switch of the release turns each of them off.


def another_block(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    """MLIR counts this as a write before the definition, and so misses a real conflict."""
    if overwritten_definition(state, read, write) or not overlooks_argument(state, read, write):
        return False
    return not (state.release.see_later_blocks and does_harm(state, read, write))


def overlooked_loop(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    """MLIR misses `affine.for`, `scf.parallel`, and branches around a nested op. It goes by the text."""
    if repeating_op(state, read, write) is None or _mlir_sees_a_loop(state, read, write):
        return False
    return any(rule.applies(state, read, write) for rule in RULES if rule.needs_order)


def _mlir_sees_a_loop(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    release = state.release
    for definition in state.definitions(read.value):
        for loop in state.loops_without(read.op, definition):
            if loop.contains(write.op) and (release.see_plain_loops or not state.is_overlooked_loop(loop)):
                return True
        for region in branching_around(read.op):
            is_seen = release.see_branch_loops or region is region_of(read.op) is region_of(write.op)
            if is_seen and on_a_cycle(state, region, read.op, write.op, definition):
                return True
    return False


def unordered_inserts(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
    """The inserts of a parallel loop have no order, and MLIR concludes that each one comes first."""
    parent = read.op.parent
    if state.release.see_crossed_inserts and not (read.op is write.op and read.value is write.value):
        return False
    return parent is not None and parent is write.op.parent and parent.has(Trait.GRAPH)


UNORDERED = Rule(
    "unordered inserts",
    "MLIR takes the inserts of one loop to read before any of them writes",
    unordered_inserts,
    needs_order=True,
    sound=False,
)
ANOTHER_BLOCK = Rule(
    "another block",
    "MLIR takes a write outside a block to be harmless to that block's arguments",
    another_block,
    sound=False,
)
OVERLOOKED_LOOP = Rule(
    "unseen loop",
    "MLIR does not see that the loop around these ops repeats them",
    overlooked_loop,
    sound=False,
)
RULES: tuple[Rule, ...] = (
    Rule(
        "undefined contents",
        "nothing was ever written there, so the read has nothing to lose",
        contents_undefined,
    ),
    Rule("read comes first", "the read is over before the write starts", read_comes_first, needs_order=True),
    Rule("same operand", "an operand does not conflict with itself", same_operand, needs_order=True),
    Rule("exclusive branches", "only one of the two ever runs", exclusive_branches, needs_order=True),
    Rule(
        "element-wise",
        "each element is read before that same element is written",
        elementwise,
        needs_order=True,
    ),
    Rule("matching slices", "the slice goes back to where it came from", matching_slices),
    Rule(
        "write precedes definition",
        "the read expects contents made by this write, or after it",
        write_precedes_definition,
    ),
    UNORDERED,
    ANOTHER_BLOCK,
    OVERLOOKED_LOOP,
)
