"""A program as a figure lists it: each op in its own form, without its types.

Indentation takes the place of a region's braces, and a scalar constant is written where it is used.
"""

from collections.abc import Iterator

from mlirlab.ir import FloatAttr, IntAttr, Op, Region, Trait
from mlirlab.syntax.forms import FORMS
from mlirlab.syntax.printer import Printer

WIDTH = 72
"""An op that is usually printed on several lines gets only one, as long as that is no wider than this."""

_REGION = "\0"  # a string attribute prints this character as `\00`, so no op's text has it


class BriefPrinter(Printer):
    """`op` gives an op's own words, with a placeholder for each region that its form prints."""

    is_brief = True

    def __init__(self, root: Op) -> None:
        super().__init__(root)
        self._regions: list[tuple[Region, bool]] = []

    def region(self, region: Region, header: bool = False, elide: str = "") -> str:
        self._regions.append((region, header))
        return _REGION

    def _start(self, op: Op) -> None:
        around = FORMS.get(op.parent) if op.parent else None
        self._regions, self.dialect = [], around.default_dialect if around else ""

    def heading(self, op: Op) -> str:
        """The op up to its first region, on one line."""
        self._start(op)
        return " ".join(part.strip() for part in self.op(op).partition(_REGION)[0].split("\n"))

    def write_constants_at_uses(self, root: Op) -> None:
        for op in root.walk():
            if _is_scalar_constant(op):
                self.names[op.result] = _literal(op.attrs["value"])

    def lines_of_region(
        self, region: Region, header: bool = False, indent: str = ""
    ) -> Iterator[tuple[str, Op]]:
        """Each line with its op. A block's label belongs to the op that holds the block."""
        for number, block in enumerate(region.blocks):
            if number or (header and block.arguments):
                arguments = self.arguments(block.arguments) if block.arguments else ""
                yield f"{indent[2:]}{self.names[block]}{arguments}:", block.owner
            for op in block.ops:
                only_ends = len(region.blocks) == 1 and _only_ends_its_block(op)
                if not only_ends and not _is_scalar_constant(op):
                    yield from self.lines_of_op(op, indent)

    def lines_of_op(self, op: Op, indent: str) -> Iterator[tuple[str, Op]]:
        self._start(op)
        texts = self.op(op).split(_REGION)
        for text, inside in zip(texts, [*self._regions, None], strict=True):
            for line in _joined(text.strip().split("\n")):
                yield indent + line, op
            if inside:
                yield from self.lines_of_region(*inside, indent + "  ")


def _is_scalar_constant(op: Op) -> bool:
    return op.has(Trait.CONSTANT) and isinstance(op.attrs["value"], IntAttr | FloatAttr)


def _literal(number: IntAttr | FloatAttr) -> str:
    """`0.5` for `5.000000e-01`."""
    if isinstance(number, IntAttr) or number.literal.startswith("0x"):
        return number.literal
    return min(number.literal, FloatAttr.of(number.value, number.type).literal, key=len)


def _only_ends_its_block(op: Op) -> bool:
    has_contents = op.operands or op.successors or op.attrs or any(block.first for block in op.blocks)
    return op.has(Trait.TERMINATOR) and not has_contents


def _joined(parts: list[str]) -> list[str]:
    lines: list[str] = []
    for part in parts:
        space = "" if lines and lines[-1].endswith("{") else " "
        if lines and (not space or len(lines[-1]) + len(part.strip()) < WIDTH):
            lines[-1] += space + part.strip()
        elif part:
            lines.append(part)
    return lines
