"""What a rewrite is made of, and the steps that several rewrites share.

A rewrite looks at some items of an account, and proposes edits. An edit is made on a copy of the program:
it is a function, which is given a rewriter and the copies of some ops and operands.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.interfaces.ops import STRUCTURED, effects, repeats
from mlirlab.interfaces.subsets import EXTRACTION, Slice, place_before
from mlirlab.ir import Module, Op, Trait, Use, Value
from mlirlab.ir.rewriter import Rewriter
from mlirlab.tools.account.account import Account, Item
from mlirlab.transforms.bufferize.empties import build_in_place, can_build_in_place
from mlirlab.transforms.cleanup import remove_unused

Edit = tuple[Callable[..., object], Use | Op, *tuple[Any, ...]]
"""A function and its operands, ops and other arguments. The first is its place, which gets only one edit."""


class Rewrite(NamedTuple):
    title: str
    reason: str
    propose: Callable[[Account, Sequence[Item]], Iterator[Edit]]


def apply(edits: Iterable[Edit], seen: Module, copy: Module) -> None:
    """`copy` has the same ops as the program that the edits were proposed for.

    Each rewriter starts in front of its edit's place, and gives new ops the location of that op.
    """
    clones = dict(zip(seen.walk(), copy.walk(), strict=True))
    ops: list[Op] = []

    def in_the_copy(part: object) -> object:
        if isinstance(part, list):
            return [in_the_copy(each) for each in part]
        if isinstance(part, Use | Op):
            ops.append(clones[part.op if isinstance(part, Use) else part])
            return ops[-1].use(part.number) if isinstance(part, Use) else ops[-1]
        return part

    for function, *parts in edits:
        ops.clear()
        arguments = [in_the_copy(part) for part in parts]
        if all(map(copy.contains, ops)):  # an earlier edit may have removed one, or a loop around it
            function(Rewriter.before(place_before(ops[0])), *arguments)


def in_their_loops(items: Sequence[Item]) -> Iterator[Op]:
    """All of each outermost loop that has one of the items, or writes in its buffer."""
    nests = ([op for op in (item.writer or item.origin).ancestors() if repeats(op)] for item in items)
    for loop in {nest[-1]: None for nest in nests if nest}:
        yield from loop.walk()


def only_writes(use: Use) -> bool:
    """Whether it is a destination that the op overwrites entirely, without looking at it."""
    nest = STRUCTURED[use.op](use.op) if use.op in STRUCTURED else None
    return bool(nest and use in nest.outputs and not nest.reads(use) and nest.maps[use.number].is_permutation)


def replace_operand(rewriter: Rewriter, use: Use, value: Value) -> None:
    """What made the old operand goes away, if nothing else needs it."""
    old = use.value.owner
    rewriter.set_operand(use.op, use.number, value)
    remove_unused([old])


def build_on_destination(rewriter: Rewriter, use: Use, insert: Op, state: OneShotAnalysisState) -> None:
    """Let `use` take the slice that `insert` overwrites."""
    if not can_build_in_place(state, use, insert):
        return
    old = use.value.owner
    build_in_place(use, insert)
    new = use.value.owner
    for other in insert.operands[1].users:  # MLIR would take two slices for two different places
        same = new in EXTRACTION and other in EXTRACTION and Slice.of(other).same_as(Slice.of(new))
        if same and other is not new and other.block is new.block and other.result.type == new.result.type:
            first, second = (other, new) if other.is_before(new) else (new, other)
            rewriter.replace_op(second, first)
            break
    remove_unused([old])


def may_move(op: Op) -> bool:
    return not effects(op) and not op.has(Trait.TERMINATOR)


def _may_stop(op: Op) -> bool:
    """A division or an index may be valid only because an assertion, a call or a loop before it came back."""
    stops = any(inner.name == "cf.assert" or inner.has(Trait.REPEATS) for inner in op.walk())
    return stops or effects(op) >= {"write", "free"}


def move_up(rewriter: Rewriter, late: Op, anchor: Op) -> None:
    """In front of `anchor`, with whatever it is computed from, unless that includes the anchor."""
    moved, pending = {late}, [late]
    while pending:
        op = pending.pop()
        if op is anchor or op.is_before(anchor) or not may_move(op):
            return
        for needed in {value.producer for inner in op.walk() for value in inner.operands} - moved:
            if needed and needed.block is anchor.block and not needed.is_before(anchor):
                moved.add(needed)
                pending.append(needed)
    passed = [anchor]
    while passed[-1] is not late and passed[-1].next:
        passed.append(passed[-1].next)
    if not any(map(_may_stop, passed[:-1])):
        for op in passed:
            if op in moved:
                rewriter.move_before(op, anchor)
