"""The condition on every rewrite of a program that has buffers of its own.

`to_tensor` and `to_buffer` let a tensor and a memref share memory. MLIR's analysis does not follow what
then happens through the memref. So a rewrite must not change which ops on the two sides affect each other.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from mlirlab.dialects.memref.views import only_reads, viewed
from mlirlab.interfaces.bufferizable import tensor_uses, tensors_of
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
    state, names = account.analysis.state, {op.name for op in account.analysis.module.walk()}
    if not names & {TO_TENSOR, TO_BUFFER}:
        return
    roots = Calls(account.analysis.module).entries
    for function in (op for op in account.analysis.module.walk() if op.name == "func.func"):
        order = {op: number for number, op in enumerate(function.walk(post_order=True))}
        is_entry = function in roots
        for start, tensor, buffer in _crossings(account, function, is_entry):
            memory, sharing = buffer and _memory(buffer, is_entry), set(state.sharing(tensor))
            same = state.equivalence_sets[tensor]
            uses = [use for op in order for use in tensor_uses(op) if use.value in sharing]
            others = [(op, writes) for op in order for writes in _accesses(op, memory, is_entry)]
            if not isinstance(memory, Value):
                others.append((function, False))  # the caller may read it
            name = memory if isinstance(memory, str) else "a buffer that may be its caller's"
            for use, (op, changes) in product(uses, others):
                writes = state.writes_in_place(use)
                sees_op = changes and _follows(order, start, op) and _follows(order, op, use.op)
                stays = use in state.in_place and use.op.name == TO_BUFFER  # its memref sees later changes
                matters = writes or (stays and changes)
                seen_by_op = matters and _follows(order, start, use.op) and _follows(order, use.op, op)
                is_there = op.name == MATERIALIZE and op.operands[1] is buffer and op.operands[0] in same
                clashes = seen_by_op or (sees_op and (writes or state.counts_as_read(use)))
                if clashes and use.op is not start and not is_there:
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


def _accesses(op: Op, memory: Memory, is_entry: bool) -> list[bool]:
    """For each way in which the op may touch the memory, whether it may change or free it."""
    if not op.regions and effects(op) >= {"write", "free"}:  # a call, or an op that we do not know
        return [True]
    uses = [] if op in VIEW or op.has(Trait.DIM) else op.uses()
    return [
        not only_reads(use)
        for use in uses
        if is_memref(use.value.type) and (memory is None or _memory(use.value, is_entry) in (memory, None))
    ]


def _follows(order: dict[Op, int], first: Op, second: Op) -> bool:
    """Whether `second` may run after `first`. As `first`, a function means its start."""
    for outer in first.ancestors():
        may_repeat = repeats(outer) or any(len(region.blocks) > 1 for region in outer.regions)
        if (may_repeat or (outer is first and first.regions)) and outer.contains(second):
            return True
    return order[first] < order[second]
