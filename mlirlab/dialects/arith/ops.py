"""Constants, arithmetic, comparisons and conversions. On tensors and vectors they work element-wise."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mlirlab.interfaces.ods import (
    ANY,
    BOOL_LIKE,
    COUNTER,
    FIXED_INT_LIKE,
    FLOAT_LIKE,
    INT_LIKE,
    define,
    define_cast,
    derived,
    enumeration,
    flag,
    flags,
    is_integer,
    maybe,
    require,
    same_as,
)
from mlirlab.interfaces.ops import VERIFY, always
from mlirlab.interfaces.traps import TRAPS, bad_divisor
from mlirlab.interfaces.value_bounds import FORMULA, Formula
from mlirlab.ir import (
    I1,
    I32,
    I64,
    INDEX,
    AffineMap,
    Attribute,
    Dim,
    FloatType,
    IntAttr,
    IntType,
    Op,
    Property,
    Trait,
    Type,
    TypeConstraint,
    element_type,
    with_element,
)
from mlirlab.syntax.forms import UPGRADE, Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

PURE = [Trait.PURE, Trait.ELEMENTWISE]
_FASTMATH_FLAGS = ["reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "fast"]
FASTMATH = {"fastmath": flags("#arith.fastmath", _FASTMATH_FLAGS)}
OVERFLOW = {"overflowFlags": flags("#arith.overflow", ["nsw", "nuw"])}
EXACT = {"isExact": flag("exact")}
ROUNDING_MODES = ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"]
ROUNDING = {"roundingmode": maybe(enumeration(ROUNDING_MODES, I32))}
INT_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
FLOAT_PREDICATES = [
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
]
COMMUTATIVE = {
    *("addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"),
    *("addf", "mulf", "minimumf", "maximumf", "minnumf", "maxnumf"),
}


ATOMIC_KINDS = [
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu"),
    *("minimumf", "minnumf", "mins", "minu", "mulf", "muli", "ori", "xori"),
]
"""The ways to combine two values in `memref.atomic_rmw` and `affine.parallel`."""
REDUCTION_KINDS = [
    *("add", "mul", "minui", "minsi", "minnumf", "maxui", "maxsi", "maxnumf"),
    *("and", "or", "xor", "minimumf", "maximumf"),
]
"""The same for `vector.reduction` and `gpu.all_reduce`."""


def combining_op(kind: str, type: Type) -> str | None:
    """The op behind one of those kinds; None if the kind does not fit the type."""
    is_float = isinstance(type, FloatType)
    if is_float or COUNTER.accepts(type):
        for name in (kind, f"{kind}f", f"{kind}i"):
            if name in COMMUTATIVE and name.endswith("f") == is_float:
                return f"arith.{name}"
    return None


def options(properties: Mapping[str, Property]) -> str:
    """The part of a format for flags such as `fastmath<fast>`."""
    keywords = {"fastmath": "fastmath", "overflowFlags": "overflow"}
    return "".join(f" {{{{{keywords.get(name, '')}${name}}}}}" for name in properties)


def elementwise_op(
    name: str, operands: Sequence[str], constraint: TypeConstraint, properties: Mapping[str, Property]
) -> None:
    """An op whose operands and result all have one type."""
    first, *others = operands
    traits = [*PURE, Trait.COMMUTATIVE] if name.removeprefix("arith.") in COMMUTATIVE else PURE
    define(
        name,
        f"{', '.join(f'${operand}' for operand in operands)}{options(properties)} attr-dict : type(${first})",
        operands={first: constraint, **dict.fromkeys(others, same_as(first))},
        results={"result": same_as(first)},
        properties=properties,
        traits=traits,
    )


def binary(names: str, constraint: TypeConstraint, properties: Mapping[str, Property]) -> None:
    for name in names.split():
        elementwise_op(f"arith.{name}", ["lhs", "rhs"], constraint, properties)


def comparison(
    name: str, constraint: TypeConstraint, predicates: list[str], properties: Mapping[str, Property]
) -> None:
    define(
        f"arith.{name}",
        f"$predicate, $lhs, $rhs{options(properties)} attr-dict : type($lhs)",
        operands={"lhs": constraint, "rhs": same_as("lhs")},
        results={"result": derived("lhs", lambda type: with_element(type, I1))},
        properties={"predicate": enumeration(predicates, I64), **properties},
        traits=PURE,
    )


def cast(
    name: str,
    source: TypeConstraint,
    target: TypeConstraint,
    allowed: Callable[[Any, Any], bool] = lambda _source, _target: True,
    properties: Mapping[str, Property] | None = None,
) -> None:
    def compatible(before: Type, after: Type) -> bool:
        same_shape = with_element(before, I1) == with_element(after, I1)
        return same_shape and allowed(element_type(before), element_type(after))

    name, words = f"arith.{name}", options(properties or {})
    define_cast(name, {"in": source}, {"out": target}, compatible, words, properties=properties, traits=PURE)


def _widens(source: Any, target: Any) -> bool:
    return bool(source.width < target.width)


def _narrows(source: Any, target: Any) -> bool:
    return _widens(target, source)


def one_is_index(source: Type, target: Type) -> bool:
    return (source == INDEX) != (target == INDEX)


BITS = TypeConstraint(
    "signless-integer-or-float-like",
    lambda type: is_integer(element_type(type)) or isinstance(element_type(type), FloatType),
)


INDEX_CASTABLE = TypeConstraint("signless-integer-like", lambda type: COUNTER.accepts(element_type(type)))

elementwise_op("arith.negf", ["operand"], FLOAT_LIKE, FASTMATH)
binary("addi subi muli shli", INT_LIKE, OVERFLOW)
binary("divsi divui shrsi shrui", INT_LIKE, EXACT)
binary("ceildivsi ceildivui floordivsi remsi remui minsi maxsi minui maxui andi ori xori", INT_LIKE, {})
binary("addf subf mulf divf remf minimumf maximumf minnumf maxnumf", FLOAT_LIKE, FASTMATH)
for division in ["divsi", "divui", "ceildivsi", "ceildivui", "floordivsi", "remsi", "remui"]:
    TRAPS.register(f"arith.{division}")(bad_divisor)
comparison("cmpi", INT_LIKE, INT_PREDICATES, {})
comparison("cmpf", FLOAT_LIKE, FLOAT_PREDICATES, FASTMATH)
cast("index_cast", INDEX_CASTABLE, INDEX_CASTABLE, one_is_index)
cast("index_castui", INDEX_CASTABLE, INDEX_CASTABLE, one_is_index)
cast("bitcast", BITS, BITS, lambda source, target: bool(source.width == target.width))
cast("fptoui", FLOAT_LIKE, FIXED_INT_LIKE)
cast("sitofp", FIXED_INT_LIKE, FLOAT_LIKE)
cast("uitofp", FIXED_INT_LIKE, FLOAT_LIKE)
cast("fptosi", FLOAT_LIKE, FIXED_INT_LIKE)
cast("extsi", FIXED_INT_LIKE, FIXED_INT_LIKE, _widens)
cast("extui", FIXED_INT_LIKE, FIXED_INT_LIKE, _widens)
cast("trunci", FIXED_INT_LIKE, FIXED_INT_LIKE, _narrows, OVERFLOW)
# These two keep an explicit `fastmath<none>`, as MLIR does.
cast("extf", FLOAT_LIKE, FLOAT_LIKE, _widens, {"fastmath": maybe(FASTMATH["fastmath"])})
cast("truncf", FLOAT_LIKE, FLOAT_LIKE, _narrows, ROUNDING | {"fastmath": maybe(FASTMATH["fastmath"])})

for name, (expressions, pick) in {
    "addi": ((Dim(0) + Dim(1),), None),
    "subi": ((Dim(0) - Dim(1),), None),
    "muli": ((Dim(0) * Dim(1),), None),
    "minsi": ((Dim(0), Dim(1)), min),
    "maxsi": ((Dim(0), Dim(1)), max),
}.items():
    FORMULA.register(f"arith.{name}")(always(Formula(AffineMap(2, 0, expressions), pick)))


# arith.constant


def _typed(value: Attribute) -> Attribute:
    return IntAttr(int(value), I1) if isinstance(value, bool) else value


def read_constant(draft: Draft, attrs: dict[str, Attribute], value: Attribute) -> Op:
    type = getattr(_typed(value), "type", None)
    if type is None:
        raise draft.error("expected a value with a type, such as '0 : index'")
    return draft.make([type], attrs | {"value": value})


def write_constant(printer: Printer, op: Op) -> str:
    value = str(op.attrs["value"])
    if printer.is_brief:
        value = value.removesuffix(f" : {op.result.type}")
    return f"{printer.attrs(op, 'value')} {value}"


define(
    "arith.constant",
    Form("attrs literal", read_constant, write_constant),
    results={"result": ANY},
    properties={
        "value": Property("typed attribute", lambda value: isinstance(getattr(value, "type", None), Type))
    },
    traits=[Trait.PURE, Trait.CONSTANT],
)


@UPGRADE.register("arith.constant")
def give_booleans_a_type(op: Op) -> None:
    if "value" in op.attrs:
        op.attrs["value"] = _typed(op.attrs["value"])


@VERIFY.register("arith.constant")
def verify_constant(op: Op) -> None:
    type = op.result.type
    require(op.attrs["value"].type == type, op, "failed to verify that all of {value, result} have same type")
    require(not (isinstance(type, IntType) and type.sign), op, "integer return type must be signless")


# arith.select


def read_select(
    draft: Draft, condition: Any, true: Any, false: Any, attrs: Any, first: Type, second: Any
) -> Op:
    condition_type, type = (first, second) if second else (I1, first)
    operands = draft.uses([condition, true, false], [condition_type, type, type])
    return draft.finish(operands, [type], attrs)


def write_select(printer: Printer, op: Op) -> str:
    shown = [op.result] if op.operands[0].type == I1 else [op.operands[0], op.result]
    return f" {printer.values(op.operands)}{printer.attrs(op)}{printer.colon(printer.types(shown))}"


define(
    "arith.select",
    Form('VALUE "," VALUE "," VALUE attrs ":" type ["," type]', read_select, write_select),
    operands={"condition": BOOL_LIKE, "true_value": ANY, "false_value": same_as("true_value")},
    results={"result": same_as("true_value")},
    traits=PURE,
)


@VERIFY.register("arith.select")
def verify_select(op: Op) -> None:
    fits = op.operands[0].type in (I1, with_element(op.result.type, I1))
    require(fits, op, "expected condition to be a signless i1, or to have the same shape as the result")
