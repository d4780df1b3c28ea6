"""Which op can run after which: by dominance, and where a region has several blocks, by its branches."""

from collections.abc import Iterator

from mlirlab.analysis.bufferization.state import OneShotAnalysisState, branching_around
from mlirlab.analysis.dominance import OpOrBlock, lift
from mlirlab.ir import Block, Op, Region, Use, Value


def happens_before(state: OneShotAnalysisState, a: Op, b: Op) -> bool:
    """Whether `a`, or an op around it, is over before `b` starts."""
    for outer in a.ancestors():
        if outer.contains(b):
            return False
        if state.dominance.dominates(outer, b):
            return True
    return False


def overwritten_definition(state: OneShotAnalysisState, read: Use, write: Use) -> Value | None:
    """A definition that the read expects, and that the write may come after."""

    def is_safe(definition: Value) -> bool:
        if [alias.value for alias in state.aliases(write)] == [definition]:
            return True  # the write is the definition
        if producer := definition.producer:
            is_inside = producer is not write.op and producer.contains(write.op)
            return is_inside or happens_before(state, write.op, producer)
        return all(op.block is not definition.block for op in write.op.ancestors())

    return next((definition for definition in state.definitions(read.value) if not is_safe(definition)), None)


def loops_around_both(state: OneShotAnalysisState, a: Op, b: Op, definition: Value) -> Iterator[Op]:
    """The loops that repeat both ops, but not the definition. A loop may also be made of branches."""
    for loop in state.loops_without(a, definition):
        if loop.contains(b):
            yield loop
    for region in branching_around(a):
        if region.op and on_a_cycle(state, region, a, b, definition):
            yield region.op


def on_a_cycle(state: OneShotAnalysisState, region: Region, a: Op, b: Op, definition: Value) -> bool:
    """Whether the region's branches lead from `a` to `b` and back, without making `definition` anew."""
    first, second, home = (_block_in(region, place) for place in (a, b, definition.block))
    if first is None or second is None or state.is_straight(first) or state.is_straight(second):
        return False
    paths = state.paths(region)
    return paths.reaches(first, second, avoiding=home) and paths.reaches(second, first, avoiding=home)


def destroys_from_later_block(state: OneShotAnalysisState, write: Op, argument: Value, read: Op) -> bool:
    """Whether a path leaves the argument's block, passes `write`, and then gets to `read`."""
    home = argument.block
    writer, reader = lift(write, home.region), lift(read, home.region)
    if not (isinstance(writer, Op) and isinstance(reader, Op) and writer.block and reader.block):
        return False
    paths = state.paths(home.region)
    if not paths.reaches(home, writer.block, avoiding=home):
        return False
    follows = writer.block is reader.block and not reader.is_before(writer)
    return follows or paths.reaches(writer.block, reader.block, avoiding=home)


def _block_in(region: Region | None, place: OpOrBlock) -> Block | None:
    outer = lift(place, region)
    return outer.block if isinstance(outer, Op) else outer
