"""A branch touches no memory. The block argument that it feeds may be its operand."""

from mlirlab.interfaces.bufferizable import Alias, AnalysisState, Rewriter, View, branch_edges, bufferizable
from mlirlab.ir import Op, Use


@bufferizable("cf.br", "cf.cond_br")
class Branch(View):
    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        return [edge for edge in branch_edges(use.op) if edge.use == use]

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        for edge in branch_edges(op):
            rewriter.convert(edge.use, edge.value.type)
