"""Which op can run after which, where a region has several blocks and its text has no order."""

from __future__ import annotations

from mlirlab.analysis.bufferization.facts import region_of
from mlirlab.analysis.dominance import reverse_post_order
from mlirlab.ir import Block, Op, Region, Value


def on_a_cycle(region: Region, a: Op, b: Op, definition: Value) -> bool:
    """Whether the region's branches lead from `a` to `b` and back, without making `definition` anew."""
    first, second = _block_in(region, a), _block_in(region, b)
    home = definition.block if definition.block.region is region else _block_in(region, definition.owner)
    return bool(first and second and _reaches(first, second, home) and _reaches(second, first, home))


def destroys_from_later_block(write: Op, argument: Value, read: Op) -> bool:
    """Whether a path leaves the argument's block, passes `write`, and then gets to `read`."""
    home = argument.block
    writer, reader = _op_in(home.region, write), _op_in(home.region, read)
    if not (writer and writer.block and reader and reader.block and _reaches(home, writer.block, home)):
        return False
    follows = writer.block is reader.block and not reader.is_before(writer)
    return follows or _reaches(writer.block, reader.block, avoiding=home)


def _reaches(start: Block, goal: Block, avoiding: Block | None) -> bool:
    def successors(block: Block) -> list[Block]:
        return [successor for successor in block.successors if successor is not avoiding]

    return goal in reverse_post_order(successors(start), successors)


def _op_in(region: Region | None, op: Op) -> Op | None:
    """The op itself or the one around it, whichever stands directly in the region."""
    return next((outer for outer in op.ancestors() if region_of(outer) is region), None)


def _block_in(region: Region, op: Op) -> Block | None:
    outer = _op_in(region, op)
    return outer.block if outer else None
