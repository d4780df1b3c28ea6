"""Folding structured ops."""

from mlirlab.interfaces.folding import before_cast, fold
from mlirlab.interfaces.ops import STRUCTURED, VERIFY
from mlirlab.interfaces.tiling import cast
from mlirlab.ir import Error, Op, Rewriter


@fold(*STRUCTURED.table)
def absorb_casts(op: Op, rewriter: Rewriter) -> None:
    """The op can work on the tensors from before a cast, whose sizes are better known."""
    operands = [before_cast(operand) for operand in op.operands]
    if operands == op.operands:
        return
    copy = rewriter.clone(op, dict(zip(op.operands, operands, strict=True)))
    for result, output in zip(copy.results, STRUCTURED[copy](copy).outputs, strict=False):
        result.type = output.value.type
    try:
        VERIFY[copy](copy)
    except Error:  # some ops insist that all their operands know the same sizes
        rewriter.erase_op(copy)
        return
    rewriter.replace_op(
        op, [cast(rewriter, new, old.type) for new, old in zip(copy.results, op.results, strict=True)]
    )


@fold("linalg.copy")
def copy_onto_itself(op: Op, rewriter: Rewriter) -> None:
    """The source is the destination."""
    source, destination = op.operands
    if source is destination:
        rewriter.replace_op(op, [source for _ in op.results])
