"""What the `arith` ops compute. An integer has no sign of its own: each op says how it reads the bits."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mlirlab.dialects.arith.ops import ROUNDING_MODES, combining_op
from mlirlab.interfaces.ops import always
from mlirlab.interfaces.semantics.constants import constant_array
from mlirlab.interfaces.semantics.elementwise import Hazard, ScalarFunction, elementwise, used_marks
from mlirlab.interfaces.semantics.numbers import (
    Numbers,
    dtype_of,
    exact_dtype,
    rounded,
    scalar,
    signed,
    unsigned,
    where,
    width_of,
    wrap,
)
from mlirlab.interfaces.semantics.protocol import MEANING, Run, Thread, Values, prepares
from mlirlab.interfaces.semantics.values import Tensor, Undefined, check_shape, check_size, fill_in
from mlirlab.ir import IntType, Op, ShapedType, Type, Value, element_type, is_scalar

Reading = Callable[[Numbers, int], Numbers]
Binary = Callable[[Numbers, Numbers], Numbers]


@prepares("arith.constant", elementwise=True)
def constant(op: Op) -> Run:
    shaped = isinstance(op.result.type, ShapedType)
    if shaped:
        check_size(fill_in(op.result.type, ()))
    contents = Tensor(constant_array(op.attrs["value"], op))
    results = (contents if shaped else contents.element(()),)
    return lambda thread: results


@prepares("arith.select", elementwise=True)
def select(op: Op) -> Run:
    """Only the condition is used. The chosen value is moved, and the other may well be undefined."""
    per_element = element_type(op.operands[0].type) != op.operands[0].type

    def run(thread: Thread, condition: Any, first: Any, second: Any) -> Values:
        if isinstance(condition, int) or not (first.__class__ is Tensor or is_scalar(op.result.type)):
            return (first if condition else second,)
        choice = Tensor.of(condition, np.dtype(bool))
        a, b = (Tensor.of(value, dtype_of(element_type(op.result.type))) for value in (first, second))
        if per_element:
            check_shape(a.shape, choice.shape, "the first value")
            check_shape(b.shape, choice.shape, "the second value")
        data = np.where(choice.data, a.data, b.data)
        marks = np.where(choice.data, *(0 if tensor.marks is None else tensor.marks for tensor in (a, b)))
        if (unknown := used_marks(op, thread, [choice])) is not None:
            marks = np.where(unknown != 0, unknown, marks)
        result = Tensor.marked(data, np.broadcast_to(marks, data.shape))
        scalars = isinstance(condition, Undefined) and Tensor not in (type(first), type(second))
        return (result.element(()) if scalars else result,)

    return run


def _width(value: Value) -> int:
    return width_of(element_type(value.type))


# Integers.


def _divide_towards_zero(a: Numbers, b: Numbers) -> Numbers:
    return a // b + ((a % b != 0) & ((a < 0) != (b < 0)))


def _divide_upwards(a: Numbers, b: Numbers) -> Numbers:
    return a // b + (a % b != 0)


def _smaller(a: Numbers, b: Numbers) -> Numbers:
    return where(a < b, a, b)


def _larger(a: Numbers, b: Numbers) -> Numbers:
    return where(a > b, a, b)


def _by_zero(width: int) -> Hazard:
    return Hazard(lambda a, b: b == 0, "divides by zero")


def _overflow(width: int) -> Hazard:
    smallest, message = -(1 << (width - 1)), f"divides the smallest {width}-bit integer by -1"
    return Hazard(lambda a, b: (signed(a, width) == smallest) & (signed(b, width) == -1), message)


def _long_shift(width: int) -> Hazard:
    return Hazard(lambda a, b: unsigned(b, width) >= width, f"shifts by {width} bits or more", poison=True)


INTEGER_OPS: dict[str, tuple[Any, ...]] = {  # how it reads its operands, what it computes, its hazards
    "addi": (signed, operator.add),
    "subi": (signed, operator.sub),
    "muli": (signed, operator.mul),
    "divsi": (signed, _divide_towards_zero, _by_zero, _overflow),
    "divui": (unsigned, operator.floordiv, _by_zero),
    "ceildivsi": (signed, _divide_upwards, _by_zero, _overflow),
    "ceildivui": (unsigned, _divide_upwards, _by_zero),
    "floordivsi": (signed, operator.floordiv, _by_zero, _overflow),
    "remsi": (signed, lambda a, b: a - b * _divide_towards_zero(a, b), _by_zero),
    "remui": (unsigned, operator.mod, _by_zero),
    "minsi": (signed, _smaller),
    "maxsi": (signed, _larger),
    "minui": (unsigned, _smaller),
    "maxui": (unsigned, _larger),
    "andi": (signed, operator.and_),
    "ori": (signed, operator.or_),
    "xori": (signed, operator.xor),
    "shli": (unsigned, operator.lshift, _long_shift),
    "shrsi": (signed, operator.rshift, _long_shift),
    "shrui": (unsigned, operator.rshift, _long_shift),
}


def integer_function(row: tuple[Any, ...], op: Op) -> ScalarFunction:
    (read, compute, *hazards), width = row, _width(op.result)
    dangers = [*(hazard(width) for hazard in hazards), *_broken_promises(op, compute)]
    return ScalarFunction(lambda a, b: wrap(compute(read(a, width), read(b, width)), width), dangers)


def _broken_promises(op: Op, compute: Callable[..., Numbers]) -> list[Hazard]:
    """`nsw` and `nuw` promise that the exact result fits, read as signed and as unsigned."""

    def overflows(read: Reading, *operands: Numbers) -> Numbers:
        width, given = _width(op.result), _width(op.operands[0])
        numbers = [read(n, given) if isinstance(n, int) else read(n, given).astype(object) for n in operands]
        if op.name == "arith.shli":
            numbers[1] = numbers[1] % width  # a longer shift is poison already
        exact, low = compute(*numbers), -(1 << (width - 1)) if read is signed else 0
        return (exact < low) | (exact >= low + (1 << width))

    flags = str(op.attrs.get("overflowFlags"))
    return [
        Hazard(partial(overflows, read), f"overflows although it is marked {flag}", poison=True)
        for flag, read in (("nsw", signed), ("nuw", unsigned))
        if flag in flags
    ]


_ORDERINGS = [operator.lt, operator.le, operator.gt, operator.ge]
_INTEGER_PREDICATES: list[tuple[Reading, Binary]] = [  # eq ne slt sle sgt sge ult ule ugt uge
    (signed, operator.eq),
    (signed, operator.ne),
    *((read, compare) for read in (signed, unsigned) for compare in _ORDERINGS),
]


def compare_integers(predicate: int, op: Op) -> ScalarFunction:
    (read, compare), width = _INTEGER_PREDICATES[predicate], _width(op.operands[0])
    return ScalarFunction(lambda a, b: compare(read(a, width), read(b, width)) & 1)


# Floats. The two kinds of minimum differ in what they do with NaN; both put -0 below +0.


def _minimum(a: Numbers, b: Numbers) -> Numbers:
    return where((a < b) | np.isnan(a) | ((a == b) & np.signbit(a)), a, b)


def _maximum(a: Numbers, b: Numbers) -> Numbers:
    return where((a > b) | np.isnan(a) | ((a == b) & np.signbit(b)), a, b)


def _skipping_nan(choose: Binary) -> Binary:
    return lambda a, b: where(np.isnan(a), b, where(np.isnan(b), a, choose(a, b)))


FLOAT_OPS: dict[str, Callable[..., Numbers]] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "remf": np.fmod,
    "negf": operator.neg,
    "minimumf": _minimum,
    "maximumf": _maximum,
    "minnumf": _skipping_nan(_minimum),
    "maxnumf": _skipping_nan(_maximum),
}

_FLOAT_PREDICATES = [  # the outcomes for which each is true; `?` is "unordered": one operand is NaN
    *("", "=", ">", ">=", "<", "<=", "<>", "<=>"),  # false oeq ogt oge olt ole one ord
    *("?=", "?>", "?>=", "?<", "?<=", "?<>", "?", "?<=>"),  # ueq ugt uge ult ule une uno true
]


def _compare_floats(op: Op) -> ScalarFunction:
    wanted = _FLOAT_PREDICATES[op.attrs["predicate"].value]

    def compute(a: Numbers, b: Numbers) -> Numbers:
        outcomes = {"<": a < b, "=": a == b, ">": a > b, "?": np.isnan(a) | np.isnan(b)}
        return where(sum(outcome & (sign in wanted) for sign, outcome in outcomes.items()), 1, 0)

    return ScalarFunction(compute)


# Conversions.


def _resize(read: Reading, op: Op) -> ScalarFunction:
    source, target = _width(op.operands[0]), _width(op.result)
    return ScalarFunction(lambda a: wrap(read(a, source), target))


def _integer_to_float(read: Reading, op: Op) -> ScalarFunction:
    source, target = _width(op.operands[0]), element_type(op.result.type)
    return ScalarFunction(lambda a: rounded(read(a, source), target))


def _extend_float(op: Op) -> ScalarFunction:
    dtype = dtype_of(element_type(op.result.type))
    return ScalarFunction(lambda a: a.astype(dtype))


def _truncate_float(op: Op) -> ScalarFunction:
    target = element_type(op.result.type)
    if "roundingmode" not in op.attrs:
        return ScalarFunction(lambda a: rounded(a, target))

    def compute(a: Numbers) -> Numbers:
        """The exact value lies between the nearest float and one of its neighbours."""
        exact, nearest = np.asarray(a, np.float64), np.asarray(a).astype(exact_dtype(target))
        wide = nearest.astype(np.float64)
        other = np.nextafter(nearest, np.where(exact > wide, np.inf, -np.inf).astype(nearest.dtype))
        is_tie = exact - wide == other.astype(np.float64) - exact
        takes_other = {
            "to_nearest_even": False,
            "downward": wide > exact,
            "upward": wide < exact,
            "toward_zero": abs(wide) > abs(exact),
            "to_nearest_away": is_tie & (abs(wide) < abs(exact)),
        }
        mode = ROUNDING_MODES[op.attrs["roundingmode"].value]
        return rounded(np.where(takes_other[mode], other, nearest), target)

    return ScalarFunction(compute)


def _bitcast(op: Op) -> ScalarFunction:
    source, target = (element_type(value.type) for value in (op.operands[0], op.result))

    def compute(a: Numbers) -> Numbers:
        bits = np.asarray(a).astype(exact_dtype(source)).view(exact_dtype(target))
        return scalar(bits.astype(dtype_of(target))[()])

    return ScalarFunction(compute)


def _float_to_integer(read: Reading, op: Op) -> ScalarFunction:
    width = _width(op.result)
    low, high = (-(2.0 ** (width - 1)), 2.0 ** (width - 1)) if read is signed else (0, 2.0**width)
    whole_type = np.int64 if read is signed else np.uint64

    def compute(a: Numbers) -> Numbers:
        return wrap(a.astype(np.float64).astype(whole_type) if isinstance(a, np.ndarray) else int(a), width)

    def out_of_range(a: Numbers) -> Numbers:
        whole = np.trunc(a.astype(np.float64))
        return ~((whole >= low) & (whole < high))

    hazard = Hazard(out_of_range, f"converts a float that does not fit in {width} bits", poison=True)
    return ScalarFunction(compute, [hazard])


FUNCTIONS: dict[str, Callable[[Op], ScalarFunction]] = {
    **{name: partial(integer_function, row) for name, row in INTEGER_OPS.items()},
    **{name: always(ScalarFunction(compute)) for name, compute in FLOAT_OPS.items()},
    "cmpi": lambda op: compare_integers(op.attrs["predicate"].value, op),
    "cmpf": _compare_floats,
    "index_cast": partial(_resize, signed),
    "extsi": partial(_resize, signed),
    "extui": partial(_resize, unsigned),
    "trunci": lambda op: _resize(signed, op)._replace(hazards=_broken_promises(op, operator.pos)),
    "sitofp": partial(_integer_to_float, signed),
    "uitofp": partial(_integer_to_float, unsigned),
    "index_castui": partial(_resize, unsigned),
    "fptosi": partial(_float_to_integer, signed),
    "fptoui": partial(_float_to_integer, unsigned),
    "extf": _extend_float,
    "truncf": _truncate_float,
    "bitcast": _bitcast,
}
for _name, _scalar_function in FUNCTIONS.items():
    elementwise(f"arith.{_name}", _scalar_function)


def combiner(kind: str, type: Type, user: Op) -> Callable[[Thread, Any, Any], Any]:
    """How `user`, a reduction or an atomic update, makes one value of two."""
    name = combining_op(kind, IntType(type.width) if isinstance(type, IntType) else type)
    if name is None:  # `assign`
        return lambda thread, old, new: new
    op = Op(name, [Value(type), Value(type)], [type], span=user.span)
    run = MEANING[op].prepare(op)
    return lambda thread, old, new: run(thread, old, new)[0]
