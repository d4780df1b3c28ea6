"""What the `tensor` ops compute. None changes a tensor: an insert gives a new one."""

import math
from typing import Any

import numpy as np

from mlirlab.interfaces.ops import shape_of
from mlirlab.interfaces.semantics.numbers import Array, Fault, dtype_of
from mlirlab.interfaces.semantics.protocol import (
    Run,
    Thread,
    Values,
    pass_on,
    prepares,
    runs,
    unwritten,
    write,
)
from mlirlab.interfaces.semantics.shapes import (
    as_index,
    collapsed_shape,
    dim,
    expanded_shape,
    mixed_reader,
    slice_reader,
)
from mlirlab.interfaces.semantics.values import (
    MARK,
    Tensor,
    Undefined,
    check_index,
    check_shape,
    check_size,
    fill_in,
)
from mlirlab.interfaces.subsets import kept_axes
from mlirlab.ir import Op, ShapedType, element_type


@runs("tensor.empty")
def empty(op: Op, thread: Thread, *sizes: Any) -> Values:
    return [unwritten(op, thread, op.result.type, sizes)]


runs("tensor.dim")(dim)


@runs("tensor.cast")
def cast(op: Op, thread: Thread, source: Tensor) -> Values:
    if isinstance(op.result.type, ShapedType):
        check_shape(source.shape, op.result.type.shape, "its operand")
    return [source]


@runs("tensor.extract")
def extract(op: Op, thread: Thread, source: Tensor, *index: Any) -> Values:
    element = source.element(check_index(index, source.shape))
    if isinstance(element, Undefined):
        element = Undefined(thread.used(op, element.mark, only_read=True))
    return [element]


@runs("tensor.insert")
def insert(op: Op, thread: Thread, element: Any, dest: Tensor, *index: Any) -> Values:
    thread.spend(dest.data.size)
    return [dest.updated(check_index(index, dest.shape), Tensor.of(element, dest.data.dtype))]


@runs("tensor.from_elements")
def from_elements(op: Op, thread: Thread, *elements: Any) -> Values:
    flat = Tensor(np.zeros(len(elements), dtype_of(element_type(op.result.type))))
    for position, element in enumerate(elements):
        flat.assign(position, Tensor.of(element, flat.data.dtype))
    return [flat.map(lambda array: array.reshape(fill_in(op.result.type, ())))]


@prepares("tensor.extract_slice")
def extract_slice(op: Op) -> Run:
    ranges_of, kept = slice_reader(op), kept_axes(op, shape_of(op.result))

    def run(thread: Thread, *operands: Any) -> Values:
        source = operands[0]
        ranges = ranges_of(operands, source.shape)
        index, shape = as_index(ranges), [len(ranges[axis]) for axis in kept]
        return [source.map(lambda array: array[index].reshape(shape))]

    return run


@prepares("tensor.insert_slice")
def insert_slice(op: Op) -> Run:
    ranges_of, kept = slice_reader(op), kept_axes(op, shape_of(op.operands[0]))

    def run(thread: Thread, *operands: Any) -> Values:
        source, dest = operands[:2]
        ranges = ranges_of(operands, dest.shape)
        thread.spend(dest.data.size)
        return [dest.updated(as_index(ranges), _fitted(source, ranges, kept))]

    return run


@prepares("tensor.parallel_insert_slice", touches_memory=lambda op: True)
def parallel_insert_slice(op: Op) -> Run:
    """All threads write into one result, so where two slices overlap, the later thread wins."""
    ranges_of, kept = slice_reader(op), kept_axes(op, shape_of(op.operands[0]))

    def run(thread: Thread, *operands: Any) -> Values:
        result = thread.shared_outs[op]
        ranges = ranges_of(operands, result.shape)
        write(op, thread, result.window(ranges), _fitted(operands[0], ranges, kept))
        return ()

    return run


def _fitted(source: Tensor, ranges: list[range], kept: list[int]) -> Tensor:
    """The source of an insert, with the unit dimensions that its type leaves out put back."""
    check_shape(source.shape, tuple([len(ranges[axis]) for axis in kept]), "its source")
    if len(kept) == len(ranges):
        return source
    return source.map(lambda array: array.reshape([len(part) for part in ranges]))


@runs("tensor.collapse_shape")
def collapse_shape(op: Op, thread: Thread, source: Tensor) -> Values:
    return [source.map(lambda array: array.reshape(collapsed_shape(op, source.shape)))]


@runs("tensor.expand_shape")
def expand_shape(op: Op, thread: Thread, *operands: Any) -> Values:
    shape = expanded_shape(op, operands)
    return [operands[0].map(lambda array: array.reshape(shape))]


runs("tensor.yield", elementwise=True)(pass_on)


@runs("tensor.splat")
def splat(op: Op, thread: Thread, element: Any, *sizes: Any) -> Values:
    return [Tensor.filled(element, op.result.type, sizes)]


@runs("tensor.generate")
def generate(op: Op, thread: Thread, *sizes: Any) -> Values:
    shape = fill_in(op.result.type, sizes)
    check_size(shape)
    return [_generated(op, thread, np.ones(shape, bool))]


def _generated(op: Op, thread: Thread, wanted: Array) -> Tensor:
    """What the op's body yields for each wanted element."""
    dtype = dtype_of(element_type(op.result.type))
    if not any(index.uses for index in op.body.arguments) and wanted.any():
        return Tensor.of(thread.run_at_once(op.body)[0], dtype).broadcast(wanted.shape)
    result = Tensor(np.zeros(wanted.shape, dtype))
    for index in np.argwhere(wanted).tolist():
        thread.values.update(zip(op.body.arguments, index, strict=True))
        (element,) = thread.run_at_once(op.body)
        result.assign(tuple(index), Tensor.of(element, dtype))
    return result


@runs("tensor.pad")
def pad(op: Op, thread: Thread, *operands: Any) -> Values:
    source = operands[0]
    low, high = (mixed_reader(op, side)(operands) for side in ("low", "high"))
    if min([*low, *high], default=0) < 0:
        raise Fault(f"is given a negative padding: low {low} and high {high}")
    shape = [sum(parts) for parts in zip(low, source.shape, high, strict=True)]
    check_size(shape)
    check_shape(shape, shape_of(op.result), "the padded tensor")
    inside = as_index([range(start, start + size) for start, size in zip(low, source.shape, strict=True)])
    border = np.ones(shape, bool)
    border[inside] = False
    thread.spend(border.size)
    return [_generated(op, thread, border).updated(inside, source)]


@runs("tensor.concat")
def concat(op: Op, thread: Thread, *parts: Tensor) -> Values:
    axis, first = op.attrs["dim"].value, parts[0].shape
    for number, part in enumerate(parts):
        check_shape(part.shape, (*first[:axis], None, *first[axis + 1 :]), f"operand {number}")
    shape = (*first[:axis], sum(part.shape[axis] for part in parts), *first[axis + 1 :])
    check_size(shape)
    check_shape(shape, shape_of(op.result), "the joined tensor")
    thread.spend(math.prod(shape))
    marks = [np.zeros(part.shape, MARK) if part.marks is None else part.marks for part in parts]
    return [Tensor.marked(np.concatenate([part.data for part in parts], axis), np.concatenate(marks, axis))]
