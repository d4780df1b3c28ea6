"""How an op behaves once its tensors are buffers: what it reads, writes and aliases, and what it becomes.

Each dialect's `buffers.py` gives its ops a `Behaviour`. Upstream, this is `BufferizableOpInterface`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from mlirlab.dialects.interfaces import DESTINATIONS, LOOP
from mlirlab.dialects.shapes import dynamic_sizes
from mlirlab.dialects.slices import Slice
from mlirlab.ir import Builder, FunctionType, Interface, Op, Result, Type, Use, Value, is_tensor

if TYPE_CHECKING:
    from mlirlab.analysis.bufferization.facts import Facts
    from mlirlab.transforms.bufferize.rewriter import Rewriter
    from mlirlab.transforms.bufferize.types import BufferTypes

IN_PLACE = "__inplace_operands_attr__"
"""Under `test-analysis-only`, this attribute has `true`, `false` or `none` for each operand."""


@dataclass(frozen=True)
class Alias:
    """If `use` is in place, `value` lives in the same buffer as it."""

    use: Use
    value: Value
    equivalent: bool = True
    """The two are the very same elements; a slice is an alias, but not an equivalent one."""
    definite: bool = True
    """It is always so; the result of a branch only may be the tensor that one side yields."""


class Subset(NamedTuple):
    """Some elements of `whole`; all of them if there is no `window`."""

    whole: Value
    window: Slice | None


class Insertion(NamedTuple):
    """An op that writes `source` over a `window` of `dest`, and leaves the rest."""

    source: Use
    dest: Use
    window: Slice | None


class Behaviour:
    """The answers for an op that only reads its tensors. A subclass overrides what differs."""

    always_in_place = False
    """No operand may be copied, as in a yield."""
    is_boundary = False
    """The op only takes part under `bufferize-function-boundaries`."""
    exclusive_regions = False
    """At most one of its regions runs."""

    # Questions of the analysis

    def check(self, op: Op) -> None:
        """Raise an error if the analysis cannot handle the op as it is written."""

    def reads(self, use: Use, facts: Facts) -> bool:
        return True

    def writes(self, use: Use, facts: Facts) -> bool:
        return False

    def aliases(self, use: Use, facts: Facts) -> list[Alias]:
        return []

    def sources(self, value: Value, facts: Facts) -> list[Alias]:
        """The other way round: the operands whose buffer a result or block argument may live in."""
        return [
            alias
            for use in tensor_uses(value.owner)
            for alias in self.aliases(use, facts)
            if alias.value is value
        ]

    def unseen_sources(self, value: Value, facts: Facts) -> list[Use]:
        """Yields and returns that may hand the value their buffer, unknown to the analysis."""
        return []

    def is_undefined(self, result: Result) -> bool:
        """Whether the result has no contents yet."""
        return False

    def is_writable(self, value: Value) -> bool:
        return isinstance(value, Result)

    def is_elementwise(self, read: Use, write: Use) -> bool:
        """Whether each element is read before the element at the same position is written."""
        return False

    def extraction(self, op: Op) -> Subset | None:
        return None

    def insertion(self, op: Op) -> Insertion | None:
        return None

    def repeats(self, op: Op, facts: Facts) -> bool:
        """Whether its regions may run more than once."""
        return False

    def has_threads(self, op: Op) -> bool:
        """Whether its region runs several times at once."""
        return False

    def carried(self, op: Op) -> Iterable[tuple[Use, Value | None]]:
        """Each tensor handed to the next iteration, with the block argument that it should be."""
        return ()

    def entries(self, op: Op) -> Iterable[tuple[Value, Value]]:
        """For a loop: each tensor block argument, with the result whose buffer it starts in."""
        carried = LOOP[op](op).carried if op in LOOP else ()
        return [(one.argument, one.result) for one in carried if is_tensor(one.argument.type)]

    def extra_copies(self, op: Op, facts: Facts) -> Iterable[Use]:
        """Uses that need a copy so that what `aliases` says is true."""
        return ()

    def copy_before(self, use: Use) -> Op | None:
        """The op in front of which a copy of this operand goes; None if it is never copied."""
        return use.op

    # The rewrite

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        """By default, what the value's sources agree on. A value without sources is a new buffer."""
        sources = [alias.use.value for alias in self.sources(value, types.facts)]
        return types.join(value, sources) if sources else types.fresh(value)

    def sizes(self, value: Value, builder: Builder) -> Sequence[Value]:
        """One for each `?`. An op that allocates avoids asking its result, as that would keep it alive."""
        return dynamic_sizes(builder, value)

    def signature(self, op: Op, types: BufferTypes) -> FunctionType | None:
        """For a function: its type on buffers."""
        return None

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        """Make `op` work on buffers. Its operands are buffers already. By default only types change."""
        rewriter.retype(op)

    def finish(self, op: Op) -> None:
        """Called once everything inside the op has been rewritten."""


class Destination(Behaviour):
    """An op in destination style: it writes its destinations, and each result is one of them."""

    def writes(self, use: Use, facts: Facts) -> bool:
        return use in DESTINATIONS[use.op](use.op)

    def aliases(self, use: Use, facts: Facts) -> list[Alias]:
        pairs = zip(DESTINATIONS[use.op](use.op), use.op.results, strict=False)
        return [Alias(use, result) for destination, result in pairs if destination == use]

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        drop_results(op, [use.value for use in DESTINATIONS[op](op)])


class View(Behaviour):
    """An op whose result is its operand, seen in another way. It touches no memory."""

    def reads(self, use: Use, facts: Facts) -> bool:
        return False

    def aliases(self, use: Use, facts: Facts) -> list[Alias]:
        return [Alias(use, use.op.result)]


class Unknown(Behaviour):
    """The worst that an op could do: read and write all its tensors, and return any of them."""

    def writes(self, use: Use, facts: Facts) -> bool:
        return True

    def aliases(self, use: Use, facts: Facts) -> list[Alias]:
        entries = [
            argument
            for region in use.op.regions
            for block in region.blocks[:1]
            for argument in block.arguments
        ]
        return [
            Alias(use, value, False, False) for value in (*use.op.results, *entries) if is_tensor(value.type)
        ]

    def is_writable(self, value: Value) -> bool:
        return False

    def copy_before(self, use: Use) -> Op | None:
        return None

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        return types.unknown(value)

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        rewriter.keep_on_tensors(op)


UNKNOWN = Unknown()
BUFFERS: Interface[Behaviour] = Interface("how it behaves on buffers")
B = TypeVar("B", bound=type[Behaviour])


def behaviour(*names: str) -> Callable[[B], B]:
    """A class decorator that gives these ops their behaviour."""

    def register(cls: B) -> B:
        BUFFERS.register(*names)(cls())
        return cls

    return register


def tensor_uses(op: Op) -> list[Use]:
    return [Use(op, number) for number, value in enumerate(op.operands) if is_tensor(value.type)]


def tensors_of(op: Op) -> list[Value]:
    """The tensors that an op defines: its results, and the arguments of its blocks."""
    return [value for value in op.defined_values() if is_tensor(value.type)]


def drop_results(op: Op, buffers: Sequence[Value]) -> None:
    """The op now works on `buffers`, so those stand for its results."""
    for result, buffer in zip(op.results, buffers, strict=False):
        result.replace_uses(buffer)
    op.results = []
