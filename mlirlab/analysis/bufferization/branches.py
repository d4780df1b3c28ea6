"""Which op can run after which, where a region has several blocks and its text has no order."""

from __future__ import annotations

from mlirlab.analysis.dominance import Place, lift, reverse_post_order
from mlirlab.ir import Block, Op, Region, Value


def on_a_cycle(region: Region, a: Op, b: Op, definition: Value) -> bool:
    """Whether the region's branches lead from `a` to `b` and back, without making `definition` anew."""
    first, second, home = (_block_in(region, place) for place in (a, b, definition.block))
    return bool(first and second and _reaches(first, second, home) and _reaches(second, first, home))


def destroys_from_later_block(write: Op, argument: Value, read: Op) -> bool:
    """Whether a path leaves the argument's block, passes `write`, and then gets to `read`."""
    home = argument.block
    writer, reader = lift(write, home.region), lift(read, home.region)
    if not (isinstance(writer, Op) and isinstance(reader, Op) and writer.block and reader.block):
        return False
    if not _reaches(home, writer.block, avoiding=home):
        return False
    follows = writer.block is reader.block and not reader.is_before(writer)
    return follows or _reaches(writer.block, reader.block, avoiding=home)


def _reaches(start: Block, goal: Block, avoiding: Block | None) -> bool:
    def successors(block: Block) -> list[Block]:
        return [successor for successor in block.successors if successor is not avoiding]

    return goal in reverse_post_order(successors(start), successors)


def _block_in(region: Region | None, place: Place) -> Block | None:
    outer = lift(place, region)
    return outer.block if isinstance(outer, Op) else outer
