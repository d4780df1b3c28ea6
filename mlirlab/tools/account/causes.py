"""Why an allocation or a copy is there: a short name to group by, and a sentence."""

from mlirlab.analysis.bufferization.decisions import Kind, mention
from mlirlab.analysis.bufferization.evidence import Analysis, Copy
from mlirlab.interfaces.ops import LOOP, loop_of, made_by
from mlirlab.ir import Op, Trait, Use, is_tensor
from mlirlab.transforms.bufferize.rewriter import Repacking

SHARED_FILL = "one fill for several ops"
NEW_TENSOR = "a new tensor"
ELSEWHERE = "computed elsewhere, and then copied in"
LAYOUT = "another layout is needed"
WRITTEN = "asked for by the program"
PRIVATE = "a private buffer for each thread"
NOT_SHARED_OUTPUT = "the body uses the init, and not the shared output"
NOT_ITER_ARG = "the body uses the init, and not the iter_arg"

ALIASING = "04-aliasing", "Tensors, buffers and aliasing"
LESSONS = {
    NOT_SHARED_OUTPUT: ("03-shared-outputs", "Capturing shared outputs"),
    PRIVATE: ("05-privatization", "Privatization conflicts"),
    ELSEWHERE: ("06-tiling", "Tiling"),
    NOT_ITER_ARG: ("07-iter-args", "The iter_args fusion fix"),
}
SECTION = "The rule"
"""This section of its lesson teaches a cause. Any cause that `LESSONS` lacks is taught in `ALIASING`."""


def cause_of_copy(analysis: Analysis, copy: Copy) -> tuple[str, str]:
    """For an operand that the analysis gave a buffer of its own."""
    decision, producer = analysis.by_use[copy.use], copy.use.value.producer
    conflict, sentence = decision.conflict, f"{copy.headline}. In place, {copy.reason}"
    if conflict is None:
        sentence = f"{copy.headline}: {copy.reason}"
        return "a loop hands on another buffer" if decision.in_place else "copy-before-write", sentence
    if inner := write_in_callee(analysis, conflict.write):
        sentence += f". The callee's write is {mention(inner)}"
    if conflict.kind is Kind.READ_ONLY:
        is_constant = made_by(conflict.definition, Trait.CONSTANT)
        return "a write to a constant" if is_constant else "a write to a read-only buffer", sentence
    for access in filter(None, (conflict.write, conflict.read)):
        for loop in (loop_of(op) for op in list(access.op.ancestors())[1:] if op in LOOP):
            if any(entry.init.value is conflict.definition for entry in loop.iter_args):
                return NOT_SHARED_OUTPUT if loop.parallel else NOT_ITER_ARG, sentence
    if conflict.between_threads:
        return PRIVATE, sentence
    if producer and producer.name == "linalg.fill":
        return SHARED_FILL, sentence
    if producer and producer.name == "tensor.empty":
        return "one tensor.empty for several ops", sentence
    if conflict.loop:
        return "a later iteration reads the old contents", sentence
    return "the old contents are still read", sentence


def write_in_callee(analysis: Analysis, use: Use) -> Op | None:
    state, seen = analysis.state, set()
    while "callee" in use.op.attrs and use not in seen:
        seen.add(use)
        callee = state.symbols.lookup(use.op, use.op.attrs["callee"])
        if callee is None or not callee.regions[0].blocks:
            return None
        uses = (inner for alias in state.sharing(callee.body.arguments[use.number]) for inner in alias.uses)
        use = next((inner for inner in uses if state.writes_in_place(inner)), use)
    return None if "callee" in use.op.attrs or not seen else use.op


def cause_of_op(analysis: Analysis, op: Op, why: str, is_copy: bool) -> tuple[str, str]:
    """For what an op of the program makes by itself. `why` is what its rewrite said."""
    if isinstance(why, Repacking):
        return LAYOUT, why
    if analysis.state.bufferizable(op).insertion(op):
        return ELSEWHERE, why
    if op.name == "bufferization.alloc_tensor" and op.group("copy"):
        return WRITTEN, f"{op.name} asks for a copy of {op.operand('copy')!r}"
    sentence = why or f"{op.name} makes {op.results[0]!r}, which needs a buffer"
    copies_operands = is_copy or any(is_tensor(value.type) for value in op.operands)
    return op.name if copies_operands else NEW_TENSOR, sentence
