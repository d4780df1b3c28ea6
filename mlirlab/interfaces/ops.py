"""The questions that passes ask of an op. Each dialect answers them for its own ops."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from mlirlab.ir import (
    AffineMap,
    Block,
    BlockArgument,
    Dim,
    IntAttr,
    Interface,
    Op,
    Result,
    ShapedType,
    Size,
    SymbolTables,
    Trait,
    Type,
    Use,
    Value,
)

T = TypeVar("T")

VERIFY: Interface[Callable[[Op], None]] = Interface("what makes it valid")
"""Raises an error if the op breaks a rule that its declaration cannot express."""

VERIFY_SYMBOLS: Interface[Callable[[Op, SymbolTables], None]] = Interface("which symbols it needs")
"""The same for the symbols that the op refers to. It runs once everything else is known to be valid."""


@dataclass(frozen=True)
class Structured:
    """A linalg op as a loop nest: `maps` send the loop counters to an element of each operand."""

    op: Op
    inputs: list[Use]
    outputs: list[Use]
    maps: Sequence[AffineMap]
    iterators: Sequence[str]
    """`parallel` or `reduction`, for each loop."""

    @property
    def body(self) -> Block:
        """Takes an element of each operand, and yields a new element for each output."""
        return self.op.body

    def reads(self, use: Use) -> bool:
        """Whether the body looks at this operand's elements."""
        return bool(self.body.arguments[use.number].uses)

    def loop_sources(self) -> list[tuple[Use, int]]:
        """For each loop, the first operand and dimension that has the loop's extent."""
        found: dict[int, tuple[Use, int]] = {}
        for use, map in zip(self.op.uses(), self.maps, strict=True):
            for dimension, expr in enumerate(map.results):
                if isinstance(expr, Dim):
                    found.setdefault(expr.position, (use, dimension))
        return [found[loop] for loop in sorted(found)]


STRUCTURED: Interface[Callable[[Op], Structured]] = Interface("which loops it stands for")

DESTINATIONS: Interface[Callable[[Op], list[Use]]] = Interface("where its results go")
"""Destination style: on tensors, result `i` is destination `i` with new contents."""


@dataclass(frozen=True)
class IterArg:
    """A value that a loop carries: what it starts as, its name inside, and its name afterwards."""

    init: Use
    argument: BlockArgument
    result: Result


@dataclass(frozen=True)
class LoopLike:
    """A counted loop over one or more dimensions."""

    op: Op
    induction_variables: Sequence[BlockArgument]
    lower: Sequence[int | Value | None]
    upper: Sequence[int | Value | None]
    """None for a bound that is a formula."""
    steps: Sequence[int | Value]
    iter_args: Sequence[IterArg]
    parallel: bool

    def trip_counts(self) -> list[Size]:
        """How often each dimension runs, where the bounds are constants."""
        counts: list[Size] = []
        for bounds in zip(self.lower, self.upper, self.steps, strict=True):
            lower, upper, step = map(constant_int, bounds)
            if lower is None or upper is None or not step:
                counts.append(None)
            else:
                counts.append(max(0, -((lower - upper) // step)))
        return counts

    @property
    def bounds(self) -> dict[Value, tuple[int | Value, int | Value, int | Value]]:
        """The start, end and step of each induction variable that has no formula among them."""
        rows = zip(self.induction_variables, self.lower, self.upper, self.steps, strict=True)
        return {
            variable: (lower, upper, step)
            for variable, lower, upper, step in rows
            if lower is not None and upper is not None
        }


LOOP: Interface[Callable[[Op], LoopLike]] = Interface("how it loops")


def loop_of(op: Op) -> LoopLike:
    return LOOP[op](op)


def repeats(op: Op) -> bool:
    """Whether its regions may run more than once."""
    return op in LOOP or op.has(Trait.REPEATS)


def is_parallel_loop(op: Op) -> bool:
    return op in LOOP and loop_of(op).parallel


SIZES: Interface[Callable[[Op], Sequence[Value]]] = Interface("how large its result is")
"""The operands that give the result's size, one for each `?` in its type."""

VIEW: Interface[Callable[[Op, Any, Any], Type | None]] = Interface("which memref it is a view of")
"""The result's type once the source's has changed from the first type to the second; None if it has none."""

BRANCH_OPERANDS: Interface[Callable[[Op], list[list[Use]]]] = Interface("what it passes to other blocks")
"""For each successor, the operands that become its block arguments."""

EFFECTS: Interface[Callable[[Op], set[str]]] = Interface("what it does to memory")
"""Some of `read`, `write`, `allocate` and `free`. An op that is not pure and does not say may do all."""


def effects(op: Op) -> set[str]:
    """What `op`, with everything inside it, may do to memory."""
    if op.has(Trait.PURE):
        return set()
    if op in EFFECTS:
        return EFFECTS[op](op)
    if op.has(Trait.RECURSIVE_EFFECTS):
        return set().union(*(effects(inner) for block in op.blocks for inner in block.ops))
    return {"read", "write", "allocate", "free"}


def constant_int(entry: int | Value | None) -> int | None:
    """The number that `entry` is known to be."""
    if not isinstance(entry, Value):
        return entry
    op = entry.producer
    if op and op.has(Trait.CONSTANT) and isinstance(op.attrs["value"], IntAttr):
        return op.attrs["value"].value
    return None


def shape_of(value: Value) -> tuple[Size, ...]:
    """The shape of a ranked value; a scalar has no dimensions."""
    return value.type.shape if isinstance(value.type, ShapedType) else ()


def sizes_in(value: Value) -> list[int | Value | None]:
    """The size of each dimension, as far as the type or the op that made the value tells."""
    op = value.producer
    dynamic = iter(SIZES[op](op) if op and op in SIZES else ())
    return [next(dynamic, None) if size is None else size for size in shape_of(value)]


def made_by(value: Value, trait: Trait) -> bool:
    return value.producer is not None and value.producer.has(trait)


def always(answer: T) -> Callable[[Op], T]:
    """A row of a table that is the same for every op of a name."""
    return lambda op: answer
