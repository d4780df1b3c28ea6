"""Rewiring to `iter_args`: which uses of a loop's init, inside the loop, move to its `iter_arg`?

Tiling first takes every slice from the tensors that the untiled op used. But the loop builds its result in
the `iter_arg`, so a tile's destination must come from that. MLIR 15 moved *every* use of the init there.
If an input happens to be the same tensor, it then reads the tiles that earlier iterations have written.

The init is the tensor that an `iter_arg` starts as. A `Wire` is one use of it inside the loops, with the
`iter_arg` that could take its place. A rule says yes or no to each wire.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mlirlab.dialects.linalg.tiling import tileable
from mlirlab.interfaces.ops import DESTINATIONS, loop_of
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION
from mlirlab.ir import INDEX, BlockArgument, Op, Result, Trait, Use, Value
from mlirlab.releases import Release


def rewire(loops: Sequence[Op], rule: RewiringRule) -> tuple[list[Wire], list[Wire]]:
    """Put each use of an init to the rule. Upstream: updateDestinationOperandsForTiledOp.

    `loops` is a nest, outermost first. Returns the wires that moved, and those that stayed.
    """
    moved, kept = [], []
    for use in uses_inside(loops[-1]):
        candidates = wires(loops, use)  # none if it is no init; several if iter_args share that init
        if wire := next(filter(rule, candidates), None):
            use.set(wire.iter_arg)
            moved.append(wire)
        elif candidates:
            kept.append(candidates[0])
    return moved, kept


def every_use(wire: Wire) -> bool:
    """MLIR 15. The iter_arg holds the tiles written so far, so whoever wanted the old tensor is misled."""
    return True


def destinations_only(wire: Wire) -> bool:
    """MLIR 16 and later. Only the tile being written must come from the tensor being built."""
    return wire.use.op is destination_slice(wire.iter_arg)


def destination_slice(iter_arg: Value) -> Op | None:
    """Start at the tile that is inserted into the iter_arg, and follow its `outs` back to a slice."""
    for use in iter_arg.uses:
        if use.op in INSERTION and use.number == 1:  # operand 1 is the destination, and operand 0 the tile
            tile = use.op.operands[0]
            while isinstance(tile, Result) and tile.op in DESTINATIONS:
                # Step from a result to the `outs` operand that it starts from.
                tile = DESTINATIONS[tile.op](tile.op)[tile.index].value
            return tile.producer
    return None


# Bookkeeping


@dataclass(frozen=True)
class Wire:
    """A use, inside new loops, of the tensor that an `iter_arg` starts as. Should it use the `iter_arg`?"""

    use: Use
    """Mostly the source of a slice."""
    init: Value
    iter_arg: BlockArgument
    """The innermost loop's."""
    is_destination: bool
    """The tile that is inserted into this `iter_arg` is computed on top of this slice."""
    operand: Use
    """Where a tiled op takes the slice. It is `use` itself if that is no slice."""

    @property
    def is_read(self) -> bool:
        """Whether the elements matter. Those of a fill's destination do not."""
        reader = tileable(self.operand.op)
        return reader is None or reader.reads(self.operand.number)


RewiringRule = Callable[[Wire], bool]
"""Says whether a use moves to the `iter_arg`."""


def rule_of(release: Release) -> RewiringRule:
    return destinations_only if release.rewire_destinations_only else every_use


def uses_inside(loop: Op) -> list[Use]:
    """All uses in the body but those that ask for a size: the init and the `iter_arg` are equally large."""
    ops = (inner for outer in loop.body.ops for inner in outer.walk())
    return [use for op in ops if not (op.has(Trait.DIM) and op.result.type == INDEX) for use in op.uses()]


def wires(loops: Sequence[Op], use: Use) -> list[Wire]:
    """One for each `iter_arg` of the nest that starts as the used tensor."""
    outer, inner = (loop_of(loop).iter_args for loop in (loops[0], loops[-1]))
    found = []
    for first, last in zip(outer, inner, strict=True):
        if first.init.value is use.value:
            operand = next(iter(use.op.result.uses), use) if use.op in EXTRACTION else use
            is_destination = use.op is destination_slice(last.argument)
            found.append(Wire(use, use.value, last.argument, is_destination, operand))
    return found
