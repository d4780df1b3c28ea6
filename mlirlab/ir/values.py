"""SSA values. Each is defined once, as an op's result or a block's argument, and knows its uses."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from mlirlab.ir.location import Span
from mlirlab.ir.types import Type

if TYPE_CHECKING:
    from mlirlab.ir.core import Block, Op


class Use(NamedTuple):
    """Operand `number` of `op`. One op can use the same value several times, in different roles."""

    op: Op
    number: int

    @property
    def value(self) -> Value:
        return self.op.operands[self.number]

    @property
    def role(self) -> str:
        """The operand's name in the op's declaration, such as `dest`."""
        groups = self.op.groups().items()
        return next((name for name, numbers in groups if self.number in numbers), f"operand {self.number}")

    @property
    def span(self) -> Span | None:
        spans = self.op.operand_spans
        return spans[self.number] if self.number < len(spans) else self.op.span

    def set(self, value: Value) -> None:
        del self.value.uses[self]
        list.__setitem__(self.op.operands, self.number, value)
        value.uses[self] = None

    def remove(self) -> None:
        """Take the operand away from its op. The later ones move up."""
        self.op.set_operands(self.op.operands[: self.number] + self.op.operands[self.number + 1 :])


class Value:
    """`name` is the user's name without its `%`. It is a wish: the printer keeps names apart."""

    __slots__ = ("name", "span", "type", "uses")

    def __init__(self, type: Type, name: str | None = None, span: Span | None = None) -> None:
        self.type = type
        self.name = name
        self.span = span
        self.uses: dict[Use, None] = {}  # a set that keeps its order

    @property
    def producer(self) -> Op | None:
        """The op whose result this is; None for a block argument."""
        return None

    @property
    def block(self) -> Block:
        """The block in which the value is defined."""
        raise NotImplementedError

    @property
    def owner(self) -> Op:
        """The op that has the value as a result, or as an argument of one of its blocks."""
        return self.producer or self.block.owner

    @property
    def users(self) -> list[Op]:
        return list(dict.fromkeys(use.op for use in self.uses))

    def replace_uses(self, new: Value, where: Callable[[Use], bool] | None = None) -> None:
        for use in list(self.uses):
            if where is None or where(use):
                use.set(new)

    def __repr__(self) -> str:
        return f"%{self.name or '?'}"


class Result(Value):
    __slots__ = ("index", "op")

    def __init__(self, op: Op, index: int, type: Type) -> None:
        self.type, self.name, self.span, self.uses = type, None, None, {}
        self.op = op
        self.index = index

    @property
    def producer(self) -> Op:
        return self.op

    @property
    def block(self) -> Block:
        assert self.op.block, "the op is in no block"
        return self.op.block

    def remove(self) -> None:
        """Take the result away from its op. The later ones move up."""
        del self.op.results[self.index]
        for later in self.op.results[self.index :]:
            later.index -= 1


class BlockArgument(Value):
    __slots__ = ("_block", "index")

    def __init__(self, block: Block, index: int, type: Type, name: str | None = None) -> None:
        super().__init__(type, name)
        self._block = block
        self.index = index

    @property
    def block(self) -> Block:
        return self._block
