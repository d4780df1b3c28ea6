"""Which piece of a GPU a parallel loop asks for, and the ops that a kernel is put together from."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from mlirlab.dialects.arith.ops import INT_PREDICATES
from mlirlab.dialects.gpu.launch import BLOCK, GRID, WORKGROUP_COUNT, sizes_of
from mlirlab.dialects.scf.older import OLD_LOOP
from mlirlab.interfaces.ops import LoopLike, loop_of
from mlirlab.interfaces.value_bounds import Entry, Sum
from mlirlab.ir import I1, INDEX, Block, Builder, IntAttr, Op, Region, Value

_MAPPING = re.compile(r"#gpu\.(block|thread)<(?:([xyz])|linear_dim_(\d))>")
_ARGUMENTS = [prefix + axis for prefix in "btgs" for axis in "xyz"]


@dataclass(frozen=True)
class Mapped:
    """A parallel loop with a `mapping`."""

    loop: LoopLike
    level: str
    """`block` or `thread`."""
    axes: Sequence[int]
    """For each counter, 0, 1 or 2 for x, y or z; or its place in a linear mapping, the fastest first."""
    linear: bool
    """The iterations are numbered through, whatever the shape of the block or the grid."""

    @property
    def op(self) -> Op:
        return self.loop.op

    def counts(self) -> list[Sum]:
        """How many iterations each axis has. A linear mapping puts them all on x."""
        bounds = self.loop.bounds.values()
        trips = [(Sum.of(upper) - lower).ceildiv(step) for lower, upper, step in bounds]
        if self.linear:
            return [Sum(math.prod(count or 0 for count in self.loop.trip_counts())), Sum(1), Sum(1)]
        return [trips[self.axes.index(axis)] if axis in self.axes else Sum(1) for axis in range(3)]

    def counters(self, ids: Sequence[Entry]) -> list[Sum]:
        """What each counter is in the block or thread with these ids."""
        if self.linear:
            order = sorted(range(len(self.axes)), key=lambda counter: -self.axes[counter])
            digits = split(Sum.of(ids[0]), [self.loop.trip_counts()[counter] or 1 for counter in order])
            numbers = [digits[order.index(counter)] for counter in range(len(order))]
        else:
            numbers = [Sum.of(ids[axis]) for axis in self.axes]
        return [n * step + low for n, (low, _, step) in zip(numbers, self.loop.bounds.values(), strict=True)]


def mapped(op: Op) -> Mapped | None:
    """None unless `op` is a loop with a GPU mapping."""
    entries = list(map(str, op.attrs.get("mapping", ()))) if op.name in ("scf.forall", OLD_LOOP) else []
    if not any(entry.startswith("#gpu.") for entry in entries):
        return None
    found = [match for entry in entries if (match := _MAPPING.fullmatch(entry))]
    if len(found) < len(entries):
        other = next(entry for entry in entries if not _MAPPING.fullmatch(entry))
        raise op.error(f"is mapped to {other}, and mlirlab has only #gpu.block and #gpu.thread")
    if len({(match[1], not match[2]) for match in found}) > 1:
        raise op.error("mixes kinds of mapping; use a loop for the blocks, and one inside it for the threads")
    if len(set(entries)) < len(entries):
        raise op.error("maps two of its dimensions to the same id")
    if op.results:
        raise op.error("still works on tensors, and a kernel needs buffers").note("bufferize it first")
    loop, level, linear = loop_of(op), found[0][1], not found[0][2]
    axes = [int(match[3]) if linear else "xyz".index(match[2]) for match in found]
    if linear and level == "block" and len(axes) <= 3:  # the grid is free to take the loop's shape
        axes, linear = [sorted(axes).index(axis) for axis in axes], False
    if linear and None in loop.trip_counts():
        raise op.error("has a linear mapping, which needs constant bounds")
    return Mapped(loop, level, axes, linear)


def split(number: Sum, shape: Sequence[int]) -> list[Sum]:
    """The indices of the element with this number, counting row by row."""
    quotients = [number // max(math.prod(shape[axis + 1 :]), 1) for axis in range(len(shape))]
    return quotients[:1] + [n % max(size, 1) for n, size in zip(quotients[1:], shape[1:], strict=True)]


def new_launch(builder: Builder, sizes: Sequence[Entry]) -> Op:
    """A launch with an empty body, and three grid sizes and three block sizes."""
    values = {size: builder.index(size) for size in dict.fromkeys(sizes)}
    body = Block()
    for name in _ARGUMENTS:
        body.add_argument(INDEX, name)
    operands: dict[str, Any] = {name: values[size] for name, size in zip(GRID + BLOCK, sizes, strict=True)}
    attrs = {WORKGROUP_COUNT: IntAttr(0)}
    launch = builder.create("gpu.launch", [], attrs=attrs, regions=[Region([body])], **operands)
    Builder(body, span=builder.span).create("gpu.terminator")
    return launch


def thread_number(launch: Op) -> tuple[Sum, Sum]:
    """A thread's number within its block, and how many threads the block has."""
    number, count = Sum(0), Sum(1)
    for id, size in zip(launch.body.arguments[3:6], sizes_of(launch, BLOCK), strict=True):
        if Sum.of(size).number != 1:
            number, count = number + count * id, count * size
    return number, count


def only_below(builder: Builder, limits: Sequence[tuple[Entry, Entry]]) -> Builder:
    """A place for ops that run only if each index is below its limit."""
    if not limits:
        return builder
    less = {"predicate": IntAttr(INT_PREDICATES.index("slt"))}
    tests: list[Value] = []
    for lhs, rhs in (map(builder.index, pair) for pair in limits):
        tests += builder.create("arith.cmpi", [I1], attrs=less, name="inside", lhs=lhs, rhs=rhs).results
    test = reduce(lambda a, b: builder.create("arith.andi", [I1], name="inside", lhs=a, rhs=b).result, tests)
    guard = builder.create("scf.if", [], regions=[Region([Block()]), Region()], condition=test)
    return Builder.before(Builder(guard.body, span=builder.span).create("scf.yield"))
