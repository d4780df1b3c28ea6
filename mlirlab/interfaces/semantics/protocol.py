"""How an op says what it computes, and what it may ask of the thread that runs it.

A meaning is a function `(op, thread, *operands) -> results`. One that runs a region is a generator,
because the thread may have to stop in the middle and let another take its turn.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

from mlirlab.interfaces.semantics.memory import MemRef, ThreadId
from mlirlab.interfaces.semantics.numbers import Array, dtype_of
from mlirlab.interfaces.semantics.values import Tensor, Undefined
from mlirlab.ir import Block, Interface, Op, Region, SymbolRef, Type, Value, element_type, is_memref

Values = Sequence[Any]
Run = Callable[..., Any]
F = TypeVar("F", bound=Run)


class Pause(NamedTuple):
    """A thread's request: "my next op touches memory, so let whoever is next go first"."""

    op: Op


class Barrier(NamedTuple):
    """A thread's request: "wake me when all threads of my block are here"."""

    op: Op


class Fork(NamedTuple):
    """A thread's request: "run `body` in a new thread for each point, and wake me when all are done"."""

    op: Op
    kind: str
    points: Sequence[tuple[int, ...]]
    body: Callable[[Thread, tuple[int, ...]], Running]


Running = Generator[Pause | Barrier | Fork, None, Values]


class Jump(NamedTuple):
    """What a branch gives in place of results."""

    block: Block
    arguments: Values


class Thread(Protocol):
    """The interpreter, as a meaning sees it."""

    id: ThreadId
    values: dict[Value, Any]
    iteration: tuple[tuple[Op, tuple[int, ...]], ...]
    """The loops that it is inside, each with its counters."""
    gpu: dict[str, tuple[int, ...]]
    """In a kernel: `thread_id`, `block_id`, `block_dim` and `grid_dim`."""
    shared_outs: dict[Op, MemRef]
    """For each insert that ends a parallel loop's body, the result that it goes into."""
    loop_indices: Values
    """In the body of a linalg op: what `linalg.index` gives."""

    @property
    def reference_only(self) -> bool:
        """Whether linalg ops must run element by element."""

    def run_region(self, region: Region, arguments: Values) -> Running:
        """Run a region, and give the operands of the op that ends it."""

    def run_at_once(self, ops: Block | Sequence[Op]) -> Values:
        """Run ops with no other thread in between, and give what the last one gives."""

    def call(self, function: Op, arguments: Values) -> Running:
        """Run a function's body."""

    def call_outside(self, op: Op, function: Op, arguments: Values) -> Values:
        """The results of the call `op` of a function that has no body."""

    def lookup(self, user: Op, reference: SymbolRef) -> Op:
        """The op that a symbol names."""

    def allocate(self, op: Op, value: Value, kind: str, contents: Tensor) -> MemRef:
        """A new buffer for `value`, laid out as its type says."""

    def global_buffer(self, op: Op, contents: Callable[[], Tensor]) -> MemRef:
        """The one buffer of a global, made at its first use."""

    def touch(self, op: Op, memref: MemRef, writes: bool, addresses: int | Array | None = None) -> None:
        """Announce an access to all of `memref`, or to some addresses in its buffer."""

    def mark(self, op: Op, poison: str | None = None) -> int:
        """The mark for elements that `op` leaves undefined."""

    def used(self, op: Op, mark: int, only_read: bool = False) -> int:
        """What a mark becomes when `op` computes with its element, or only reads it."""

    def spend(self, elements: int) -> None:
        """Count work on whole arrays towards the limit on steps."""

    def print(self, text: str) -> None:
        """Add to the program's output."""


def on_memrefs(op: Op) -> bool:
    return any(is_memref(operand.type) for operand in op.operands)


@dataclass(frozen=True)
class Meaning:
    """What an op computes."""

    prepare: Callable[[Op], Run]
    """Looks at the op once, and gives the function `(thread, *operands) -> results` that runs it."""
    suspends: bool = False
    """That function is a generator."""
    elementwise: bool = False
    """It also takes whole arrays in place of scalars, so a linalg body that has it can run at once."""
    touches_memory: Callable[[Op], bool] = lambda op: False
    """Other threads may run between the previous such op and this one."""


MEANING: Interface[Meaning] = Interface("what it computes")


def runs(*names: str, **traits: Any) -> Callable[[F], F]:
    """A decorator for a meaning `(op, thread, *operands) -> results`."""

    def register(function: F) -> F:
        suspends = inspect.isgeneratorfunction(function)
        MEANING.register(*names)(Meaning(lambda op: partial(function, op), suspends, **traits))
        return function

    return register


def prepares(*names: str, **traits: Any) -> Callable[[F], F]:
    """A decorator for a meaning that reads the op's attributes once, and not at each run."""

    def register(function: F) -> F:
        MEANING.register(*names)(Meaning(function, **traits))
        return function

    return register


def pass_on(op: Op, thread: Thread, *operands: Any) -> Values:
    """The meaning of most terminators: the op around them gets their operands."""
    return operands


def unwritten(op: Op, thread: Thread, type: Type, sizes: Values = ()) -> Tensor:
    """Contents for which `op` makes room, and which it leaves undefined."""
    return Tensor.filled(Undefined(thread.mark(op)), type, sizes)


def read(op: Op, thread: Thread, source: Tensor | MemRef) -> Tensor:
    """The present contents of a tensor or a memref."""
    if isinstance(source, Tensor):
        return source
    thread.touch(op, source, writes=False)
    return source.live.map(lambda array: array.copy())


def read_all(op: Op, thread: Thread, operands: Values, types: Sequence[Type]) -> list[Tensor]:
    """A scalar becomes a tensor of rank 0."""
    return [
        read(op, thread, each) if isinstance(each, MemRef) else Tensor.of(each, dtype_of(element_type(type)))
        for each, type in zip(operands, types, strict=True)
    ]


def write(op: Op, thread: Thread, target: MemRef, contents: Tensor) -> None:
    thread.touch(op, target, writes=True)
    target.live.assign(..., contents)
