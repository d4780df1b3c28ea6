"""Buffers that MLIR loses sight of, as they come out of a call or go round a loop.

The analysis takes such a buffer to be writable, and to be apart from the op's other results. Neither
need be true.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from mlirlab.analysis.bufferization import Analysis
from mlirlab.interfaces.bufferizable import tensors_of
from mlirlab.ir import Diagnostic, Value, is_tensor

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
