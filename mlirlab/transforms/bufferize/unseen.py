"""Buffers that MLIR loses sight of, as they come out of a call or go round a loop.

The analysis takes such a buffer to be writable, and to be apart from the op's other results. Neither
need be true.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from mlirlab.analysis.bufferization import Analysis
from mlirlab.dialects.bufferizable import tensors_of
from mlirlab.ir import Diagnostic, Value

_BLIND = "Like MLIR, we write it in place, so the result may be wrong"


def unseen_aliases(analysis: Analysis) -> Iterator[Diagnostic]:
    facts = analysis.facts
    copied = {copy.use for copy in analysis.copies}

    def origins(value: Value) -> set[Value]:
        """The first value of each other alias set whose buffer this one may get."""
        found: set[Value] = set()
        pending = [value]
        while pending:
            inner = pending.pop()
            for use in facts.behaviour(inner.owner).unseen_sources(inner, facts):
                if use not in copied and (first := facts.sharing(use.value)[0]) not in found:
                    found.add(first)
                    pending += facts.sharing(first)
        return found

    for op in () if facts.options.copy_before_write else analysis.module.walk():
        for use in facts.behaviour(op).extra_copies(op, facts):
            if use not in copied and not op.contains(use.value.owner):  # MLIR takes a copied slice for new
                yield use.op.warning(
                    f"the loop hands on the very buffer of {use.value!r}. Like MLIR, we make no copy "
                    "and do not see the two as aliases, so the result may be wrong"
                )
        reach = {value: found for value in tensors_of(op) if (found := origins(value))}
        for value, found in reach.items():
            sharers = (other for first in found for other in facts.sharing(first))
            frozen = next(
                (other for other in sharers if other.producer and not facts.is_writable(other)), None
            )
            if frozen and facts.is_written(value):
                yield op.warning(f"{value!r} may be the buffer of {frozen!r}, which is read-only. {_BLIND}")
        for a, b in itertools.permutations(reach, 2):
            siblings = (a.producer, a.block) == (b.producer, b.block)
            apart = facts.sharing(a) is not facts.sharing(b)
            if siblings and apart and reach[a] & reach[b] and b.uses and facts.is_written(a):
                yield op.warning(f"{a!r} may share its buffer with {b!r}. {_BLIND}")
