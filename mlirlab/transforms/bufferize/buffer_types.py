"""The memref type of each tensor. The layout is known for a new buffer, and follows from there."""

from collections.abc import Iterator, Sequence

from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.analysis.dominance import in_running_order
from mlirlab.ir import (
    Error,
    MemRefType,
    Op,
    StridedLayout,
    TensorType,
    Type,
    UnrankedType,
    Value,
    element_type,
    is_tensor,
)


class InferredTypes(dict[Value, Type]):
    """A loop's type depends on what it yields, so the types are computed again until none changes."""

    def __init__(self, root: Op, state: OneShotAnalysisState) -> None:
        super().__init__()
        self.state = state
        tensors = [value for value in _definitions_first(root) if is_tensor(value.type)]
        self._settle(tensors)
        if unreached := [value for value in tensors if value not in self]:  # on a cycle with no way in
            self.update((value, self.dynamic(value)) for value in unreached)
            self._settle(tensors)

    def _settle(self, tensors: Sequence[Value]) -> None:
        changed, widened = True, set()
        while changed:
            changed = False
            for value in tensors:
                type = self.state.bufferizable(value.owner).buffer_type(value, self)
                if type is None or type == self.get(value) or value in widened:
                    continue
                if value in self and value.owner.regions:  # it has had two layouts, so give up on knowing it
                    type = self.dynamic(value, getattr(type, "space", None))
                    widened.add(value)
                self[value], changed = type, True

    def fresh(self, value: Value, space: str | None = None) -> Type:
        """The type of a new allocation: row-major."""
        if isinstance(value.type, TensorType):
            return MemRefType(value.type.shape, value.type.element, None, space)
        return UnrankedType("memref", element_type(value.type), space)

    def dynamic(self, value: Value, space: str | None = None) -> Type:
        """The type that fits any buffer of this shape."""
        if isinstance(value.type, TensorType):
            layout = StridedLayout((None,) * value.type.rank, None)
            return MemRefType(value.type.shape, value.type.element, layout, space)
        return self.fresh(value, space)

    def unknown(self, value: Value) -> Type:
        identity = self.state.options.unknown_type_conversion == "identity-layout-map"
        return self.fresh(value) if identity else self.dynamic(value)

    def space(self, value: Value) -> str | None:
        return getattr(self.get(value), "space", None)

    def join(self, value: Value, sources: Sequence[Value]) -> Type | None:
        """A type for `value` that fits each of the sources whose type is known so far."""
        known = [source for source in sources if source in self]
        if len({self.space(source) for source in known}) > 1:
            raise Error("inconsistent memory spaces: this value may be a buffer in either", value.span)
        if len({self[source] for source in known}) > 1:
            return self.dynamic(value, self.space(known[0]))
        return self[known[0]] if known else None


def _definitions_first(op: Op) -> Iterator[Value]:
    """In this order, one round takes a type along a whole row of blocks."""
    for region in op.regions:
        for block in in_running_order(region):
            yield from block.arguments
            for inner in block.ops:
                yield from inner.results
                if inner.regions:
                    yield from _definitions_first(inner)
