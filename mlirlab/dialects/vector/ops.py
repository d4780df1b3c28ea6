"""Moving vectors out of and into tensors or buffers, computing with them, and printing."""

from typing import Any

from mlirlab.dialects.arith.ops import FASTMATH, REDUCTION_KINDS, combining_op, elementwise_op, options
from mlirlab.dialects.memref.ops import ACCESS
from mlirlab.interfaces.ods import (
    ANY,
    BOOL,
    FLOAT_LIKE,
    INDICES,
    MAP,
    RANKED_MEMREF,
    RANKED_TENSOR,
    STRING,
    TENSOR_OR_MEMREF,
    VECTOR,
    array_of,
    define,
    element_of,
    flags,
    keyword_for,
    maybe,
    optional,
    require,
    same_as,
)
from mlirlab.interfaces.ops import DESTINATIONS, EFFECTS, VERIFY, always, shape_of
from mlirlab.interfaces.shapes import verify_indices
from mlirlab.ir import (
    I1,
    AffineMap,
    Const,
    Dim,
    FloatType,
    IndexType,
    IntType,
    Op,
    OpaqueAttr,
    ShapedType,
    Trait,
    TypeConstraint,
    VectorType,
    element_type,
    is_memref,
    is_tensor,
)
from mlirlab.syntax.forms import UPGRADE, Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

PLACE = {"base": TENSOR_OR_MEMREF, "indices": INDICES}
TRANSFER = {"permutation_map": MAP, "in_bounds": array_of(BOOL)}
PUNCTUATION = flags("#vector.punctuation", ["no_punctuation", "newline", "comma", "open", "close"])
PRINTABLE = TypeConstraint(
    "number or vector", lambda type: isinstance(type, VectorType | IntType | IndexType | FloatType)
)


def _rank(base: ShapedType, vector: VectorType) -> int:
    """How many of the vector's dimensions run over the base. The rest are those of a vector element."""
    return vector.rank - (base.element.rank if isinstance(base.element, VectorType) else 0)


def _default_map(base: ShapedType, vector: VectorType) -> AffineMap:
    """The vector runs along the last dimensions."""
    if base.rank == 0 and vector.shape == (1,):
        return AffineMap(0, 0, (Const(0),))
    return AffineMap.projection(base.rank, range(max(0, base.rank - _rank(base, vector)), base.rank))


def _mask_type(map: AffineMap, vector: VectorType) -> VectorType:
    """A mask has the vector's dimensions, but in the base's order and without the broadcast ones."""
    results = map.results[: vector.rank]
    order = sorted((expr.position, i) for i, expr in enumerate(results) if isinstance(expr, Dim))
    scalable = tuple(new for new, (_, old) in enumerate(order) if old in vector.scalable)
    return VectorType(tuple(vector.shape[old] for _, old in order) or (1,), I1, scalable)


def read_transfer(draft: Draft, *parts: Any) -> Op:
    if draft.name == "vector.transfer_read":
        base, indices, padding, mask, attrs, base_type, vector = parts
        results = [vector]
        operands: dict[str, Any] = {"padding": draft.use(padding, element_type(base_type))}
    else:
        value, base, indices, mask, attrs, vector, base_type = parts
        results = [base_type] if is_tensor(base_type) else []
        operands = {"valueToStore": draft.use(value, vector)}
    if not TENSOR_OR_MEMREF.accepts(base_type) or not isinstance(vector, VectorType):
        raise draft.error("requires a memref or ranked tensor type, and a vector type")
    map = attrs.setdefault("permutation_map", _default_map(base_type, vector))
    if not isinstance(map, AffineMap):
        raise draft.error("expected 'permutation_map' to be an affine map")
    operands |= {"base": draft.use(base, base_type), "indices": draft.uses(indices)}
    return draft.make(results, attrs, mask=mask and draft.use(mask, _mask_type(map, vector)), **operands)


def _types(op: Op) -> tuple[Any, Any]:
    return op.operand("base").type, (op.result if op.name == "vector.transfer_read" else op.operands[0]).type


def write_transfer(printer: Printer, op: Op) -> str:
    base, vector = _types(op)
    access = f"{printer.value(op.operand('base'))}[{printer.values(op.group('indices'))}]"
    if op.name == "vector.transfer_read":
        parts, types = [access, printer.value(op.operand("padding"))], f"{base}, {vector}"
    else:
        parts, types = [printer.value(op.operands[0]), access], f"{vector}, {base}"
    implied = ["in_bounds"] if not any(op.attrs["in_bounds"]) else []
    implied += ["permutation_map"] if op.attrs["permutation_map"] == _default_map(base, vector) else []
    parts += map(printer.value, op.group("mask"))
    return f" {', '.join(parts)}{printer.attrs(op, *implied)}{printer.colon(types)}"


define(
    "vector.transfer_read",
    Form('VALUE "[" values "]" "," VALUE ["," VALUE] attrs ":" type "," type', read_transfer, write_transfer),
    operands={**PLACE, "padding": element_of("base"), "mask": optional(VECTOR)},
    results={"vector": VECTOR},
    properties=TRANSFER,
)
define(
    "vector.transfer_write",
    Form('VALUE "," VALUE "[" values "]" ["," VALUE] attrs ":" type "," type', read_transfer, write_transfer),
    operands={"valueToStore": VECTOR, **PLACE, "mask": optional(VECTOR)},
    results={"result": optional(RANKED_TENSOR)},
    properties=TRANSFER,
)
define(
    "vector.print",
    "{{$source : type($source)}} {{str $stringLiteral}} {{punctuation $punctuation}} attr-dict",
    operands={"source": optional(PRINTABLE)},
    properties={
        "punctuation": maybe(PUNCTUATION, default=OpaqueAttr("#vector.punctuation<newline>")),
        "stringLiteral": maybe(STRING),
    },
)

EFFECTS.register("vector.transfer_read")(lambda op: {"read"} if is_memref(op.operands[0].type) else set())
EFFECTS.register("vector.transfer_write")(lambda op: set() if op.results else {"write"})
EFFECTS.register("vector.print")(lambda _: {"write"})
DESTINATIONS.register("vector.transfer_write")(lambda op: op.uses("base"))


@UPGRADE.register("vector.transfer_read", "vector.transfer_write")
def assume_out_of_bounds(op: Op) -> None:
    if isinstance(map := op.attrs.get("permutation_map"), AffineMap):
        op.attrs.setdefault("in_bounds", (False,) * len(map.results))


@VERIFY.register("vector.transfer_read", "vector.transfer_write")
def verify_transfer(op: Op) -> None:
    (base, vector), map = _types(op), op.attrs["permutation_map"]
    verify_indices(op, "base")
    if map.dim_count != base.rank:
        raise op.error("requires a permutation_map with input dims of the same rank as the source type")
    if len(map.results) != _rank(base, vector):
        raise op.error("requires a permutation_map with result dims of the same rank as the vector type")
    if len(op.attrs["in_bounds"]) != len(map.results):
        raise op.error("expects the in_bounds attr of same rank as permutation_map results")
    broadcasts = map.results.count(Const(0)) if op.name == "vector.transfer_read" else 0
    projected = not map.symbol_count and len(set(map.positions)) + broadcasts == len(map.results)
    require(projected, op, "requires a projected permutation_map; only a read may have broadcast dimensions")
    for mask in op.group("mask"):
        if mask.type != _mask_type(map, vector):
            raise op.error(f"expects the mask type '{_mask_type(map, vector)}'")
    written = [base] if is_tensor(base) else []
    if op.name == "vector.transfer_write" and [result.type for result in op.results] != written:
        raise op.error("has a result exactly if it writes a tensor")


# Whole vectors: loading, storing, broadcasting, `fma` and reductions.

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
FLOATS = TypeConstraint("vector of floats", lambda type: VECTOR.accepts(type) and FLOAT_LIKE.accepts(type))
elementwise_op("vector.fma", ["lhs", "rhs", "acc"], FLOATS, {})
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
    if base.element != vector and base.rank < vector.rank:
        raise op.error("base memref has lower rank than the vector")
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
