"""A structured op writes its `outs`, and reads only the operands that its body looks at."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mlirlab.dialects.bufferizable import Destination, Insertion, behaviour
from mlirlab.dialects.interfaces import STRUCTURED
from mlirlab.ir import Op, Use

if TYPE_CHECKING:
    from mlirlab.analysis.bufferization.facts import Facts


class StructuredOp(Destination):
    """The behaviour of every op in `STRUCTURED`, including those that are added later."""

    def reads(self, use: Use, facts: Facts) -> bool:
        return STRUCTURED[use.op](use.op).reads(use)

    def is_elementwise(self, read: Use, write: Use) -> bool:
        nest = STRUCTURED[read.op](read.op)
        return "reduction" not in nest.iterators and all(
            nest.maps[use.number].is_identity for use in (read, write)
        )


@behaviour("linalg.copy")
class Copy(StructuredOp):
    def insertion(self, op: Op) -> Insertion | None:
        return Insertion(op.use(0), op.use(1), None)


STRUCTURED_OP = StructuredOp()
