"""Printed text together with where each thing is in it, so that pictures can point into the text."""

from __future__ import annotations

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
    return Listing(text, {part: twin.span for part, twin in pairs if twin.span})


def _pairs(op: Op, twin: Op) -> Iterator[tuple[Part, Part]]:
    yield op, twin
    yield from zip(op.results, twin.results, strict=False)
    yield from zip(op.uses(), twin.uses(), strict=False)
    for region, twin_region in zip(op.regions, twin.regions, strict=False):
        for block, twin_block in zip(region.blocks, twin_region.blocks, strict=False):
            yield block, twin_block
            yield from zip(block.arguments, twin_block.arguments, strict=False)
            for inner, twin_inner in zip(block.ops, twin_block.ops, strict=False):
                yield from _pairs(inner, twin_inner)
