"""The listing beside a scene: a function's ops as MLIR prints them, without their types."""

import re
from collections.abc import Iterator

from mlirlab.ir import Op
from mlirlab.syntax.brief import BriefPrinter

LONGEST_LINE = 400
"""A longer line, such as a constant with a model's weights, ends in `…`."""


def short_name(op: Op) -> str:
    """What a caption calls an op: `matmul` for `linalg.matmul`."""
    name = op.attrs["fun"].parameter if "fun" in op.attrs else op.name.rpartition(".")[2]
    return "add" if name == "elemwise_binary" else re.sub("^parallel_|_slice$", "", name)


def summary(function: Op) -> Iterator[tuple[str, Op]]:
    """The lines of the function's body, each with the op that it belongs to."""
    printer = BriefPrinter(function)
    printer.write_constants_at_uses(function)
    for region in function.regions:
        for line, op in printer.lines_of_region(region):
            yield (line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "…"), op
