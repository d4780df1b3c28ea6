"""Liveness: the operands on which a function's results or effects may depend."""

from collections import defaultdict

from mlirlab.interfaces.bufferizable import branch_edges
from mlirlab.interfaces.ops import effects
from mlirlab.ir import FloatType, Op, Result, Trait, Use, Value, element_type


def live_uses(function: Op) -> set[Use]:
    """Any other operand could have other contents, and nobody could tell."""
    passed: dict[Value, list[Use]] = defaultdict(list)
    pending: list[Use] = []
    for op in function.walk():
        for edge in branch_edges(op):
            passed[edge.value].append(edge.use)
        if op is not function and _is_needed_anyway(op, function):
            pending += _inputs(op)

    live: set[Use] = set()
    seen: set[Value] = set()
    while pending:
        use = pending.pop()
        live.add(use)
        if (value := use.value) not in seen:
            seen.add(value)
            pending += passed[value]
            if isinstance(value, Result) and value.op.has(Trait.CONDITIONAL):
                pending += [block.terminator.use(value.index) for block in value.op.blocks]
            elif value.owner is not function:
                pending += _inputs(value.owner)
    return live


def _is_needed_anyway(op: Op, function: Op) -> bool:
    """An integer always counts, since a wrong one may be an index out of bounds, or a divisor of zero."""
    if op.has(Trait.TERMINATOR):
        return op.parent is function
    has_integers = not all(isinstance(element_type(result.type), FloatType) for result in op.results)
    return has_integers or bool(effects(op) - {"allocate"})


def _inputs(op: Op) -> list[Use]:
    """What an op takes and what its regions yield. A branch's operand is left to its block argument."""
    uses = []
    for inner in (op, *(end for block in op.blocks if block.last for end in block.last.walk())):
        passed = [edge.use for edge in branch_edges(inner)]
        uses += [use for use in inner.uses() if use not in passed]
    return uses
