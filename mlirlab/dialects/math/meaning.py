"""What the `math` ops compute."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from mlirlab.interfaces.semantics.elementwise import ScalarFunction, elementwise
from mlirlab.interfaces.semantics.numbers import Numbers, dtype_of
from mlirlab.ir import Op, element_type

FUNCTIONS: dict[str, Callable[[Numbers], Numbers]] = {
    "absf": np.abs,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "tanh": np.tanh,
}


def _scalar_function(function: Callable[[Numbers], Numbers], op: Op) -> ScalarFunction:
    """Working in `f64` makes an element's result the same whether it is computed alone or in an array."""
    dtype = dtype_of(element_type(op.result.type))
    return ScalarFunction(lambda x: function(x.astype(np.float64)).astype(dtype))


for _name, _function in FUNCTIONS.items():
    elementwise(f"math.{_name}", partial(_scalar_function, _function))
