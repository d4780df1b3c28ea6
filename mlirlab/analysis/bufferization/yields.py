"""Loops that hand on another buffer than they got: MLIR refuses them, and we say why it happened."""

from collections.abc import Iterator

from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.ir import Error, Op, Use, Value


def stray_yields(state: OneShotAnalysisState, loop: Op) -> list[tuple[Use, Value | None]]:
    """Each yielded tensor that is in another buffer than its block argument, with that argument."""
    pairs = state.bufferizable(loop).yielded(loop)
    return [(use, arg) for use, arg in pairs if arg is None or not state.equivalent(use.value, arg)]


def yield_errors(analysis: Analysis) -> Iterator[Error]:
    state = analysis.state
    if state.options.allow_return_allocs_from_loops or state.options.copy_before_write:
        return
    for loop in (op for op in analysis.position if op.regions):
        for use, argument in stray_yields(state, loop)[:1]:
            which = f"Yield operand #{use.number}"
            if use.role == "args":
                which = f"Condition arg #{use.number - 1}"
            error = Error(f"{which} is not equivalent to the corresponding iter bbArg", use.op.span)
            _add_notes(error, analysis, use, argument)
            yield error


def _add_notes(error: Error, analysis: Analysis, use: Use, argument: Value | None) -> None:
    """Follow the yielded value back, to the place where it leaves the buffer of the block argument."""
    state, value = analysis.state, use.value
    while len(sources := state.sources(value)) == 1:
        if not sources[0].equivalent or sources[0].use not in state.in_place:
            break
        value = sources[0].use.value
    conflict = next((c for alias in sources if (c := analysis.by_use[alias.use].conflict)), None)
    if conflict:
        error.note(f"cause: {value!r} gets a new buffer, because {conflict.sentence}", value.owner.span)
        reader = conflict.read and conflict.read.span
        error.note("it may help to read earlier; `mlirlab fix` tries that", reader)
    else:
        error.note(
            f"cause: it comes from {value!r}, which is not always the buffer of {argument!r}", value.span
        )
        error.note(
            f"way out: compute it in {argument!r} if the old contents are no longer needed, or else copy it "
            "there with bufferization.materialize_in_destination; `mlirlab fix` tries both"
        )
    error.note("way out: pass allow-return-allocs-from-loops, and pay for a new buffer in each iteration")
