"""The order of the decisions: callees before callers, and in each function from the last op to the first."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from mlirlab.analysis.bufferization.alias_sets import AliasSets, Timeline
from mlirlab.analysis.bufferization.conflicts import decide, find_conflicts, is_racy
from mlirlab.analysis.bufferization.decisions import Decision, Kind, Rule
from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.analysis.bufferization.rules import RULES
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.dialects.func.buffers import call_order, summarize
from mlirlab.interfaces.bufferizable import tensor_uses
from mlirlab.interfaces.options import Options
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
        decisions = [Decision(use, not state.writes(use)) for op in module.walk() for use in tensor_uses(op)]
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
        find_equivalences(module, state)
    return Analysis(module, state, tuple(decisions), rules)


def decide_all(root: Op, state: OneShotAnalysisState, rules: Sequence[Rule]) -> list[Decision]:
    ops = list(root.walk(post_order=True))
    for op in ops:
        state.bufferizable(op).check(op)
    fixed = [use for op in ops if state.bufferizable(op).always_in_place for use in tensor_uses(op)]
    for use in fixed:
        state.place(use)
    # The timeline skips pairs that MLIR's rules would clear. Without one of those, every pair is tried.
    sets = AliasSets(state, Timeline(root, state, timed=set(RULES) <= set(rules)), partial(is_racy, state))
    if any(map(state.writes, fixed)):
        for op in ops:
            for use in tensor_uses(op):
                _require_no_conflict(use, sets, rules)
    order = ops if state.options.analysis_heuristic == "top-down" else reversed(ops)
    decisions = [decide(use, sets, rules) for op in order for use in tensor_uses(op)]
    find_equivalences(root, state)
    return decisions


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


def find_equivalences(root: Op, state: OneShotAnalysisState) -> None:
    """Upstream: equivalenceAnalysis."""
    for op in root.walk(post_order=True):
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
