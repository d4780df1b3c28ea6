"""What the `affine` ops do. Each first evaluates its maps."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from mlirlab.dialects.affine.loops import bounds_of, reductions_of
from mlirlab.dialects.arith.meaning import combiner
from mlirlab.dialects.memref.meaning import load, store
from mlirlab.interfaces.ops import loop_of
from mlirlab.interfaces.semantics.elementwise import Hazard, ScalarFunction, elementwise
from mlirlab.interfaces.semantics.loops import counted, in_parallel, in_sequence
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Fault, Numbers, rounded, where, width_of, wrap
from mlirlab.interfaces.semantics.protocol import Running, Thread, Values, on_memrefs, pass_on, runs
from mlirlab.interfaces.semantics.shapes import mixed_reader
from mlirlab.ir import AffineExpr, AffineMap, Const, FloatType, Op, Type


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

    divisors = (divisor for result in map.results for divisor in result.divisors())
    doubtful = (divisor for divisor in divisors if not (isinstance(divisor, Const) and divisor.value > 0))
    hazards = [Hazard(partial(not_positive, divisor), "divides by zero or less") for divisor in doubtful]
    return ScalarFunction(compute, hazards)


elementwise("affine.apply", partial(_scalar_function, operator.lt))
elementwise("affine.min", partial(_scalar_function, operator.lt))
elementwise("affine.max", partial(_scalar_function, operator.gt))


def _basis(op: Op, operands: Values, indices: int) -> list[int]:
    """Without the outermost size, which is only a promise."""
    basis = mixed_reader(op, "dynamic_basis")(operands)
    return basis[len(basis) - indices + 1 :]


@runs("affine.linearize_index")
def linearize(op: Op, thread: Thread, *operands: Any) -> Values:
    linear, *inner = (index.__index__() for index in operands[: len(op.group("multi_index"))])
    for index, size in zip(inner, _basis(op, operands, len(inner) + 1), strict=True):
        linear = linear * size + index
    return [wrap(linear, 64)]


@runs("affine.delinearize_index")
def delinearize(op: Op, thread: Thread, linear: Any, *sizes: Any) -> Values:
    indices = [linear.__index__()]
    for size in reversed(_basis(op, (linear, *sizes), len(op.results))):
        if size <= 0:
            raise Fault("divides by zero or less, which is undefined behaviour")
        indices[:1] = divmod(indices[0], size)
    return indices


runs("affine.yield")(pass_on)


def _evaluate(map: AffineMap, operands: Values) -> list[int]:
    numbers = [operand.__index__() for operand in operands]
    try:
        return list(map.evaluate(numbers, numbers[map.dim_count :]))
    except ZeroDivisionError:
        raise Fault("divides by zero") from None


@runs("affine.load", touches_memory=on_memrefs)
def affine_load(op: Op, thread: Thread, memref: MemRef, *operands: Any) -> Values:
    return load(op, thread, memref, *_evaluate(op.attrs["map"], operands))


@runs("affine.store", touches_memory=on_memrefs)
def affine_store(op: Op, thread: Thread, element: Any, memref: MemRef, *operands: Any) -> Values:
    return store(op, thread, element, memref, *_evaluate(op.attrs["map"], operands))


def _ranges(op: Op, thread: Thread) -> list[range]:
    def bounds(side: str) -> list[list[int]]:
        return [_evaluate(map, [thread.values[v] for v in operands]) for map, operands in bounds_of(op, side)]

    return list(map(counted, map(max, bounds("lower")), map(min, bounds("upper")), loop_of(op).steps))


@runs("affine.for")
def for_loop(op: Op, thread: Thread, *operands: Any) -> Running:
    (rounds,) = _ranges(op, thread)
    return (yield from in_sequence(op, thread, rounds, rounds, operands[op.groups()["inits"].start :]))


@runs("affine.parallel")
def parallel(op: Op, thread: Thread, *operands: Any) -> Running:
    ends, totals = (yield from in_parallel(op, _ranges(op, thread))), []
    for kind, result in zip(reductions_of(op), op.results, strict=True):
        values = [end[result.index] for end in ends] or [_identity(kind, result.type)]
        totals.append(reduce(partial(combiner(kind, result.type, op), thread), values))
    return totals


def _identity(kind: str, type: Type) -> Numbers:
    """What a reduction of nothing gives."""
    if isinstance(type, FloatType):
        floats = {"mulf": 1, "maximumf": -np.inf, "minimumf": np.inf, "maxnumf": np.nan, "minnumf": np.nan}
        return rounded(floats.get(kind, 0), type)
    half = 1 << (width_of(type) - 1)
    integers = {"muli": 1, "andi": -1, "minu": -1, "maxs": -half, "mins": half - 1}
    return wrap(integers.get(kind, 0), width_of(type))
