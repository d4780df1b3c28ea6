"""Mathematical functions. On tensors and vectors they work element-wise."""

from mlirlab.dialects.arith.ops import FASTMATH, PURE, elementwise_op, options
from mlirlab.interfaces.ods import FLOAT_LIKE, INT_LIKE, define, require, same_as
from mlirlab.interfaces.ops import VERIFY
from mlirlab.ir import I1, Op, with_element

SAME_IN_NUMPY = "ceil cos exp exp2 expm1 floor log log10 log1p log2 sin sqrt tan tanh trunc"
for name in (*SAME_IN_NUMPY.split(), "absf", "atan", "erf", "round", "roundeven", "rsqrt"):
    elementwise_op(f"math.{name}", ["operand"], FLOAT_LIKE, FASTMATH)
for name in ("atan2", "copysign", "powf"):
    elementwise_op(f"math.{name}", ["lhs", "rhs"], FLOAT_LIKE, FASTMATH)
elementwise_op("math.fma", ["a", "b", "c"], FLOAT_LIKE, FASTMATH)
elementwise_op("math.absi", ["operand"], INT_LIKE, {})
elementwise_op("math.ipowi", ["lhs", "rhs"], INT_LIKE, {})
define(
    "math.fpowi",
    f"$lhs, $rhs{options(FASTMATH)} attr-dict : type($lhs), type($rhs)",
    operands={"lhs": FLOAT_LIKE, "rhs": INT_LIKE},
    results={"result": same_as("lhs")},
    properties=FASTMATH,
    traits=PURE,
)


@VERIFY.register("math.fpowi")
def verify_fpowi(op: Op) -> None:
    base, power = (with_element(value.type, I1) for value in op.operands)
    require(base == power, op, "requires the same shape for all operands and results")
