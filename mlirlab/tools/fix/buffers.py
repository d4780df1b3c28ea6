"""The condition on every rewrite of a program that has buffers of its own.

`to_tensor` and `to_buffer` let a tensor and a memref share memory. MLIR's analysis does not follow what
then happens through the memref. So a rewrite must not change which ops on the two sides affect each other.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from mlirlab.dialects.memref.views import only_reads, viewed
from mlirlab.interfaces.bufferizable import tensors_of
from mlirlab.interfaces.ops import VIEW, effects, repeats
from mlirlab.ir import Op, Span, Trait, Value, is_memref
from mlirlab.tools.account.account import Account
from mlirlab.tools.account.calls import Calls
from mlirlab.tools.fix.arguments import describe, is_permitted

TO_TENSOR, TO_BUFFER = "bufferization.to_tensor", "bufferization.to_buffer"
MATERIALIZE = "bufferization.materialize_in_destination"

Memory = Value | str | None
"""An allocation, or the name of an argument or a global. None may be any memory."""


class Clash(NamedTuple):
    """An op on a tensor and an op on a memref, of which the later sees what the earlier did."""

    on_tensor: tuple[Span | None, str, int]
    on_memref: Span | None
    """None stands for the program's caller, who sees a write into an argument or a global."""
    memory: str


def keeps_buffers(before: Account, after: Account) -> bool:
    """The one change that is allowed is a write that only the caller sees, and that the author permits."""
    old, new = Counter(_clashes(before)), Counter(_clashes(after))
    functions = Calls(before.analysis.module).entries if new else []
    permitted = [describe(it) for function in functions for it in function.body.arguments if is_permitted(it)]
    return not old - new and all(clash.on_memref is None and clash.memory in permitted for clash in new - old)


def _clashes(account: Account) -> Iterator[Clash]:
    module = account.analysis.module
    if any(op.name in (TO_TENSOR, TO_BUFFER) for op in module.walk()):
        entries = Calls(module).entries
        for function in (op for op in module.walk() if op.name == "func.func"):
            yield from _clashes_in(account, function, function in entries)


def _clashes_in(account: Account, function: Op, is_entry: bool) -> Iterator[Clash]:
    state, order = account.analysis.state, _Order(function)
    accesses = _accesses(function, is_entry)
    for start, tensor, buffer in _crossings(account, function, is_entry):
        memory, same = buffer and _memory(buffer, is_entry), state.equivalence_sets[tensor]
        uses = [use for value in state.sharing(tensor) for use in value.uses if use.op is not start]
        touched = accesses if memory is None else (memory, None)
        others = [access for each in touched for access in accesses.get(each, ())]
        if not isinstance(memory, Value):
            others.append((function, False))  # the caller may read it
        name = memory if isinstance(memory, str) else "a buffer that may be its caller's"
        for use in uses:
            writes = state.writes_in_place(use)
            needs_contents = writes or state.counts_as_read(use)
            stays = use in state.in_place and use.op.name == TO_BUFFER  # its memref sees later changes
            for op, changes in others:
                matters = writes or (stays and changes)
                seen_by_op = matters and order.in_turn(start, use.op, op)
                sees_op = changes and needs_contents and order.in_turn(start, op, use.op)
                is_there = op.name == MATERIALIZE and op.operands[1] is buffer and op.operands[0] in same
                if (seen_by_op or sees_op) and not is_there:
                    span = None if op is function and is_entry else op.span
                    yield Clash((use.op.span, use.op.name, use.number), span, name)


def _crossings(account: Account, function: Op, is_entry: bool) -> Iterator[tuple[Op, Value, Value | None]]:
    """Where a tensor starts to share a buffer. One that comes from another function may share any."""
    for op in function.walk():
        if op.name == TO_TENSOR:
            yield op, op.result, op.operands[0]
        elif op.name == TO_BUFFER and op.use(0) in account.analysis.state.in_place:
            yield op, op.operands[0], op.result
        elif "callee" in op.attrs or (op is function and not is_entry):
            yield from ((op, tensor, None) for tensor in tensors_of(op))


def _memory(buffer: Value, is_entry: bool) -> Memory:
    root = viewed(buffer)
    if root.owner.name == "memref.get_global":
        return f"the global {root.owner.attrs['name']}"
    if is_entry and root.owner.name == "func.func" and root.block is root.owner.body:
        return describe(root)
    return root if root.owner.name in ("memref.alloc", "memref.alloca", TO_BUFFER) else None


def _accesses(function: Op, is_entry: bool) -> dict[Memory, list[tuple[Op, bool]]]:
    """For each memory, the ops that touch it, and whether they may change or free it."""
    found: dict[Memory, list[tuple[Op, bool]]] = defaultdict(list)
    for op in function.walk():
        if not op.regions and effects(op) >= {"write", "free"}:  # a call, or an op that we do not know
            found[None].append((op, True))
        elif op not in VIEW and not op.has(Trait.DIM):
            for number, value in enumerate(op.operands):
                if is_memref(value.type):
                    found[_memory(value, is_entry)].append((op, not only_reads(op.use(number))))
    return found


class _Order:
    """Which ops of a function may run after which."""

    def __init__(self, function: Op) -> None:
        self.number = {op: number for number, op in enumerate(function.walk(post_order=True))}
        self._earliest = cache(self._earliest_follower)

    def in_turn(self, first: Op, second: Op, third: Op) -> bool:
        """Whether each may run after the one before it. As `first`, a function means its start."""
        return self._earliest(first) <= self.number[second] and self._earliest(second) <= self.number[third]

    def _earliest_follower(self, op: Op) -> int:
        """All that is inside the op, or inside a loop around it, may come after it."""
        outermost = op if op.regions else None
        for outer in op.ancestors():
            if repeats(outer) or any(len(region.blocks) > 1 for region in outer.regions):
                outermost = outer
        if outermost is None:
            return self.number[op] + 1
        return self.number.get(next(outermost.walk(post_order=True)), 0)
