"""Rewrites for the body of a tiled loop, so that each iteration works in its own tile."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.interfaces.ops import DESTINATIONS, LOOP, STRUCTURED, loop_of
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION, Slice, place_before
from mlirlab.ir import Op, Result, Use, Value
from mlirlab.ir.rewriter import Rewriter
from mlirlab.tools.account.account import Account, Item
from mlirlab.tools.fix.edits import (
    Edit,
    build_on_destination,
    in_their_loops,
    move_up,
    only_writes,
    replace_operand,
)
from mlirlab.tools.fix.loops import are_disjoint, is_own_slice, start_of, step_back
from mlirlab.transforms.cleanup import is_unused, remove_unused

# After tile-and-fuse, a matmul, a bias and a relu each take a tile of their own as the destination.
# But each can overwrite the result of the one before, and the first can work in the tile that is inserted.


Link = list[Use]
"""A destination that can go, and the input that takes its place."""


class Chain(NamedTuple):
    start: Use
    """The destination of the first op."""
    links: list[Link]


def rewire_chain(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for insert in (op for op in in_their_loops(items) if op in INSERTION):
        start, links = _chain_behind(insert)
        maker = start.value.owner
        is_free = only_writes(start) or maker.name == "tensor.empty"
        is_elsewhere = maker in EXTRACTION and maker.operands[0] is not insert.operands[1]
        if (
            start.op is not insert
            and (links or is_elsewhere)
            and (is_free or is_own_slice(start.value, insert))
        ):
            yield _rewire, start, insert, account.analysis.state, links


def _chain_behind(insert: Op) -> Chain:
    """Follow the inserted tile back, by way of an input wherever that can be overwritten."""
    start, links = insert.use(0), []
    while start.value.owner.block is place_before(insert).block and (destination := step_back(start)):
        start = destination
        if input := _input_to_overwrite(destination):
            links.append([destination, input])
            start = input
    return Chain(start, links)


def _input_to_overwrite(destination: Use) -> Use | None:
    """One that an earlier op of the body makes for this op alone, and that is read element by element."""
    op = destination.op
    if not only_writes(destination):
        return None
    nest = STRUCTURED[op](op)
    for use in nest.inputs:
        is_alike = use.value.type == destination.value.type
        in_step = nest.maps[use.number].is_identity and nest.maps[destination.number].is_identity
        is_made_here = use.value.owner.block is op.block and start_of(use) != use
        if is_alike and in_step and is_made_here and use.value.users == [op]:
            return use
    return None


def _rewire(
    rewriter: Rewriter, start: Use, insert: Op, state: OneShotAnalysisState, links: list[Link]
) -> None:
    for destination, input in links:
        replace_operand(rewriter, destination, input.value)
    for index in insert.operands[2:]:  # the slice is now needed earlier, and so are its offsets and sizes
        if index.producer and index.producer.block is start.op.block:
            move_up(rewriter, index.producer, start.op)
    build_on_destination(rewriter, start, insert, state)


# Fusion leaves the whole producers behind, and slices of them that nothing uses. They still conflict.


def drop_leftovers(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    if not any(item.copy for item in items):
        return
    ops = account.analysis.tensor_ops
    tiled = {op.name for op in ops if op in STRUCTURED and _is_in_a_loop(op)}
    for op in ops:
        whole = op.operands[0].owner if op in EXTRACTION else op
        if whole.name in tiled and not _is_in_a_loop(whole) and is_unused(op):
            yield _drop, op


def _is_in_a_loop(op: Op) -> bool:
    return any(outer in LOOP for outer in op.ancestors())


def _drop(rewriter: Rewriter, op: Op) -> None:
    rewriter.erase_op(op)
    remove_unused(rewriter.neighbours)


# A thread that writes a tensor from outside its loop gets a private buffer, even for its own slice.
# MLIR trusts the threads to keep apart only in a shared output.


def share_outside_tensor(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for slice in (op for op in in_their_loops(items) if op in EXTRACTION):
        loop, tensor = slice.parent, slice.operands[0]
        if loop is None or loop.name != "scf.forall" or loop.contains(tensor.block.owner):
            continue
        is_an_init = any(entry.init.value is tensor for entry in loop_of(loop).iter_args)
        if not is_an_init and _overwritten_as(slice.result) and are_disjoint(Slice.of(slice), [loop]):
            yield _share, slice


def _overwritten_as(tile: Value) -> Value | None:
    """The result of the last op in the same block that takes `tile` as its destination."""
    for use in reversed(tile.uses):
        if use.op.block is not tile.block:
            continue
        if use.op in DESTINATIONS and use in DESTINATIONS[use.op](use.op):
            return use.op.results[DESTINATIONS[use.op](use.op).index(use)]
        for entry in loop_of(use.op).iter_args if use.op in LOOP else ():
            if entry.init == use:
                return entry.result
    return None


def _share(rewriter: Rewriter, slice: Op) -> None:
    """The new result of the loop is not used, so all later ops still see the old tensor."""
    loop, tensor = slice.parent, slice.operands[0]
    assert loop
    shared = rewriter.add_argument(loop.body, tensor.type, "shared")
    with rewriter.modify_op_in_place(loop):
        loop.set_group("outputs", [*loop.group("outputs"), tensor])
        loop.results.append(Result(loop, len(loop.results), tensor.type))
    rewriter.set_operand(slice, "source", shared)
    last: Value = slice.result
    while later := _overwritten_as(last):
        last = later
    rewriter.set_insertion_point_to_end(loop.body.terminator.body)
    rewriter.create("tensor.parallel_insert_slice", source=last, dest=shared, **Slice.of(slice)._asdict())
