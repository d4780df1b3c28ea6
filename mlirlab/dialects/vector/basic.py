"""Whole vectors: loading, storing, broadcasting, `fma` and reductions."""

from __future__ import annotations

from typing import Any

from mlirlab.dialects.arith.ops import FASTMATH, REDUCTION_KINDS, combining_op, elementwise_op, options
from mlirlab.dialects.memref.ops import ACCESS
from mlirlab.interfaces.ods import (
    ANY,
    FLOAT_LIKE,
    INDICES,
    RANKED_MEMREF,
    VECTOR,
    define,
    element_of,
    keyword_for,
    optional,
    require,
    same_as,
)
from mlirlab.interfaces.ops import EFFECTS, VERIFY, always, shape_of
from mlirlab.interfaces.shapes import verify_indices
from mlirlab.ir import Op, OpaqueAttr, Trait, TypeConstraint, element_type, is_tensor

KINDS = {kind: OpaqueAttr(f"#vector.kind<{kind}>") for kind in REDUCTION_KINDS}

define(
    "vector.load",
    "$base[$indices] attr-dict-with-properties : type($base), type($result)",
    operands={"base": RANKED_MEMREF, "indices": INDICES},
    results={"result": VECTOR},
    properties=ACCESS,
)
define(
    "vector.store",
    "$valueToStore, $base[$indices] attr-dict-with-properties : type($base), type($valueToStore)",
    operands={"valueToStore": VECTOR, "base": RANKED_MEMREF, "indices": INDICES},
    properties=ACCESS,
)
define(
    "vector.broadcast",
    "$source attr-dict : type($source) to type($vector)",
    operands={"source": ANY},
    results={"vector": VECTOR},
    traits=[Trait.PURE],
)
elementwise_op(
    "vector.fma",
    ["lhs", "rhs", "acc"],
    TypeConstraint("vector of floats", lambda type: VECTOR.accepts(type) and FLOAT_LIKE.accepts(type)),
    {},
)
define(
    "vector.reduction",
    f"<$kind>, $vector{{{{, $acc}}}}{options(FASTMATH)} attr-dict : type($vector) into type($dest)",
    operands={"vector": VECTOR, "acc": optional(same_as("dest"))},
    results={"dest": element_of("vector")},
    properties={"kind": keyword_for(KINDS), **FASTMATH},
    traits=[Trait.PURE],
)
EFFECTS.register("vector.load")(always({"read"}))
EFFECTS.register("vector.store")(always({"write"}))


@VERIFY.register("vector.load", "vector.store")
def verify_access(op: Op) -> None:
    base: Any = op.operand("base").type
    vector: Any = (op.results or op.operands)[0].type
    verify_indices(op, "base")
    require(base.element in (vector, vector.element), op, "base and vector element types should match")
    require(
        base.element == vector or base.rank >= vector.rank, op, "base memref has lower rank than the vector"
    )
    if base.strided and base.rank and (vector.element_count != 1 or vector.scalable):
        require(base.strided.strides[-1] == 1, op, "most minor memref dim must have unit stride")


@VERIFY.register("vector.broadcast")
def verify_broadcast(op: Op) -> None:
    source, target = op.operands[0], op.result
    fits = element_type(source.type) == element_type(target.type) and not is_tensor(source.type)
    require(fits, op, "source type is not a vector, or a scalar, of the result's elements")
    require(len(shape_of(source)) <= len(shape_of(target)), op, "source rank higher than destination rank")
    for size, wanted in zip(shape_of(source)[::-1], shape_of(target)[::-1], strict=False):
        require(size in (1, wanted), op, f"dimension mismatch ({size} vs. {wanted})")


@VERIFY.register("vector.reduction")
def verify_reduction(op: Op) -> None:
    require(len(shape_of(op.operands[0])) <= 1, op, "unsupported reduction rank")
    kind, type = op.attrs["kind"].parameter, op.result.type
    require(combining_op(kind, type), op, f"unsupported reduction type '{type}' for kind '{kind}'")
