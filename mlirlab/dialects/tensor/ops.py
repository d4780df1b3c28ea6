"""Tensors never change: `tensor.insert` gives a new tensor, and leaves its operand as it was."""

from collections.abc import Sequence
from typing import Any

from mlirlab.interfaces.layouts import can_cast_tensor
from mlirlab.interfaces.ods import (
    ANY,
    INDICES,
    RANKED_TENSOR,
    TENSOR,
    define,
    define_cast,
    element_of,
    flag,
    many,
    mixed,
    number,
    require,
    require_terminator,
    same_as,
)
from mlirlab.interfaces.ops import DESTINATIONS, SIZES, VERIFY, shape_of
from mlirlab.interfaces.shapes import (
    define_dim,
    define_reshapes,
    verify_collapse,
    verify_dynamic_sizes,
    verify_expand,
    verify_indices,
)
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION, SLICE, SLICE_FORMAT, Slice, static, verify_slice
from mlirlab.ir import I64, INDEX, Op, Size, Trait, element_type

PURE = [Trait.PURE]

define(
    "tensor.empty",
    "($dynamicSizes) attr-dict : type($result)",
    operands={"dynamicSizes": INDICES},
    results={"result": RANKED_TENSOR},
    traits=PURE,
)
define(
    "tensor.extract",
    "$tensor[$indices] attr-dict : type($tensor)",
    operands={"tensor": RANKED_TENSOR, "indices": INDICES},
    results={"result": element_of("tensor")},
    traits=PURE,
)
define(
    "tensor.insert",
    "$scalar into $dest[$indices] attr-dict : type($dest)",
    operands={"scalar": element_of("dest"), "dest": RANKED_TENSOR, "indices": INDICES},
    results={"result": same_as("dest")},
    traits=PURE,
)
define(
    "tensor.from_elements",
    "$elements attr-dict : type($result)",
    operands={"elements": many(element_of("result"))},
    results={"result": RANKED_TENSOR},
    traits=PURE,
)
define(
    "tensor.extract_slice",
    f"$source{SLICE_FORMAT} : type($source) to type($result)",
    operands={"source": RANKED_TENSOR, **SLICE},
    results={"result": RANKED_TENSOR},
    traits=PURE,
)
INSERT_FORMAT = f"$source into $dest{SLICE_FORMAT} : type($source) into type($dest)"
INSERT_OPERANDS = {"source": RANKED_TENSOR, "dest": RANKED_TENSOR, **SLICE}
define(
    "tensor.insert_slice",
    INSERT_FORMAT,
    operands=INSERT_OPERANDS,
    results={"result": same_as("dest")},
    traits=PURE,
)
define(
    "tensor.parallel_insert_slice",
    INSERT_FORMAT,
    operands=INSERT_OPERANDS,
    parents=["scf.forall.in_parallel", "scf.foreach_thread.perform_concurrently"],
)
define_cast("tensor.cast", {"source": TENSOR}, {"dest": TENSOR}, can_cast_tensor, traits=[*PURE, Trait.CAST])
define_dim("tensor", TENSOR)
define_reshapes("tensor", RANKED_TENSOR)

SIZES.register("tensor.empty")(lambda op: op.operands)
SIZES.register("tensor.extract_slice")(lambda op: op.group("sizes"))
EXTRACTION.register("tensor.extract_slice")(Slice.of)
INSERTION.register("tensor.insert_slice", "tensor.parallel_insert_slice")(Slice.of)
DESTINATIONS.register("tensor.insert", "tensor.insert_slice")(lambda op: [op.use(1)])

VERIFY.register("tensor.empty")(lambda op: verify_dynamic_sizes(op, op.operands))
VERIFY.register("tensor.extract")(lambda op: verify_indices(op, "tensor"))
VERIFY.register("tensor.insert")(lambda op: verify_indices(op, "dest"))
VERIFY.register("tensor.extract_slice")(lambda op: verify_slice(op, whole=op.operands[0], part=op.result))
VERIFY.register("tensor.collapse_shape")(verify_collapse)
VERIFY.register("tensor.expand_shape")(verify_expand)


@VERIFY.register("tensor.insert_slice", "tensor.parallel_insert_slice")
def verify_insert_slice(op: Op) -> None:
    verify_slice(op, whole=op.operand("dest"), part=op.operand("source"))


@VERIFY.register("tensor.from_elements")
def verify_from_elements(op: Op) -> None:
    type: Any = op.result.type
    require(type.is_static, op, "result must be statically shaped")
    if len(op.operands) != type.element_count:
        raise op.error(f"{len(op.operands)} operands present, but expected {type.element_count}")


# The ops that build a tensor from parts: `pad`, `generate`, `concat` and `splat`.

WITH_BODY = [Trait.RECURSIVE_EFFECTS, Trait.SINGLE_BLOCK]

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
    traits=WITH_BODY,
    regions=1,
)
define(
    "tensor.pad",
    "$source {{$nofold}} low$low high$high region attr-dict : type($source) to type($result)",
    operands={"source": RANKED_TENSOR, "low": mixed("static_low"), "high": mixed("static_high")},
    results={"result": RANKED_TENSOR},
    properties={"nofold": flag("nofold")},
    traits=WITH_BODY,
    regions=1,
)
define(
    "tensor.concat",
    "dim($dim) $inputs attr-dict : functional-type",
    operands={"inputs": many(RANKED_TENSOR)},
    results={"result": RANKED_TENSOR},
    properties={"dim": number(I64)},
    traits=PURE,
)
define(
    "tensor.splat",
    "$input{{[$dynamicSizes]}} attr-dict : type($aggregate)",
    operands={"input": element_of("aggregate"), "dynamicSizes": INDICES},
    results={"aggregate": RANKED_TENSOR},
    traits=PURE,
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
    result, shapes, axis = shape_of(op.result), list(map(shape_of, op.operands)), op.attrs["dim"].value
    if {len(shape) for shape in shapes} != {len(result)}:
        raise op.error("rank of concatenated inputs must match result rank")
    elements = {element_type(value.type) for value in (*op.operands, op.result)}
    require(len(elements) == 1, op, "inputs and result element type must match")
    require(0 <= axis < len(result), op, "concatenation dim must be less than the tensor rank")
    for dimension, sizes in enumerate(zip(*shapes, strict=True)):
        known = {result[dimension], *([_total(sizes)] if dimension == axis else sizes)} - {None}
        require(len(known) <= 1, op, f"static concatenation size mismatch along dimension {dimension}")


def _total(sizes: Sequence[Size]) -> Size:
    return None if None in sizes else sum(size or 0 for size in sizes)
