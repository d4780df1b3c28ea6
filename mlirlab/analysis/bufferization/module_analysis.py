"""The order of the decisions: callees before callers, and in each function from the last op to the first."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

from mlirlab.analysis.bufferization.alias_sets import AliasSets, Timeline
from mlirlab.analysis.bufferization.conflicts import decide, find_conflicts, is_racy
from mlirlab.analysis.bufferization.decisions import Decision, Kind, Rule
from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.analysis.bufferization.hand_overs import twin_results
from mlirlab.analysis.bufferization.rules import RULES
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.dialects.func.buffers import call_order, summarize
from mlirlab.interfaces.bufferizable import has_tensors, tensor_uses
from mlirlab.interfaces.options import Options
from mlirlab.interfaces.subsets import extracts_from, is_parallel_insert
from mlirlab.ir import Module, Op, Use, Value, is_tensor
from mlirlab.releases import Release


def analyze(
    module: Module,
    release: Release,
    options: Options,
    force: Collection[Use] = (),
    rules: Sequence[Rule] = RULES,
) -> Analysis:
    """Decide every tensor operand. Those in `force` are then put in place, whatever was decided."""
    state = OneShotAnalysisState(module, release, options)
    if options.copy_before_write:
        uses = [use for op in module.walk() for use in tensor_uses(op)]
        decisions = [Decision(use, not _is_copied_anyway(use, state)) for use in uses]
        return Analysis(module, state, tuple(decisions), rules)
    ordered, recursive = call_order(module, state) if options.bufferize_function_boundaries else ([], [])
    functions = {*ordered, *recursive}
    decisions = []
    for root in [*ordered, *recursive, *(op for op in module.body.ops if op not in functions)]:
        if root not in functions or root.regions[0].blocks:
            decisions += decide_all(root, state, rules)
        if root in functions and root not in recursive:
            state.summaries[root] = summarize(root, state)
    if force:
        decisions = [
            replace(d, in_place=True, forced=True) if d.use in force and not d.in_place else d
            for d in decisions
        ]
        for use in force:
            state.place(use)
        find_equivalences(module.walk(post_order=True), state)
    return Analysis(module, state, tuple(decisions), rules)


def decide_all(root: Op, state: OneShotAnalysisState, rules: Sequence[Rule]) -> list[Decision]:
    ops = list(root.walk(post_order=True))
    for op in ops:
        state.bufferizable(op).check(op)
    ops = list(filter(has_tensors, ops))
    fixed = [use for op in ops if state.bufferizable(op).always_in_place for use in tensor_uses(op)]
    for use in fixed:
        state.place(use)
    if state.release.see_twin_results:
        for a, b in (twins for op in ops if len(op.results) > 1 for twins in twin_results(state, op)):
            state.alias_sets.join(a, b)
    # The timeline skips pairs that the sound rules would clear. Without one of those, every pair is tried.
    timed = all(rule in rules for rule in RULES if rule.sound)
    sets = AliasSets(state, Timeline(root, state, timed), partial(is_racy, state))
    if any(map(state.writes, fixed)):
        for op in ops:
            for use in tensor_uses(op):
                _require_no_conflict(use, sets, rules)
    order = ops if state.options.analysis_heuristic == "top-down" else reversed(ops)
    uses = [use for op in order for use in tensor_uses(op)]
    if state.release.copy_for_parallel_inserts:
        for use in uses:
            if _is_never_copied(use, state):
                decide(use, sets, rules)
    decisions = []
    for use in uses:
        if not state.writes(use) and not state.aliases(use):  # it adds nothing to its alias set
            state.place(use)
        decisions.append(decide(use, sets, rules))
    find_equivalences(ops, state)
    return decisions


def _is_never_copied(use: Use, state: OneShotAnalysisState) -> bool:
    """All threads insert into one buffer. If that is decided first, whatever conflicts with it is copied."""
    is_destination = use.number == 1 and is_parallel_insert(use.op)
    return is_destination and state.bufferizable(use.op).copy_before(use) is None


def _is_copied_anyway(use: Use, state: OneShotAnalysisState) -> bool:
    """Under copy-before-write: every write, and a slice that one insert may overwrite and another read."""
    if state.release.see_crossed_inserts and extracts_from(use):
        inserts = [other.op for other in use.value.uses if _is_never_copied(other, state)]
        if inserts and (inserts[0].previous or inserts[0].next):
            handed_on = [later for later in use.op.result.uses if not state.writes(later)]
            return any([later.op] != inserts for later in handed_on)
    return state.writes(use)


def _require_no_conflict(use: Use, sets: AliasSets, rules: Sequence[Rule]) -> None:
    """Some writes must be in place. MLIR gives up if they conflict already, or would with `use` in place."""
    conflicts = find_conflicts(sets.state, sets.as_they_stand(use), rules)
    for conflict in sorted(conflicts, key=lambda conflict: conflict.kind is Kind.READ_ONLY):
        read_only = conflict.kind is Kind.READ_ONLY
        if read_only and use not in sets.state.in_place:
            continue
        problem = "would write to read-only buffer" if read_only else "cannot avoid RaW conflict"
        error = use.op.error(f"not bufferizable under the given constraints: {problem}")
        error.note(conflict.sentence, (conflict.read.op if conflict.read else conflict.definition).span)
        raise error.note(f"{conflict.write.op.name} always writes in place", conflict.write.op.span)


def find_equivalences(ops: Iterable[Op], state: OneShotAnalysisState) -> None:
    """Inner ops must come first. Upstream: equivalenceAnalysis."""
    for op in ops:
        for result in op.results:
            if is_tensor(result.type) and (operand := _same_buffer_as(result, state)):
                state.equivalence_sets.join(result, operand)


def _same_buffer_as(result: Value, state: OneShotAnalysisState) -> Value | None:
    """A result is its operand if it certainly is, or if all that it may be is one and the same buffer."""
    sources = state.sources(result)
    same = [alias for alias in sources if alias.equivalent and alias.use in state.in_place]
    for alias in same:
        if alias.definite:
            return alias.use.value
    if same and same == sources and all(state.equivalent(a.use.value, same[0].use.value) for a in same):
        return same[0].use.value
    return None
