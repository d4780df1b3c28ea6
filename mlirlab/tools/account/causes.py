"""Why an allocation or a copy is there: a short name to group by, and a sentence."""

from typing import NamedTuple

from mlirlab.analysis.bufferization.decisions import Kind, mention
from mlirlab.analysis.bufferization.evidence import Analysis, Copy
from mlirlab.interfaces.ops import LOOP, STRUCTURED, effects, loop_of, made_by
from mlirlab.ir import Op, Trait, Use, Value, is_tensor
from mlirlab.transforms.bufferize.rewriter import Repacking

SHARED_FILL = "one fill for several ops"
NEW_TENSOR = "a new tensor"
FROM_CONSTANTS = "computed from constants alone"
ELSEWHERE = "computed elsewhere, and then copied in"
LAYOUT = "another layout is needed"
WRITTEN = "asked for by the program"
PRIVATE = "a private buffer for each thread"
NOT_SHARED_OUTPUT = "the body uses the init, and not the shared output"
NOT_ITER_ARG = "the body uses the init, and not the iter_arg"


class Lesson(NamedTuple):
    file: str
    title: str
    rule: str


ALIASING = Lesson(
    "04-aliasing",
    "Tensors, buffers and aliasing",
    "An operand is in place unless that would let a write land between a definition and a read that "
    "expects it.",
)
LESSONS = {
    NOT_SHARED_OUTPUT: Lesson(
        "03-shared-outputs",
        "Capturing shared outputs",
        "A parallel loop names its destinations in shared_outs, and has one block argument and one result "
        "for each. Its terminator may insert only into those block arguments.",
    ),
    PRIVATE: Lesson(
        "05-privatization",
        "Privatization conflicts",
        "The body of a parallel loop is a repetitive region, unless the loop is known to have at most one "
        "thread. So a tensor from outside that the threads write gets a new buffer in each thread.",
    ),
    ELSEWHERE: Lesson(
        "06-tiling",
        "Tiling",
        "A tile is the same op on slices of its operands. Its result needs no copy only if its destination "
        "is the very slice that it is inserted into.",
    ),
    NOT_ITER_ARG: Lesson(
        "07-iter-args",
        "The iter_args fusion fix",
        "Each iteration computes one tile of the loop's result. The destination of that tile is a slice of "
        "the iter_arg. Every other use of the init keeps the tensor from before the loop.",
    ),
}
SECTION = "The rule"
"""This section of its lesson teaches a cause. Any cause that `LESSONS` lacks is taught in `ALIASING`."""

REMEDIES = {
    "tensor.pad": (
        "A padded tensor is larger than its source, so it needs a buffer of its own. Compilers fuse the pad "
        "into the tiles of its consumer, let the producer write into the middle of the padded buffer, or "
        "call a convolution that handles the border itself."
    ),
    "tensor.concat": (
        "The parts must end up side by side. Compilers turn the op into inserts into one tensor.empty, and "
        "then compute each part in its slice; for a growing cache, they allocate it once at its full size."
    ),
    FROM_CONSTANTS: (
        "The result is the same in every call. Compilers compute it once, at compile time or when the model "
        "is loaded. You can also store the weight in this form before you export the model."
    ),
    NEW_TENSOR: (
        "Each result needs a place. Compilers fuse element-wise ops, as --linalg-fuse-elementwise-ops does, "
        "tile and fuse so that only a tile exists at a time, and reuse buffers that are no longer needed."
    ),
    LAYOUT: (
        "Elements that are not side by side must be gathered. Compilers move the reshape past its producer "
        "or consumer, or fold it into an indexing map."
    ),
}
"""What compilers do about a cost that is part of the op's meaning. mlirlab cannot try these."""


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
        if cause_of_new_tensor(producer, copy.use.op)[0] == FROM_CONSTANTS:
            return cause_of_new_tensor(producer, copy.use.op)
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


def writer_of(analysis: Analysis, tensor: Value) -> Op | None:
    """The first op that writes in the buffer of a new tensor. A fill only prepares it for the next one."""
    state = analysis.state
    writers = [use.op for value in state.sharing(tensor) for use in value.uses if state.writes_in_place(use)]
    return min(writers, key=lambda op: (op.name == "linalg.fill", analysis.position[op]), default=None)


def is_constant(value: Value, depth: int = 8) -> bool:
    """Whether a tensor is a constant, or is computed from constants alone in a few steps."""
    op = value.producer
    if op is None or op.has(Trait.CONSTANT) or not depth:
        return made_by(value, Trait.CONSTANT)
    if op in STRUCTURED:
        needed = [it for it, element in zip(op.operands, op.body.arguments, strict=True) if element.uses]
        if not all(is_constant(it, depth - 1) for it in needed) or not any(
            is_tensor(it.type) for it in needed
        ):
            return False
        inside = [it for inner in op.body.ops for nested in inner.walk() for it in nested.operands]
        return not effects(op) and all(op.contains(it.owner) or is_constant(it, depth - 1) for it in inside)
    is_plain = op.has(Trait.PURE) and not op.regions and op.name != "tensor.empty" and bool(op.operands)
    return is_plain and all(is_constant(operand, depth - 1) for operand in op.operands)


def cause_of_new_tensor(op: Op, writer: Op) -> tuple[str, str]:
    """`op` only asks for a buffer. What the buffer is for is said by the op that writes it."""
    whose = f"{mention(op)} asks for the buffer"
    if writer in STRUCTURED and writer.results and is_constant(writer.results[0]):
        sources = " and ".join(repr(use.value) for use in STRUCTURED[writer](writer).inputs)
        return FROM_CONSTANTS, f"{mention(writer)} computes this from the constant {sources}; {whose}"
    return NEW_TENSOR, f"{mention(writer)} writes its result here; {whose}"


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
