"""What a pass can ask about an op or a value. mlirlab's own passes ask the same."""

from mlirlab.analysis.dominance import Dominance
from mlirlab.dialects.gpu.launch import arguments_of
from mlirlab.interfaces import ops, traps
from mlirlab.interfaces.ops import LOOP, STRUCTURED, VIEW, LoopLike
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION, Slice
from mlirlab.ir import AffineMap, Block, FloatAttr, IntAttr, Op, Trait, Value
from mlirlab.ir.rewriter import as_op, as_value

__all__ = [
    "attributions_of",
    "can_use",
    "constant_value",
    "dominates",
    "effects",
    "indexing_maps",
    "loop_of",
    "may_alias",
    "may_trap",
    "slice_of",
    "values_from_outside",
]


def constant_value(value: Value | int) -> int | float | None:
    """The number that a value is known to be, or `None`. A plain number stays as it is."""
    if isinstance(value, int):
        return value
    op = as_value(value).producer
    if op and op.has(Trait.CONSTANT) and isinstance(op.attrs["value"], IntAttr | FloatAttr):
        return op.attrs["value"].value
    return None


def effects(op: Op) -> set[str]:
    """What `op`, with all inside it, may do to memory: some of `read`, `write`, `allocate` and `free`."""
    return ops.effects(as_op(op))


def may_trap(op: Op) -> bool:
    """Whether `op` may fail or never end. In doubt, it may."""
    return traps.may_trap(as_op(op))


def slice_of(op: Op) -> Slice | None:
    """The `offsets`, `sizes` and `strides` of an op that takes or inserts a slice, or else `None`.

    Each entry is a number or a value. `a.same_as(b)` and `a.contains(b)` compare two slices.
    """
    return Slice.of(op) if as_op(op) in EXTRACTION or op in INSERTION else None


def loop_of(op: Op) -> LoopLike | None:
    """The parts of a counted loop, such as `scf.for` or `scf.forall`, or else `None`.

    It has the lists `induction_variables`, `lower`, `upper` and `steps`, with an entry for each dimension.
    `trip_counts()` gives how often each dimension runs, or `None` where that is not known. Each of its
    `iter_args` has `init` (a use), `argument` and `result`. `parallel` says whether it has threads.
    """
    return LOOP[op](op) if as_op(op) in LOOP else None


def indexing_maps(op: Op) -> list[AffineMap] | None:
    """For each operand of a linalg op, the map from its loop counters to an element; or else `None`."""
    return list(STRUCTURED[op](op).maps) if as_op(op) in STRUCTURED else None


def values_from_outside(op: Op) -> list[Value]:
    """The values that the ops inside `op` use, and that are defined outside of it. Each is listed once."""
    inside = [inner for inner in as_op(op).walk() if inner is not op]
    used = dict.fromkeys(value for inner in inside for value in inner.operands)
    return [value for value in used if not op.contains(value.owner)]


def attributions_of(op: Op) -> tuple[list[Value], list[Value]]:
    """The workgroup buffers and the private buffers of a `gpu.launch` or a `gpu.func`."""
    if as_op(op).name not in ("gpu.launch", "gpu.func"):
        raise op.error("has no attributions")
    _, workgroup, private = arguments_of(op)
    return list(workgroup), list(private)


def dominates(a: Op | Block, b: Op | Block) -> bool:
    """Whether control has always passed `a` when it gets to `b`. Each is an op or a block."""
    return Dominance(a if isinstance(a, Op) else a.owner).dominates(a, b)


def can_use(value: Value, op: Op) -> bool:
    """Whether `op`, or a new op just in front of it, may use `value`."""
    return Dominance(as_op(op)).can_use(as_value(value), op)


def may_alias(a: Value, b: Value) -> bool:
    """Whether two memrefs may share memory. A view shares it with its source, and two arguments may too."""
    first, second = _viewed(as_value(a)), _viewed(as_value(b))
    if first is second:
        return True
    return {_origin(first), _origin(second)} not in ({"new"}, {"new", "argument"})


def _origin(buffer: Value) -> str:
    if buffer.owner.name in ("memref.alloc", "memref.alloca"):
        return "new"
    return "argument" if buffer.owner.name == "func.func" and buffer.block is buffer.owner.body else "unknown"


def _viewed(value: Value) -> Value:
    while value.producer and (value.producer in VIEW or value.producer.has(Trait.CAST)):
        value = value.producer.operands[0]
    return value
