"""A branch touches no memory. The block argument that it feeds may be its operand."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mlirlab.dialects.bufferizable import Alias, View, behaviour
from mlirlab.dialects.interfaces import BRANCH_OPERANDS
from mlirlab.ir import BlockArgument, Op, Use

if TYPE_CHECKING:
    from mlirlab.analysis.bufferization.facts import Facts
    from mlirlab.transforms.bufferize.rewriter import Rewriter


def _edges(op: Op) -> list[Alias]:
    targets = zip(op.successors, BRANCH_OPERANDS[op](op), strict=True) if op in BRANCH_OPERANDS else ()
    pairs = (pair for block, uses in targets for pair in zip(uses, block.arguments, strict=True))
    return [Alias(use, argument, definite=False) for use, argument in pairs]


def incoming(argument: BlockArgument) -> list[Alias]:
    """What the branches of a region pass to one block argument."""
    assert argument.block.region
    edges = (edge for block in argument.block.region.blocks for edge in _edges(block.terminator))
    return [edge for edge in edges if edge.value is argument]


@behaviour("cf.br", "cf.cond_br")
class Branch(View):
    def aliases(self, use: Use, facts: Facts) -> list[Alias]:
        return [edge for edge in _edges(use.op) if edge.use == use]

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        for edge in _edges(op):
            rewriter.convert(edge.use, edge.value.type)
