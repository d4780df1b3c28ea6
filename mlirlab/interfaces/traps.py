"""Whether an op may stop the program. Upstream: ConditionallySpeculatable."""

from collections.abc import Callable

from mlirlab.interfaces.ops import LOOP, STRUCTURED, constant_int, loop_of, shape_of
from mlirlab.ir import INDEX, Interface, Op, ShapedType, Trait, UnrankedType, is_scalar

TRAPS: Interface[Callable[[Op], bool]] = Interface("whether it may trap")
"""For the ops that may, although they have no effect and work on plain numbers."""


def may_trap(op: Op) -> bool:
    """Whether `op` may fail or never end, as a division by zero or an index out of bounds does.

    Only an op that cannot is safe to run where the program would not have run it. In doubt, it may.
    """
    if op in TRAPS:
        return TRAPS[op](op)
    values = [*op.operands, *op.results]
    if op.successors or any(isinstance(v.type, UnrankedType) or None in shape_of(v) for v in values):
        return True
    shaped = [value for value in op.operands if isinstance(value.type, ShapedType)]
    if "indices" in op.groups() and len(shaped) == 1:
        is_one_element = all(is_scalar(value.type) or value.type == shaped[0].type for value in values)
        places = zip(map(constant_int, op.group("indices")), shape_of(shaped[0]), strict=False)
        return not is_one_element or any(index not in range(size or 0) for index, size in places)
    if op in LOOP:
        if any((constant_int(step) or 0) < 1 for step in loop_of(op).steps):
            return True
    elif op.has(Trait.REPEATS) or (shaped and any(value.type == INDEX for value in op.operands)):
        return not op.has(Trait.TERMINATOR)
    if not (op.has(Trait.PURE) or op.has(Trait.RECURSIVE_EFFECTS) or op in STRUCTURED):
        return True
    return any(may_trap(inner) for block in op.blocks for inner in block.ops)


def bad_divisor(op: Op) -> bool:
    """The smallest integer divided by -1 overflows."""
    return constant_int(op.operands[1]) in (None, 0, -1)
