"""What `linalg.pack` and `linalg.unpack` compute."""

from typing import Any

import numpy as np

from mlirlab.dialects.linalg.rare.pack import Packing
from mlirlab.interfaces.semantics.numbers import Array, Fault
from mlirlab.interfaces.semantics.protocol import Thread, Values, runs
from mlirlab.interfaces.semantics.shapes import mixed_reader
from mlirlab.interfaces.semantics.values import Tensor, Undefined, check_shape
from mlirlab.ir import Op


def _places(op: Op, operands: Values, plain: Tensor, packed: Tensor) -> tuple[Array, ...]:
    """For each element of the plain tensor, its index in the packed one."""
    packing = Packing.of(op)
    blocks = dict(zip(packing.blocks, mixed_reader(op, "inner_tiles")(operands), strict=True))
    if min(blocks.values(), default=1) <= 0:
        raise Fault(f"has blocks of {list(blocks.values())} elements")
    outer = [-(-plain.shape[axis] // blocks.get(axis, 1)) for axis in packing.order]
    check_shape(packed.shape, (*outer, *blocks.values()), "the packed tensor")
    grids = np.indices(plain.shape, sparse=True)
    which_block = (grids[axis] // blocks.get(axis, 1) for axis in packing.order)
    return (*which_block, *(grids[axis] % size for axis, size in blocks.items()))


@runs("linalg.pack")
def pack(op: Op, thread: Thread, *operands: Any) -> Values:
    plain, dest = operands[:2]
    padding = operands[2] if op.group("padding_value") else Undefined(thread.mark(op))
    padded = Tensor.of(padding, plain.data.dtype).broadcast(dest.shape)
    thread.spend(dest.data.size)
    return [padded.updated(_places(op, operands, plain, dest), plain)]


@runs("linalg.unpack")
def unpack(op: Op, thread: Thread, *operands: Any) -> Values:
    packed, dest = operands[:2]
    places = _places(op, operands, dest, packed)
    thread.spend(dest.data.size)
    return [packed.map(lambda array: np.asarray(array[places]))]
