"""Folding arithmetic."""

from mlirlab.interfaces.folding import Replacement, fold
from mlirlab.interfaces.ops import constant_int
from mlirlab.ir import DEFINITIONS, INDEX, Builder, FloatAttr, FloatType, IntAttr, IntType, Op, Trait

_NEUTRAL = {  # x op this == x
    **dict.fromkeys(["addi", "subi", "ori", "xori", "shli", "shrsi", "shrui"], 0),
    **dict.fromkeys(["muli", "divsi", "divui", "ceildivsi", "floordivsi"], 1),
}


@fold(*{name for name in DEFINITIONS if name.startswith("arith.")} - {"arith.constant", "arith.select"})
def all_constant(op: Op, builder: Builder) -> Replacement:
    """All operands are constants, so the result is known now."""
    producers = [operand.producer for operand in op.operands]
    attributes = [p.attrs["value"] for p in producers if p and p.has(Trait.CONSTANT)]
    if len(attributes) < len(producers) or not all(isinstance(a, IntAttr | FloatAttr) for a in attributes):
        return None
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
                return None
            number = function_of(op).compute(*numbers)
    except Fault:
        return None
    if isinstance(type, FloatType):
        return [builder.constant(FloatAttr.of(float(number), type), "cst")]
    return [builder.index(int(number)) if type == INDEX else builder.constant(IntAttr(int(number), type))]


@fold(*(f"arith.{name}" for name in _NEUTRAL))
def neutral_operand(op: Op, builder: Builder) -> Replacement:
    """Adding 0 or multiplying by 1 changes nothing."""
    neutral = _NEUTRAL[op.name.removeprefix("arith.")]
    for kept, other in [op.operands, op.operands[::-1]][: 1 + op.has(Trait.COMMUTATIVE)]:
        if constant_int(other) == neutral:
            return [kept]
    return None


@fold("arith.muli", "arith.andi")
def zero_operand(op: Op, builder: Builder) -> Replacement:
    """With a zero operand, the result is zero."""
    return [operand for operand in op.operands if constant_int(operand) == 0][:1] or None


@fold("arith.subi", "arith.xori")
def cancels(op: Op, builder: Builder) -> Replacement:
    """A value cancels itself."""
    type = op.result.type
    if op.operands[0] is not op.operands[1] or not (type == INDEX or isinstance(type, IntType)):
        return None
    return [builder.constant(IntAttr(0, type), "c0")]


@fold("arith.select")
def decided(op: Op, builder: Builder) -> Replacement:
    """It is already known which value is selected."""
    condition, first, second = op.operands
    number = 1 if first is second else constant_int(condition)
    return None if number is None else [first if number else second]
