"""The rewrites that may remove an allocation or a copy. Each keeps the meaning; whether it helps is tried.

A rewrite looks at some items of an account, and proposes edits. An edit is made on a copy of the program:
it is a function, and the ops and operands whose copies that function is given.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, product
from typing import Any, NamedTuple

from mlirlab.analysis.bufferization.decisions import Conflict, Kind
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.analysis.bufferization.yields import stray_yields
from mlirlab.dialects.linalg import bodies
from mlirlab.dialects.memref.views import only_reads
from mlirlab.interfaces.ops import (
    DESTINATIONS,
    LOOP,
    STRUCTURED,
    VIEW,
    effects,
    loop_of,
    made_by,
    repeats,
    shape_of,
)
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION, Slice, is_parallel_insert
from mlirlab.interfaces.tiling import extent
from mlirlab.ir import UNIT, Builder, DenseAttr, Op, OpaqueAttr, TensorType, Trait, Use, Value
from mlirlab.tools.account.account import Account, Item
from mlirlab.tools.account.causes import write_in_callee
from mlirlab.tools.fix.buffers import MATERIALIZE
from mlirlab.tools.fix.loops import has_shape_of, is_own_slice, is_untouched, start_of
from mlirlab.transforms.bufferize.empties import build_in_place, can_build_in_place, empties_behind
from mlirlab.transforms.cleanup import remove_unused

UNDONE_BY_CSE = "Do not run --cse before bufferization, as it would merge them again."

Edit = tuple[Callable[..., object], Use | Op, *tuple[Any, ...]]
"""A function and its operands, ops and other arguments. The first is its place, which gets only one edit."""


class Rewrite(NamedTuple):
    title: str
    reason: str
    propose: Callable[[Account, Sequence[Item]], Iterator[Edit]]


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
    for use in filter(_only_writes, chain(*_operands(account, items))):
        yield _give_empty, use, account.spaces.get(use.value)


def _only_writes(use: Use) -> bool:
    nest = STRUCTURED[use.op](use.op) if use.op in STRUCTURED else None
    return bool(nest and use in nest.outputs and not nest.reads(use) and nest.maps[use.number].is_permutation)


def _give_empty(use: Use, space: str | None) -> None:
    builder, old = Builder.before(use.op), use.value
    dynamic = [axis for axis, size in enumerate(shape_of(old)) if size is None]
    sizes = [builder.index(extent(builder, old, axis)) for axis in dynamic]
    if space:  # a tensor.empty cannot name a memory space
        attrs = {"memory_space": OpaqueAttr(space)}
        new = builder.create("bufferization.alloc_tensor", [old.type], attrs=attrs, dynamic_sizes=sizes)
    else:
        new = builder.create("tensor.empty", [old.type], dynamicSizes=sizes)
    new.result.name = "fresh"
    _replace(use, new.result)


def _replace(use: Use, value: Value) -> None:
    old = use.value.owner
    use.set(value)
    remove_unused([old])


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


def _fill_again(use: Use, space: str | None) -> None:
    builder, old = Builder.before(use.op), use.value.owner
    if old.name == "linalg.fill":
        fill = builder.insert(old.clone({old.operands[1]: use.value}))
    else:
        element = (
            old.operands[0]
            if old.operands
            else builder.constant(old.attrs["value"].elements[0], name="element")
        )
        fill = builder.create("linalg.fill", [use.value.type], inputs=[element], outputs=[use.value])
        bodies.build(fill, bodies.copy)
    fill.result.name = f"own_{use.value.name}".replace("#", "_") if use.value.name else "own"
    use.set(fill.result)
    _give_empty(fill.use(1), space)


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
        yield _move_up, reader, writer


def write_later(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    """The write may go below the read. Or the op that wrote what is read may go below the write."""
    for conflict, writer, _ in _in_one_block(account, items):
        yield _move_down, writer
        if conflict.definition.owner in DESTINATIONS and conflict.definition.producer:
            yield _move_down, conflict.definition.owner


def _may_move(op: Op) -> bool:
    return not effects(op) and not op.has(Trait.TERMINATOR)


def _may_stop(op: Op) -> bool:
    """A division or an index may be valid only because an assertion, a call or a loop before it came back."""
    stops = any(inner.name == "cf.assert" or inner.has(Trait.REPEATS) for inner in op.walk())
    return stops or effects(op) >= {"write", "free"}


def _move_up(reader: Op, writer: Op) -> None:
    """With whatever it is computed from, unless that includes the writer."""
    moved, pending = {reader}, [reader]
    while pending:
        op = pending.pop()
        if op is writer or op.is_before(writer) or not _may_move(op):
            return
        for needed in {value.producer for inner in op.walk() for value in inner.operands} - moved:
            if needed and needed.block is writer.block and not needed.is_before(writer):
                moved.add(needed)
                pending.append(needed)
    passed = [writer]
    while passed[-1] is not reader and passed[-1].next:
        passed.append(passed[-1].next)
    if not any(map(_may_stop, passed[:-1])):
        for op in filter(moved.__contains__, passed):
            Builder.before(writer).insert(op)


def _move_down(writer: Op) -> None:
    """To just before the first op that needs it."""
    assert writer.block
    first = writer.block.terminator
    for user in (outer for result in writer.results for op in result.users for outer in op.ancestors()):
        if user.block is writer.block and user.is_before(first):
            first = user
    if _may_move(writer):
        Builder.before(first).insert(writer)


# What is built on a tensor.empty can be built anywhere.


def compute_in_place(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for insert in (item.origin for item in items if item.is_copy and not item.copy):
        for use in empties_behind(account.analysis.state, insert):
            yield _build_in_place, use, insert, account.analysis.state


def _build_in_place(use: Use, insert: Op, state: OneShotAnalysisState) -> None:
    if insert.block is None or not can_build_in_place(state, use, insert):
        return
    old = use.value.owner
    build_in_place(use, insert)
    new = use.value.owner
    for other in insert.operands[1].users:  # MLIR would take two slices for two different places
        same = new in EXTRACTION and other in EXTRACTION and Slice.of(other).same_as(Slice.of(new))
        if same and other is not new and other.block is new.block and other.result.type == new.result.type:
            first, second = (other, new) if other.is_before(new) else (new, other)
            second.replace_with(first.results)
            break
    remove_unused([old])


def scratch_in_own_slice(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    """The slice of a loop's output that an iteration overwrites in the end is free until then."""
    for empty in (item.origin for item in items if item.origin.name == "tensor.empty"):
        entries = loop_of(empty.parent).iter_args if empty.parent and empty.parent in LOOP else ()
        for insert, number in (use for entry in entries for use in entry.argument.uses):
            fits = insert in INSERTION and number == 1 and insert.operands[0].type == empty.result.type
            if fits and len(empty.result.uses) == 1:
                yield _build_in_place, next(iter(empty.result.uses)), insert, account.analysis.state


# A loop builds its result in its block argument, so that is where its body should work.


def _in_their_loops(items: Sequence[Item]) -> Iterator[Op]:
    """All of each outermost loop that has one of the items."""
    nests = ([op for op in item.origin.ancestors() if repeats(op)] for item in items)
    for loop in {nest[-1]: None for nest in nests if nest}:
        yield from loop.walk()


def use_block_argument(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    state = account.analysis.state
    for insert in (op for op in _in_their_loops(items) if op in INSERTION):
        use, dest = start_of(insert.use(0)), insert.operands[1]
        tile = use.value
        is_another_whole = tile is not dest and tile.type == dest.type
        if is_own_slice(tile, insert) and tile.owner.operands[0] is not dest:
            if state.dominance.is_defined_at(dest, tile.owner):
                yield _slice_destination, tile.owner.use(0), insert
            else:  # the slice was taken outside the loop
                yield _build_in_place, use, insert, state
        elif use.op is not insert and is_another_whole and is_untouched(tile, insert):
            yield _build_in_place, use, insert, state


def _slice_destination(use: Use, insert: Op) -> None:
    _replace(use, insert.operands[1])


def _strays(account: Account, items: Sequence[Item]) -> Iterator[tuple[Use, int]]:
    """Each yielded tensor that is in another buffer than its block argument, and that argument's number."""
    for op in _in_their_loops(items):
        for use, argument in stray_yields(account.analysis.state, op):
            if argument and has_shape_of(use, argument):
                yield use, argument.block.arguments.index(argument)  # type: ignore[arg-type]


def compute_in_iter_arg(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for yielded, number in _strays(account, items):
        use = start_of(yielded)
        if use.op.block is yielded.op.block and (_only_writes(use) or use.value.owner.name == "tensor.empty"):
            yield _take_argument, use, number


def _take_argument(use: Use, number: int) -> None:
    assert use.op.block
    _replace(use, use.op.block.arguments[number])


def copy_into_iter_arg(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    state = account.analysis.state
    for use, number in _strays(account, items):
        assert use.op.block
        yield _materialize, use, number, any(a in state.sharing(use.value) for a in use.op.block.arguments)


def _materialize(use: Use, number: int, save_first: bool) -> None:
    """What lies in the buffer of a block argument is saved before any of those is overwritten."""
    builder, types = Builder.before(use.op), [use.value.type]
    if save_first:
        first = use.op
        while first.previous and first.previous.name == MATERIALIZE and first.previous.span == use.op.span:
            first = first.previous
        earlier = Builder.before(first)
        saved = earlier.create("bufferization.alloc_tensor", types, copy=use.value, name="saved")
        use.set(saved.result)
    dest = builder.block.arguments[number]
    use.set(builder.create(MATERIALIZE, types, source=use.value, dest=dest, name="in_iter_arg").result)


# MLIR must assume that a buffer is written, unless it is told otherwise.


def read_only(account: Account, items: Sequence[Item]) -> Iterator[Edit]:
    for conflict in _conflicts(account, items).values():
        op = write_in_callee(account.analysis, conflict.write) or conflict.write.op
        if op.name == "bufferization.to_buffer" and _is_only_read(op.result):
            yield (lambda op: op.attrs.update(read_only=UNIT)), op


def _is_only_read(buffer: Value) -> bool:
    return all(_is_only_read(use.op.result) if use.op in VIEW else only_reads(use) for use in buffer.uses)


REWRITES = [
    Rewrite(
        "Take the destination from the loop's block argument",
        "The loop builds its result there, and no other iteration writes that slice.",
        use_block_argument,
    ),
    Rewrite("Compute in the iter_arg", "The loop then yields the buffer that it got.", compute_in_iter_arg),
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
        "Use the iteration's own slice of the output as scratch",
        "That slice is overwritten in the end anyway.",
        scratch_in_own_slice,
    ),
    Rewrite(
        "Copy the result into the iter_arg",
        "With materialize_in_destination the loop yields the buffer that it got, at one copy per iteration.",
        copy_into_iter_arg,
    ),
]
