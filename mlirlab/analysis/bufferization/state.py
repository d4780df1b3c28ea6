"""What the analysis knows: what each operand does, where contents come from, and who shares a buffer."""

from collections.abc import Callable, Iterator
from functools import cache

from mlirlab import dialects
from mlirlab.analysis.dominance import Dominance
from mlirlab.analysis.liveness import live_uses
from mlirlab.analysis.paths import Paths
from mlirlab.interfaces.bufferizable import (
    BUFFERIZABLE,
    STRUCTURED_OP,
    UNKNOWN,
    Alias,
    BufferizableOpInterface,
    Summary,
    edges_in,
)
from mlirlab.interfaces.ops import LOOP, STRUCTURED, is_parallel_loop, loop_of
from mlirlab.interfaces.options import Options
from mlirlab.ir import Block, Op, Region, Result, SymbolTables, Trait, Use, Value
from mlirlab.releases import Release

dialects.load("buffers", BUFFERIZABLE)


class Partition:
    """Sets of values that can only grow together. At first, each value is alone."""

    def __init__(self) -> None:
        self._sets: dict[Value, list[Value]] = {}

    def __getitem__(self, value: Value) -> list[Value]:
        return self._sets.setdefault(value, [value])

    def join(self, a: Value, b: Value) -> None:
        small, large = sorted((self[a], self[b]), key=len)
        if small is not large:
            large += small
            self._sets.update(dict.fromkeys(small, large))


class OneShotAnalysisState:
    """Upstream has the same name for it."""

    def __init__(self, root: Op, release: Release, options: Options) -> None:
        self.release, self.options = release, options
        self.dominance = Dominance(root)
        self.symbols = SymbolTables()
        self.summaries: dict[Op, Summary] = {}
        self.in_place: set[Use] = set()
        self.alias_sets = Partition()
        """Values that may share memory."""
        self.equivalence_sets = Partition()
        """Values that are exactly the same memory. They are known only once a function is decided."""
        self._definitions: dict[Value, list[Value]] = {}
        self._is_read: dict[Value, bool] = {}
        self._constants: dict[Value, Value | None] = {}
        self.paths = cache(Paths)
        self._edges_in = cache(edges_in)
        self._live_uses = cache(live_uses)

    # What the ops say

    def bufferizable(self, op: Op) -> BufferizableOpInterface:
        found = BUFFERIZABLE.get(op) or (STRUCTURED_OP if op in STRUCTURED else UNKNOWN)
        return UNKNOWN if found.is_boundary and not self.options.bufferize_function_boundaries else found

    def reads(self, use: Use) -> bool:
        behaviour = self.bufferizable(use.op)
        if behaviour.reads(use, self):
            return True
        return self.release.keep_unwritten_elements and behaviour.leaves_elements(use)

    def writes(self, use: Use) -> bool:
        return self.bufferizable(use.op).writes(use, self)

    def writes_in_place(self, use: Use) -> bool:
        return use in self.in_place and self.writes(use)

    def aliases(self, use: Use) -> list[Alias]:
        return self.bufferizable(use.op).aliases(use, self)

    def sources(self, value: Value) -> list[Alias]:
        return self.bufferizable(value.owner).sources(value, self)

    def incoming(self, argument: Value) -> list[Alias]:
        return self._edges_in(argument.block.region).get(argument, [])

    def is_writable(self, value: Value) -> bool:
        behaviour = self.bufferizable(value.owner)
        if self.release.see_constant_results and value.producer and behaviour.returned(value, self):
            return self.constant_behind(value) is None
        return behaviour.is_writable(value)

    # Who shares a buffer, by the decisions so far

    def place(self, use: Use) -> None:
        """Let an operand use its buffer in place."""
        self.in_place.add(use)
        for alias in self.aliases(use):
            self.alias_sets.join(use.value, alias.value)

    def sharing(self, value: Value) -> list[Value]:
        return self.alias_sets[value]

    def equivalent(self, a: Value, b: Value) -> bool:
        return self.equivalence_sets[a] is self.equivalence_sets[b]

    def is_written(self, value: Value) -> bool:
        return any(self.writes_in_place(use) for alias in self.sharing(value) for use in alias.uses)

    # Forwards: is a value ever read?

    def is_read(self, value: Value) -> bool:
        """Whether some op reads the value, directly or through views of it."""
        if value in self._is_read:
            return self._is_read[value]
        pending, came_from = [value], dict[Value, Value]()
        while pending:
            view = pending.pop()
            if self._is_read.get(view) is False:
                continue
            if view in self._is_read or any(map(self.reads, view.uses)):
                while view is not value:  # remember it for the whole way, or a long one is walked many times
                    self._is_read[view] = True
                    view = came_from[view]
                self._is_read[value] = True
                return True
            for alias in (it for use in view.uses if not self.writes(use) for it in self.aliases(use)):
                if alias.value is not value and alias.value not in came_from:
                    came_from[alias.value] = view
                    pending.append(alias.value)
        self._is_read.update(dict.fromkeys([value, *came_from], False))
        return False

    def _uses_through_views(self, value: Value) -> Iterator[Use]:
        pending, seen = [value], {value}
        while pending:
            for use in pending.pop().uses:
                yield use
                views = [] if self.writes(use) else [alias.value for alias in self.aliases(use)]
                pending += [view for view in views if view not in seen]
                seen.update(views)

    def counts_as_read(self, use: Use) -> bool:
        """A slice does not read, but if its result is read later, then the operand is needed here."""
        if self.reads(use):
            return True
        return not self.writes(use) and any(self.is_read(alias.value) for alias in self.aliases(use))

    def matters(self, read: Use) -> bool:
        """Whether anybody could tell if the read got other contents."""
        function = next(op for op in read.op.ancestors() if op.has(Trait.ISOLATED) and op is not read.op)
        return read in self._live_uses(function) or function.has(Trait.SYMBOL_TABLE)

    def leads_to_write(self, use: Use) -> bool:
        """Whether the op writes the operand, or hands it or a view of it on to an op that may."""
        views = [] if self.writes(use) else [alias.value for alias in self.aliases(use)]
        for later in (use, *(inner for view in views for inner in self._uses_through_views(view))):
            leaves_sight = later.op.has(Trait.TERMINATOR) and not self.aliases(later)
            if self.writes(later) or leaves_sight:
                return True
        return False

    # Backwards: where do a value's contents come from?

    def trace_back(
        self, value: Value, found: Callable[[Value], bool], follow: Callable[[Alias], bool] = lambda _: True
    ) -> tuple[list[Value], list[Value]]:
        """Walk from aliases to their operands. Gives the values that are `found`, and the dead ends.

        As in MLIR, a value that is reached a second time counts as a dead end.
        """
        hits, ends, seen, pending = [], [], set(), {value: None}
        while pending:
            value, _ = pending.popitem()
            if value in seen:
                ends.append(value)
            elif found(value):
                hits.append(value)
            else:
                sources = [] if self.bufferizable(value.owner) is UNKNOWN else self.sources(value)
                pending.update((alias.use.value, None) for alias in sources if follow(alias))
                if not sources:
                    ends.append(value)
            seen.add(value)
        return hits, ends

    def definitions(self, value: Value) -> list[Value]:
        """The values whose making gave `value` its contents. There are none if it is undefined."""
        if value not in self._definitions:
            self._definitions[value] = self.trace_back(value, self.is_definition)[0]
        return self._definitions[value]

    def is_definition(self, value: Value) -> bool:
        """Whether the value has new contents, as opposed to being a view of older ones or of none."""
        if not isinstance(value, Result):
            return True
        if self.bufferizable(value.op).is_undefined(value):
            return False
        sources = self.sources(value)
        if not sources or any(self.writes(alias.use) for alias in sources):
            return True

        def is_defined_inside(inner: Value) -> bool:
            is_inside = inner.producer is not value.op and value.op.contains(inner.owner)
            return is_inside and self.is_definition(inner)

        inside = (self.trace_back(alias.use.value, is_defined_inside)[0] for alias in sources)
        return bool(value.op.regions) and any(inside)

    def constant_behind(self, value: Value) -> Value | None:
        """A read-only tensor whose buffer this value may be, by way of views and of what callees return."""
        found, pending, seen = None, [value], {value}
        while pending and found is None:
            inner = pending.pop()
            behaviour = self.bufferizable(inner.owner)
            if inner in self._constants:
                found = self._constants[inner]
            elif inner.producer and not behaviour.is_writable(inner):
                found = inner
            else:
                uses = [alias.use for alias in self.sources(inner) if not self.writes(alias.use)]
                uses += behaviour.returned(inner, self) if inner.producer else []
                pending += [use.value for use in uses if use.value not in seen]
                seen.update(use.value for use in uses)
        self._constants.update(dict.fromkeys([value] if found else seen, found))
        return found

    # Regions that run more than once

    def loops_without(self, op: Op, definition: Value) -> list[Op]:
        """The loops that repeat `op`, but not the definition. The outermost comes first."""
        around_definition = set(_outwards(definition.block.region))
        loops = []
        for region in _outwards(region_of(op)):
            if (loop := region.op) is None or region in around_definition:
                break
            if self.repeats(loop):
                loops.append(loop)
        return loops[::-1]

    def repeats(self, op: Op) -> bool:
        return self.bufferizable(op).is_repetitive_region(op, self) or self.is_overlooked_loop(op)

    def is_overlooked_loop(self, op: Op) -> bool:
        """An op whose body MLIR takes to run once, although it may not: `affine.for`, for example."""
        if op in LOOP and op not in BUFFERIZABLE:
            return any(trips is None or trips > 1 for trips in loop_of(op).trip_counts())
        return op in STRUCTURED or op.name in ("tensor.generate", "tensor.pad", "gpu.launch")

    def is_straight(self, block: Block) -> bool:
        """Whether no branch of its region leads past the block, or back to it."""
        return self.paths(block.region).is_straight.get(block, False)

    def threads_around(self, region: Region | None) -> Op | None:
        """The innermost parallel loop that the region is part of."""
        for op in (outer.op for outer in _outwards(region) if outer.op):
            is_plain_parallel = is_parallel_loop(op) or op.name == "gpu.launch"
            if self.bufferizable(op).is_parallel_region(op) or (
                is_plain_parallel and self.is_overlooked_loop(op)
            ):
                return op
        return None


def region_of(op: Op) -> Region | None:
    return op.block.region if op.block else None


def branching_around(op: Op) -> list[Region]:
    """The regions around the op in which a branch can be taken."""
    return [region for region in _outwards(region_of(op)) if len(region.blocks) > 1]


def _outwards(region: Region | None) -> Iterator[Region]:
    while region:
        yield region
        region = region_of(region.op) if region.op else None
