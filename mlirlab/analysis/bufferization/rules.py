"""When is a write harmless to a read of the same buffer?

A read expects the contents that its definition left. A write in place conflicts with it if it can land
between the two. Each rule here is one way to know that it cannot, or that it does not matter. If no
rule applies, there is a conflict.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlirlab.analysis.bufferization.branches import destroys_from_later_block, on_a_cycle
from mlirlab.analysis.bufferization.facts import Facts, branching_around, region_of
from mlirlab.dialects.bufferizable import Alias, Insertion
from mlirlab.dialects.indices import form_within_loops
from mlirlab.ir import Op, Result, Trait, Use, Value


@dataclass(frozen=True)
class Rule:
    name: str
    sentence: str
    applies: Callable[[Facts, Use, Use], bool]
    """Takes the facts, the read and the write."""
    needs_order: bool = False
    """It relies on the order of the text, so it is void where both ops run again and again."""
    sound: bool = True
    """False for a rule that MLIR has, although it can clear a write that does hurt."""


def clearing_rule(facts: Facts, read: Use, write: Use, rules: Sequence[Rule]) -> Rule | None:
    """The first rule that makes this write harmless to this read."""
    ordered = repeating_op(facts, read, write) is None
    return next(
        (rule for rule in rules if (ordered or not rule.needs_order) and rule.applies(facts, read, write)),
        None,
    )


def repeating_op(facts: Facts, read: Use, write: Use, nested: bool = True) -> Op | None:
    """A loop that repeats the read and the write, but not the definition.

    In such a loop, dominance says nothing: the read of the second round comes after the write of the
    first, and still expects the contents from before the loop. The loop may be made of branches; without
    `nested`, that only counts if both ops stand directly in its blocks.
    """
    for definition in facts.definitions(read.value):
        around_definition = facts.repeating_around(definition.block.region)
        loops = [
            region.op
            for region in facts.repeating_around(region_of(read.op))
            if region not in around_definition
        ]
        if loops and loops[-1] and loops[-1].contains(write.op):
            return loops[-1]
        for region in branching_around(read.op):
            seen = nested or region_of(read.op) is region is region_of(write.op)
            if seen and on_a_cycle(region, read.op, write.op, definition):
                return region.op
    return None


def happens_before(facts: Facts, a: Op, b: Op) -> bool:
    """Whether `a`, or an op around it, is over before `b` starts."""
    for outer in a.ancestors():
        if outer.contains(b):
            return False
        if facts.dominance.dominates(outer, b):
            return True
    return False


# The rules


def contents_undefined(facts: Facts, read: Use, write: Use) -> bool:
    return not facts.definitions(read.value)


def read_comes_first(facts: Facts, read: Use, write: Use) -> bool:
    return happens_before(facts, read.op, write.op)


def same_operand(facts: Facts, read: Use, write: Use) -> bool:
    return read == write


def exclusive_branches(facts: Facts, read: Use, write: Use) -> bool:
    regions = {op.parent: region_of(op) for op in read.op.ancestors()}
    for op in write.op.ancestors():
        if op.parent and op.parent in regions:
            return facts.behaviour(op.parent).exclusive_regions and regions[op.parent] is not region_of(op)
    return False


def elementwise(facts: Facts, read: Use, write: Use) -> bool:
    def keeps_positions(alias: Alias) -> bool:
        return alias.equivalent and (
            alias.use.value.type == alias.value.type or alias.value.owner.name.endswith("cast")
        )

    def stems_from(value: Value, other: Value) -> bool:
        return bool(facts.trace_back(value, lambda found: found is other, keeps_positions)[0])

    if read.op is not write.op or not facts.behaviour(read.op).is_elementwise(read, write):
        return False
    return stems_from(read.value, write.value) or stems_from(write.value, read.value)


def matching_slices(facts: Facts, read: Use, write: Use) -> bool:
    """Extract a slice, update it, and insert it at the same place: all of that can happen in place."""
    reader, writer = (facts.behaviour(use.op).insertion(use.op) for use in (read, write))
    if reader and read == reader.dest and _is_window_of(facts, write.value, reader):
        return True  # the insert reads only the elements around the window, and the write is inside it
    if writer and write == writer.dest and read.value is writer.source.value:
        return _is_window_of(facts, read.value, writer)  # the insert writes what is there already
    return False


def _is_window_of(facts: Facts, value: Value, insertion: Insertion) -> bool:
    """Whether every way back from `value` ends at the elements that the insertion overwrites."""

    def matches(candidate: Value) -> bool:
        if not isinstance(candidate, Result):
            return False
        if insertion.window is None:
            return candidate is insertion.dest.value
        subset = facts.behaviour(candidate.op).extraction(candidate.op)
        return bool(
            subset
            and subset.whole is insertion.dest.value
            and subset.window
            and subset.window.same_as(insertion.window, form_within_loops)
        )

    def is_the_end(candidate: Value) -> bool:
        """What is older than the destination cannot stem from a slice of it, so the walk may stop."""
        older = candidate.producer and happens_before(facts, candidate.owner, insertion.dest.value.owner)
        return bool(older) or matches(candidate)

    return all(map(matches, itertools.chain(*facts.trace_back(value, is_the_end))))


def write_precedes_definition(facts: Facts, read: Use, write: Use) -> bool:
    return not overwritten_definition(facts, read, write) and not overlooks_argument(facts, read, write)


def overwritten_definition(facts: Facts, read: Use, write: Use) -> Value | None:
    """A definition that the read expects, and that the write may come after."""

    def is_safe(definition: Value) -> bool:
        if [alias.value for alias in facts.aliases(write)] == [definition]:
            return True  # the write is the definition
        if producer := definition.producer:
            return happens_before(facts, write.op, producer) or (
                producer is not write.op and producer.contains(write.op)
            )
        return all(op.block is not definition.block for op in write.op.ancestors())

    return next((definition for definition in facts.definitions(read.value) if not is_safe(definition)), None)


def overlooks_argument(facts: Facts, read: Use, write: Use) -> bool:
    arguments = (definition for definition in facts.definitions(read.value) if not definition.producer)
    return any(destroys_from_later_block(write.op, argument, read.op) for argument in arguments)


# Rules that MLIR has, although they are not always true


def another_block(facts: Facts, read: Use, write: Use) -> bool:
    """MLIR counts this as a write before the definition, and so misses a real conflict."""
    return not overwritten_definition(facts, read, write) and overlooks_argument(facts, read, write)


def unseen_loop(facts: Facts, read: Use, write: Use) -> bool:
    """MLIR finds no loop of branches around an op in a nested region, and so goes by the text's order."""
    if repeating_op(facts, read, write) is None or repeating_op(facts, read, write, nested=False):
        return False
    return any(rule.applies(facts, read, write) for rule in RULES if rule.needs_order)


def unordered_inserts(facts: Facts, read: Use, write: Use) -> bool:
    """The inserts of a parallel loop have no order, and MLIR concludes that each one comes first."""
    parent = read.op.parent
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
UNSEEN_LOOP = Rule(
    "unseen loop",
    "MLIR does not see that a loop of branches repeats an op in a nested region",
    unseen_loop,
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
    UNSEEN_LOOP,
)
