"""The ways in which MLIR 15 and 16 spelled attributes, whatever the op.

The older spellings of particular ops are in each dialect's `older.py`.
"""

from collections.abc import Sequence

from mlirlab.ir import DYNAMIC, I32, SEGMENTS, Attribute, DenseAttr, IntArray, IntAttr, Op
from mlirlab.syntax.lexer import Token


def upgrade_attributes(op: Op) -> None:
    """Give the attributes of a known op today's spelling, and drop those that only repeat a default."""
    definition = op.definition
    if definition is None:
        return
    if "operand_segment_sizes" in op.attrs:
        op.attrs[SEGMENTS] = _segments(op.attrs.pop("operand_segment_sizes"))
    for name in definition.statics:
        if name in op.attrs:
            op.attrs[name] = static_list(op.attrs[name], is_sizes=name == "static_sizes")
    for name, property in definition.properties.items():
        if property.default is not None and op.attrs.get(name) == property.default:
            del op.attrs[name]


def static_list(entries: Attribute, is_sizes: bool) -> Attribute:
    """MLIR 15 wrote `array<i64: 4, 8>` as `[4, 8]`, with -1 for a size that is an operand."""
    if not isinstance(entries, tuple) or not all(isinstance(entry, IntAttr) for entry in entries):
        return entries
    numbers = [entry.value for entry in entries if isinstance(entry, IntAttr)]
    return IntArray(tuple(DYNAMIC if is_sizes and number == -1 else number for number in numbers))


def _segments(sizes: Attribute) -> Attribute:
    """MLIR 15 wrote `array<i32: 1, 1>` as `dense<1> : vector<2xi32>`."""
    if not isinstance(sizes, DenseAttr) or sizes.type.element != I32 or (sizes.type.element_count or 0) > 100:
        return sizes
    return IntArray(tuple(sizes.integers()), I32)


def lacks_comma(before: Sequence[Token], value: Token) -> bool:
    """Before MLIR 20, `gpu.printf "%d" %x : i32` had no comma. Only the line tells it from a next op."""
    if len(before) < 2 or before[1].type != "STRING" or before[0].value != "gpu.printf":
        return False
    return before[1].span.line == value.span.line
