"""Conflict detection with privatization: may an operand use its buffer in place?

An alias set is the tensors that may share one buffer. Suppose that the operand is in place. Its set and
those of the results that reuse its buffer then become one. Three things can go wrong in that set:

- a buffer is written that must not be, such as a constant's;
- all threads of a loop write one buffer from outside the loop, and something reads it;
- a write lands between a read and its definition, the value that gave the buffer the contents to be read.

Each is answered with a new buffer. `rules.py` has the ways to know that a write is harmless to a read.
Reads and writes are `Use`s: each is one operand of one op.
"""

from collections.abc import Sequence

from mlirlab.analysis.bufferization.alias_sets import Aliases, AliasSets
from mlirlab.analysis.bufferization.decisions import Conflict, Decision, Kind, Rule
from mlirlab.analysis.bufferization.harm import may_change
from mlirlab.analysis.bufferization.order import loops_around_both, overwritten_definition
from mlirlab.analysis.bufferization.state import OneShotAnalysisState, region_of
from mlirlab.ir import Op, Use, Value


def decide(operand: Use, sets: AliasSets, rules: Sequence[Rule]) -> Decision:
    """In place, unless that makes a conflict. Upstream: bufferizableInPlaceAnalysisImpl."""
    if operand in sets.state.in_place:  # settled already
        return Decision(operand, in_place=True)
    aliases = sets.if_in_place(operand)
    conflicts = find_conflicts(sets.state, aliases, rules)
    if conflicts:
        return Decision(operand, in_place=False, conflicts=conflicts)
    sets.merge(operand, aliases)
    return Decision(operand, in_place=True)


def find_conflicts(
    state: OneShotAnalysisState, aliases: Aliases, rules: Sequence[Rule]
) -> tuple[Conflict, ...]:
    """At most one conflict of each kind, in the order in which MLIR looks for them."""
    found = (
        write_to_read_only(aliases),
        shared_by_threads(state, aliases),
        read_after_write(state, aliases, rules),
    )
    return tuple(conflict for conflict in found if conflict) or used_by_two(state, aliases)


def write_to_read_only(aliases: Aliases) -> Conflict | None:
    """A constant, say, must never be written. Upstream: wouldCreateWriteToNonWritableBuffer."""
    if aliases.write and aliases.read_only:
        return Conflict(Kind.READ_ONLY, aliases.read_only, aliases.write)
    return None


def read_after_write(state: OneShotAnalysisState, aliases: Aliases, rules: Sequence[Rule]) -> Conflict | None:
    """Try every read against every write. Upstream: hasReadAfterWriteInterference."""
    for read, write in aliases.reads_against_writes():
        if clearing_rule(state, read, write, rules) is None:
            lost = overwritten_definition(state, read, write) or read.value
            return Conflict(Kind.READ_AFTER_WRITE, lost, write, read, repeating_op(state, read, write))
    return None


def clearing_rule(state: OneShotAnalysisState, read: Use, write: Use, rules: Sequence[Rule]) -> Rule | None:
    """The first rule that makes this write harmless to this read."""
    order_counts = repeating_op(state, read, write) is None
    for rule in rules:
        if rule.needs_order and not order_counts:
            continue
        if rule.applies(state, read, write):
            return rule
    return None


# Privatization: a thread that writes a tensor from outside its loop gets a copy of its own.
#
# Since MLIR 16, a parallel loop's body is a repetitive region. So `repeating_op` takes away the rules
# that rely on order, and one thread's write conflicts with another thread's read, wherever they are.
# MLIR 22 also has `shared_by_threads`, which needs no read inside the loop at all.


def repeating_op(state: OneShotAnalysisState, read: Use, write: Use) -> Op | None:
    """A loop that repeats the read and the write, but not the definition. Upstream: canUseOpDominance.

    In such a loop, the order of the text says nothing. The read of the second iteration comes after the
    write of the first, and still expects the contents from before the loop.
    """
    for definition in state.definitions(read.value):
        for loop in loops_around_both(state, read.op, write.op, definition):
            return loop
    return None


def shared_by_threads(state: OneShotAnalysisState, aliases: Aliases) -> Conflict | None:
    """All threads write one buffer, and someone reads it. Upstream: the check of parallel regions."""
    write = aliases.racy_write
    if write and (aliases.read or state.release.privatize_unread):
        outside = outside_definition(state, write) or write.value
        return Conflict(Kind.THREADS, outside, write, aliases.read, state.threads_around(region_of(write.op)))
    return None


def is_racy(state: OneShotAnalysisState, write: Use) -> bool:
    """Whether every thread would make this write to the same buffer, and the release looks for that.

    The alias sets keep such writes, and `shared_by_threads` is handed one as `racy_write`.
    """
    release, loop = state.release, state.threads_around(region_of(write.op))
    looks = release.privatize_unread or (release.privatize_written and state.options.check_parallel_regions)
    if not looks or loop is None or (state.is_overlooked_loop(loop) and not release.see_plain_loops):
        return False
    return outside_definition(state, write) is not None


def outside_definition(state: OneShotAnalysisState, write: Use) -> Value | None:
    """Where the written contents come from, if that is not the parallel loop that the write is in."""
    loop = state.threads_around(region_of(write.op))
    if loop is None:
        return None
    # Walk back through the aliases. A dead end is a value at which the walk stops with no definition.
    definitions, dead_ends = state.trace_back(write.value, state.is_definition)
    for value in definitions + dead_ends:
        if state.threads_around(value.block.region) is not loop:
            return value
    return None


# What no release of MLIR checks yet


def used_by_two(state: OneShotAnalysisState, aliases: Aliases) -> tuple[Conflict, ...]:
    """A loop's body, or a callee, is analysed as if it had the buffers of its arguments to itself."""
    release = state.release
    if release.see_twin_arguments or release.isolate_threads:
        for use, holder in aliases.uses_against_holders():
            looks = release.see_twin_arguments if state.writes(use) else release.isolate_threads
            if looks and intrudes(state, use, holder):
                return (Conflict(Kind.IN_USE, holder.value, holder, use),)
    return ()


def intrudes(state: OneShotAnalysisState, use: Use, holder: Use) -> bool:
    """Whether `use` disturbs the loop or call `holder`, if both are in one buffer.

    A read of defined contents would be a read after a write. One of undefined contents is not, but it races.
    """
    if use == holder or not holder.op.contains(use.op):
        return False
    if state.writes(use):
        return may_change(state, use) and may_change(state, holder)
    has_threads = state.bufferizable(holder.op).is_parallel_region(holder.op)
    return has_threads and state.reads(use) and not state.definitions(use.value)
