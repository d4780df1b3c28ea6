"""The ops that build a tensor from parts: `pad`, `generate`, `concat` and `splat`."""

from __future__ import annotations

from collections.abc import Sequence

from mlirlab.interfaces.ods import (
    ANY,
    INDICES,
    RANKED_TENSOR,
    define,
    element_of,
    flag,
    many,
    mixed,
    number,
    require,
    require_terminator,
)
from mlirlab.interfaces.ops import SIZES, VERIFY, shape_of
from mlirlab.interfaces.shapes import verify_dynamic_sizes
from mlirlab.interfaces.subsets import static
from mlirlab.ir import I64, INDEX, Op, Size, Trait, element_type

TRAITS = [Trait.RECURSIVE_EFFECTS, Trait.SINGLE_BLOCK]

define(
    "tensor.yield",
    "$value attr-dict : type($value)",
    operands={"value": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["tensor.generate", "tensor.pad"],
)
define(
    "tensor.generate",
    "$dynamicExtents region attr-dict : type($result)",
    operands={"dynamicExtents": INDICES},
    results={"result": RANKED_TENSOR},
    traits=TRAITS,
    regions=1,
)
define(
    "tensor.pad",
    "$source {{$nofold}} low$low high$high region attr-dict : type($source) to type($result)",
    operands={"source": RANKED_TENSOR, "low": mixed("static_low"), "high": mixed("static_high")},
    results={"result": RANKED_TENSOR},
    properties={"nofold": flag("nofold")},
    traits=TRAITS,
    regions=1,
)
define(
    "tensor.concat",
    "dim($dim) $inputs attr-dict : functional-type",
    operands={"inputs": many(RANKED_TENSOR)},
    results={"result": RANKED_TENSOR},
    properties={"dim": number(I64)},
    traits=[Trait.PURE],
)
define(
    "tensor.splat",
    "$input{{[$dynamicSizes]}} attr-dict : type($aggregate)",
    operands={"input": element_of("aggregate"), "dynamicSizes": INDICES},
    results={"aggregate": RANKED_TENSOR},
    traits=[Trait.PURE],
)

SIZES.register("tensor.generate")(lambda op: op.operands)
SIZES.register("tensor.splat")(lambda op: op.operands[1:])
VERIFY.register("tensor.splat")(lambda op: verify_dynamic_sizes(op, op.operands[1:]))


def _verify_body(op: Op) -> None:
    """It takes the index of an element, and yields the element."""
    rank = len(shape_of(op.result))
    fits = op.regions[0].blocks and [argument.type for argument in op.body.arguments] == [INDEX] * rank
    require(fits, op, f"expected the block to have {rank} arguments of type index")
    last = require_terminator(op, "tensor.yield")
    fits = last.operands[0].type == element_type(op.result.type)
    require(fits, op, "expected yield type to match shape element type")


@VERIFY.register("tensor.generate")
def verify_generate(op: Op) -> None:
    verify_dynamic_sizes(op, op.operands)
    _verify_body(op)


@VERIFY.register("tensor.pad")
def verify_pad(op: Op) -> None:
    source, padded = shape_of(op.operands[0]), shape_of(op.result)
    low, high = static(op.mixed("low")), static(op.mixed("high"))
    problem = f"specified type '{op.result.type}' does not match the source and the padding"
    require(len(source) == len(low) == len(high) == len(padded), op, problem)
    for *parts, size in zip(low, source, high, padded, strict=True):
        require(_total(parts) in (None, size), op, problem)
    _verify_body(op)


@VERIFY.register("tensor.concat")
def verify_concat(op: Op) -> None:
    require(op.operands, op, "requires at least one input")
    result, shapes, axis = (
        shape_of(op.result),
        [shape_of(value) for value in op.operands],
        op.attrs["dim"].value,
    )
    require(
        {len(shape) for shape in shapes} == {len(result)},
        op,
        "rank of concatenated inputs must match result rank",
    )
    elements = {element_type(value.type) for value in (*op.operands, op.result)}
    require(len(elements) == 1, op, "inputs and result element type must match")
    require(0 <= axis < len(result), op, "concatenation dim must be less than the tensor rank")
    for dimension, sizes in enumerate(zip(*shapes, strict=True)):
        known = {result[dimension], *([_total(sizes)] if dimension == axis else sizes)} - {None}
        require(len(known) <= 1, op, f"static concatenation size mismatch along dimension {dimension}")


def _total(sizes: Sequence[Size]) -> Size:
    return None if None in sizes else sum(size or 0 for size in sizes)
