"""Folding structured ops."""

from mlirlab.interfaces.folding import Replacement, before_cast, fold
from mlirlab.interfaces.ops import STRUCTURED, VERIFY
from mlirlab.interfaces.tiling import cast
from mlirlab.ir import Builder, Error, Op


@fold(*STRUCTURED.table)
def absorb_casts(op: Op, builder: Builder) -> Replacement:
    """The op can work on the tensors from before a cast, whose sizes are better known."""
    operands = [before_cast(operand) for operand in op.operands]
    if operands == op.operands:
        return None
    copy = builder.insert(op.clone())
    copy.set_operands(operands)
    for result, output in zip(copy.results, STRUCTURED[copy](copy).outputs, strict=False):
        result.type = output.value.type
    try:
        VERIFY[copy](copy)
    except Error:  # some ops insist that all their operands know the same sizes
        copy.erase()
        return None
    return [cast(builder, new, old.type) for new, old in zip(copy.results, op.results, strict=True)]


@fold("linalg.copy")
def copy_onto_itself(op: Op, builder: Builder) -> Replacement:
    """The source is the destination."""
    source, destination = op.operands
    return [source for _ in op.results] if source is destination else None
