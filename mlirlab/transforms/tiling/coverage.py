"""Which elements a loop's slices reach, found by trying all its iterations. Only warnings rely on this."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

from mlirlab.dialects.indexing import Entry
from mlirlab.dialects.interfaces import LOOP, constant_int, shape_of
from mlirlab.dialects.slices import Slice
from mlirlab.ir import Op, Value

_SOME_SIZE, _SOME_INDEX = 12, 5
"""What stands in for a dynamic size, and for any other index that is only known when the program runs."""
_MOST_ITERATIONS = 20_000
_ARITHMETIC = {"arith.addi": sum, "arith.muli": math.prod, "arith.minsi": min, "arith.maxsi": max}


def _value(entry: Entry, counters: dict[Value, int]) -> int:
    number = constant_int(entry)
    if number is not None or isinstance(entry, int):
        return number or 0
    if entry not in counters:
        op = entry.producer
        if op and op.name.startswith("affine."):
            map, numbers = op.attrs["map"], [_value(operand, counters) for operand in op.operands]
            results = map.evaluate(numbers[: map.dim_count], numbers[map.dim_count :])
            counters[entry] = (max if op.name == "affine.max" else min)(results)
        elif op and op.name in _ARITHMETIC:
            counters[entry] = _ARITHMETIC[op.name]([_value(operand, counters) for operand in op.operands])  # type: ignore[operator]
        else:
            counters[entry] = _SOME_SIZE if op and op.name.endswith(".dim") else _SOME_INDEX
    return counters[entry]


def _iterations(loops: Sequence[Op], counters: dict[Value, int]) -> Iterator[dict[Value, int]]:
    if not loops:
        yield counters
        return
    loop = LOOP[loops[0]](loops[0])
    bounds = zip(loop.lower, loop.upper, loop.steps, strict=True)
    ranges = [range(*(_value(entry, counters) for entry in entries))[:_MOST_ITERATIONS] for entries in bounds]
    for point in itertools.product(*ranges):
        yield from _iterations(loops[1:], counters | dict(zip(loop.counters, point, strict=True)))


def visits(window: Slice, whole: Value, inside: Op, container: Op) -> tuple[bool, bool]:
    """Over all of `container`: does a slice at `inside` miss elements of `whole`, and does it repeat?"""
    around = list(itertools.takewhile(container.contains, inside.ancestors()))
    boxes = []
    try:
        for counters in itertools.islice(
            _iterations([op for op in around[::-1] if op in LOOP], {}), _MOST_ITERATIONS
        ):
            box = [
                (_value(offset, counters), _value(size, counters))
                for offset, size, _ in zip(*window, strict=True)
            ]
            boxes += [tuple(box)] * all(size > 0 for _, size in box)
    except (ValueError, ZeroDivisionError, RecursionError):  # a stand-in made a step or a divisor zero
        return False, False
    reached = sum(math.prod(size for _, size in box) for box in set(boxes))
    total = math.prod(_SOME_SIZE if size is None else size for size in shape_of(whole))
    return reached < total and len(boxes) < _MOST_ITERATIONS, len(set(boxes)) < len(boxes)
