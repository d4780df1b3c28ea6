"""Where MLIR's own decisions are unsafe. We decide as it does, and warn."""

import itertools
from collections.abc import Iterator

from mlirlab.analysis.bufferization import Analysis, Decision
from mlirlab.analysis.bufferization.conflicts import outside_definition
from mlirlab.analysis.bufferization.decisions import mention
from mlirlab.analysis.bufferization.rules import ANOTHER_BLOCK, OVERLOOKED_LOOP, UNORDERED
from mlirlab.analysis.bufferization.state import branching_around, region_of
from mlirlab.interfaces.bufferizable import UNKNOWN, tensor_uses, tensors_of
from mlirlab.interfaces.subsets import Slice, extracts_from, is_parallel_insert
from mlirlab.ir import Diagnostic, Value, is_tensor


def hazards(analysis: Analysis) -> list[Diagnostic]:
    """In the order of the text."""
    found: list[Diagnostic] = []
    kinds = _missing_copy, _unordered_inserts, _in_unseen_loops, _shared_by_threads, _beyond_own_slice
    for decision in analysis.decisions:
        for find in kinds:
            found += map(decision.use.op.warning, find(analysis, decision))
    found += lost_aliases(analysis)
    return sorted(found, key=lambda warning: warning.span.start if warning.span else 0)


def _missing_copy(analysis: Analysis, decision: Decision) -> Iterator[str]:
    behaviour = analysis.state.bufferizable(decision.use.op)
    needs_copy = not decision.in_place and behaviour is not UNKNOWN
    if decision.conflict and needs_copy and not behaviour.copy_before(decision.use):
        yield f"{decision.conflict.sentence}. Like MLIR, we make no copy here, so the result may be wrong"


def _unordered_inserts(analysis: Analysis, decision: Decision) -> Iterator[str]:
    insert = decision.use.op
    if is_parallel_insert(insert):
        onto_itself = analysis.state.equivalent(*insert.operands[:2])
        for clearance in analysis.clearances(decision.use):
            if clearance.rule is UNORDERED and not (onto_itself and clearance.read.op is insert):
                yield (
                    f"this insert may overwrite {clearance.read.value!r} before {mention(clearance.read.op)} "
                    "has read it. Like MLIR, we assume that all inserts of a loop read first, "
                    "so the result may be wrong"
                )


def _in_unseen_loops(analysis: Analysis, decision: Decision) -> Iterator[str]:
    op = decision.use.op
    if not branching_around(op) and not any(map(analysis.state.is_overlooked_loop, op.ancestors())):
        return
    clearances = analysis.clearances(decision.use)
    doubtful = [clearance for clearance in clearances if clearance.rule in (ANOTHER_BLOCK, OVERLOOKED_LOOP)]
    for clearance in doubtful[:1]:
        yield (
            f"this may overwrite {clearance.read.value!r}, which {mention(clearance.read.op)} still reads. "
            f"{clearance.rule.sentence}. Like MLIR, we make no copy, so the result may be wrong"
        )


def _shared_by_threads(analysis: Analysis, decision: Decision) -> Iterator[str]:
    """A write that was not privatized. Even MLIR 22 leaves one whose buffer is never read."""
    state, use = analysis.state, decision.use
    loop = state.threads_around(region_of(use.op))
    if not (loop and decision.in_place and state.writes(use)) or decision.forced:
        return
    outside = outside_definition(state, use)
    is_result = any(state.sharing(result) is state.sharing(use.value) for result in loop.results)
    if outside and not is_result:  # in MLIR 15, the loop's own destinations are outside tensors too
        checked = state.release.privatize_written and state.options.check_parallel_regions
        why = "nothing reads it, so MLIR does not" if checked else "these rules do not"
        yield (
            f"every thread of {mention(loop)} writes into the one buffer of {outside!r}, and {why} "
            "privatize it. That is a race, unless the threads keep to different elements"
        )


def _beyond_own_slice(analysis: Analysis, decision: Decision) -> Iterator[str]:
    """On tensors, a thread sees a shared output as it was before the loop. On buffers it does not."""
    state, use, loop = analysis.state, decision.use, decision.use.op
    if not state.bufferizable(loop).is_parallel_region(loop):
        return
    results = [alias.value for alias in state.aliases(use)]
    for shared in (
        argument for argument, result in state.bufferizable(loop).entries(loop) if result in results
    ):
        inserts = [inner for inner in shared.uses if is_parallel_insert(inner.op) and state.writes(inner)]
        own = [Slice.of(insert.op) for insert in inserts]
        strays = []
        for inner in shared.uses:
            window = extracts_from(inner)
            if is_parallel_insert(inner.op) or (window and any(map(window.same_as, own))):
                continue
            if state.counts_as_read(inner) or state.writes_in_place(inner):
                strays.append(inner)
        strays += [  # a read of undefined contents never conflicts, even if they are in the loop's buffer
            read
            for op in list(loop.walk())[1:]
            for read in tensor_uses(op)
            if state.sharing(read.value) is state.sharing(results[0]) and state.reads(read)
            if not state.definitions(read.value)
        ]
        if inserts and strays:
            stray = strays[0]
            yield (
                f"{mention(stray.op)} uses {stray.value!r}, and not just the slice that its thread inserts. "
                "If it touches what another thread writes, that is a race; like MLIR, we make no copy for it"
            )


# MLIR loses sight of a buffer that comes out of a call or goes round a loop. It takes that buffer to be
# writable, and to be apart from the op's other results. Neither need be true.

_BLIND = "Like MLIR, we write it in place, so the result may be wrong"


def lost_aliases(analysis: Analysis) -> Iterator[Diagnostic]:
    state = analysis.state
    copied = {copy.use for copy in analysis.copies}

    known: dict[Value, set[Value]] = {}
    read_only = {
        state.sharing(value)[0]: value
        for op in analysis.module.walk()
        for value in op.results
        if is_tensor(value.type) and not state.is_writable(value)
    }

    def origins(value: Value) -> set[Value]:
        """The first value of each other alias set whose buffer this one may get."""
        found: set[Value] = set()
        pending = [value]
        while pending:
            inner = pending.pop()
            if inner in known:
                found |= known[inner]
                continue
            for use in state.bufferizable(inner.owner).overlooked_sources(inner, state):
                if use not in copied and (first := state.sharing(use.value)[0]) not in found:
                    found.add(first)
                    pending += state.sharing(first)
        known[value] = found
        return found

    if state.options.copy_before_write:
        return
    for op in analysis.module.walk():
        for use in state.bufferizable(op).extra_copies(op, state):
            # MLIR takes a copied slice for new
            if use not in copied and not op.contains(use.value.owner):
                yield use.op.warning(
                    f"the loop hands on the very buffer of {use.value!r}. Like MLIR, we make no copy "
                    "and do not see the two as aliases, so the result may be wrong"
                )
        reach = {value: found for value in tensors_of(op) if (found := origins(value))}
        for value, found in reach.items():
            if (sets := found & read_only.keys()) and state.is_written(value):
                frozen = min((read_only[first] for first in sets), key=repr)
                yield op.warning(f"{value!r} may be the buffer of {frozen!r}, which is read-only. {_BLIND}")
        for a, b in itertools.permutations(reach, 2):
            siblings = (a.producer, a.block) == (b.producer, b.block)
            apart = state.sharing(a) is not state.sharing(b)
            if siblings and apart and reach[a] & reach[b] and b.uses and state.is_written(a):
                yield op.warning(f"{a!r} may share its buffer with {b!r}. {_BLIND}")
