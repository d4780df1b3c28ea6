"""Slices and reshapes, which tensors and memrefs have in common."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from mlirlab.interfaces.semantics.numbers import Fault, SizeFault
from mlirlab.interfaces.semantics.protocol import Thread, Values
from mlirlab.interfaces.semantics.values import shape_text
from mlirlab.interfaces.shapes import reassociation
from mlirlab.ir import Op, Value


def mixed_reader(op: Op, *names: str) -> Callable[[Values], list[int]]:
    """A function from the op's operands to the numbers in lists such as `[0, %i]`, one list after another."""
    entries = [entry for name in names for entry in op.mixed(name)]
    template = [entry if isinstance(entry, int) else 0 for entry in entries]
    holes = [(at, op.operands.index(entry)) for at, entry in enumerate(entries) if isinstance(entry, Value)]

    def numbers(operands: Values) -> list[int]:
        filled = template.copy()
        for place, number in holes:
            filled[place] = operands[number].__index__()
        return filled

    return numbers


def slice_reader(op: Op) -> Callable[[Values, Sequence[int]], list[range]]:
    """A function from a slice op's operands, and the shape that it cuts, to the indices in each dimension."""
    read = mixed_reader(op, "offsets", "sizes", "strides")

    def ranges(operands: Values, shape: Sequence[int]) -> list[range]:
        numbers, rank = read(operands), len(shape)
        found = []
        for axis, extent in enumerate(shape):
            offset, size, stride = numbers[axis::rank]
            last = offset + (size - 1) * stride
            if size < 0 or (size > 1 and stride == 0):
                raise Fault(f"has size {size} and stride {stride} in dimension {axis}")
            if size and not (0 <= offset < extent and 0 <= last < extent):
                raise Fault(
                    f"is out of bounds: indices {offset} to {last} in dimension {axis} of {shape_text(shape)}"
                )
            found.append(range(offset, last + (stride or 1), stride or 1) if size else range(0))
        return found

    return ranges


def as_index(ranges: Sequence[range]) -> tuple[Any, ...]:
    """The ranges as a NumPy index. The final `...` keeps a result of rank 0 an array."""
    return (*[slice(part.start, part.stop if part.stop >= 0 else None, part.step) for part in ranges], ...)


def collapsed_shape(op: Op, shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis] for axis in group) for group in reassociation(op))


def expanded_shape(op: Op, operands: Values) -> tuple[int, ...]:
    shape = tuple(mixed_reader(op, "output_shape")(operands))
    source = operands[0].shape
    message = f"cannot expand {shape_text(source)} to {shape_text(shape)}"
    if any(size < 0 for size in shape):
        raise Fault(message)
    for size, needed in zip(source, collapsed_shape(op, shape), strict=True):
        if size != needed:
            raise SizeFault(message, size, needed)
    return shape


def dim(op: Op, thread: Thread, source: Any, index: Any) -> Values:
    if not 0 <= index.__index__() < len(source.shape):
        raise Fault(f"asks for dimension {index} of {shape_text(source.shape)}")
    return [int(source.shape[index])]
