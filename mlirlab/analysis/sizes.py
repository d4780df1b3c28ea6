"""How large a buffer is and how often an op runs: as a number where that is known, and else as a formula."""

from __future__ import annotations

import itertools
import math
import re
import textwrap
from collections.abc import Container, Mapping
from dataclasses import dataclass

from mlirlab.dialects.gpu.launch import BLOCK, GRID, sizes_of
from mlirlab.interfaces.ops import LOOP, STRUCTURED, constant_int, loop_of, sizes_in
from mlirlab.interfaces.value_bounds import FORMULA, Entry, value_at
from mlirlab.ir import (
    Block,
    FloatType,
    IndexType,
    IntType,
    Op,
    ShapedType,
    Trait,
    Type,
    Value,
    VectorType,
    count,
    element_type,
)

GUESS = 16
"""To rank amounts, an unknown size or number of rounds counts as this."""


@dataclass(frozen=True)
class Amount:
    """`factor` times each of the `unknowns`."""

    factor: int = 1
    unknowns: tuple[str, ...] = ()

    def __mul__(self, other: Amount) -> Amount:
        return Amount(self.factor * other.factor, self.unknowns + other.unknowns)

    def __add__(self, other: Amount) -> Amount:
        if self.unknowns == other.unknowns or not self.factor or not other.factor:
            return Amount(self.factor + other.factor, (self if self.factor else other).unknowns)
        return Amount(1, (textwrap.shorten(f"({self} + {other})", 200, placeholder=" ...)"),))

    @property
    def number(self) -> int | None:
        return None if self.unknowns else self.factor

    @property
    def guess(self) -> int:
        return int(self.factor * GUESS ** len(self.unknowns))

    def __str__(self) -> str:
        factors = [f"{self.factor:,}"] if self.factor != 1 or not self.unknowns else []
        return " × ".join([*factors, *self.unknowns])


def bytes_of(*buffers: Value, given: Mapping[Value, int] | None = None) -> Amount:
    """Of buffers that are equally large, so that each size can come from the one that knows it."""
    amount = element_bytes(element_type(buffers[0].type))
    if isinstance(type := buffers[0].type, ShapedType) and type.element_count is not None:
        return amount * Amount(type.element_count)
    ranked = [buffer for buffer in buffers if isinstance(buffer.type, ShapedType)]
    if not ranked:
        return amount * Amount(1, (f"the elements of {buffers[0]!r}",))
    for axis, sizes in enumerate(zip(*map(sizes_in, ranked), strict=True)):
        numbers = [n for size in sizes if size is not None for n in value_at([size], given or {}) or ()]
        formulas = (describe(size) for size in sizes if size is not None)
        unknown = f"dim({ranked[0]!r}, {axis})"
        amount *= Amount(numbers[0]) if numbers else Amount(1, (next(formulas, unknown),))
    return amount


def element_bytes(type: Type) -> Amount:
    """An element takes a power of two of bytes, so an `i1` takes a whole one."""
    if isinstance(type, IntType | IndexType | FloatType):
        return Amount(max(8, 1 << (type.width - 1).bit_length()) // 8)
    if isinstance(type, VectorType) and not type.scalable:
        return Amount(type.element_count or 0) * element_bytes(type.element)
    if inner := re.fullmatch(r"complex<[fi](\d+)>", str(type)):
        return Amount(int(inner[1]) // 4)
    return Amount(1, (f"sizeof({type})",))


def times_run(op: Op, cyclic: Container[Block | None], given: Mapping[Value, int] | None = None) -> Amount:
    """In one call of its function, if every branch is taken. A loop whose counter is `given` runs once."""
    amount, given = Amount(), given or {}
    for inner, outer in itertools.pairwise(op.ancestors()):
        line = f" on line {outer.span.line}" if outer.span else ""
        unknown = Amount(1, (f"the runs of {outer.name}{line}",))
        if outer in LOOP:
            loop = loop_of(outer)
            rows = itertools.zip_longest(loop.induction_variables, loop.lower, loop.upper, loop.steps)
            for _, lower, upper, step in (row for row in rows if row[0] not in given):
                bounds = None if lower is None or upper is None else (lower, upper, step)
                if bounds and (numbers := value_at(bounds, given)) and numbers[2] > 0:
                    amount *= Amount(max(0, -((numbers[0] - numbers[1]) // numbers[2])))
                else:
                    amount *= Amount(1, (_trips(*bounds) if bounds else f"the iterations{line}",))
        elif outer in STRUCTURED:
            for use, axis in STRUCTURED[outer](outer).loop_sources():
                size = sizes_in(use.value)[axis]
                amount *= Amount(n[0]) if size is not None and (n := value_at([size], given)) else unknown
        elif outer.name == "gpu.launch":
            amount *= threads_of(outer, given)
        elif outer.has(Trait.REPEATS):
            amount *= unknown
        if inner.block in cyclic:
            amount *= Amount(1, (f"the runs of {inner.block!r}",))
    return amount


def threads_of(op: Op, given: Mapping[Value, int] | None = None) -> Amount:
    """How many threads run what the op starts. That is one, unless it launches a kernel."""
    if op.name not in ("gpu.launch", "gpu.launch_func"):
        return Amount()
    if numbers := value_at(sizes_of(op, GRID + BLOCK), given or {}):
        return Amount(math.prod(numbers))
    return Amount(1, (f"the runs of {op.name}{f' on line {op.span.line}' if op.span else ''}",))


def _trips(lower: Entry, upper: Entry, step: Entry) -> str:
    length = describe(upper) if constant_int(lower) == 0 else f"({describe(upper)} - {describe(lower)})"
    return length if constant_int(step) == 1 else f"ceil({length} / {describe(step)})"


def describe(entry: Entry, depth: int = 3) -> str:
    """An index in terms of what it is computed from."""
    number, op = constant_int(entry), entry.producer if isinstance(entry, Value) else None
    if number is not None:
        return str(number)
    if op and op.has(Trait.DIM):
        return f"dim({op.operands[0]!r}, {describe(op.operands[1], 0)})"
    if op is None or op not in FORMULA or not depth:
        return repr(entry)
    map, pick = FORMULA[op](op)

    def operand(match: re.Match[str]) -> str:
        return describe(op.operands[int(match[2]) + (map.dim_count if match[1] == "s" else 0)], depth - 1)

    terms = ", ".join(re.sub(r"\b([ds])(\d+)", operand, str(result)) for result in map.results)
    return f"{pick.__name__ if pick else ''}({terms})"


def bytes_text(number: int) -> str:
    for unit, size in (("TB", 10**12), ("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if number >= size:
            return f"{number / size:,.1f} {unit}"
    return count(number, "byte")
