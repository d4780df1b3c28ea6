"""Whether a producer that touches memory may move into a loop, where it runs later and more often."""

from mlirlab.interfaces.ops import effects
from mlirlab.interfaces.subsets import is_parallel_insert
from mlirlab.ir import Op, SymbolTables, Trait, is_memref


def memory_hazard(producer: Op, container: Op) -> str | None:
    """Why it may not."""
    does = _effects_of(producer, set())
    if does & {"write", "free"}:
        return "it may write memory, and in the loop it would do so again in each iteration"
    if "allocate" in does and any(is_memref(result.type) for result in producer.results):
        return "it allocates a buffer, and in the loop it would allocate another in each iteration"
    if "read" in does and any(
        _effects_of(op, set()) & {"write", "free"} for op in _passed(producer, container)
    ):
        return "it reads memory, which may have changed by the time that an iteration needs it"
    return None


def _effects_of(op: Op, callees: set[Op]) -> set[str]:
    """Unlike `effects`, this looks into a called function. And to check something twice does no harm."""
    if op.name == "cf.assert" or is_parallel_insert(op) or (op.has(Trait.TERMINATOR) and not op.regions):
        return set()
    callee = SymbolTables().lookup(op, op.attrs["callee"]) if op.name == "func.call" else None
    if callee in callees:
        return set()
    if callee and callee.blocks:
        callees.add(callee)
        op = callee
    elif not op.has(Trait.RECURSIVE_EFFECTS) and not (op.regions and _only_on_tensors(op)):
        return effects(op)
    return {effect for block in op.blocks for inner in block.ops for effect in _effects_of(inner, callees)}


def _only_on_tensors(op: Op) -> bool:
    return op.definition is not None and not any(is_memref(value.type) for value in op.operands)


def _passed(producer: Op, container: Op) -> list[Op]:
    """The ops that can run after the producer, and before the loop has ended."""
    last = next((op for op in container.ancestors() if op.block is producer.block), None)
    if last is None or producer.block is None:  # branches lead from one to the other
        return [op for block in producer.parent.blocks for op in block.ops] if producer.parent else []
    ops = producer.block.ops
    return ops[ops.index(producer) + 1 : ops.index(last) + 1]
