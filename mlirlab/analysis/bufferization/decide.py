"""The decisions. From the last op to the first, each operand goes in place unless that makes a conflict."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from mlirlab.analysis.bufferization.buffers import Buffer, Buffers, Timeline, outside_definition, overlapping
from mlirlab.analysis.bufferization.evidence import Analysis, Conflict, Decision, Kind
from mlirlab.analysis.bufferization.facts import Facts, region_of
from mlirlab.analysis.bufferization.options import Options
from mlirlab.analysis.bufferization.rules import (
    RULES,
    Rule,
    clearing_rule,
    overwritten_definition,
    repeating_op,
)
from mlirlab.dialects.bufferizable import UNKNOWN, tensor_uses
from mlirlab.dialects.func.buffers import call_order, summarize
from mlirlab.ir import Module, Op, Use, is_tensor
from mlirlab.releases import Release


def analyze(
    module: Module,
    release: Release,
    options: Options,
    force: Collection[Use] = (),
    rules: Sequence[Rule] = RULES,
) -> Analysis:
    """Decide every tensor operand. Those in `force` are then put in place, whatever was decided."""
    facts = Facts(module, release, options)
    if options.copy_before_write:
        decisions = [Decision(use, not facts.writes(use)) for op in module.walk() for use in tensor_uses(op)]
        return Analysis(module, facts, tuple(decisions), rules)
    ordered, recursive = call_order(module, facts) if options.bufferize_function_boundaries else ([], [])
    functions = {*ordered, *recursive}
    decisions = []
    for root in [*ordered, *recursive, *(op for op in module.body.ops if op not in functions)]:
        decisions += decide_all(root, facts, rules) if root not in functions or root.regions[0].blocks else []
        if root in functions and root not in recursive:
            facts.summaries[root] = summarize(root, facts)
    if force:
        decisions = [
            replace(d, in_place=True, forced=True) if d.use in force and not d.in_place else d
            for d in decisions
        ]
        for use in force:
            facts.place(use)
        find_equivalences(module, facts)
    return Analysis(module, facts, tuple(decisions), rules)


def decide_all(root: Op, facts: Facts, rules: Sequence[Rule]) -> list[Decision]:
    ops = list(root.walk(post_order=True))
    for op in ops:
        facts.behaviour(op).check(op)
    fixed = [use for op in ops if facts.behaviour(op).always_in_place for use in tensor_uses(op)]
    for use in fixed:
        facts.place(use)
    buffers = Buffers(facts, Timeline(root, facts, exact=rules is RULES))
    for op in ops if any(map(facts.writes, fixed)) else ():
        for use in tensor_uses(op):
            _require_no_conflict(use, buffers, rules)
    decisions = [decide(use, buffers, rules) for op in reversed(ops) for use in tensor_uses(op)]
    find_equivalences(root, facts)
    return decisions


def decide(use: Use, buffers: Buffers, rules: Sequence[Rule]) -> Decision:
    """Suppose that `use` is in place, so that several buffers become one. Would anything go wrong?"""
    if use in buffers.facts.in_place:
        return Decision(use, in_place=True)
    parts = buffers.touched_by(use)
    conflicts = tuple(find_conflicts(buffers.facts, parts, list(itertools.permutations(parts, 2)), rules))
    if not conflicts:
        buffers.place(use, parts)
    return Decision(use, not conflicts, conflicts)


def find_conflicts(
    facts: Facts, parts: Sequence[Buffer], pairs: Sequence[Sequence[Buffer]], rules: Sequence[Rule]
) -> Iterator[Conflict]:
    """At most one conflict of each kind, in the order in which MLIR looks for them."""
    write = next((part.writes[0].use for part in reversed(parts) if part.writes), None)
    read = next((part.reads[-1].use for part in reversed(parts) if part.reads), None)
    read_only = next((part.read_only[0] for part in parts if part.read_only), None)
    racy = next((part.racy[0] for part in parts if part.racy), None)
    if write and read_only:
        yield Conflict(Kind.READ_ONLY, read_only, write)
    if racy and read:
        outside = outside_definition(facts, racy) or racy.value
        yield Conflict(Kind.THREADS, outside, racy, read, facts.threads_around(region_of(racy.op)))
    for read, write in (
        pair for reader, writer in pairs for pair in overlapping(reader.reads, writer.writes)
    ):
        if clearing_rule(facts, read, write, rules) is None:
            definition = overwritten_definition(facts, read, write) or read.value
            yield Conflict(Kind.READ_AFTER_WRITE, definition, write, read, repeating_op(facts, read, write))
            return


def _require_no_conflict(use: Use, buffers: Buffers, rules: Sequence[Rule]) -> None:
    """Some writes must be in place. MLIR gives up if they conflict already, or would with `use` in place."""
    *parts, _own_write = buffers.touched_by(use)
    conflicts = find_conflicts(buffers.facts, parts, list(itertools.product(parts, parts)), rules)
    for conflict in sorted(conflicts, key=lambda conflict: conflict.kind is Kind.READ_ONLY):
        read_only = conflict.kind is Kind.READ_ONLY
        if read_only and use not in buffers.facts.in_place:
            continue
        problem = "would write to read-only buffer" if read_only else "cannot avoid RaW conflict"
        error = use.op.error(f"not bufferizable under the given constraints: {problem}")
        error.note(conflict.sentence, (conflict.read.op if conflict.read else conflict.definition).span)
        raise error.note(f"{conflict.write.op.name} always writes in place", conflict.write.op.span)


def find_equivalences(root: Op, facts: Facts) -> None:
    """A result is its operand if it certainly is, or if all that it may be is one and the same buffer."""
    for op in root.walk(post_order=True):
        for result in op.results if facts.behaviour(op) is not UNKNOWN else ():
            sources = facts.sources(result) if is_tensor(result.type) else []
            same = [alias for alias in sources if alias.equivalent and alias.use in facts.in_place]
            certain = [alias for alias in same if alias.definite]
            agree = same == sources and all(facts.equivalent(a.use.value, same[0].use.value) for a in same)
            for alias in certain[:1] or same[:agree]:
                facts.equivalence_sets.join(result, alias.use.value)
