"""Tensors never change: `tensor.insert` gives a new tensor, and leaves its operand as it was."""

from __future__ import annotations

from typing import Any

from mlirlab.dialects.tensor import building as building
from mlirlab.interfaces.layouts import can_cast_tensor
from mlirlab.interfaces.ods import (
    INDICES,
    RANKED_TENSOR,
    TENSOR,
    define,
    define_cast,
    element_of,
    many,
    require,
    same_as,
)
from mlirlab.interfaces.ops import DESTINATIONS, SIZES, VERIFY
from mlirlab.interfaces.shapes import (
    define_dim,
    define_reshapes,
    verify_collapse,
    verify_dynamic_sizes,
    verify_expand,
    verify_indices,
)
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION, SLICE, SLICE_FORMAT, Slice, verify_slice
from mlirlab.ir import Op, Trait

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
    require(
        len(op.operands) == type.element_count,
        op,
        f"{len(op.operands)} operands present, but expected {type.element_count}",
    )
