"""Folding branches."""

from mlirlab.interfaces.bufferizable import branch_edges
from mlirlab.interfaces.folding import fold
from mlirlab.interfaces.ops import BRANCH_OPERANDS, constant_int
from mlirlab.ir import I1, Op, Rewriter


@fold("cf.br", "cf.cond_br")
def unused_argument(op: Op, rewriter: Rewriter) -> None:
    """The block that it leads to has no use for one of its arguments."""
    for block in op.successors:
        unused = next((argument for argument in block.arguments if not argument.uses), None)
        if unused is None:
            continue
        branches = [other.terminator for other in dict.fromkeys(block.predecessors)]
        if all(branch in BRANCH_OPERANDS for branch in branches):
            edges = [edge for branch in branches for edge in branch_edges(branch) if edge.value is unused]
            for edge in reversed(edges):
                branch, role = edge.use.op, edge.use.role
                with rewriter.modify_op_in_place(branch):
                    branch.set_group(role, [use.value for use in branch.uses(role) if use != edge.use])
            rewriter.erase_argument(unused)
            return


@fold("cf.cond_br")
def known_condition(op: Op, rewriter: Rewriter) -> None:
    """In a block that only this branch leads to, the condition is known."""
    condition = op.operands[0]
    for truth, block in zip((1, 0), op.successors, strict=True):
        if len(block.predecessors) == 1:
            inside = [use for outer in block.ops for inner in outer.walk() for use in inner.uses()]
            for use in inside:
                if use.value is condition:
                    rewriter.set_operand(use.op, use.number, rewriter.constant(truth, I1))


@fold("cf.cond_br")
def decided(op: Op, rewriter: Rewriter) -> None:
    """The condition is a constant. Blocks that nothing leads to any more go away."""
    condition = constant_int(op.operands[0])
    if condition is not None:
        go_straight_to(0 if condition else 1, op, rewriter)


def go_straight_to(taken: int, op: Op, rewriter: Rewriter) -> None:
    """Let a branch lead only to its successor of this number, and erase what cannot be reached then."""
    region = rewriter.block.region
    assert region
    passed = [use.value for use in BRANCH_OPERANDS[op](op)[taken]]
    rewriter.create("cf.br", destOperands=passed, successors=[op.successors[taken]])
    rewriter.erase_op(op)
    reachable, pending = set(), region.blocks[:1]
    while pending:
        block = pending.pop()
        if block not in reachable:
            reachable.add(block)
            pending += block.successors
    rewriter.erase_block(*(block for block in region.blocks if block not in reachable))
