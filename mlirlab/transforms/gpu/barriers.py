"""Whether the threads have to wait for each other at the end of a loop over threads."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from mlirlab.dialects.memref.views import only_reads, viewed
from mlirlab.interfaces.ops import STRUCTURED, VIEW, constant_int, effects, repeats
from mlirlab.ir import Op, Result, Trait, Use, Value, is_memref
from mlirlab.transforms.gpu.aliases import aliases, is_opaque
from mlirlab.transforms.gpu.hardware import Mapped, mapped


class Access(NamedTuple):
    use: Use
    writes: bool
    place: Hashable
    """Equal for two accesses if each thread touches the same elements in both."""


def must_wait(launch: Op, loop: Mapped) -> Op | None:
    """An op before the next barrier in which one thread may touch what another touches in `loop`."""
    own = list(_accesses(launch, loop.op))
    own = [access for access in own if not loop.op.contains(viewed(access.use.value).owner)]
    names = {access.use: set(aliases(access.use.value)) for access in own}
    for later in _before_next_barrier(launch, loop.op):
        if effects(loop.op) and effects(later) and any(map(is_opaque, [*loop.op.walk(), *later.walk()])):
            return later
        for second in _accesses(launch, later):
            for first in own:
                clash = (first.writes or second.writes) and second.use.value in names[first.use]
                if clash and first.place != second.place:
                    return second.use.op
    return None


def _before_next_barrier(launch: Op, start: Op) -> Iterator[Op]:
    """The ops that a thread may run after `start`. In a loop, those include the next iteration."""
    for op in start.ancestors():
        if op is launch or op.block is None or op.parent is None:
            return
        ops = op.block.ops
        after = ops[ops.index(op) + 1 :]
        barriers = [number for number, other in enumerate(after) if other.name == "gpu.barrier"]
        yield from after[: min(barriers, default=len(after))]
        if barriers:
            return
        if repeats(op.parent) and op.parent is not launch and not mapped(op.parent):
            yield op.parent
        elif len(op.parent.blocks) > len(op.parent.regions):  # a branch may lead anywhere
            yield from (other for block in op.parent.blocks for other in block.ops)


def _accesses(launch: Op, root: Op) -> Iterator[Access]:
    for op in root.walk():
        if op in VIEW or op.has(Trait.PURE) or op.has(Trait.RECURSIVE_EFFECTS):
            continue
        threads = next((loop for outer in op.ancestors() if (loop := mapped(outer))), None)
        for use in (use for use in op.uses() if is_memref(use.value.type)):
            place: Hashable = object()
            if threads and threads.level == "thread" and (op in STRUCTURED or op.name in _PLAIN_ACCESSES):
                parts = [use.value, *op.group("indices")] if op.name in _INDEXED else [use.value]
                place = tuple(_formula(launch, threads, part, _DEPTH) for part in parts)
                if op in STRUCTURED and not STRUCTURED[op](op).maps[use.number].is_projected_permutation:
                    place = object()
            yield Access(use, not only_reads(use), place)


_INDEXED = ("memref.load", "memref.store")
_PLAIN_ACCESSES = (*_INDEXED, "memref.copy")
_DEPTH = 8


def _formula(launch: Op, threads: Mapped, value: Value, depth: int) -> Hashable:
    """How a thread computes a value from its ids. What can change while the launch runs equals nothing."""
    op, counters = value.owner, threads.loop.induction_variables
    if constant_int(value) is not None:
        return constant_int(value)
    if value in counters:
        bounds = [tuple(map(constant_int, entries)) for entries in threads.loop.bounds.values()]
        return (
            threads.axes[counters.index(value)],
            threads.linear,
            frozenset(zip(threads.axes, bounds, strict=True)),
        )
    if isinstance(value, Result) and depth and not op.regions and (op.has(Trait.PURE) or op in VIEW):
        operands = tuple(_formula(launch, threads, operand, depth - 1) for operand in op.operands)
        return op.name, frozenset(op.attrs.items()), value.index, operands
    return value if value.block is launch.body or not launch.contains(op) else object()
