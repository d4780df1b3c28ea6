"""The rewrites that may remove an allocation or a copy. Each keeps the meaning; whether it helps is tried.

A rewrite looks at one item of an account, and proposes edits. An edit is made on a copy of the program,
so it is given `clones`, which leads from the ops that it saw to those that it may change.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from mlirlab.analysis.bufferization import Analysis
from mlirlab.analysis.bufferization.decisions import Conflict, Kind
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.dialects.linalg import bodies
from mlirlab.dialects.memref.views import only_reads
from mlirlab.interfaces.ops import DESTINATIONS, LOOP, STRUCTURED, VIEW, effects, loop_of, made_by, shape_of
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION, Slice, is_parallel_insert
from mlirlab.interfaces.tiling import extent
from mlirlab.ir import UNIT, Builder, DenseAttr, Op, TensorType, Trait, Use, Value
from mlirlab.tools.account.account import Item
from mlirlab.tools.account.causes import write_in_callee
from mlirlab.transforms.bufferize.empties import build_in_place, can_build_in_place, empties_behind
from mlirlab.transforms.cleanup.unused import remove_unused

Clones = Mapping[Op, Op]
UNDONE_BY_CSE = "Do not run --cse before bufferization, as it would merge them again."


class Edit(NamedTuple):
    place: Use | Op
    """Two edits of one rewrite with the same place are the same."""
    apply: Callable[[Clones], object]

    @property
    def op(self) -> Op:
        return self.place.op if isinstance(self.place, Use) else self.place


class Rewrite(NamedTuple):
    title: str
    reason: str
    propose: Callable[[Analysis, Item], Iterator[Edit]]


def _conflict(analysis: Analysis, item: Item) -> Conflict | None:
    return analysis.by_use[item.copy.use].conflict if item.copy else None


def _operands(analysis: Analysis, item: Item) -> list[Use]:
    """The operand that got a buffer of its own, and those that it conflicts with."""
    conflict = _conflict(analysis, item)
    if item.copy is None or conflict is None:
        return []
    uses = (item.copy.use, conflict.write, conflict.read)
    return [
        use
        for use in uses
        if use and isinstance(use.value.type, TensorType) and not is_parallel_insert(use.op)
    ]


def _empty_like(builder: Builder, value: Value) -> Value:
    sizes = [
        builder.index(extent(builder, value, axis))
        for axis, size in enumerate(shape_of(value))
        if size is None
    ]
    return builder.create("tensor.empty", [value.type], dynamicSizes=sizes, name="fresh").result


# A tensor that is the same everywhere is cheap to make again.


def own_fill(analysis: Analysis, item: Item) -> Iterator[Edit]:
    for use in _operands(analysis, item):
        if use.value.producer and use.value.producer.name in ("linalg.fill", "tensor.splat"):
            yield Edit(use, partial(_fill_again, use))
            return


def fill_for_constant(analysis: Analysis, item: Item) -> Iterator[Edit]:
    for use in _operands(analysis, item):
        contents = use.value.owner.attrs["value"] if made_by(use.value, Trait.CONSTANT) else None
        if isinstance(contents, DenseAttr) and len(contents.elements) == 1:
            yield Edit(use, partial(_fill_again, use))
            return


def _fill_again(use: Use, clones: Clones) -> None:
    use = clones[use.op].use(use.number)
    builder, old = Builder.before(use.op), use.value.owner
    element = (
        builder.constant(old.attrs["value"].elements[0], "element")
        if old.has(Trait.CONSTANT)
        else old.operands[0]
    )
    name = f"own_{use.value.name}" if use.value.name else "own"
    fill = builder.create(
        "linalg.fill",
        [use.value.type],
        inputs=[element],
        outputs=[_empty_like(builder, use.value)],
        name=name.replace("#", "_"),
    )
    bodies.build(fill, bodies.copy)
    use.set(fill.result)
    remove_unused([old])


# An op that only writes its destination needs nothing of it but its size.


def fresh_destination(analysis: Analysis, item: Item) -> Iterator[Edit]:
    for use in _operands(analysis, item):
        nest = STRUCTURED[use.op](use.op) if use.op in STRUCTURED else None
        if nest and use in nest.outputs and not nest.reads(use) and nest.maps[use.number].is_permutation:
            yield Edit(use, partial(_give_empty, use))


def _give_empty(use: Use, clones: Clones) -> None:
    use = clones[use.op].use(use.number)
    old = use.value.owner
    use.set(_empty_like(Builder.before(use.op), use.value))
    remove_unused([old])


# A read that is over before the write starts is no conflict.


def _in_one_block(analysis: Analysis, item: Item) -> tuple[Op, Op] | None:
    """The write and the later read, or the ops around them that stand side by side."""
    conflict = _conflict(analysis, item)
    if conflict and conflict.read and conflict.kind is Kind.READ_AFTER_WRITE and not conflict.loop:
        for writer, reader in itertools.product(conflict.write.op.ancestors(), conflict.read.op.ancestors()):
            if writer.block and writer.block is reader.block and writer.is_before(reader):
                return writer, reader
    return None


def read_earlier(analysis: Analysis, item: Item) -> Iterator[Edit]:
    if pair := _in_one_block(analysis, item):
        yield Edit(pair[1], lambda clones: _move_up(clones[pair[1]], clones[pair[0]]))


def write_later(analysis: Analysis, item: Item) -> Iterator[Edit]:
    """The write may go below the read. Or the op that wrote what is read may go below the write."""
    conflict, pair = _conflict(analysis, item), _in_one_block(analysis, item)
    if conflict and pair:
        yield Edit(pair[0], partial(_move_down, pair[0]))
        if conflict.definition.owner in DESTINATIONS and conflict.definition.producer:
            yield Edit(conflict.definition.owner, partial(_move_down, conflict.definition.owner))


def _needs(op: Op) -> set[Op | None]:
    return {value.producer for inner in op.walk() for value in inner.operands}


def _may_move(op: Op) -> bool:
    return not effects(op) and not op.has(Trait.TERMINATOR)


def _move_up(reader: Op, writer: Op) -> None:
    """With whatever it is computed from, unless that includes the writer."""
    if not writer.is_before(reader):
        return
    moved, needed, op = [reader], _needs(reader), reader.previous
    while op and op is not writer:
        if op in needed:
            moved.append(op)
            needed |= _needs(op)
        op = op.previous
    if writer not in needed and all(map(_may_move, moved)):
        for op in reversed(moved):
            Builder.before(writer).insert(op)


def _move_down(original: Op, clones: Clones) -> None:
    """To just before the first op that needs it."""
    writer = clones[original]
    op = writer.next
    while op and op.next and writer not in _needs(op):
        op = op.next
    if op and _may_move(writer):
        Builder.before(op).insert(writer)


# What is built on a tensor.empty can be built anywhere.


def compute_in_place(analysis: Analysis, item: Item) -> Iterator[Edit]:
    insert, state = item.origin, analysis.state
    if item.is_copy and not item.copy:
        for use in empties_behind(state, insert):
            yield Edit(use, partial(_build_in_place, state, use, insert))


def _build_in_place(state: OneShotAnalysisState, use: Use, insert: Op, clones: Clones) -> None:
    if can_build_in_place(state, use, insert):
        use, insert = clones[use.op].use(use.number), clones[insert]
        old = use.value.owner
        build_in_place(use, insert)
        new = use.value.owner
        for other in insert.operands[1].users:  # MLIR would take two slices for two different places
            same = new in EXTRACTION and other in EXTRACTION and Slice.of(other).same_as(Slice.of(new))
            if (
                same
                and other is not new
                and other.block is new.block
                and other.result.type == new.result.type
            ):
                first, second = (other, new) if other.is_before(new) else (new, other)
                second.replace_with(first.results)
                break
        remove_unused([old])


def scratch_in_own_slice(analysis: Analysis, item: Item) -> Iterator[Edit]:
    """The slice of a loop's output that an iteration overwrites in the end is free until then."""
    empty, loop = item.origin, item.origin.parent
    if empty.name != "tensor.empty" or loop is None or loop not in LOOP:
        return
    for entry in loop_of(loop).iter_args:
        for insert in entry.argument.users:
            fits = (
                insert in INSERTION
                and insert.operands[1] is entry.argument
                and insert.operands[0].type == empty.result.type
            )
            if fits and len(empty.result.uses) == 1:
                (use,) = empty.result.uses
                yield Edit(use, partial(_build_in_place, analysis.state, use, insert))
                return


# MLIR must assume that a buffer is written, unless it is told otherwise.


def read_only(analysis: Analysis, item: Item) -> Iterator[Edit]:
    conflict = _conflict(analysis, item)
    op = conflict and (write_in_callee(analysis, conflict.write) or conflict.write.op)
    if op and op.name == "bufferization.to_buffer" and _is_only_read(op.result):
        yield Edit(op, lambda clones: clones[op].attrs.update(read_only=UNIT))


def _is_only_read(buffer: Value) -> bool:
    return all(_is_only_read(use.op.result) if use.op in VIEW else only_reads(use) for use in buffer.uses)


REWRITES = [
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
]
