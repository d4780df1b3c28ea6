"""Each structured op is a `StructuredOp` without saying so. A copy is also an insert of everything."""

from __future__ import annotations

from mlirlab.interfaces.bufferizable import (
    Insertion,
    StructuredOp,
    bufferizable,
)
from mlirlab.ir import Op


@bufferizable("linalg.copy")
class CopyOp(StructuredOp):
    def insertion(self, op: Op) -> Insertion | None:
        return Insertion(op.use(0), op.use(1), None)
