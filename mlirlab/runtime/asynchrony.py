"""Asynchronous ops, about which a run says nothing.

The interpreter finishes each op before it starts the next. So a program that forgets to wait gives the
right numbers here, and wrong ones on a GPU. All that we can do is notice that the waiting may have changed.
"""

from typing import NamedTuple

from mlirlab.ir import Op, OpaqueType, Value, is_memref

UNSEEN = "the programs differ in their asynchronous ops, and mlirlab cannot see a missing `gpu.wait`"


class _Step(NamedTuple):
    name: str
    depth: int
    operands: list[int]
    """Its tokens and buffers, numbered in the order in which they appear."""


def changes_asynchronous_ops(first: Op, second: Op) -> bool:
    """Whether the two modules differ in such ops, or in how those are placed among the uses of memory."""
    return (_is_asynchronous(first) or _is_asynchronous(second)) and _outline(first) != _outline(second)


def _is_token(value: Value) -> bool:
    return isinstance(value.type, OpaqueType) and "async." in str(value.type)


def _is_asynchronous(module: Op) -> bool:
    return any(_is_token(result) for op in module.walk() for result in op.results)


def _outline(module: Op) -> list[_Step]:
    numbers: dict[Value, int] = {}
    steps = []
    for op in module.walk():
        values = [
            value
            for value in (*op.operands, *op.defined_values())
            if _is_token(value) or is_memref(value.type)
        ]
        if values or op.regions or op.successors or op.name in ("gpu.wait", "func.call"):
            operands = [numbers.setdefault(value, len(numbers)) for value in values]
            steps.append(
                _Step(f"{op.name} {op.attrs.get('callee', '')}", len(list(op.ancestors())), operands)
            )
    return steps
