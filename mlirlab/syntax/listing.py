"""Printed text together with where each thing is in it, so that pictures can point into the text."""

from collections.abc import Iterator
from dataclasses import dataclass

from mlirlab.ir import Block, Op, Source, Span, Use, Value
from mlirlab.syntax.printer import print_op
from mlirlab.syntax.reader import read

Part = Op | Value | Use | Block


@dataclass(frozen=True)
class Listing:
    text: str
    spans: dict[Part, Span]
    """Where each op, definition, operand and block label is. What the text leaves out is missing."""


def listing(module: Op) -> Listing:
    """Print a module. The spans come from reading that text again, so the printer need not track them."""
    text = print_op(module)
    pairs = _pairs(module, read(Source(text)))
    return Listing(text, {part: other.span for part, other in pairs if other.span})


def _pairs(op: Op, other: Op) -> Iterator[tuple[Part, Part]]:
    yield op, other
    yield from zip(op.results, other.results, strict=False)
    yield from zip(op.uses(), other.uses(), strict=False)
    for region, other_region in zip(op.regions, other.regions, strict=False):
        for block, other_block in zip(region.blocks, other_region.blocks, strict=False):
            yield block, other_block
            yield from zip(block.arguments, other_block.arguments, strict=False)
            for inner, other_inner in zip(block.ops, other_block.ops, strict=False):
                yield from _pairs(inner, other_inner)
