"""A rewrite for weights that are transposed or broadcast in every call, only to be read once."""

from collections.abc import Iterator, Sequence
from typing import Any

from mlirlab.dialects.linalg import bodies
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.ir import AffineMap, Op, Use
from mlirlab.ir.rewriter import Rewriter
from mlirlab.tools.account.account import Account, Item
from mlirlab.tools.account.causes import FROM_CONSTANTS, NEW_TENSOR, is_constant
from mlirlab.tools.fix.edits import Edit, replace_operand

PRODUCTS = ("linalg.matmul", "linalg.batch_matmul", "linalg.contract")
"""In MLIR 22, these may have indexing maps of their own, as a `linalg.generic` always has."""


def read_in_stored_order(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    readers = ("linalg.generic", *(PRODUCTS if account.analysis.state.release.number >= 22 else ()))
    wanted = [item for item in items if item.cause in (FROM_CONSTANTS, NEW_TENSOR)]
    writers = (item.writer for item in wanted if item.writer and item.writer.operands)
    destinations = dict.fromkeys(writer.operands[-1] for writer in writers)  # several ops may share one
    for op in dict.fromkeys(user for destination in destinations for user in destination.users):
        if _only_rearranges(op) and is_constant(op.operands[0]):
            uses = list(op.result.uses)
            if all(use.op.name in readers and _maps_without(use) for use in uses):
                yield from ((_read_source, use) for use in uses)


def _only_rearranges(op: Op) -> bool:
    """Whether each element of the result is an element of the only input, as in a transpose."""
    if op not in STRUCTURED or len(op.operands) != 2 or len(op.results) != 1:
        return False
    nest = STRUCTURED[op](op)
    passes_on = len(nest.body.ops) == 1 and nest.body.terminator.operands == nest.body.arguments[:1]
    return passes_on and nest.maps[0].is_projected_permutation and nest.maps[1].is_permutation


def _maps_without(use: Use) -> list[AffineMap] | None:
    """The maps of an op that reads the source of this operand in its place. None if it cannot."""
    maker, nest = use.value.owner, STRUCTURED[use.op](use.op)
    if use not in nest.inputs or not _only_rearranges(maker):
        return None
    source, result = STRUCTURED[maker](maker).maps
    maps, old = list(nest.maps), nest.maps[use.number]
    axes = [result.positions.index(loop) for loop in source.positions]
    maps[use.number] = AffineMap(old.dim_count, 0, tuple(old.results[axis] for axis in axes))
    if use.op.name in PRODUCTS:  # the two axes of a matrix may swap, and the batch may be left out
        rank = len(old.results)
        if sorted(axes[-2:]) != [rank - 2, rank - 1]:
            return None
    has_every_extent = len({loop for map in maps for loop in map.positions}) == old.dim_count
    return maps if has_every_extent else None


def _read_source(rewriter: Rewriter, use: Use) -> None:
    op, maps = use.op, _maps_without(use)
    if maps is None:
        return
    rewriter.set_attribute(op, "indexing_maps", tuple(maps))
    replace_operand(rewriter, use, use.value.owner.operands[0])
    if op.name == "linalg.batch_matmul" and len(maps[use.number].results) < len(maps[-1].results):
        # MLIR does not let it both transpose and broadcast an operand. A linalg.contract may.
        rewriter.replaces = op
        operands: dict[str, Any] = {"inputs": op.group("inputs"), "outputs": op.group("outputs")}
        contract = rewriter.create(
            "linalg.contract", [op.result.type], attrs=op.attrs, name=op.result.name, **operands
        )
        bodies.build(contract, bodies.multiply_add)
        rewriter.replace_op(op, contract)
