"""What an op must say about itself to be tiled, and the slices that tiles are made of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlirlab.interfaces.layouts import subview_type
from mlirlab.interfaces.ops import DESTINATIONS, shape_of, sizes_in
from mlirlab.interfaces.shapes import size_of
from mlirlab.interfaces.subsets import Slice, static
from mlirlab.interfaces.value_bounds import Entry, known
from mlirlab.ir import Builder, Interface, MemRefType, Op, Result, ShapedType, Trait, Type, Use, Value

_FARTHEST_LOOK = 16


class OffsetsAndSizes(NamedTuple):
    """A part of an op's loops, or of one of its operands."""

    offsets: Sequence[Entry]
    sizes: Sequence[Entry]

    @staticmethod
    def of(spans: Sequence[tuple[Entry, Entry]]) -> OffsetsAndSizes:
        """From the offset and size in each dimension."""
        return OffsetsAndSizes([offset for offset, _ in spans], [size for _, size in spans])

    @property
    def slice(self) -> Slice:
        return Slice(self.offsets, self.sizes, [1] * len(self.sizes))


class TilingResult(NamedTuple):
    """An op that computes only part of what the original does."""

    op: Op
    values: Sequence[Value]
    """The part of each result."""
    boxes: Sequence[OffsetsAndSizes]
    """Where in the whole result each belongs."""
    slices: dict[int, Op]
    """The slice that was cut from each operand, by operand number."""


Samples = Callable[[Sequence[Entry]], Sequence[Sequence[int]] | None]
"""Gives the numbers that some indices are in each iteration of the loops; None if they are unknown."""


class TilingInterface:
    """An op seen as loops that can be cut into tiles. A dialect fills in the methods for its ops."""

    iterators: Sequence[str]
    """`parallel` or `reduction`, for each loop."""
    may_leave_loop = False
    """Fused into an `scf.forall`, its tiles also make up its result for the ops after the loop."""

    def __init__(self, op: Op) -> None:
        self.op = op

    def extents(self, builder: Builder) -> list[Entry]:
        """How often each loop runs."""
        raise NotImplementedError

    def operand_boxes(self, builder: Builder, loops: OffsetsAndSizes) -> list[OffsetsAndSizes | None]:
        """The part of each operand that a part of the loops needs; None to pass it on whole."""
        raise NotImplementedError

    def loops_for_result(
        self, builder: Builder, number: int, part: OffsetsAndSizes
    ) -> OffsetsAndSizes | None:
        """The part of the loops that computes a part of a result; None if there is no such thing."""
        return None

    def revisits(self, number: int, loop: int) -> bool:
        """Whether two iterations of a loop can write the same element of a destination."""
        return False

    def covers(self, number: int) -> bool:
        """Whether the tiles' slices have every element of a destination between them."""
        return True

    def fills(self, number: int) -> bool:
        """Whether the loops write every element of a destination."""
        return True

    def reads(self, operand: int) -> bool:
        """Whether an operand's elements matter."""
        return all(use.number != operand for use in DESTINATIONS[self.op](self.op))

    def warnings(self, tiled_loops: Sequence[int]) -> list[str]:
        """Why cutting these loops may change the result. If it cannot be done at all, this raises."""
        return []

    def misplaced(self, loops: OffsetsAndSizes, samples: Samples) -> list[Use]:
        """The operands of which `tile` may use the wrong elements for this part of the loops."""
        return []

    def tile(self, builder: Builder, loops: OffsetsAndSizes) -> TilingResult:
        """The usual way: the same op, on slices of its operands."""
        boxes = self.operand_boxes(builder, loops)
        slices = {n: take(builder, self.op.operands[n], box.slice) for n, box in enumerate(boxes) if box}
        tiled = self.copy_on(builder, {number: slice.result for number, slice in slices.items()})
        written = [boxes[use.number] or OffsetsAndSizes((), ()) for use in DESTINATIONS[tiled](tiled)]
        return TilingResult(tiled, tiled.results, written[: len(tiled.results)], slices)

    def copy_on(self, builder: Builder, operands: dict[int, Value]) -> Op:
        copy = builder.insert(self.op.clone())
        for number, value in operands.items():
            copy.use(number).set(value)
        for result, destination in zip(copy.results, DESTINATIONS[copy](copy), strict=False):
            result.type, result.name, result.span = destination.value.type, tile_name(result), None
        return copy


TILING: Interface[Callable[[Op], TilingInterface]] = Interface("how it is tiled")


def stem(value: Value, otherwise: str) -> str:
    """A value's name, if it says something."""
    name = (value.name or "").partition("#")[0]
    return otherwise if not name or name[0].isdigit() else name


def tile_name(value: Value) -> str:
    return f"{stem(value, '').removesuffix('_tile')}_tile".lstrip("_")


def take(builder: Builder, whole: Value, window: Slice, type: Type | None = None) -> Op:
    """A slice of a tensor, or a view of a memref."""
    assert isinstance(whole.type, ShapedType)
    if isinstance(whole.type, MemRefType):
        if whole.type.strided is None:
            raise builder.block.owner.error(f"has an operand of {whole.type}, whose layout cannot be cut")
        name, type = "memref.subview", subview_type(whole.type, window)
    else:
        name, type = "tensor.extract_slice", type or whole.type.with_shape(static(window.sizes))
    return builder.create(name, [type], source=whole, name=tile_name(whole), **window._asdict())


def cast(builder: Builder, value: Value, type: Type) -> Value:
    if value.type == type:
        return value
    name = "memref.cast" if isinstance(type, MemRefType) else "tensor.cast"
    return builder.create(name, [type], source=value, name="cast").result


def extent(builder: Builder, value: Value, dimension: int) -> Entry:
    """The size of a dimension, asked of the oldest value that has it, so that a producer can go away."""
    for _ in range(_FARTHEST_LOOK):
        shape = shape_of(value)
        if shape[dimension] is not None or not isinstance(value, Result):
            break
        op = value.op
        if (size := sizes_in(value)[dimension]) is not None:
            return known(size)
        if op in DESTINATIONS:
            value = DESTINATIONS[op](op)[value.index].value
        elif op.has(Trait.CAST) and isinstance(op.operands[0].type, ShapedType):
            value = op.operands[0]
        else:
            break
    return size_of(builder, value, dimension)
