"""`linalg.pack` stores a tensor block by block, and `linalg.unpack` undoes that.

Packing `8x6` with `inner_tiles = [4, 2]` gives `2x3x4x2`: first which block, then where in the block.
"""

from __future__ import annotations

from dataclasses import dataclass

from mlirlab.interfaces.ods import (
    INTEGERS,
    RANKED_TENSOR,
    define,
    element_of,
    maybe,
    mixed,
    optional,
    require,
    same_as,
)
from mlirlab.interfaces.ops import DESTINATIONS, VERIFY, shape_of
from mlirlab.ir import IntArray, Op, Trait, Value, element_type, sizes_agree

_LAYOUT = (
    "{{outer_dims_perm = $outer_dims_perm}} inner_dims_pos = $inner_dims_pos inner_tiles = $inner_tiles "
    "into $dest attr-dict : type($source) -> type($dest)"
)
_SIDES = {"source": RANKED_TENSOR, "dest": RANKED_TENSOR}
_PADDING = "{{padding_value($padding_value : type($padding_value))}}"

for _name, _format, _extra in (
    ("linalg.pack", f"$source {_PADDING} {_LAYOUT}", {"padding_value": optional(element_of("source"))}),
    ("linalg.unpack", f"$source {_LAYOUT}", {}),
):
    define(
        _name,
        _format,
        operands=_SIDES | _extra | {"inner_tiles": mixed("static_inner_tiles")},
        results={"result": same_as("dest")},
        properties={"outer_dims_perm": maybe(INTEGERS), "inner_dims_pos": INTEGERS},
        traits=[Trait.PURE],
    )
    DESTINATIONS.register(_name)(lambda op: [op.use(1)])


@dataclass(frozen=True)
class Packing:
    """Either op, by its two sides."""

    plain: Value
    packed: Value
    blocks: dict[int, int | Value]
    """The block size of each dimension of `plain` that is cut, in the order of the packed dimensions."""
    order: list[int]
    """The dimension of `plain` that each outer dimension of `packed` stands for."""

    @staticmethod
    def of(op: Op) -> Packing:
        plain, packed = op.operands[:2] if op.name == "linalg.pack" else op.operands[1::-1]
        order = op.attrs.get("outer_dims_perm", IntArray(())).values or range(len(shape_of(plain)))
        blocks = dict(zip(op.attrs["inner_dims_pos"].values, op.mixed("inner_tiles"), strict=False))
        return Packing(plain, packed, blocks, list(order))


@VERIFY.register("linalg.pack", "linalg.unpack")
def verify_packing(op: Op) -> None:
    packing, positions = Packing.of(op), op.attrs["inner_dims_pos"].values
    plain, packed = shape_of(packing.plain), shape_of(packing.packed)
    blocks = {axis: size if isinstance(size, int) else None for axis, size in packing.blocks.items()}
    require(element_type(packing.plain.type) == element_type(packing.packed.type), op, "element types differ")
    if len(positions) != len(op.mixed("inner_tiles")):
        raise op.error("tiling factors must equal the number of dimensions to tile")
    if len(blocks) != len(positions) or not set(blocks) <= set(range(len(plain))):
        raise op.error("invalid inner_dims_pos vector")
    require(sorted(packing.order) == list(range(len(plain))), op, "invalid outer_dims_perm vector")
    require(all(size is None or size > 0 for size in blocks.values()), op, "invalid zero tile factor")
    outer = []
    for axis in packing.order:
        size, block = plain[axis], blocks.get(axis, 1)
        outer.append(None if size is None or block is None else -(-size // block))
        if op.name == "linalg.pack" and size and block and size % block and not op.group("padding_value"):
            problem = "only full tiles are supported when padding_value is not set"
            raise op.error(f"invalid tile factor or output size provided: {problem}")
    expected = [*outer, *blocks.values()]
    require(sizes_agree(packed, expected), op, f"expected the packed shape {expected}".replace("None", "?"))
