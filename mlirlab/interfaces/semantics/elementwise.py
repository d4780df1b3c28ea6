"""From a function on numbers to the meaning of an op on scalars, tensors and vectors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlirlab.interfaces.semantics.numbers import Array, Fault, Numbers, anywhere, dtype_of
from mlirlab.interfaces.semantics.protocol import MEANING, Meaning, Run, Thread, Values
from mlirlab.interfaces.semantics.values import MARK, Tensor, Undefined, check_shape, check_size
from mlirlab.ir import Op, element_type, is_scalar


class Hazard(NamedTuple):
    """Operands for which an op has no defined result."""

    applies: Callable[..., Numbers]
    what: str
    poison: bool = False
    """Poison is harmless until something depends on it. Anything else is undefined behaviour at once."""


class ScalarFunction(NamedTuple):
    """`compute` takes scalars or arrays that broadcast, and gives the same."""

    compute: Callable[..., Numbers]
    hazards: Sequence[Hazard] = ()


def elementwise(name: str, function_of: Callable[[Op], ScalarFunction]) -> None:
    MEANING.register(name)(Meaning(lambda op: _prepare(op, function_of(op)), elementwise=True))


def _prepare(op: Op, function: ScalarFunction) -> Run:
    dtypes = [dtype_of(element_type(operand.type)) for operand in op.operands]
    result_dtype = dtype_of(element_type(op.result.type))
    on_scalars = is_scalar(op.result.type)

    def run(thread: Thread, *operands: Any) -> Values:
        kinds = set(map(type, operands))
        plain = Tensor not in kinds and Undefined not in kinds
        if plain and not (function.hazards and any(hazard.applies(*operands) for hazard in function.hazards)):
            return (function.compute(*operands),)
        tensors = [Tensor.of(operand, dtype) for operand, dtype in zip(operands, dtypes, strict=True)]
        if not on_scalars:
            for number, tensor in enumerate(tensors):
                check_shape(tensor.shape, tensors[0].shape, f"operand {number}")
        result = _on_arrays(op, thread, function, tensors, result_dtype)
        return (result if Tensor in kinds else result.element(()),)

    return run


def _on_arrays(
    op: Op, thread: Thread, function: ScalarFunction, operands: list[Tensor], dtype: np.dtype[Any]
) -> Tensor:
    shape = np.broadcast_shapes(*(operand.shape for operand in operands))
    check_size(shape)
    arrays = [np.atleast_1d(operand.data) for operand in operands]  # NumPy turns rank 0 into scalars
    marks = used_marks(op, thread, operands)
    for hazard in function.hazards:
        hit = hazard.applies(*arrays) & (True if marks is None else marks == 0)
        if anywhere(hit):
            if not hazard.poison:
                raise Fault(f"{hazard.what}, which is undefined behaviour")
            marks = np.where(hit, thread.mark(op, hazard.what), 0 if marks is None else marks).astype(MARK)
    data = np.asarray(function.compute(*arrays)).astype(dtype, copy=False)
    thread.spend(data.size)
    marks = None if marks is None else np.broadcast_to(marks, data.shape).reshape(shape)
    return Tensor(data.reshape(shape), marks)


def used_marks(op: Op, thread: Thread, operands: Sequence[Tensor]) -> Array | None:
    """The marks of a result: an element that is computed from an undefined one is undefined too."""
    marks = None
    for operand in operands:
        if operand.marks is not None:
            marks = operand.marks if marks is None else np.where(marks != 0, marks, operand.marks)
    if marks is None:
        return None
    present, positions = np.unique(marks, return_inverse=True)
    renamed = np.array([mark and thread.used(op, int(mark)) for mark in present], MARK)
    return np.asarray(renamed[positions.reshape(marks.shape)])
