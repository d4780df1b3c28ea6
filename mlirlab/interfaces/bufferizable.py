"""How an op behaves once its tensors are buffers: what it reads, writes and aliases, and what it becomes.

Each dialect's `buffers.py` gives its ops a `BufferizableOpInterface`, as upstream does.
The three protocols say what the analysis and the rewrite offer to an op in return.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from mlirlab.interfaces.ops import BRANCH_OPERANDS, DESTINATIONS, LOOP, STRUCTURED, loop_of, shape_of
from mlirlab.interfaces.options import Options
from mlirlab.interfaces.shapes import dynamic_sizes
from mlirlab.interfaces.subsets import INSERTION, Slice
from mlirlab.ir import (
    Attribute,
    Builder,
    Dim,
    FunctionType,
    Interface,
    Op,
    Region,
    Result,
    SymbolTables,
    Type,
    Use,
    Value,
    is_tensor,
)
from mlirlab.releases import Release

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


@dataclass(frozen=True)
class Summary:
    """What a function does with its tensor arguments, by their numbers."""

    access: dict[int, str]
    """`none`, `read`, `write` or `read-write`."""
    returned: dict[int, list[int]]
    """The results that may alias each argument."""
    equivalent: dict[int, int]
    """From a result to the argument that it always is."""


class AnalysisState(Protocol):
    """What an op may ask of the analysis. Upstream: AnalysisState."""

    release: Release
    options: Options
    symbols: SymbolTables
    summaries: dict[Op, Summary]

    def aliases(self, use: Use) -> list[Alias]: ...
    def sources(self, value: Value) -> list[Alias]: ...
    def incoming(self, argument: Value) -> list[Alias]: ...
    def is_read(self, value: Value) -> bool: ...
    def is_written(self, value: Value) -> bool: ...
    def sharing(self, value: Value) -> list[Value]: ...
    def equivalent(self, a: Value, b: Value) -> bool: ...


class BufferTypes(Protocol):
    """The memref type of each tensor, as far as it is known yet."""

    @property
    def state(self) -> AnalysisState: ...
    def get(self, value: Value, /) -> Type | None: ...
    def __getitem__(self, value: Value, /) -> Type: ...
    def fresh(self, value: Value, space: str | None = None) -> Type: ...
    def dynamic(self, value: Value, space: str | None = None) -> Type: ...
    def unknown(self, value: Value) -> Type: ...
    def space(self, value: Value) -> str | None: ...
    def join(self, value: Value, sources: Sequence[Value]) -> Type | None: ...


class Rewriter(Protocol):
    """What an op rewrites itself with. `transforms/bufferize/rewriter.py` says what each does."""

    builder: Builder
    signatures: dict[Op, FunctionType]

    @property
    def types(self) -> BufferTypes: ...
    def retype(self, op: Op) -> None: ...
    def replace(self, op: Op, *buffers: Value) -> None: ...
    def allocate(self, type: Type, sizes: Sequence[Value]) -> Value: ...
    def copy(self, source: Value, target: Value, why: str = "") -> None: ...
    def convert(self, use: Use, type: Type) -> None: ...
    def repack(self, use: Use, type: Type) -> None: ...
    def constant(self, value: Attribute, type: Type) -> Value: ...
    def keep_on_tensors(self, op: Op) -> None: ...


class Insertion(NamedTuple):
    """An op that writes `source` over a `window` of `dest`, or over all of it, and leaves the rest."""

    source: Use
    dest: Use
    window: Slice | None


class BufferizableOpInterface:
    """The answers for an op that only reads its tensors. A subclass overrides what differs."""

    always_in_place = False
    """No operand may be copied, as in a yield."""
    is_boundary = False
    """The op only takes part under `bufferize-function-boundaries`."""
    exclusive_regions = False
    """At most one of its regions runs."""
    holds_buffers = False
    """Other ops run inside it, as in a loop or a call, and take the buffers that it writes for their own."""

    # Questions of the analysis

    def check(self, op: Op) -> None:
        """Raise an error if the analysis cannot handle the op as it is written."""

    def reads(self, use: Use, state: AnalysisState) -> bool:
        return True

    def writes(self, use: Use, state: AnalysisState) -> bool:
        return False

    def leaves_elements(self, use: Use) -> bool:
        """Whether a write may leave some old elements, although MLIR does not count it as a read."""
        return False

    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        return []

    def sources(self, value: Value, state: AnalysisState) -> list[Alias]:
        """The other way round: the operands whose buffer a result or block argument may live in."""
        aliases = (alias for use in tensor_uses(value.owner) for alias in self.aliases(use, state))
        return [alias for alias in aliases if alias.value is value]

    def returned(self, result: Value, state: AnalysisState) -> list[Use]:
        """For a call: the operands of the callee's returns that become this result."""
        return []

    def receivers(self, use: Use) -> list[Value]:
        """For the terminator of a loop's region: the values that get this operand's buffer."""
        return []

    def is_undefined(self, result: Result) -> bool:
        """Whether the result has no contents yet."""
        return False

    def is_writable(self, value: Value) -> bool:
        return isinstance(value, Result)

    def is_elementwise(self, read: Use, write: Use) -> bool:
        """Whether each element is read before the element at the same position is written."""
        return False

    def insertion(self, op: Op) -> Insertion | None:
        """An op that is no slice op may count as one here, such as a copy."""
        if op in INSERTION:
            return Insertion(op.use(0), op.use(1), INSERTION[op](op))
        return None

    def is_repetitive_region(self, op: Op, state: AnalysisState) -> bool:
        """Whether its regions may run more than once."""
        return False

    def is_parallel_region(self, op: Op) -> bool:
        """Whether its region runs several times at once."""
        return False

    def yielded(self, op: Op) -> Iterable[tuple[Use, Value | None]]:
        """Each tensor handed to the next iteration, with the block argument that it should be."""
        return ()

    def entries(self, op: Op) -> Iterable[tuple[Value, Value]]:
        """For a loop: each tensor block argument, with the result whose buffer it starts in."""
        if op not in LOOP:
            return []
        return [(one.argument, one.result) for one in loop_of(op).iter_args if is_tensor(one.argument.type)]

    def extra_copies(self, op: Op, state: AnalysisState) -> Iterable[Use]:
        """Uses that need a copy so that what `aliases` says is true."""
        return ()

    def copy_before(self, use: Use) -> Op | None:
        """The op in front of which a copy of this operand goes; None if it is never copied."""
        return use.op

    # The rewrite

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        """By default, what the value's sources agree on. A value without sources is a new buffer."""
        sources = [alias.use.value for alias in self.sources(value, types.state)]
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


class Destination(BufferizableOpInterface):
    """An op in destination style: it writes its destinations, and each result is one of them."""

    def writes(self, use: Use, state: AnalysisState) -> bool:
        return use in DESTINATIONS[use.op](use.op)

    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        pairs = zip(DESTINATIONS[use.op](use.op), use.op.results, strict=False)
        return [Alias(use, result) for destination, result in pairs if destination == use]

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        drop_results(op, [use.value for use in DESTINATIONS[op](op)])


class StructuredOp(Destination):
    """The behaviour of every op in `STRUCTURED`, including those that are added later."""

    def reads(self, use: Use, state: AnalysisState) -> bool:
        return bool(use.op.body.arguments[use.number].uses)

    def sources(self, value: Value, state: AnalysisState) -> list[Alias]:
        """As by default, but without asking every operand."""
        op = value.owner
        pairs = zip(DESTINATIONS[op](op), op.results, strict=False)
        return [Alias(destination, result) for destination, result in pairs if result is value]

    def leaves_elements(self, use: Use) -> bool:
        """All are written if each dimension has a loop to itself, or has only one element."""
        nest = STRUCTURED[use.op](use.op)
        pairs = zip(nest.maps[use.number].results, shape_of(use.value), strict=True)
        indices = [index for index, size in pairs if size != 1]
        covers = all(isinstance(index, Dim) for index in indices) and len(set(indices)) == len(indices)
        return use in nest.outputs and not covers

    def is_elementwise(self, read: Use, write: Use) -> bool:
        nest = STRUCTURED[read.op](read.op)
        maps = nest.maps[read.number], nest.maps[write.number]
        return "reduction" not in nest.iterators and all(map.is_identity for map in maps)


class View(BufferizableOpInterface):
    """An op whose result is its operand, seen in another way. It touches no memory."""

    def reads(self, use: Use, state: AnalysisState) -> bool:
        return False

    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        return [Alias(use, use.op.result)]


class Unknown(BufferizableOpInterface):
    """The worst that an op could do: read and write all its tensors, and return any of them."""

    def writes(self, use: Use, state: AnalysisState) -> bool:
        return True

    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        entries = [region.blocks[0] for region in use.op.regions if region.blocks]
        values = [*use.op.results, *(argument for block in entries for argument in block.arguments)]
        return [Alias(use, value, False, False) for value in values if is_tensor(value.type)]

    def is_writable(self, value: Value) -> bool:
        return False

    def copy_before(self, use: Use) -> Op | None:
        return None

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        return types.unknown(value)

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        rewriter.keep_on_tensors(op)


UNKNOWN, STRUCTURED_OP = Unknown(), StructuredOp()
BUFFERIZABLE: Interface[BufferizableOpInterface] = Interface("how it behaves on buffers")
B = TypeVar("B", bound=type[BufferizableOpInterface])


def bufferizable(*names: str) -> Callable[[B], B]:
    """A class decorator that gives these ops their behaviour."""

    def register(cls: B) -> B:
        BUFFERIZABLE.register(*names)(cls())
        return cls

    return register


def tensor_uses(op: Op) -> list[Use]:
    return [Use(op, number) for number, value in enumerate(op.operands) if is_tensor(value.type)]


def has_tensors(op: Op) -> bool:
    for value in op.operands:
        if is_tensor(value.type):
            return True
    return bool(tensors_of(op))


def tensors_of(op: Op) -> list[Value]:
    """The tensors that an op defines: its results, and the arguments of its blocks."""
    return [value for value in (op.defined_values() if op.regions else op.results) if is_tensor(value.type)]


def drop_results(op: Op, buffers: Sequence[Value]) -> None:
    """The op now works on `buffers`, so those stand for its results."""
    for result, buffer in zip(op.results, buffers, strict=False):
        result.replace_uses(buffer)
    op.results = []


def branch_edges(op: Op) -> list[Alias]:
    """From each operand of a branch to the block argument that it feeds."""
    if op not in BRANCH_OPERANDS:
        return []
    targets = zip(op.successors, BRANCH_OPERANDS[op](op), strict=True)
    pairs = (pair for block, uses in targets for pair in zip(uses, block.arguments, strict=True))
    return [Alias(use, argument, definite=False) for use, argument in pairs]


def edges_in(region: Region) -> dict[Value, list[Alias]]:
    """What the branches of a region pass to each block argument."""
    edges: dict[Value, list[Alias]] = {}
    for block in region.blocks:
        for edge in branch_edges(block.terminator):
            edges.setdefault(edge.value, []).append(edge)
    return edges
