"""Transfers work on buffers as they do on tensors."""

from mlirlab.interfaces.bufferizable import (
    AnalysisState,
    BufferizableOpInterface,
    Destination,
    Insertion,
    bufferizable,
)
from mlirlab.interfaces.ops import constant_int, shape_of
from mlirlab.interfaces.subsets import Slice
from mlirlab.ir import Dim, Op, Use

bufferizable("vector.transfer_read")(BufferizableOpInterface)


@bufferizable("vector.transfer_write")
class TransferWrite(Destination):
    def reads(self, use: Use, state: AnalysisState) -> bool:
        """What the vector does not cover must survive, and that counts as a read."""
        op, shape = use.op, shape_of(use.value)
        if op.group("mask") or any(constant_int(index) != 0 for index in op.group("indices")):
            return True
        pairs = zip(shape, shape_of(op.operands[0]), strict=False)
        return None in shape or any((size or 0) > (length or 0) for size, length in pairs)

    def leaves_elements(self, use: Use) -> bool:
        """MLIR pairs the dimensions from the front, whichever of them the vector runs along."""
        insertion = self.insertion(use.op)
        sizes = insertion.window.sizes if insertion and insertion.window else ()
        pairs = zip(shape_of(use.value), sizes, strict=True)
        return any(size is None or size > (constant_int(written) or 0) for size, written in pairs)

    def insertion(self, op: Op) -> Insertion | None:
        offsets = op.group("indices")
        lengths = dict(zip(op.attrs["permutation_map"].results, shape_of(op.operands[0]), strict=False))
        sizes = [lengths.get(Dim(dimension)) or 1 for dimension in range(len(offsets))]
        return Insertion(op.use(0), op.use(1), Slice(offsets, sizes, [1] * len(offsets)))
