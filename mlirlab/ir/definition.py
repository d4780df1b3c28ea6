"""What is known about an op by its name: its declaration, and the interfaces it implements."""

from __future__ import annotations

import enum
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from mlirlab.ir.attributes import Attribute
from mlirlab.ir.types import Type

if TYPE_CHECKING:
    from mlirlab.ir.core import Op

T = TypeVar("T")


class Trait(enum.Enum):
    """A yes-or-no fact that passes and the verifier can use without knowing the op."""

    __hash__ = object.__hash__  # an enum's own is slow, and traits are looked up all the time

    PURE = "It neither reads nor writes memory, so it can be dropped, moved or merged."
    RECURSIVE_EFFECTS = "It does to memory only what the ops in its regions do."
    CONSTANT = "Its result is its `value` attribute."
    COMMUTATIVE = "Its operands can be swapped."
    ELEMENTWISE = "On tensors and vectors it works on each element by itself."
    CAST = "Its result is its operand, with a type that says more or less about it."
    DIM = "Its result is the size of one dimension of its first operand."
    CONDITIONAL = "Its operands choose one of its regions, which then runs once."
    REPEATS = "It is a loop whose iterations are not counted."
    ATOMIC = "It reads and writes an element with no other thread in between."
    TERMINATOR = "It ends a block."
    ISOLATED = "Its regions cannot use values from outside."
    SINGLE_BLOCK = "Each of its regions has at most one block."
    NO_TERMINATOR = "Its block needs no terminator."
    GRAPH = "The order of the ops in its region does not matter."
    SYMBOL_TABLE = "The symbols directly inside it have unique names."
    ALLOCATION_SCOPE = "Stack allocations inside it end when it ends."
    EQUAL_GROUPS = "Its lists of operands are all equally long."


@dataclass(frozen=True)
class TypeConstraint:
    """One named operand or result of an op, or a list of them."""

    description: str
    accepts: Callable[[Type], bool]
    count: str = "one"
    """`one`, `optional` or `many`."""
    fixed: Type | None = None
    """The only type it can have, so the text leaves it out."""
    follows: tuple[str, Callable[[Type], Type]] | None = None
    """Another constraint, and how this one's type follows from that one's."""
    static: str | None = None
    """For a list that mixes numbers and values: the attribute that holds the numbers."""


@dataclass(frozen=True)
class Property:
    """An attribute that is part of an op's meaning."""

    description: str
    accepts: Callable[[Attribute], bool]
    required: bool = True
    default: Attribute | None = None
    """An attribute with this value is the same as none, and is not stored."""


@dataclass(frozen=True)
class Definition:
    """The declaration of an op. Operands, results and properties have the names that MLIR gives them."""

    name: str
    operands: Mapping[str, TypeConstraint] = field(default_factory=dict)
    results: Mapping[str, TypeConstraint] = field(default_factory=dict)
    properties: Mapping[str, Property] = field(default_factory=dict)
    regions: int | None = 0
    """None for any number."""
    successors: int = 0
    traits: frozenset[Trait] = frozenset()
    parents: tuple[str, ...] = ()
    """The ops that it may stand directly inside; any, if there are none."""
    _groups: dict[Any, dict[str, range]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def groups(self, operands: int, segments: Any) -> Mapping[str, range]:
        """How so many operands are shared out among the names. It is asked so often that it is remembered."""
        key = operands, getattr(segments, "values", None)
        if key not in self._groups:
            lists = [constraint.count != "one" for constraint in self.operands.values()]
            share = (operands - lists.count(False)) // max(sum(lists), 1)
            sizes = key[1] if sum(lists) > 1 and key[1] else [share if is_list else 1 for is_list in lists]
            bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
            self._groups[key] = dict(zip(self.operands, itertools.starmap(range, bounds), strict=False))
        return self._groups[key]

    @cached_property
    def statics(self) -> list[str]:
        """The attributes that hold the numbers of its mixed lists."""
        return [constraint.static for constraint in self.operands.values() if constraint.static]

    @cached_property
    def has_segments(self) -> bool:
        """With several lists of operands, the attribute `operandSegmentSizes` says how long each is."""
        lists = sum(constraint.count != "one" for constraint in self.operands.values())
        return lists > 1 and Trait.EQUAL_GROUPS not in self.traits


DEFINITIONS: dict[str, Definition] = {}


class Interface(Generic[T]):
    """A table from op names to how each op answers one question.

    A pass asks `TABLE.get(op)`, so it also works on ops that are added later.
    """

    def __init__(self, question: str) -> None:
        self.question = question
        self.table: dict[str, T] = {}

    def register(self, *names: str) -> Callable[[T], T]:
        """A decorator that gives these ops their implementation."""

        def add(implementation: T) -> T:
            self.table.update(dict.fromkeys(names, implementation))
            return implementation

        return add

    def get(self, op: Op) -> T | None:
        return self.table.get(op.name)

    def __contains__(self, op: Op) -> bool:
        return op.name in self.table

    def __getitem__(self, op: Op) -> T:
        if op.name not in self.table:
            raise op.error(f"does not say {self.question}")
        return self.table[op.name]
