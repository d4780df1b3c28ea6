"""When each buffer of a function is alive, and how many bytes are alive at once."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from mlirlab.analysis.sizes import Amount, bytes_of
from mlirlab.interfaces.bufferizable import edges_in
from mlirlab.interfaces.ops import repeats
from mlirlab.ir import BlockArgument, Op, Trait, Use, Value, is_memref
from mlirlab.tools.account.account import Account, Item, Total
from mlirlab.tools.account.calls import function_of


@dataclass(eq=False)
class Lifetime:
    buffer: Value
    size: Amount
    first: int
    last: int
    item: Item | None
    """None for what the function does not allocate: an argument, a constant or the result of a call."""
    owned: bool
    """Whether the function, or one that it calls, has allocated it."""


class Lifetimes:
    """Time counts the ops of one function that touch a buffer, in the order of the text.

    A buffer lives until the last use of it or of a view of it. With `late`, it lives until its block ends,
    and a function returns a clone of what it does not own, as after `--buffer-deallocation-pipeline`.
    """

    def __init__(
        self, account: Account, function: Op, late: bool = False, callees: dict[Op, Lifetimes] | None = None
    ) -> None:
        self.items, self.late = account.item_of, late
        self.callees = _callees(account, function, late) if callees is None else callees
        """For each call, the lifetimes in the function that it calls."""
        self.ops: list[Op] = []
        self.buffers: list[Lifetime] = []
        self.homes: dict[Value, list[Lifetime]] = {}
        """The buffers that each memref may lie in."""
        self.copies: list[tuple[int, Item]] = []
        self.briefly: list[tuple[int, Amount]] = []
        """What else is alive at a time: the buffers inside a callee, and the clones that are returned."""
        self.returned: dict[Use, list[Lifetime]] = {}
        self._edges_in = cache(edges_in)
        for argument in function.body.arguments:
            self._start(argument, None)
        for op in function.walk(post_order=True):
            if op in self.callees or _may_touch_buffers(op):
                self._visit(op, self.items.get(op))

    def _start(self, buffer: Value, item: Item | None) -> None:
        if is_memref(buffer.type):
            size = item.size if item else bytes_of(buffer)
            self.buffers.append(Lifetime(buffer, size, len(self.ops), len(self.ops), item, item is not None))
            self.homes[buffer] = self.buffers[-1:]

    def _visit(self, op: Op, item: Item | None) -> None:
        inside = [value for inner in op.walk() for value in inner.operands] if repeats(op) else op.operands
        if self.late and op.block and op.has(Trait.TERMINATOR):
            inside = [*inside, *(result for other in op.block.ops for result in other.results)]
        homes = self._homes_of_any(inside)
        used = homes
        if op.regions:
            used = [life for life in homes if life.buffer.owner is op or not op.contains(life.buffer.owner)]
        results = [result for result in op.results if is_memref(result.type)]
        if op in self.callees:
            self._call(op, self.callees[op], used)
        for result in (result for result in results if result not in self.homes):
            if op.regions or (used and op.has(Trait.PURE)):
                handed = [value for block in op.blocks for value in block.terminator.operands]
                self.homes[result] = self._homes_of_any([*op.operands, *handed])
            else:
                self._start(result, item)
                self.homes[result] = self.homes[result] + ([] if item else used)  # it may be its operand
        if op.name == "func.return":
            self.returned |= {use: self.homes_of(use.value) for use in op.uses()}
            self.briefly += [(len(self.ops), bytes_of(use.value)) for use in self.cloned() if self.late]
        if item or op in self.callees or (used and not (results and op.has(Trait.PURE))):
            for life in used:
                life.last = len(self.ops)
            if item and op.name != "memref.alloc":
                self.copies.append((len(self.ops), item))
            self.ops.append(op)

    def _call(self, call: Op, callee: Lifetimes, operands: list[Lifetime]) -> None:
        """What the callee allocates and returns lives on. The rest of its peak is gone after the call."""
        twins: dict[Lifetime, Lifetime] = {}
        now, clones = len(self.ops), callee.cloned() if self.late else []
        for use, homes in callee.returned.items():
            result = call.results[use.number]
            mine = [life for life in homes if life.owned]
            if use in clones:
                mine = [Lifetime(result, bytes_of(result), now, now, None, True)]
            for life in (life for life in mine if life not in twins):
                twins[life] = Lifetime(result, life.size, now, now, None, True)
            borrowed = operands if len(mine) < len(homes) and use not in clones else []
            self.homes[result] = [*self.homes.get(result, []), *(twins[life] for life in mine), *borrowed]
        self.buffers += twins.values()
        inner, kept = callee.peak()[1], Total.of(life.size for life in twins)
        self.briefly.append((now, Amount(max(inner.bytes - kept.bytes, 0))))
        self.briefly += [(now, Amount(1, ("what the callee allocates",)))] if inner.dynamic else []

    def cloned(self) -> list[Use]:
        """The returned buffers that may be an argument or a global. A function must own what it returns."""
        return [use for use, homes in self.returned.items() if not all(life.owned for life in homes)]

    def homes_of(self, value: Value) -> list[Lifetime]:
        """A block argument may be anything that its op, or a branch, was given so far."""
        if value not in self.homes and isinstance(value, BlockArgument) and is_memref(value.type):
            self.homes[value] = []
            given = [
                *value.owner.operands,
                *(edge.use.value for edge in self._edges_in(value.block.region).get(value, ())),
            ]
            self.homes[value] = self._homes_of_any(given)
        return self.homes.get(value, [])

    def _homes_of_any(self, values: Sequence[Value]) -> list[Lifetime]:
        return list(dict.fromkeys(life for value in values for life in self.homes_of(value)))

    def alive_at(self, time: int) -> list[Lifetime]:
        """Those that were allocated, the largest first."""
        alive = [life for life in self.buffers if life.owned and life.first <= time <= life.last]
        return sorted(alive, key=lambda life: -life.size.guess)

    def peak(self) -> tuple[int, Total]:
        """When the most allocated bytes are alive, and how many."""
        spans = [(it.first, it.last, it.size) for it in self.buffers if it.owned]
        spans += [(time, time, size) for time, size in self.briefly if size.factor]
        changes = [0] * (len(self.ops) + 2)
        for first, last, size in spans:
            changes[first] += size.guess
            changes[last + 1] -= size.guess
        alive = list(itertools.accumulate(changes))
        time = alive.index(max(alive))
        return time, Total.of(size for first, last, size in spans if first <= time <= last)


def _may_touch_buffers(op: Op) -> bool:
    """A terminator may end their lives. Most ops of a model only compute with numbers."""
    for value in (*op.operands, *op.results):
        if is_memref(value.type):
            return True
    return bool(op.regions) or op.next is None


def _callees(account: Account, root: Op, late: bool) -> dict[Op, Lifetimes]:
    """Each function is worked out once, before its callers. A recursive call is left out."""
    calls, done, by_call = account.meter.calls, dict[Op, Lifetimes](), dict[Op, Lifetimes]()
    for function in reversed(calls.runs([root])):
        by_call |= {call: done[callee] for call, callee in calls.sites[function].items() if callee in done}
        if function is not root:
            done[function] = Lifetimes(account, function, late, by_call)
    return by_call


class Heap(NamedTuple):
    """For one call of the entry function, in bytes. None depends on an argument."""

    copied: int | None
    allocated: int | None
    peak: int | None


def heap(account: Account, late: bool = False) -> tuple[Heap, dict[Use, Amount]]:
    """With `late`, after `--buffer-deallocation-pipeline`; the clones that this makes are given too."""
    if late not in account.heaps:
        account.heaps[late] = _heap(account, late)
    found: tuple[Heap, dict[Use, Amount]] = account.heaps[late]
    return found


def peak_of(account: Account) -> int | None:
    return heap(account)[0].peak


def _heap(account: Account, late: bool) -> tuple[Heap, dict[Use, Amount]]:
    meter = account.meter
    if meter.calls.entry is None:
        return Heap(0, 0, 0), {}
    lives = Lifetimes(account, meter.calls.entry, late)
    functions = dict.fromkeys([lives, *lives.callees.values()]) if late else ()
    clones = {use: meter.measure(use.op, [use.value])[2] for each in functions for use in each.cloned()}
    items = [item for item in account.everything if function_of(item.op) in meter.reached]
    copied, allocated = (
        Total.of([*clones.values(), *(item.total for item in items if item.is_copy == kind)]).number
        for kind in (True, False)
    )
    unsure = allocated is None and any(
        item.size.unknowns or function_of(item.op) in meter.calls.recursive for item in items
    )
    return Heap(copied, allocated, None if unsure else lives.peak()[1].number), clones
