"""When each buffer of a function is alive: from its allocation to the last use of it, or of a view of it."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from mlirlab.analysis.sizes import Amount, bytes_of
from mlirlab.interfaces.bufferizable import incoming
from mlirlab.interfaces.ops import LOOP
from mlirlab.ir import BlockArgument, Op, Trait, Value, is_memref
from mlirlab.tools.account.account import Account, Item, Total


@dataclass(eq=False)
class Lifetime:
    buffer: Value
    size: Amount
    first: int
    last: int
    item: Item | None
    """None for what the function does not allocate: an argument, a constant or the result of a call."""


class Lifetimes:
    """Time counts the ops of one function that touch a buffer, in the order of the text."""

    def __init__(self, account: Account, function: Op) -> None:
        items = {item.op: item for item in account.items}
        self.ops: list[Op] = []
        self.buffers: list[Lifetime] = []
        self.homes: dict[Value, list[Lifetime]] = {}
        """The buffers that each memref may lie in."""
        self.copies: list[tuple[int, Item]] = []
        for argument in function.body.arguments:
            self._start(argument, None)
        for op in function.walk(post_order=True):
            self._visit(op, items.get(op))

    def _start(self, buffer: Value, item: Item | None) -> None:
        if is_memref(buffer.type):
            self.buffers.append(Lifetime(buffer, bytes_of(buffer), len(self.ops), len(self.ops), item))
            self.homes[buffer] = self.buffers[-1:]

    def _visit(self, op: Op, item: Item | None) -> None:
        inside = [value for inner in op.walk() for value in inner.operands] if _repeats(op) else op.operands
        used = [
            life
            for value in inside
            for life in self.homes_of(value)
            if life.buffer.owner is op or not op.contains(life.buffer.owner)
        ]
        results = [result for result in op.results if is_memref(result.type)]
        for result in results:
            if op.regions or (used and "callee" not in op.attrs and op.has(Trait.PURE)):
                ends = [block.terminator for region in op.regions for block in region.blocks]
                handed = [*op.operands, *(value for end in ends for value in end.operands)]
                self.homes[result] = list({life: None for value in handed for life in self.homes_of(value)})
            else:
                self._start(result, item)
                self.homes[result] = self.homes[result] + used  # a call may return its argument
        if item or (used and not (results and op.has(Trait.PURE))):
            for life in used:
                life.last = len(self.ops)
            if item and item.is_copy:
                self.copies.append((len(self.ops), item))
            self.ops.append(op)

    def homes_of(self, value: Value) -> list[Lifetime]:
        """A block argument may be anything that its op, or a branch, was given so far."""
        if value not in self.homes and isinstance(value, BlockArgument) and is_memref(value.type):
            self.homes[value] = []
            given = [*value.owner.operands, *(edge.use.value for edge in incoming(value))]
            self.homes[value] = list({life: None for other in given for life in self.homes_of(other)})
        return self.homes.get(value, [])

    def peak(self) -> tuple[int, Total]:
        """When the most allocated bytes are alive, and how many, if each buffer is freed at once."""
        allocated = [life for life in self.buffers if life.item]
        changes = [0] * (len(self.ops) + 2)
        for life in allocated:
            changes[life.first] += life.size.guess
            changes[life.last + 1] -= life.size.guess
        alive = list(itertools.accumulate(changes))
        time = alive.index(max(alive))
        return time, Total.of(life.size for life in allocated if life.first <= time <= life.last)


def _repeats(op: Op) -> bool:
    """What a loop uses must stay alive until the loop is over."""
    return op in LOOP or op.has(Trait.REPEATS)
