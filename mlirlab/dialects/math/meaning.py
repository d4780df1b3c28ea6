"""What the `math` ops compute."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from mlirlab.dialects.math.ops import SAME_IN_NUMPY
from mlirlab.interfaces.semantics.elementwise import Hazard, ScalarFunction, elementwise
from mlirlab.interfaces.semantics.numbers import Numbers, dtype_of, scalar, signed, width_of, wrap
from mlirlab.ir import Op, element_type


def _round_half_away(x: Numbers) -> Numbers:
    whole = np.trunc(x)
    return whole + np.copysign(abs(x - whole) >= 0.5, x)


FUNCTIONS: dict[str, Callable[..., Numbers]] = {
    **{name: getattr(np, name) for name in SAME_IN_NUMPY.split()},
    "copysign": np.copysign,
    "absf": np.abs,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "fma": lambda a, b, c: a * b + c,
    "fpowi": np.power,
    "powf": np.power,
    "round": _round_half_away,
    "roundeven": np.rint,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def float_function(function: Callable[..., Numbers], op: Op) -> ScalarFunction:
    """Working in `f64` makes an element's result the same whether it is computed alone or in an array."""
    dtype = dtype_of(element_type(op.result.type))
    return ScalarFunction(lambda *xs: function(*(np.asarray(x, np.float64) for x in xs)).astype(dtype)[()])


def _absolute(op: Op) -> ScalarFunction:
    width = width_of(element_type(op.result.type))
    return ScalarFunction(lambda a: wrap(abs(signed(a, width)), width))


def _integer_power(op: Op) -> ScalarFunction:
    width = width_of(element_type(op.result.type))

    def compute(a: Numbers, b: Numbers) -> Numbers:
        """A negative power is a division, which leaves nothing but of 1 and -1."""
        base, power = (np.asarray(signed(number, width), np.int64) for number in (a, b))
        divided = np.where(abs(base) == 1, base ** (power & 1), 0)
        result = np.where(power >= 0, base ** np.maximum(power, 0), divided)
        return wrap(scalar(result[()]), width)

    return ScalarFunction(compute, [Hazard(lambda a, b: (a == 0) & (b < 0), "divides by zero")])


for _name, _function in FUNCTIONS.items():
    elementwise(f"math.{_name}", partial(float_function, _function))
elementwise("math.absi", _absolute)
elementwise("math.ipowi", _integer_power)
