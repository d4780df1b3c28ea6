"""Folding branches."""

from mlirlab.interfaces.bufferizable import incoming
from mlirlab.interfaces.folding import Replacement, fold
from mlirlab.interfaces.ops import BRANCH_OPERANDS, constant_int
from mlirlab.ir import I1, Builder, IntAttr, Op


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


@fold("cf.cond_br")
def known_condition(op: Op, builder: Builder) -> Replacement:
    """In a block that only this branch leads to, the condition is known."""
    condition, changed = op.operands[0], False
    for truth, block in zip((1, 0), op.successors, strict=True):
        assert block.region
        if sum(other.successors.count(block) for other in block.region.blocks) == 1:
            inside = [use for use in condition.uses if block in (outer.block for outer in use.op.ancestors())]
            for use in inside:
                use.set(builder.constant(IntAttr(truth, I1)))
                changed = True
    return op.results if changed else None


@fold("cf.cond_br")
def decided(op: Op, builder: Builder) -> Replacement:
    """The condition is a constant. Blocks that nothing leads to any more go away."""
    condition, region = constant_int(op.operands[0]), builder.block.region
    if condition is None or region is None:
        return None
    taken = 0 if condition else 1
    op.set_operands(use.value for use in BRANCH_OPERANDS[op](op)[taken])
    op.name, op.attrs, op.successors = "cf.br", {}, [op.successors[taken]]
    reachable = region.blocks[:1]
    for block in reachable:
        reachable += [other for other in dict.fromkeys(block.successors) if other not in reachable]
    for block in [block for block in region.blocks if block not in reachable]:
        region.blocks.remove(block)
        for dead in block.ops:
            dead.erase()
    return op.results
