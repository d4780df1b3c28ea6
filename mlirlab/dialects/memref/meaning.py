"""What the `memref` ops do. A view shares the buffer of its source; only `copy` moves elements."""

import itertools
import math
from typing import Any

from mlirlab.dialects.arith.meaning import combiner
from mlirlab.dialects.arith.ops import ATOMIC_KINDS
from mlirlab.interfaces.ops import shape_of
from mlirlab.interfaces.semantics.constants import constant_array
from mlirlab.interfaces.semantics.memory import MemRef, row_major
from mlirlab.interfaces.semantics.numbers import Fault, exact_dtype, scalar
from mlirlab.interfaces.semantics.protocol import (
    Run,
    Thread,
    Values,
    on_memrefs,
    prepares,
    read,
    runs,
    unwritten,
    write,
)
from mlirlab.interfaces.semantics.shapes import collapsed_shape, dim, expanded_shape, slice_reader
from mlirlab.interfaces.semantics.values import (
    Tensor,
    Undefined,
    check_index,
    check_shape,
    check_size,
    fill_in,
)
from mlirlab.interfaces.shapes import reassociation
from mlirlab.interfaces.subsets import kept_axes
from mlirlab.ir import UNIT, MemRefType, Op, element_type


@runs("memref.alloc", "memref.alloca")
def alloc(op: Op, thread: Thread, *sizes: Any) -> Values:
    contents = unwritten(op, thread, op.result.type, sizes)
    return [thread.allocate(op, op.result, op.name.removeprefix("memref."), contents)]


@runs("memref.dealloc", touches_memory=on_memrefs)
def dealloc(op: Op, thread: Thread, memref: MemRef) -> Values:
    allocation = memref.buffer.allocation
    if allocation.kind not in ("alloc", "argument"):
        raise Fault(f"frees {allocation.name}, which is {allocation.kind} memory and not on the heap")
    thread.touch(op, memref, writes=True)
    memref.buffer.ended_by = op
    return ()


@runs("memref.get_global")
def get_global(op: Op, thread: Thread) -> Values:
    return [global_memref(op, thread.lookup(op, op.attrs["name"]), thread)]


def global_memref(user: Op, declaration: Op, thread: Thread) -> MemRef:
    def contents() -> Tensor:
        initial, type = declaration.attrs.get("initial_value"), declaration.attrs["type"]
        if initial is None:
            raise Fault(f"needs @{declaration.attrs['sym_name']}, which is defined in another module")
        if initial is UNIT:
            return unwritten(declaration, thread, type)
        check_size(fill_in(type, ()))
        return Tensor(constant_array(initial, user))

    return thread.global_buffer(declaration, contents)


@runs("memref.load", touches_memory=on_memrefs)
def load(op: Op, thread: Thread, memref: MemRef, *index: Any) -> Values:
    address = memref.address(check_index(index, memref.shape))
    thread.touch(op, memref, False, address)
    if mark := memref.buffer.marks[address]:
        return [Undefined(thread.used(op, int(mark), only_read=True))]
    return [scalar(memref.buffer.data[address])]


@runs("memref.store", touches_memory=on_memrefs)
def store(op: Op, thread: Thread, element: Any, memref: MemRef, *index: Any) -> Values:
    address = memref.address(check_index(index, memref.shape))
    thread.touch(op, memref, True, address)
    undefined = isinstance(element, Undefined)
    memref.buffer.data[address] = 0 if undefined else element
    memref.buffer.marks[address] = element.mark if undefined else 0
    return ()


@runs("memref.copy", touches_memory=on_memrefs)
def copy(op: Op, thread: Thread, source: MemRef, target: MemRef) -> Values:
    check_shape(source.shape, target.shape, "its source")
    write(op, thread, target, read(op, thread, source))
    return ()


runs("memref.dim")(dim)


@runs("memref.cast")
def cast(op: Op, thread: Thread, source: MemRef) -> Values:
    """A cast changes nothing, but the new type makes promises that the memref must keep."""
    type = op.result.type
    if isinstance(type, MemRefType):
        check_shape(source.shape, type.shape, "its operand")
        layout = type.with_shape(source.shape).strided
        if layout and math.prod(source.shape):
            steps = zip(source.shape, source.strides, layout.strides, strict=True)
            wrong_stride = any(size > 1 and promised not in (None, step) for size, step, promised in steps)
            if wrong_stride or layout.offset not in (None, source.offset):
                found = f"strides {list(source.strides)} and offset {source.offset}"
                raise Fault(f"casts a view with {found} to {type}")
    return [source]


@prepares("memref.subview")
def subview(op: Op) -> Run:
    ranges_of, kept = slice_reader(op), kept_axes(op, shape_of(op.result))

    def run(thread: Thread, *operands: Any) -> Values:
        view = operands[0].window(ranges_of(operands, operands[0].shape))
        shape, strides = (tuple(numbers[axis] for axis in kept) for numbers in (view.shape, view.strides))
        return [MemRef(view.buffer, view.offset, shape, strides)]

    return run


@runs("memref.collapse_shape")
def collapse_shape(op: Op, thread: Thread, source: MemRef) -> Values:
    strides = []
    for group in reassociation(op):
        axes = [axis for axis in group if source.shape[axis] != 1] or group[-1:]
        for outer, inner in itertools.pairwise(axes):
            if source.strides[outer] != source.strides[inner] * source.shape[inner] and all(source.shape):
                raise Fault(f"joins dimensions {outer} and {inner}, which are not contiguous in memory")
        strides.append(source.strides[axes[-1]])
    return [MemRef(source.buffer, source.offset, collapsed_shape(op, source.shape), tuple(strides))]


@runs("memref.expand_shape")
def expand_shape(op: Op, thread: Thread, *operands: Any) -> Values:
    source, shape = operands[0], expanded_shape(op, operands)
    strides = tuple(
        step * inner
        for step, group in zip(source.strides, reassociation(op), strict=True)
        for inner in row_major([shape[axis] for axis in group])
    )
    return [MemRef(source.buffer, source.offset, shape, strides or (1,) * len(shape))]


@prepares("memref.atomic_rmw", touches_memory=on_memrefs)
def atomic_rmw(op: Op) -> Run:
    """The load and the store are one turn, so no other thread gets in between."""
    combine = combiner(ATOMIC_KINDS[op.attrs["kind"].value], op.result.type, op)

    def run(thread: Thread, value: Any, memref: MemRef, *index: Any) -> Values:
        (old,) = load(op, thread, memref, *index)
        store(op, thread, combine(thread, old, value), memref, *index)
        return [old]

    return run


@runs("memref.view")
def view(op: Op, thread: Thread, source: MemRef, shift: Any, *sizes: Any) -> Values:
    shape, dtype = fill_in(op.result.type, sizes), exact_dtype(element_type(op.result.type))
    check_size(shape)
    start, length = shift.__index__(), math.prod(shape) * dtype.itemsize
    if start < 0 or start + length > source.shape[0]:
        raise Fault(f"is out of bounds: bytes {start} to {start + length - 1} of {source.shape[0]}")
    return [MemRef(source.buffer.seen_as(dtype, source.offset + start, length), 0, shape, row_major(shape))]
