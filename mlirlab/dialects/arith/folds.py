"""Folding arithmetic."""

from mlirlab.interfaces.folding import fold
from mlirlab.interfaces.ops import constant_int
from mlirlab.ir import DEFINITIONS, INDEX, FloatAttr, FloatType, IntAttr, IntType, Op, Rewriter, Trait

_NEUTRAL = {  # x op this == x
    **dict.fromkeys(["addi", "subi", "ori", "xori", "shli", "shrsi", "shrui"], 0),
    **dict.fromkeys(["muli", "divsi", "divui", "ceildivsi", "floordivsi"], 1),
}


@fold(*{name for name in DEFINITIONS if name.startswith("arith.")} - {"arith.constant", "arith.select"})
def all_constant(op: Op, rewriter: Rewriter) -> None:
    """All operands are constants, so the result is known now."""
    producers = [operand.producer for operand in op.operands]
    attributes = [p.attrs["value"] for p in producers if p and p.has(Trait.CONSTANT)]
    if len(attributes) < len(producers) or not all(isinstance(a, IntAttr | FloatAttr) for a in attributes):
        return
    # The interpreter's own arithmetic does the work, so folding and running cannot disagree.
    import numpy as np

    from mlirlab.dialects.arith.meaning import FUNCTIONS
    from mlirlab.interfaces.semantics.constants import constant_array
    from mlirlab.interfaces.semantics.numbers import Fault, scalar

    function_of, type = FUNCTIONS.get(op.name.removeprefix("arith.")), op.result.type
    try:
        with np.errstate(all="ignore"):
            numbers = [scalar(constant_array(attribute, op)[()]) for attribute in attributes]
            if function_of is None or any(hazard.applies(*numbers) for hazard in function_of(op).hazards):
                return
            number = function_of(op).compute(*numbers)
    except Fault:
        return
    if isinstance(type, FloatType):
        rewriter.replace_op(op, rewriter.constant(float(number), type, "cst"))
    elif type == INDEX:
        rewriter.replace_op(op, rewriter.index(int(number)))
    else:
        rewriter.replace_op(op, rewriter.constant(IntAttr(int(number), type)))


@fold(*(f"arith.{name}" for name in _NEUTRAL))
def neutral_operand(op: Op, rewriter: Rewriter) -> None:
    """Adding 0 or multiplying by 1 changes nothing."""
    neutral = _NEUTRAL[op.name.removeprefix("arith.")]
    for kept, other in [op.operands, op.operands[::-1]][: 1 + op.has(Trait.COMMUTATIVE)]:
        if constant_int(other) == neutral:
            rewriter.replace_op(op, kept)
            return


@fold("arith.muli", "arith.andi")
def zero_operand(op: Op, rewriter: Rewriter) -> None:
    """With a zero operand, the result is zero."""
    for operand in op.operands:
        if constant_int(operand) == 0:
            rewriter.replace_op(op, operand)
            return


@fold("arith.subi", "arith.xori")
def cancels(op: Op, rewriter: Rewriter) -> None:
    """A value cancels itself."""
    type = op.result.type
    if op.operands[0] is not op.operands[1] or not (type == INDEX or isinstance(type, IntType)):
        return
    rewriter.replace_op(op, rewriter.constant(0, type, "c0"))


@fold("arith.select")
def decided(op: Op, rewriter: Rewriter) -> None:
    """It is already known which value is selected."""
    condition, first, second = op.operands
    number = 1 if first is second else constant_int(condition)
    if number is not None:
        rewriter.replace_op(op, first if number else second)
