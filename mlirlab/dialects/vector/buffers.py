"""Transfers work on buffers as they do on tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mlirlab.dialects.bufferizable import Behaviour, Destination, Insertion, behaviour
from mlirlab.dialects.interfaces import constant_int, shape_of
from mlirlab.dialects.slices import Slice
from mlirlab.ir import Dim, Op, Use

if TYPE_CHECKING:
    from mlirlab.analysis.bufferization.facts import Facts

behaviour("vector.transfer_read")(Behaviour)


@behaviour("vector.transfer_write")
class TransferWrite(Destination):
    def reads(self, use: Use, facts: Facts) -> bool:
        """What the vector does not cover must survive, and that counts as a read."""
        op, shape = use.op, shape_of(use.value)
        if (
            None in shape
            or op.group("mask")
            or any(constant_int(index) != 0 for index in op.group("indices"))
        ):
            return True
        return any(
            (size or 0) > (length or 0) for size, length in zip(shape, shape_of(op.operands[0]), strict=False)
        )

    def insertion(self, op: Op) -> Insertion | None:
        offsets = op.group("indices")
        lengths = dict(zip(op.attrs["permutation_map"].results, shape_of(op.operands[0]), strict=False))
        sizes = [lengths.get(Dim(dimension)) or 1 for dimension in range(len(offsets))]
        return Insertion(op.use(0), op.use(1), Slice(offsets, sizes, [1] * len(offsets)))
