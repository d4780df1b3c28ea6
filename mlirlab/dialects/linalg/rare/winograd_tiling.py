"""Tiling the Winograd ops: over batches, channels, filters and patches, but never inside a patch."""

from collections.abc import Sequence

from mlirlab.dialects.linalg.rare.winograd import FILTER, INPUT, OUTPUT, variant
from mlirlab.interfaces.tiling import TILING, OffsetsAndSizes, TilingInterface, extent
from mlirlab.interfaces.value_bounds import Entry, Sum
from mlirlab.ir import Builder, Op


@TILING.register(FILTER, INPUT, OUTPUT)
class WinogradTiling(TilingInterface):
    """The loops are the dimensions of the filter, or of the operand that holds the patches."""

    def __init__(self, op: Op) -> None:
        super().__init__(op)
        self.leader = op.operands[op.name == INPUT]
        self.iterators = ["parallel"] * (4 if op.name == FILTER else 6)

    def extents(self, builder: Builder) -> list[Entry]:
        return [extent(builder, self.leader, axis) for axis in range(len(self.iterators))]

    def warnings(self, tiled_loops: Sequence[int]) -> list[str]:
        inside = {1, 2} if self.op.name == FILTER else {0, 1}
        if inside & set(tiled_loops):
            return ["a patch is never cut, so each tile of it repeats all the work"]
        return []

    def operand_boxes(self, builder: Builder, loops: OffsetsAndSizes) -> list[OffsetsAndSizes | None]:
        spans: list[tuple[Entry, Entry]] = list(zip(*loops, strict=True))

        def whole(number: int, *axes: int) -> list[tuple[Entry, Entry]]:
            return [(0, extent(builder, self.op.operands[number], axis)) for axis in axes]

        if self.op.name == FILTER:
            both = [[spans[0], *whole(0, 1, 2), spans[3]], [*whole(1, 0, 1), spans[3], spans[0]]]
        else:
            patch = whole(self.op.name == INPUT, 0, 1)
            pixels = [self._pixels(builder, patch[axis][1], *spans[axis + 2]) for axis in (0, 1)]
            image = [spans[4], *pixels, spans[5]]
            both = [image, [*patch, *spans[2:]]][:: 1 if self.op.name == INPUT else -1]
        return [OffsetsAndSizes.of(operand) for operand in both]

    def _pixels(self, builder: Builder, patch: Entry, first: Entry, count: Entry) -> tuple[Entry, Entry]:
        """The rows or columns of the image that some patches stand for. Input patches overlap."""
        if patch == 1:
            return first, 1
        m, r = variant(self.op)
        overlap = r - 1 if self.op.name == INPUT else 0
        offset, size = Sum.of(first) * m, Sum.of(count) * m + overlap
        return offset.emit(builder, "offset"), size.emit(builder, "size")
