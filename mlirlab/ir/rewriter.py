"""Changing a program. The names are those of MLIR's `RewriterBase`.

Each method first checks what it is asked to do, then does it, and then notes what it has touched.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from mlirlab.ir.attributes import Attribute
from mlirlab.ir.builder import Builder
from mlirlab.ir.core import Block, Module, Op, Region
from mlirlab.ir.location import Error, count
from mlirlab.ir.types import Type
from mlirlab.ir.values import BlockArgument, Result, Use, Value

T = TypeVar("T")
Values = Op | Value | Sequence[Value]
"""An op stands for its results."""


@dataclass
class Rewriter(Builder):
    """A builder that can also move, replace and erase. It keeps every value's list of uses right."""

    deeds: dict[Op, str] = field(default_factory=dict)
    """What has happened to each op: `created`, `changed`, `moved`, `replaced` or `erased`."""
    neighbours: list[Op] = field(default_factory=list)
    """Ops that have lost a use or have got another operand, so a pattern may apply to them now."""
    cloned: int = 0
    """How many ops have been copied."""

    # Where new ops go

    def set_insertion_point(self, op: Op) -> None:
        """New ops go in front of `op`."""
        self.block, self.anchor = block_of(op), op

    def set_insertion_point_after(self, op: Op) -> None:
        """New ops go behind `op`."""
        self.block, self.anchor = block_of(op), op.next

    def set_insertion_point_to_start(self, block: Block) -> None:
        """New ops go in front of the block's first op."""
        self.block, self.anchor = _placed(block), block.first

    def set_insertion_point_to_end(self, block: Block) -> None:
        """New ops go behind the block's last op."""
        self.block, self.anchor = _placed(block), None

    # Ops

    def insert(self, op: Op) -> Op:
        if self.anchor:
            self.block = block_of(self.anchor)  # the anchor may have moved
        self.deeds.setdefault(op, "moved" if op.block else "created")
        return self.block.insert(op, self.anchor)

    def clone(self, op: Op, mapping: dict[Any, Any] | None = None) -> Op:
        """A copy of `op` and all inside it. The dict `mapping` replaces operands, and learns the results."""
        block_of(op)
        for new in map((mapping or {}).get, op.operands):
            if new is not None:
                as_value(new)
        self.cloned += sum(1 for _ in op.walk())
        return self.insert(op.clone(mapping))

    def move_before(self, op: Op, anchor: Op) -> None:
        """Put `op` in front of `anchor`, which may be in another block."""
        self._move(op, block_of(anchor), anchor)

    def move_after(self, op: Op, anchor: Op) -> None:
        """Put `op` behind `anchor`, which may be in another block."""
        self._move(op, block_of(anchor), anchor.next)

    def _move(self, op: Op, block: Block, anchor: Op | None) -> None:
        if block_of(op) is block and anchor in (op, op.next):
            return
        if op.contains(block.owner):
            raise op.error("cannot be moved into itself")
        block.insert(op, anchor)
        self.deeds.setdefault(op, "moved")
        for result in op.results:
            self.neighbours += result.users

    def replace_op(self, op: Op, values: Values) -> None:
        """Let `values` take the place of the op's results everywhere, and erase the op."""
        block_of(op)
        new = as_values(values)
        if len(new) != len(op.results):
            given = count(len(new), "value")
            raise op.error(f"has {count(len(op.results), 'result')}, so it cannot be replaced by {given}")
        for value in new:
            if op.contains(value.owner):
                error = op.error(f"cannot be replaced by {value!r}, which would be erased with it")
                raise error.note("replace it by a value that is defined outside of it")
        for result, value in zip(op.results, new, strict=True):
            self.replace_all_uses_with(result, value)
        self._erase(op, "replaced")

    def erase_op(self, op: Op) -> None:
        """Remove an op whose results nothing uses, with all inside it."""
        block_of(op)
        for result in op.results:
            for user in result.users:
                if not op.contains(user):
                    error = op.error(f"cannot be erased, because its result {result!r} is still used")
                    error.note(f"'{user.name}' uses it", user.span)
                    raise error.note("replace_op(op, values) gives its users other values, and erases it")
        self._erase(op, "erased")

    def _erase(self, op: Op, deed: str) -> None:
        if op is self.anchor:
            self.block, self.anchor = block_of(op), op.next
        for inner in list(op.walk()) if op.regions else [op]:
            for value in inner.operands:
                if value.producer:
                    self.neighbours.append(value.producer)
            inner.set_operands(())
            inner.detach()  # an erased op is known by being in no block
        if self.deeds.pop(op, None) != "created":  # to make an op and erase it again changes nothing
            self.deeds[op] = deed

    # Operands, results and attributes

    def set_operand(self, op: Op, which: int | str, value: Op | Value) -> None:
        """Change one operand, given by its number or by its name."""
        block_of(op)
        numbers = op.groups().get(which, ()) if isinstance(which, str) else [which]
        if len(numbers) != 1 or numbers[0] not in range(len(op.operands)):
            roles = ", ".join(f"{use.number} ({use.role})" for use in op.uses()) or "none"
            raise op.error(f"has no single operand {which!r}; its operands are {roles}")
        self._set(op.use(numbers[0]), as_value(value))

    def _set(self, use: Use, value: Value) -> None:
        if use.value is not value:
            if use.value.producer:
                self.neighbours.append(use.value.producer)
            use.set(value)
            self.deeds.setdefault(use.op, "changed")

    def replace_uses_with_if(self, old: Op | Value, new: Op | Value, where: Callable[[Use], object]) -> None:
        """Let `new` take the place of `old` in each use for which `where(use)` is true."""
        old, new = as_value(old), as_value(new)
        if old.type != new.type:
            problem = f"{old!r} has the type {old.type}, and cannot be replaced by a value of type {new.type}"
            raise Error(problem, old.span or self.span)
        uses = [use for use in old.uses if where(use)]
        for use in uses:
            if use.op is new.producer and old is not new:
                error = use.op.error(f"uses {old!r}, so it would come to use its own result")
                raise error.note("replace_all_uses_except(old, new, op) leaves the uses of one op alone")
        for use in uses:
            self._set(use, new)

    def replace_all_uses_with(self, old: Op | Value, new: Op | Value) -> None:
        """Let `new` take the place of `old` everywhere. The op that defines `old` stays."""
        self.replace_uses_with_if(old, new, lambda use: True)

    def replace_all_uses_except(self, old: Op | Value, new: Op | Value, user: Op) -> None:
        """The same, except in the op `user`."""
        self.replace_uses_with_if(old, new, lambda use: use.op is not user)

    def set_attribute(self, op: Op, name: str, attribute: Attribute | None) -> None:
        """Set one attribute. `None` removes it."""
        _require_alive(op)
        if op.attrs.get(name) == attribute:
            return
        if attribute is None:
            del op.attrs[name]
        else:
            op.attrs[name] = attribute
        self.deeds.setdefault(op, "changed")

    def erase_operand(self, use: Use) -> None:
        """Take one operand away from its op. The later ones move up."""
        with self.modify_op_in_place(_expect(use, Use, "a use, such as op.use(0)").op):
            use.remove()

    def erase_result(self, result: Result) -> None:
        """Take a result that nothing uses away from its op."""
        _require_unused(_expect(result, Result, "a result of an op"))
        with self.modify_op_in_place(result.op):
            result.remove()

    @contextmanager
    def modify_op_in_place(self, op: Op) -> Iterator[None]:
        """Use it in a `with` statement around any other change to `op`, such as `op.set_group(...)`."""
        _require_alive(op)
        self.neighbours += [value.producer for value in op.operands if value.producer]
        self.deeds.setdefault(op, "changed")
        yield

    # Blocks and regions

    def create_block(
        self, place: Region | Block, types: Sequence[Type] = (), names: Sequence[str] = ()
    ) -> Block:
        """A new block at the end of a region, or in front of a block. New ops then go into it.

        It has an argument for each of `types`, and `names` may name them.
        """
        block = Block(self.types_of(types))
        for argument, name in zip(block.arguments, names, strict=False):
            argument.name = name
        self._put([block], place)
        self.set_insertion_point_to_end(block)
        return block

    def add_argument(self, block: Block, type: Type, name: str | None = None) -> BlockArgument:
        """One more argument, behind those that the block has."""
        self.deeds.setdefault(_placed(block).owner, "changed")
        return block.add_argument(self.types_of([type])[0], name)

    def erase_argument(self, argument: BlockArgument) -> None:
        """Take an argument that nothing uses away from its block."""
        _require_unused(_expect(argument, BlockArgument, "a block argument"))
        self.deeds.setdefault(argument.owner, "changed")
        argument.block.remove_argument(argument)

    def split_block(self, block: Block, op: Op) -> Block:
        """Move `op` and all ops behind it into a new block, which follows `block`, and return that."""
        if block_of(op) is not _placed(block):
            raise op.error("is not in the block that is to be split")
        assert block.region
        rest, blocks = Block(), block.region.blocks
        rest.region = block.region
        blocks.insert(blocks.index(block) + 1, rest)
        moving: Op | None = op
        while moving:
            current, moving = moving, moving.next
            rest.insert(current)
        self.deeds.setdefault(block.owner, "changed")
        return rest

    def inline_block_before(self, block: Block, anchor: Op, values: Values = ()) -> None:
        """Move all ops of `block`, its terminator too, in front of `anchor`, and erase the block.

        `values` take the place of its arguments.
        """
        self._inline(block, block_of(anchor), anchor, as_values(values))

    def merge_blocks(self, source: Block, target: Block, values: Values = ()) -> None:
        """The same, to the end of the block `target`."""
        self._inline(source, _placed(target), None, as_values(values))

    def _inline(self, block: Block, target: Block, anchor: Op | None, values: Sequence[Value]) -> None:
        owner = _placed(block).owner
        if block is target or any(op.block is block for op in target.owner.ancestors()):
            raise owner.error("has a block that would be inlined into itself")
        if len(values) != len(block.arguments):
            wanted, given = count(len(block.arguments), "argument"), count(len(values), "value")
            raise owner.error(f"has a block with {wanted}, which cannot be inlined with {given}")
        for argument, value in zip(block.arguments, values, strict=True):
            self.replace_all_uses_with(argument, value)
        for op in block.ops:
            self.neighbours.append(target.insert(op, anchor))
        self.erase_block(block)

    def inline_region_before(self, region: Region, place: Region | Block) -> None:
        """Move all blocks of `region` in front of a block, or to the end of another region."""
        owner = _expect(region, Region, "a region, such as op.regions[0]").op
        blocks = list(region.blocks)
        assert owner
        target = _region_of(place)
        assert target.op
        if target is region or any(op.block in blocks for op in target.op.ancestors()):
            raise owner.error("has a region that would be inlined into itself")
        region.blocks.clear()
        self._put(blocks, place)
        self.deeds.setdefault(owner, "changed")

    def _put(self, blocks: Sequence[Block], place: Region | Block) -> None:
        region = _region_of(place)
        assert region.op
        _require_alive(region.op)
        position = region.blocks.index(place) if isinstance(place, Block) else len(region.blocks)
        region.blocks[position:position] = blocks
        for block in blocks:
            block.region = region
        self.deeds.setdefault(region.op, "changed")

    def erase_block(self, *blocks: Block) -> None:
        """Remove a block, or several at once, with all their ops. No other block may branch to them."""
        doomed = dict.fromkeys(map(_placed, blocks))
        for block in doomed:
            for other in block.predecessors:
                if other not in doomed:
                    raise other.terminator.error("still branches to a block that is to be removed")
        for block in doomed:
            self.deeds.setdefault(block.owner, "changed")
            for op in block.ops:
                self._erase(op, "erased")
            _region_of(block).blocks.remove(block)
            block.region = None

    def types_of(self, types: Sequence[Type]) -> list[Type]:
        if not isinstance(types, list | tuple):
            raise Error(f"expected a list of types, such as [value.type], not {_kind(types)}")
        return [_expect(type, Type, "a type, such as value.type") for type in types]


# What the rewriter is given


def as_op(op: object) -> Op:
    if not isinstance(op, Op):
        hint = "; the op that defines a value is value.owner" if isinstance(op, Value) else ""
        raise Error(f"expected an op, not {_kind(op)}{hint}")
    return op


def block_of(op: Op) -> Block:
    as_op(op)
    if op.block is None:
        raise op.error("is in no block: it has been erased, or it is the whole module")
    return op.block


def _require_alive(op: Op) -> None:
    if not isinstance(op, Module):
        block_of(op)


def as_value(given: Op | Value) -> Value:
    """An op with one result stands for that result."""
    value = given.result if isinstance(given, Op) else given
    if not isinstance(value, Value):
        hint = "; rewriter.constant(number, type) makes one" if isinstance(given, int | float) else ""
        raise Error(f"expected a value, not {_kind(given)}{hint}")
    if value.producer and value.producer.block is None:
        raise value.producer.error(f"has been erased, so its result {value!r} cannot be used")
    return value


def as_values(given: Values) -> list[Value]:
    if isinstance(given, Op):
        given = given.results
    return [as_value(value) for value in given] if isinstance(given, Sequence) else [as_value(given)]


def _placed(block: Block) -> Block:
    if _expect(block, Block, "a block, such as op.body").region is None:
        raise Error("the block is in no region: it has been erased or inlined", block.span)
    return block


def _region_of(place: Region | Block) -> Region:
    region = _placed(place).region if isinstance(place, Block) else place
    return _expect(region, Region, "a region or a block, such as op.regions[0]")


def _require_unused(value: Value) -> None:
    for user in value.users:
        raise Error(f"{value!r} cannot be removed, because '{user.name}' still uses it", user.span)


def _expect(given: object, kind: type[T], wanted: str) -> T:
    if not isinstance(given, kind):
        raise Error(f"expected {wanted}, not {_kind(given)}")
    return given


def _kind(given: object) -> str:
    return "None" if given is None else f"the {type(given).__name__} {repr(given)[:40]}"
