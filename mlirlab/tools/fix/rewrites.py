"""The rewrites that may remove an allocation or a copy. Each keeps the meaning; whether it helps is tried."""

from collections.abc import Iterator, Sequence
from itertools import chain, product

from mlirlab.analysis.bufferization.decisions import Conflict, Kind
from mlirlab.analysis.bufferization.yields import stray_yields
from mlirlab.dialects.linalg import bodies
from mlirlab.dialects.memref.views import only_reads
from mlirlab.interfaces.ops import (
    DESTINATIONS,
    LOOP,
    VIEW,
    loop_of,
    made_by,
    shape_of,
)
from mlirlab.interfaces.subsets import INSERTION, is_parallel_insert
from mlirlab.interfaces.tiling import extent
from mlirlab.ir import UNIT, DenseAttr, Op, OpaqueAttr, TensorType, Trait, Use, Value
from mlirlab.ir.rewriter import Rewriter
from mlirlab.tools.account.account import Account, Item
from mlirlab.tools.account.causes import write_in_callee
from mlirlab.tools.fix.buffers import MATERIALIZE
from mlirlab.tools.fix.edits import (
    Edit,
    Rewrite,
    build_on_destination,
    in_their_loops,
    may_move,
    move_up,
    only_writes,
    replace_operand,
)
from mlirlab.tools.fix.loops import has_shape_of, is_own_slice, is_untouched, start_of
from mlirlab.tools.fix.tiles import drop_leftovers, rewire_chain, share_outside_tensor
from mlirlab.tools.fix.weights import read_in_stored_order
from mlirlab.transforms.bufferize.empties import empties_behind

UNDONE_BY_CSE = "Do not run --cse before bufferization, as it would merge them again."


def _conflicts(account: Account, items: Sequence[Item]) -> dict[Use, Conflict]:
    decisions = (account.analysis.by_use[item.copy.use] for item in items if item.copy)
    return {decision.use: decision.conflict for decision in decisions if decision.conflict}


def _operands(account: Account, items: Sequence[Item]) -> Iterator[list[Use]]:
    """Each operand that got a buffer of its own, with those that it conflicts with."""
    for copied, conflict in _conflicts(account, items).items():
        uses = filter(None, (copied, conflict.write, conflict.read))
        tensors = [use for use in uses if isinstance(use.value.type, TensorType)]
        yield [use for use in tensors if not is_parallel_insert(use.op)]


# An op that only writes its destination needs nothing of it but its size.


def fresh_destination(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for use in filter(only_writes, chain(*_operands(account, items))):
        yield _give_empty, use, account.spaces.get(use.value)


def _give_empty(rewriter: Rewriter, use: Use, space: str | None) -> None:
    old = use.value
    rewriter.set_insertion_point(use.op)
    dynamic = [axis for axis, size in enumerate(shape_of(old)) if size is None]
    sizes = [rewriter.index(extent(rewriter, old, axis)) for axis in dynamic]
    if space:  # a tensor.empty cannot name a memory space
        attrs = {"memory_space": OpaqueAttr(space)}
        new = rewriter.create("bufferization.alloc_tensor", [old.type], attrs=attrs, dynamic_sizes=sizes)
    else:
        new = rewriter.create("tensor.empty", [old.type], dynamicSizes=sizes)
    new.result.name = "fresh"
    replace_operand(rewriter, use, new.result)


# A tensor that is the same everywhere is cheap to make again.


def own_fill(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for uses in _operands(account, items):
        for use in [use for use in uses if use.value.owner.name in ("linalg.fill", "tensor.splat")][:1]:
            yield _fill_again, use, account.spaces.get(use.value)


def fill_for_constant(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for use in chain(*_operands(account, items)):
        contents = use.value.owner.attrs["value"] if made_by(use.value, Trait.CONSTANT) else None
        if isinstance(contents, DenseAttr) and len(contents.elements) == 1:
            yield _fill_again, use, None


def _fill_again(rewriter: Rewriter, use: Use, space: str | None) -> None:
    old = use.value.owner
    if old.name == "linalg.fill":
        fill = rewriter.clone(old, {old.operands[1]: use.value})
    else:
        if old.name == "tensor.splat":
            element = old.operands[0]
        else:
            element = rewriter.constant(old.attrs["value"].elements[0], name="element")
        fill = rewriter.create("linalg.fill", [use.value.type], inputs=[element], outputs=[use.value])
        bodies.build(fill, bodies.copy)
    fill.result.name = f"own_{use.value.name}".replace("#", "_") if use.value.name else "own"
    rewriter.set_operand(use.op, use.number, fill)
    _give_empty(rewriter, fill.use(1), space)


# A read that is over before the write starts is no conflict. Only an op with no effects of its own moves.


def _in_one_block(account: Account, items: Sequence[Item]) -> Iterator[tuple[Conflict, Op, Op]]:
    """The write and the later read, or the ops around them that are side by side."""
    for conflict in _conflicts(account, items).values():
        if conflict.read and conflict.kind is Kind.READ_AFTER_WRITE and not conflict.loop:
            for writer, reader in product(conflict.write.op.ancestors(), conflict.read.op.ancestors()):
                if writer.block and writer.block is reader.block and writer.is_before(reader):
                    yield conflict, writer, reader


def read_earlier(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for _, writer, reader in _in_one_block(account, items):
        yield move_up, reader, writer


def write_later(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    """The write may go below the read. Or the op that wrote what is read may go below the write."""
    for conflict, writer, _ in _in_one_block(account, items):
        yield _move_down, writer
        if conflict.definition.owner in DESTINATIONS and conflict.definition.producer:
            yield _move_down, conflict.definition.owner


def _move_down(rewriter: Rewriter, writer: Op) -> None:
    """To just before the first op that needs it."""
    assert writer.block
    first = writer.block.terminator
    for user in (outer for result in writer.results for op in result.users for outer in op.ancestors()):
        if user.block is writer.block and user.is_before(first):
            first = user
    if may_move(writer):
        rewriter.move_before(writer, first)


# What is built on a tensor.empty can be built anywhere.


def compute_in_place(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for insert in (item.origin for item in items if item.is_copy and not item.copy):
        for use in empties_behind(account.analysis.state, insert):
            yield build_on_destination, use, insert, account.analysis.state


def scratch_in_own_slice(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    """The slice of a loop's output that an iteration overwrites in the end is free until then."""
    for empty in (item.origin for item in items if item.origin.name == "tensor.empty"):
        entries = loop_of(empty.parent).iter_args if empty.parent and empty.parent in LOOP else ()
        for insert, number in (use for entry in entries for use in entry.argument.uses):
            fits = insert in INSERTION and number == 1 and insert.operands[0].type == empty.result.type
            if fits and len(empty.result.uses) == 1:
                yield build_on_destination, next(iter(empty.result.uses)), insert, account.analysis.state


# A loop builds its result in its block argument, so that is where its body should work.


def use_block_argument(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    state = account.analysis.state
    for insert in (op for op in in_their_loops(items) if op in INSERTION):
        use, dest = start_of(insert.use(0)), insert.operands[1]
        tile = use.value
        is_another_whole = tile is not dest and tile.type == dest.type
        if is_own_slice(tile, insert) and tile.owner.operands[0] is not dest:
            if state.dominance.is_defined_at(dest, tile.owner):
                yield _slice_destination, tile.owner.use(0), insert
            else:  # the slice was taken outside the loop
                yield build_on_destination, use, insert, state
        elif use.op is not insert and is_another_whole and is_untouched(tile, insert):
            yield build_on_destination, use, insert, state


def _slice_destination(rewriter: Rewriter, use: Use, insert: Op) -> None:
    replace_operand(rewriter, use, insert.operands[1])


def _strays(account: Account, items: Sequence[Item]) -> Iterator[tuple[Use, int]]:
    """Each yielded tensor that is in another buffer than its block argument, and that argument's number."""
    for op in in_their_loops(items):
        for use, argument in stray_yields(account.analysis.state, op):
            if argument and has_shape_of(use, argument):
                yield use, argument.block.arguments.index(argument)  # type: ignore[arg-type]


def compute_in_iter_arg(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for yielded, number in _strays(account, items):
        use = start_of(yielded)
        if use.op.block is yielded.op.block and (only_writes(use) or use.value.owner.name == "tensor.empty"):
            yield _take_argument, use, number


def _take_argument(rewriter: Rewriter, use: Use, number: int) -> None:
    assert use.op.block
    replace_operand(rewriter, use, use.op.block.arguments[number])


def copy_into_iter_arg(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    state = account.analysis.state
    for use, number in _strays(account, items):
        assert use.op.block
        yield _materialize, use, number, any(a in state.sharing(use.value) for a in use.op.block.arguments)


def _materialize(rewriter: Rewriter, use: Use, number: int, save_first: bool) -> None:
    """What lies in the buffer of a block argument is saved before any of those is overwritten."""
    types, dest = [use.value.type], rewriter.block.arguments[number]
    if save_first:
        first = use.op
        while first.previous and first.previous.name == MATERIALIZE and first.previous.span == use.op.span:
            first = first.previous
        rewriter.set_insertion_point(first)
        saved = rewriter.create("bufferization.alloc_tensor", types, copy=use.value, name="saved")
        rewriter.set_operand(use.op, use.number, saved)
        rewriter.set_insertion_point(use.op)
    copied = rewriter.create(MATERIALIZE, types, source=use.value, dest=dest, name="in_iter_arg")
    rewriter.set_operand(use.op, use.number, copied)


# MLIR must assume that a buffer is written, unless it is told otherwise.


def read_only(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for conflict in _conflicts(account, items).values():
        op = write_in_callee(account.analysis, conflict.write) or conflict.write.op
        if op.name == "bufferization.to_buffer" and _is_only_read(op.result):
            yield Rewriter.set_attribute, op, "read_only", UNIT


def _is_only_read(buffer: Value) -> bool:
    return all(_is_only_read(use.op.result) if use.op in VIEW else only_reads(use) for use in buffer.uses)


REWRITES = [
    Rewrite(
        "Take the destination from the loop's block argument",
        "The loop builds its result there, and no other iteration writes that slice.",
        use_block_argument,
    ),
    Rewrite(
        "Use the iteration's own slice of the output as scratch",
        "That slice is overwritten in the end anyway.",
        scratch_in_own_slice,
    ),
    Rewrite(
        "Compute the whole chain in one slice of the loop's block argument",
        "The first op works in the tile that is inserted, and each later op overwrites the result before it.",
        rewire_chain,
    ),
    Rewrite(
        "Make the outside tensor a shared output",
        "Each thread keeps to its own slice of it, so no thread needs a private buffer.",
        share_outside_tensor,
    ),
    Rewrite("Compute in the iter_arg", "The loop then yields the buffer that it got.", compute_in_iter_arg),
    Rewrite(
        "Read the constant in the order in which it is stored",
        "The indexing map of its reader does the transposing or broadcasting, so no buffer is needed.",
        read_in_stored_order,
    ),
    Rewrite(
        "Give each op a fill of its own",
        f"No op then overwrites what another starts from. {UNDONE_BY_CSE}",
        own_fill,
    ),
    Rewrite(
        "Fill an empty tensor in place of the constant",
        f"A constant may not be written, but a filled tensor may. {UNDONE_BY_CSE}",
        fill_for_constant,
    ),
    Rewrite(
        "Mark the to_buffer as read_only", "Nothing writes that buffer, but MLIR must be told so.", read_only
    ),
    Rewrite("Move the read up", "It is then over before the write starts.", read_earlier),
    Rewrite("Move the write down", "What the buffer held before is then no longer needed.", write_later),
    Rewrite(
        "Give the op a fresh destination",
        f"It never reads its old one, so a tensor.empty will do. {UNDONE_BY_CSE}",
        fresh_destination,
    ),
    Rewrite(
        "Compute the slice where it is inserted",
        "The insert then finds it in place. --eliminate-empty-tensors does the same.",
        compute_in_place,
    ),
    Rewrite(
        "Remove the unused producers that fusion has left behind",
        "MLIR decides for them too. --canonicalize before bufferization does the same.",
        drop_leftovers,
    ),
    Rewrite(
        "Copy the result into the iter_arg",
        "With materialize_in_destination the loop yields the buffer that it got, at one copy per iteration.",
        copy_into_iter_arg,
    ),
]
