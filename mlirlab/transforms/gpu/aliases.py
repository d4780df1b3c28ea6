"""Which ops of a launch may touch the same buffer. Different arguments count as different memory."""

from mlirlab.dialects.memref.views import only_reads
from mlirlab.interfaces.ops import EFFECTS, VIEW, effects
from mlirlab.ir import Op, Trait, Value, is_memref


def aliases(buffer: Value) -> list[Value]:
    """The values that may name some of the same memory, with `buffer` itself."""
    seen, pending = dict[Value, None](), [buffer]
    while pending:
        value = pending.pop()
        if value in seen or not is_memref(value.type):
            continue
        seen[value] = None
        pending += _sources(value)
        for use in (use for use in value.uses if not only_reads(use)):
            pending += _receivers(use.op)
    return list(seen)


def writer_of(launch: Op, buffer: Value) -> Op | None:
    """An op of the launch that may write the buffer."""
    names = aliases(buffer)
    for use in (use for value in names for use in value.uses):
        if launch.contains(use.op) and use.op not in VIEW and not only_reads(use):
            return use.op
    if any(value.producer and value.producer.name == "memref.get_global" for value in names):
        return next(filter(is_opaque, launch.walk()), None)
    return None


def is_opaque(op: Op) -> bool:
    """Whether it may touch memory that it is not given, as a call can reach a global."""
    return not op.regions and op not in EFFECTS and bool(effects(op)) and op.name != "gpu.barrier"


def may_read_stale(launch: Op, reader: Op) -> bool:
    """Whether the launch may write something that `reader`, or an op inside it, reads."""
    for op in reader.walk():
        buffers = [value for value in op.operands if is_memref(value.type) and "read" in effects(op)]
        if is_opaque(op) or any(writer_of(launch, buffer) for buffer in buffers):
            return True
    return False


def _sources(value: Value) -> list[Value]:
    """What `value` may be another name for."""
    op = value.owner
    if op.name == "gpu.launch":
        return []  # an attribution is a buffer of its own
    if op.has(Trait.ISOLATED):
        return [] if value.block is op.body else [v for block in op.blocks for v in block.terminator.operands]
    if op.name == "memref.get_global":
        *_, root = op.ancestors()
        return [other.result for other in root.walk() if (other.name, other.attrs) == (op.name, op.attrs)]
    return [*op.operands, *(v for inner in op.walk() if inner.has(Trait.TERMINATOR) for v in inner.operands)]


def _receivers(op: Op) -> list[Value]:
    """Where `op` may pass an operand on to."""
    taker = op.parent if op.has(Trait.TERMINATOR) and op.parent else op
    inside = [] if taker.has(Trait.ISOLATED) else taker.blocks
    return [*taker.results, *(argument for block in op.successors or inside for argument in block.arguments)]
