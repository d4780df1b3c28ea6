"""Folding branches."""

from __future__ import annotations

from mlirlab.interfaces.bufferizable import incoming
from mlirlab.interfaces.folding import Replacement, fold
from mlirlab.interfaces.ops import BRANCH_OPERANDS
from mlirlab.ir import Builder, Op


@fold("cf.br", "cf.cond_br")
def unused_argument(op: Op, builder: Builder) -> Replacement:
    """The block that it leads to has no use for one of its arguments."""
    for block in op.successors:
        unused = next((argument for argument in block.arguments if not argument.uses), None)
        if unused is None or block.region is None:
            continue
        branches = [other.terminator for other in block.region.blocks if block in other.successors]
        if all(branch in BRANCH_OPERANDS for branch in branches):
            for edge in reversed(incoming(unused)):
                branch, role = edge.use.op, edge.use.role
                branch.set_group(role, [use.value for use in branch.uses(role) if use != edge.use])
            block.remove_argument(unused)
            return op.results
    return None
