"""The structure of a program: an op holds regions, a region holds blocks, a block holds ops."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from mlirlab.ir.attributes import DYNAMIC, Attribute, IntArray
from mlirlab.ir.definition import DEFINITIONS, Definition, Trait
from mlirlab.ir.location import Diagnostic, Error, Source, Span, count
from mlirlab.ir.types import I32, Type
from mlirlab.ir.values import BlockArgument, Result, Use, Value
from mlirlab.ir.views import Operands, Ops, Successors

SEGMENTS = "operandSegmentSizes"
_IDENTITIES = itertools.count()
_NO_OPERANDS = Operands[Value]()
_NO_SUCCESSORS = Successors["Block"]()


class Op:
    """One operation. A `Rewriter` changes it, through the methods here that keep the lists of uses right."""

    def __init__(
        self,
        name: str,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        attrs: Mapping[str, Attribute] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
        span: Span | None = None,
    ) -> None:
        self.name = name
        self.operands: list[Value] = _NO_OPERANDS
        self.results = [Result(self, index, type) for index, type in enumerate(result_types)]
        self.attrs: dict[str, Any] = dict(attrs or {})  # each is the kind of `Attribute` that its name says
        self.regions = list(regions)
        self.successors: list[Block] = _NO_SUCCESSORS
        self.span = span
        self.identity = next(_IDENTITIES)
        """A clone has the same, and so has an op that a rewrite makes in its place."""
        self.operand_spans: Sequence[Span] = ()
        self.inherent: Sequence[str] = ()  # of an unknown op: the attributes written in `<{...}>`
        self.block: Block | None = None
        self.previous: Op | None = None
        self.next: Op | None = None
        self._position = 0.0
        if operands:
            self.set_operands(operands)
        if successors:
            self._branch_to(successors)
        for region in self.regions:
            region.op = self

    # What it is.

    @property
    def definition(self) -> Definition | None:
        return DEFINITIONS.get(self.name)

    def has(self, trait: Trait) -> bool:
        definition = DEFINITIONS.get(self.name)
        return definition is not None and trait in definition.traits

    @property
    def result(self) -> Result:
        if len(self.results) != 1:
            raise self.error(f"has {count(len(self.results), 'result')}, and not exactly one; use .results")
        return self.results[0]

    @property
    def body(self) -> Block:
        """The entry block of the first region."""
        try:
            return self.regions[0].blocks[0]
        except IndexError:
            raise self.error("has no body") from None

    @property
    def blocks(self) -> list[Block]:
        """Those of all its regions."""
        return [block for region in self.regions for block in region.blocks]

    @property
    def source(self) -> Source | None:
        """The text that it was read from."""
        return next((op.span.source for op in self.walk() if op.span), None)

    def defined_values(self) -> list[Value]:
        """The arguments of its blocks, and then its results."""
        return [*(argument for block in self.blocks for argument in block.arguments), *self.results]

    # Operands, by number and by name.

    def use(self, number: int) -> Use:
        return Use(self, number)

    def uses(self, group: str | None = None) -> list[Use]:
        numbers = self._numbers(group) if group else range(len(self.operands))
        return [Use(self, number) for number in numbers]

    def groups(self) -> Mapping[str, range]:
        """The operand numbers that belong to each name in the declaration."""
        definition = DEFINITIONS.get(self.name)
        return definition.groups(len(self.operands), self.attrs.get(SEGMENTS)) if definition else {}

    def group(self, name: str) -> list[Value]:
        numbers = self._numbers(name)
        return self.operands[numbers.start : numbers.stop]

    def _numbers(self, name: str) -> range:
        groups = self.groups()
        if name not in groups:
            raise self.error(f"has no operand called '{name}'; it has {', '.join(groups) or 'none'}")
        return groups[name]

    def operand(self, name: str) -> Value:
        return self.operands[self._numbers(name).start]

    def mixed(self, name: str) -> list[int | Value]:
        """A list such as the offsets `[0, %i]`, in which each entry is a number or a value."""
        values = iter(self.group(name))
        static = self.attrs.get(DEFINITIONS[self.name].operands[name].static or "", IntArray(()))
        return [next(values) if entry == DYNAMIC else entry for entry in static.values]

    def set_operands(self, values: Iterable[Value]) -> None:
        values = Operands(values)
        for number, value in enumerate(self.operands):
            del value.uses[Use(self, number)]
        self.operands, self.operand_spans = values, ()
        for number, value in enumerate(values):
            value.uses[Use(self, number)] = None

    def set_group(self, name: str, entries: Sequence[int | Value]) -> None:
        groups: dict[str, Any] = {}
        for other, constraint in DEFINITIONS[self.name].operands.items():
            given = self.mixed(other) if constraint.static else self.group(other)
            groups[other] = given if constraint.count == "many" else next(iter(given), None)
        self.set_operands(flatten_groups(DEFINITIONS[self.name], groups | {name: entries}, self.attrs))

    # Where it is.

    @property
    def parent(self) -> Op | None:
        return self.block.region.op if self.block and self.block.region else None

    def ancestors(self) -> Iterator[Op]:
        """The op itself, its parent, and so on up to the module."""
        op: Op | None = self
        while op:
            yield op
            op = op.parent

    def contains(self, other: Op) -> bool:
        """Whether `other` is this op or is nested in it."""
        return any(op is self for op in other.ancestors())

    def is_before(self, other: Op) -> bool:
        """Whether this op comes first in the block that the two share."""
        if not self.block or self.block is not other.block:
            raise self.error(f"is in another block than '{other.name}', so only dominance can order the two")
        self.block.number_ops()
        return self._position < other._position

    def walk(self, post_order: bool = False) -> Iterator[Op]:
        """This op and all inside it. The op in hand may be erased or moved during the walk."""
        pending: list[Op] = [self]
        opened: list[Op] = []  # in post order, the ops whose insides are being walked
        while pending:
            op = pending.pop()
            if not op.regions:
                yield op
            elif opened and opened[-1] is op:
                yield opened.pop()
            else:
                if post_order:
                    opened.append(op)
                    pending.append(op)
                else:
                    yield op
                for region in reversed(op.regions):
                    for block in reversed(region.blocks):
                        inner = block.last
                        while inner:
                            pending.append(inner)
                            inner = inner.previous

    # Changing it.

    def detach(self) -> Self:
        if self.block:
            self.block.link(self.previous, self.next)
        self.block = self.previous = self.next = None
        return self

    def erase(self) -> None:
        for op in self.walk():
            op.set_operands(())
        self.detach()

    def replace_with(self, values: Sequence[Value]) -> None:
        """Let these values stand for the results, and erase the op."""
        for result, value in zip(self.results, values, strict=True):
            result.replace_uses(value)
        self.erase()

    def clone(self, mapping: dict[Any, Any] | None = None) -> Self:
        """A deep copy in no block. `mapping` replaces values, and learns each copied value, block and op."""
        mapping = {} if mapping is None else mapping
        originals: list[Op] = []
        copy = self._copy_structure(mapping, originals)
        for old in originals:  # only now, as a use may come before its definition
            new = mapping[old]
            if old.operands:
                new.set_operands(map(mapping.get, old.operands, old.operands))
                new.operand_spans = old.operand_spans
            if old.successors:
                new._branch_to(mapping.get(block, block) for block in old.successors)
        return copy

    def _branch_to(self, blocks: Iterable[Block]) -> None:
        self.successors = Successors(blocks)
        for block in self.successors:
            block._branches.append(self)

    def _copy_structure(self, mapping: dict[Any, Any], originals: list[Op]) -> Self:
        originals.append(self)
        regions = []
        for region in self.regions:
            regions.append(Region(block.copy_structure(mapping, originals) for block in region.blocks))
        copy = type(self)(self.name, (), (), self.attrs, regions)
        for result in self.results:
            new = mapping[result] = Result(copy, result.index, result.type)
            new.name, new.span = result.name, result.span
            copy.results.append(new)
        copy.span, copy.identity, copy.inherent = self.span, self.identity, self.inherent
        mapping[self] = copy
        return copy

    # Talking about it.

    def error(self, message: str, kind: type[Error] = Error) -> Error:
        return kind(f"'{self.name}' op {message}", self.span)

    def warning(self, message: str) -> Diagnostic:
        return Diagnostic("warning", message, self.span)

    def __str__(self) -> str:
        from mlirlab.syntax.printer import print_op  # this import runs upward

        return print_op(self)

    def __repr__(self) -> str:
        return f"<{', '.join(map(repr, self.results))}{' = ' if self.results else ''}{self.name}>"


class Block:
    """A list of ops that run one after another. It takes arguments, and its last op says where to go."""

    def __init__(self, argument_types: Iterable[Type] = (), name: str | None = None) -> None:
        self.arguments = [BlockArgument(self, index, type) for index, type in enumerate(argument_types)]
        self.name = name
        self.span: Span | None = None
        self.region: Region | None = None
        self.first: Op | None = None
        self.last: Op | None = None
        self._numbered = False
        self._branches: list[Op] = []  # each op that was made to lead here, also if it has been erased since

    @property
    def ops(self) -> list[Op]:
        ops, op = [], self.first
        while op:
            ops.append(op)
            op = op.next
        return Ops(ops)

    @property
    def terminator(self) -> Op:
        assert self.last, "the block is empty"
        return self.last

    @property
    def owner(self) -> Op:
        assert self.region
        assert self.region.op, "the block is in no op"
        return self.region.op

    @property
    def successors(self) -> list[Block]:
        return self.last.successors if self.last else []

    @property
    def predecessors(self) -> list[Block]:
        """The blocks that branch to this one. A block that does so in two ways is there twice."""
        return [op.block for op in self._branches if op.block and op.block.region is self.region]

    def add_argument(self, type: Type, name: str | None = None, index: int | None = None) -> BlockArgument:
        argument = BlockArgument(self, 0, type, name)
        self.arguments.insert(len(self.arguments) if index is None else index, argument)
        self._number_arguments()
        return argument

    def remove_argument(self, argument: BlockArgument) -> None:
        self.arguments.remove(argument)
        self._number_arguments()

    def _number_arguments(self) -> None:
        for index, argument in enumerate(self.arguments):
            argument.index = index

    def insert(self, op: Op, before: Op | None = None) -> Op:
        """Put `op` in front of `before`, or at the end. An op that is in a block already moves."""
        op.detach().block = self
        self.link(before.previous if before else self.last, op)
        self.link(op, before)
        low = op.previous._position if op.previous else -1  # a place between its neighbours spares a recount
        op._position = (low + before._position) / 2 if before else low + 1
        self._numbered &= before is None or low < op._position < before._position
        return op

    def link(self, earlier: Op | None, later: Op | None) -> None:
        """Make two ops neighbours. None stands for the block's start or end."""
        if earlier:
            earlier.next = later
        else:
            self.first = later
        if later:
            later.previous = earlier
        else:
            self.last = earlier

    def number_ops(self) -> None:
        if not self._numbered:
            for position, op in enumerate(self.ops):
                op._position = position
            self._numbered = True

    def copy_structure(self, mapping: dict[Any, Any], originals: list[Op]) -> Block:
        copy = mapping[self] = Block([argument.type for argument in self.arguments], self.name)
        copy.span = self.span
        for old, new in zip(self.arguments, copy.arguments, strict=True):
            new.name, new.span, mapping[old] = old.name, old.span, new
        last = None
        for op in self.ops:
            added = op._copy_structure(mapping, originals)
            added.block = copy
            copy.link(last, added)
            last = added
        copy.last = last
        return copy

    def __repr__(self) -> str:
        return f"^{self.name or f'bb{self.region.blocks.index(self) if self.region else 0}'}"


class Region:
    """The blocks that an op holds, such as a loop's body. Control enters at the first."""

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.op: Op | None = None
        self.blocks: list[Block] = []
        for block in blocks:
            self.add(block)

    def add(self, block: Block) -> Block:
        block.region = self
        self.blocks.append(block)
        return block


class Module(Op):
    """A whole program: the op `builtin.module`."""

    def __repr__(self) -> str:
        return str(self).rstrip()


def require_module(given: object) -> None:
    """It is easy to pass a program's text, or a transformation's whole result."""
    if not isinstance(given, Op):
        kind = type(given).__name__
        raise Error(f"expected a module (from mlirlab.parse, or a result's .module), not {kind}")


def flatten_groups(
    definition: Definition, groups: Mapping[str, Any], attrs: dict[str, Attribute]
) -> list[Any]:
    """Turn named operands into one list. What is needed to split it again goes into `attrs`."""
    operands, sizes = [], []
    for name, constraint in definition.operands.items():
        given = groups.get(name)
        entries = [] if given is None else list(given) if constraint.count == "many" else [given]
        if constraint.static:
            attrs[constraint.static] = IntArray(tuple(e if isinstance(e, int) else DYNAMIC for e in entries))
            entries = [entry for entry in entries if not isinstance(entry, int)]
        operands += entries
        sizes.append(len(entries))
    if definition.has_segments:
        attrs[SEGMENTS] = IntArray(tuple(sizes), I32)
    return operands
