"""Tiling `linalg.pack` and `linalg.unpack`. The loops of each run over its result; a block is never cut."""

from mlirlab.dialects.linalg.rare.pack import Packing
from mlirlab.interfaces.ops import constant_int
from mlirlab.interfaces.subsets import static
from mlirlab.interfaces.tiling import (
    TILING,
    OffsetsAndSizes,
    Samples,
    TilingInterface,
    TilingResult,
    extent,
    take,
)
from mlirlab.interfaces.value_bounds import Entry, Sum, formulas, known, minimum
from mlirlab.ir import Builder, Op, TensorType, Use, Value, element_type


class _PackingTiling(TilingInterface):
    def __init__(self, op: Op) -> None:
        super().__init__(op)
        self.packing = Packing.of(op)
        self.iterators = ["parallel"] * len(self.packing.order)

    def extents(self, builder: Builder) -> list[Entry]:
        return [extent(builder, self.op.operands[1], axis) for axis in range(len(self.iterators))]

    def whole_blocks(self, outer: OffsetsAndSizes) -> OffsetsAndSizes:
        blocks = self.packing.blocks.values()
        return OffsetsAndSizes([*outer.offsets, *(0 for _ in blocks)], [*outer.sizes, *blocks])


@TILING.register("linalg.pack")
class PackTiling(_PackingTiling):
    """A tile is some whole blocks."""

    def operand_boxes(self, builder: Builder, loops: OffsetsAndSizes) -> list[OffsetsAndSizes | None]:
        offsets, sizes = [], []
        for axis in range(len(self.iterators)):
            loop, block = self.packing.order.index(axis), self.packing.blocks.get(axis, 1)
            offset, size = Sum.of(loops.offsets[loop]) * block, Sum.of(loops.sizes[loop]) * block
            limits = [size]
            if self.op.group("padding_value"):
                limits.append(Sum.of(extent(builder, self.packing.plain, axis)) - offset)
            offsets.append(offset.emit(builder, "offset"))
            sizes.append(minimum(builder, limits, "size"))
        return [OffsetsAndSizes(offsets, sizes), self.whole_blocks(loops)]

    def loops_for_result(
        self, builder: Builder, number: int, part: OffsetsAndSizes
    ) -> OffsetsAndSizes | None:
        rank = len(self.iterators)
        outer = OffsetsAndSizes(part.offsets[:rank], part.sizes[:rank])
        return outer if self.whole_blocks(outer).slice.same_as(part.slice) else None


@TILING.register("linalg.unpack")
class UnpackTiling(_PackingTiling):
    """A tile of the result may start and end in the middle of a block."""

    def loops_for_result(
        self, builder: Builder, number: int, part: OffsetsAndSizes
    ) -> OffsetsAndSizes | None:
        return part

    def misplaced(self, loops: OffsetsAndSizes, samples: Samples) -> list[Use]:
        """A tile that is as long as some blocks is taken to start where a block does."""
        for axis, block in self.packing.blocks.items():
            if (
                _keeps_to_blocks(loops.sizes[axis], block)
                and (Sum.of(loops.offsets[axis]) % block).number != 0
            ):
                rows = samples([loops.offsets[axis], block])
                if rows is None or any(offset % length for offset, length in rows):
                    return [self.op.use(0)]
        return []

    def tile(self, builder: Builder, loops: OffsetsAndSizes) -> TilingResult:
        """Unpack every block that the tile touches. If that is more than the tile, cut the tile out of it."""
        firsts, counts, skipped, covered, aligned = [], [], [], [], True
        for axis, (offset, size) in enumerate(zip(*loops, strict=True)):
            start, block = Sum.of(offset), self.packing.blocks.get(axis, 1)
            if axis not in self.packing.blocks or _keeps_to_blocks(size, block):
                count, skip, length = Sum.of(size).ceildiv(block), Sum(0), Sum.of(size)
            else:
                count, skip = (start + size - 1) // block - start // block + 1, start % block
                length, aligned = count * block, False
            firsts.append((start // block).emit(builder, "first_block"))
            counts.append(count.emit(builder, "blocks"))
            skipped.append(skip.emit(builder, "skip"))
            covered.append(length.emit(builder, "size"))
        outer = OffsetsAndSizes.of([(firsts[axis], counts[axis]) for axis in self.packing.order])
        source = take(builder, self.packing.packed, self.whole_blocks(outer).slice)
        if aligned:
            dest = take(builder, self.packing.plain, loops.slice)
            tiled = self.copy_on(builder, {0: source.result, 1: dest.result})
            return TilingResult(tiled, tiled.results, [loops], {0: source, 1: dest})
        type = TensorType(tuple(static(covered)), element_type(self.op.result.type))
        sizes = [size for size in covered if isinstance(size, Value)]
        spare = builder.create("tensor.empty", [type], dynamicSizes=sizes, name="spare")
        tiled = self.copy_on(builder, {0: source.result, 1: spare.result})
        part = take(builder, tiled.result, OffsetsAndSizes(skipped, loops.sizes).slice)
        return TilingResult(tiled, part.results, [loops], {0: source})


def _keeps_to_blocks(size: Entry, block: Entry) -> bool:
    """Whether full tiles are a whole number of blocks. The size of a last, partial tile is a minimum."""
    bounds = [constant_int(size)]
    if isinstance(size, Value) and size.producer and size.producer.name == "affine.min":
        bounds = [formula.number for formula in formulas(size.producer)]
    full, length = min((bound for bound in bounds if bound is not None), default=None), known(block)
    return full is not None and isinstance(length, int) and full % length == 0
