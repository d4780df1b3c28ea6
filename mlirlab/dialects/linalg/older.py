"""Linalg in MLIR 15 and 16: `init_tensor`, the two `elemwise` ops, and fewer named ops."""

from typing import Any

from mlirlab.dialects.linalg import bodies
from mlirlab.dialects.linalg.named import CAST, broadcasting_scalars, named
from mlirlab.dialects.linalg.ops import generalize
from mlirlab.dialects.linalg.structured import scalar_type
from mlirlab.interfaces.ods import (
    DOWNGRADE,
    RANKED_TENSOR,
    SINCE,
    define,
    maybe,
    mixed,
    renamed,
    require,
    tagged,
)
from mlirlab.interfaces.ops import shape_of
from mlirlab.interfaces.shapes import static_sizes
from mlirlab.ir import DYNAMIC, I32, SEGMENTS, UNIT, IntArray, Op, OpaqueAttr, element_type
from mlirlab.syntax.forms import UPGRADE
from mlirlab.syntax.older import static_list, upgrade_attributes

FUNCTIONS = {"exp": "exp", "add": "add", "sub": "sub", "mul": "mul", "div": "div", "max_signed": "max"}

define(
    "linalg.init_tensor",
    "$sizes attr-dict : type($result)",
    operands={"sizes": mixed("static_sizes")},
    results={"result": RANKED_TENSOR},
)


@UPGRADE.register("linalg.init_tensor")
def upgrade_init_tensor(op: Op) -> None:
    sizes = static_list(op.attrs.pop("static_sizes", UNIT), is_sizes=True)
    if not isinstance(sizes, IntArray) or len(op.results) != 1:
        raise op.error("expected a list of sizes and one result")
    shape = tuple(None if size == DYNAMIC else size for size in sizes.values)
    require(shape == shape_of(op.result), op, f"specified type '{op.result.type}' does not match the sizes")
    op.name = "tensor.empty"


@DOWNGRADE.register("tensor.empty")
def downgrade_empty(op: Op, release: int) -> None:
    if release == 15:
        op.name = "linalg.init_tensor"
        op.attrs["static_sizes"] = static_sizes(op.result)


def _function(op: Op) -> str:
    default = OpaqueAttr("<exp>" if op.name.endswith("unary") else "<add>")
    return str(op.attrs.get("fun", default).parameter)


def _cast_and_apply(body: bodies.Body) -> Any:
    return body.apply(_function(body.op), *map(body.cast, body.inputs))


for arity, kind, functions in ((1, "unary", bodies.UNARY), (2, "binary", bodies.BINARY)):
    properties = CAST | {"fun": maybe(tagged(f"#linalg.{kind}_fn", list(functions)))}
    named(f"linalg.elemwise_{kind}", arity, broadcasting_scalars, _cast_and_apply, properties)


@UPGRADE.register("linalg.elemwise_unary", "linalg.elemwise_binary")
def upgrade_elemwise(op: Op) -> None:
    """The old ops also converted types and spread scalars. Where they do, only a generic op can follow."""
    upgrade_attributes(op)
    sizes, fun = op.attrs.get(SEGMENTS), op.attrs.get("fun", OpaqueAttr(""))
    has_one_output = op.operands and sizes == IntArray((len(op.operands) - 1, 1), I32)
    well_formed = has_one_output and isinstance(fun, OpaqueAttr)
    require(well_formed, op, "expects its inputs, one output, and a function in 'fun'")
    function = _function(op)
    if function in FUNCTIONS and len({(element_type(v.type), len(shape_of(v))) for v in op.operands}) == 1:
        op.name = f"linalg.{FUNCTIONS[function]}"
    else:
        generalize(op)
    for name in ("fun", "cast", "linalg.memoized_indexing_maps"):
        op.attrs.pop(name, None)


@DOWNGRADE.register(*(f"linalg.{name}" for name in FUNCTIONS.values()))
def downgrade_elementwise(op: Op, _release: int) -> None:
    function = next(old for old, new in FUNCTIONS.items() if op.name == f"linalg.{new}")
    if function == "div":
        generalize(op)
    else:
        kind = "unary" if function in bodies.UNARY else "binary"
        op.name, op.attrs["fun"] = f"linalg.elemwise_{kind}", OpaqueAttr(f"#linalg.{kind}_fn<{function}>")


@DOWNGRADE.register("linalg.matmul", "linalg.batch_matmul")
def downgrade_matmul(op: Op, _release: int) -> None:
    if "indexing_maps" in op.attrs or "cast" in op.attrs:
        generalize(op)


@UPGRADE.register("linalg.map")
def add_output_argument(op: Op) -> None:
    """Before MLIR 22, the body got no element of the output."""
    if op.regions and op.regions[0].blocks and len(op.body.arguments) == len(op.operands) - 1:
        op.body.add_argument(scalar_type(op.operands[-1]), "out")


for _release, _names in {
    17: "abs ceil floor log negf transpose broadcast reduce",
    18: "batch_vecmat",
    19: "erf min powf reciprocal round rsqrt select sqrt square tanh conv_2d_ngchw_gfchw",
    20: "conv_2d_nhwgc_gfhwc",
    21: "contract elementwise",
    22: "map",
}.items():
    for _name in _names.split():
        DOWNGRADE.register(f"linalg.{_name}")(lambda op, _release: generalize(op))
        SINCE[f"linalg.{_name}"] = _release
SINCE.update({"linalg.matmul": 20, "linalg.batch_matmul": 21})
renamed("tensor.pack", "linalg.pack", since=21)
renamed("tensor.unpack", "linalg.unpack", since=21)
