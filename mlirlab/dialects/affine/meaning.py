"""What the `affine` ops compute: a map's one result, or the smallest or largest of several."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np

from mlirlab.interfaces.semantics.elementwise import Hazard, ScalarFunction, elementwise
from mlirlab.interfaces.semantics.numbers import Numbers, where, wrap
from mlirlab.ir import AffineExpr, Binary, Const, Op


def _divisors(expr: AffineExpr) -> Iterator[AffineExpr]:
    """Those that are not plainly positive, innermost first."""
    if isinstance(expr, Binary):
        yield from _divisors(expr.left)
        yield from _divisors(expr.right)
        if expr.operator not in "+*" and not (isinstance(expr.right, Const) and expr.right.value > 0):
            yield expr.right


def _scalar_function(prefer: Callable[[Numbers, Numbers], Numbers], op: Op) -> ScalarFunction:
    map = op.attrs["map"]
    dims = map.dim_count

    def compute(*operands: Numbers) -> Numbers:
        best = reduce(lambda a, b: where(prefer(a, b), a, b), map.evaluate(operands[:dims], operands[dims:]))
        if operands and isinstance(operands[0], np.ndarray):  # the result may not depend on every operand
            best = np.broadcast_to(best, np.broadcast_shapes(*(operand.shape for operand in operands)))
        return wrap(best, 64)

    def not_positive(divisor: AffineExpr, *operands: Numbers) -> Numbers:
        return divisor.evaluate(operands[:dims], operands[dims:]) <= 0

    divisors = (divisor for result in map.results for divisor in _divisors(result))
    return ScalarFunction(
        compute, [Hazard(partial(not_positive, d), "divides by zero or less") for d in divisors]
    )


elementwise("affine.apply", partial(_scalar_function, operator.lt))
elementwise("affine.min", partial(_scalar_function, operator.lt))
elementwise("affine.max", partial(_scalar_function, operator.gt))
