"""Each structured op is a `StructuredOp` without saying so. A copy is also an insert of everything."""

from mlirlab.interfaces.bufferizable import AnalysisState, Destination, Insertion, StructuredOp, bufferizable
from mlirlab.ir import Op, Use


@bufferizable("linalg.copy")
class CopyOp(StructuredOp):
    def insertion(self, op: Op) -> Insertion | None:
        return Insertion(op.use(0), op.use(1), None)


@bufferizable("linalg.softmax")
class Softmax(Destination):
    def reads(self, use: Use, state: AnalysisState) -> bool:
        return use.number == 0
