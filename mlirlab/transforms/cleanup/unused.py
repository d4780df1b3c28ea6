"""Removing ops whose results nobody uses."""

from __future__ import annotations

from collections.abc import Iterable

from mlirlab.interfaces.ops import effects
from mlirlab.ir import Op, Trait


def is_unused(op: Op) -> bool:
    """Reading and allocating do not count as effects if nobody looks at the outcome."""
    if op.block is None or any(result.uses for result in op.results):
        return False
    if op.has(Trait.TERMINATOR) or op.has(Trait.ISOLATED) or "sym_name" in op.attrs:
        return False
    return _does_nothing(op)


def _does_nothing(op: Op) -> bool:
    if op.has(Trait.RECURSIVE_EFFECTS):
        return all(
            _does_nothing(inner) for region in op.regions for block in region.blocks for inner in block.ops
        )
    return effects(op) <= {"read", "allocate"}


def remove_unused(suspects: Iterable[Op]) -> int:
    """Erase those that are unused, then whatever only they used, and say how many ops that was."""
    pending, erased, count = list(suspects), set[Op](), 0
    while pending:
        op = pending.pop()
        if op not in erased and is_unused(op):
            inside = list(op.walk())
            pending += (value.producer for inner in inside for value in inner.operands if value.producer)
            erased.update(inside)
            op.erase()
            count += 1
    return count
