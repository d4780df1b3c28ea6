"""What the ops between tensors and buffers do. A tensor never changes, so each crossing is a copy."""

from typing import Any

from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.protocol import Thread, Values, on_memrefs, read, runs, unwritten, write
from mlirlab.interfaces.semantics.values import Tensor, check_shape
from mlirlab.ir import Op


@runs("bufferization.alloc_tensor")
def alloc_tensor(op: Op, thread: Thread, *operands: Any) -> Values:
    if copied := op.groups()["copy"]:
        return [operands[copied.start]]
    return [unwritten(op, thread, op.result.type, operands)]


@runs("bufferization.to_buffer")
def to_buffer(op: Op, thread: Thread, tensor: Tensor) -> Values:
    return [thread.allocate(op, op.result, "constant" if "read_only" in op.attrs else "alloc", tensor)]


@runs("bufferization.to_tensor", touches_memory=on_memrefs)
def to_tensor(op: Op, thread: Thread, memref: MemRef) -> Values:
    return [read(op, thread, memref)]


@runs("bufferization.materialize_in_destination", touches_memory=on_memrefs)
def materialize_in_destination(op: Op, thread: Thread, source: Tensor, dest: Tensor | MemRef) -> Values:
    check_shape(source.shape, dest.shape, "its source")
    if isinstance(dest, Tensor):
        return [source]
    write(op, thread, dest, source)
    return ()


@runs("bufferization.clone", touches_memory=on_memrefs)
def clone(op: Op, thread: Thread, memref: MemRef) -> Values:
    return [thread.allocate(op, op.result, "alloc", read(op, thread, memref))]
