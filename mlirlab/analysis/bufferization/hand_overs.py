"""Buffers that come out of a call, or go round a loop.

MLIR loses sight of such a buffer. It takes it to be writable, and to be apart from every other tensor.
These functions find where that is not true. A release with the switches acts on it, and any other warns.
"""

import enum
import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.ir import Op, Use, Value, is_tensor


def twin_results(state: OneShotAnalysisState, op: Op) -> Iterator[tuple[Value, Value]]:
    """The pairs of a call's results that the callee may return in one buffer."""
    behaviour = state.bufferizable(op)
    tensors = [result for result in op.results if is_tensor(result.type)]
    for a, b in itertools.combinations(tensors, 2):
        for first, second in zip(behaviour.returned(a, state), behaviour.returned(b, state), strict=True):
            is_decided = first.op.parent in state.summaries  # a recursive function is not
            if not is_decided or state.sharing(first.value) is state.sharing(second.value):
                yield a, b
                break


class Risk(enum.Enum):
    """What may be wrong with a yielded buffer. Each value is the switch that has it copied."""

    FROM_OUTSIDE = "copy_yielded_slices"
    READ_ONLY = "see_constant_results"
    TWIN = "see_twin_results"


class RiskyYield(NamedTuple):
    use: Use
    risk: Risk
    other: Value
    """The tensor whose buffer it may be."""

    @property
    def sentence(self) -> str:
        if self.risk is Risk.FROM_OUTSIDE:
            return f"the loop hands on the very buffer of {self.other!r}, which comes from outside it"
        if self.risk is Risk.READ_ONLY:
            return f"what the loop hands on may be the buffer of {self.other!r}, which is read-only"
        if self.other is self.use.value:
            return f"the loop hands on {self.other!r} twice, so two of its tensors share a buffer"
        return f"the loop hands on {self.use.value!r}, which may share its buffer with {self.other!r}"


def risky_yields(state: OneShotAnalysisState, loop: Op, copied: Collection[Use]) -> Iterator[RiskyYield]:
    """The next iteration may overwrite what it is handed. These are yields for which that is not safe."""
    behaviour = state.bufferizable(loop)
    yields = [(use, argument) for use, argument in behaviour.yielded(loop) if use not in copied]
    kept = [use for use, argument in yields if argument and state.equivalent(use.value, argument)]
    earlier = list(kept)
    for use in (use for use, _ in yields if use not in kept):
        sharing = state.sharing(use.value)
        twin = next((other for other in earlier if other.op is use.op and other.value in sharing), None)
        outside = next((value for value in (use.value, *sharing) if not loop.contains(value.owner)), None)
        constant = state.constant_behind(use.value)
        is_overwritten = _may_be_written(state, use)
        if outside and (is_overwritten or _reaches_a_result(state, use)):
            yield RiskyYield(use, Risk.FROM_OUTSIDE, outside)
        elif constant and is_overwritten:
            yield RiskyYield(use, Risk.READ_ONLY, constant)
        elif twin and (is_overwritten or _may_be_written(state, twin)):
            yield RiskyYield(use, Risk.TWIN, twin.value)
        else:
            earlier.append(use)


def _may_be_written(state: OneShotAnalysisState, yielded: Use) -> bool:
    receivers = state.bufferizable(yielded.op).receivers(yielded)
    return any(state.leads_to_write(use) for receiver in receivers for use in receiver.uses)


def _reaches_a_result(state: OneShotAnalysisState, yielded: Use) -> bool:
    return any(value.producer and value.uses for value in state.bufferizable(yielded.op).receivers(yielded))
