"""Giving a new op a meaning with a plain NumPy function, from a script or a notebook cell."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from mlirlab.interfaces.semantics.elementwise import used_marks
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Fault, unequal
from mlirlab.interfaces.semantics.protocol import MEANING, Meaning, Thread, Values, on_memrefs, read_all
from mlirlab.interfaces.semantics.values import MARK, Tensor
from mlirlab.ir import Error, Op, Type, is_memref, is_scalar
from mlirlab.runtime.arguments import as_array

F = TypeVar("F", bound=Callable[..., Any])


def meaning(name: str) -> Callable[[F], F]:
    """A decorator that makes the op called `name` run a function `(op, *operands) -> result`.

    Operands come as NumPy arrays and scalars. Return one value, a tuple for several results, or nothing.
    A memref comes as an array that the function may change. If any element of an operand is undefined,
    so is all that the op gives.
    """
    if not isinstance(name, str):
        raise Error('a meaning needs the name of its op, as in @meaning("toy.square")')

    def register(function: F) -> F:
        MEANING.register(name)(Meaning(lambda op: partial(_run, function, op), touches_memory=on_memrefs))
        return function

    return register


def _run(function: Callable[..., Any], op: Op, thread: Thread, *operands: Any) -> Values:
    tensors = read_all(op, thread, operands, [value.type for value in op.operands])
    marked = [Tensor(t.data, np.asarray(t.marks.max())) for t in tensors if t.marks is not None]
    worst = used_marks(op, thread, marked)
    mark = 0 if worst is None else int(worst)
    arrays = [np.array(tensor.data) for tensor in tensors]
    given = [a[()] if is_scalar(value.type) else a for a, value in zip(arrays, op.operands, strict=True)]
    try:
        returned = function(op, *given)
    except Error:
        raise
    except Exception as problem:
        raise Fault(f"has a meaning that raised {type(problem).__name__}: {problem}") from problem
    for operand, old, new in zip(operands, tensors, arrays, strict=True):
        if isinstance(operand, MemRef):
            _store_changes(op, thread, operand, old, new, mark)
    results = as_results(returned)
    if len(results) != len(op.results):
        raise Fault(f"has {len(op.results)} results, but its meaning returned {len(results)}")
    return [_result(result, value.type, mark) for result, value in zip(results, op.results, strict=True)]


def as_results(returned: Any) -> tuple[Any, ...]:
    if returned is None:
        return ()
    return returned if isinstance(returned, tuple) else (returned,)


def _store_changes(op: Op, thread: Thread, memref: MemRef, old: Tensor, new: Any, mark: int) -> None:
    changed = unequal(new, old.data)
    if changed.any():
        thread.touch(op, memref, True, memref.addresses()[changed])
        memref.live.assign(changed, Tensor(new[changed], np.array(mark, MARK)))


def _result(returned: Any, type: Type, mark: int) -> Any:
    if is_memref(type):
        raise Fault("returns a memref, which a meaning written with NumPy arrays cannot do")
    try:
        data = as_array(returned, type)
    except Fault as fault:
        raise Fault(f"has a result of type {type} that {fault}", fault.kind) from None
    tensor = Tensor.marked(data, np.full(data.shape, mark, MARK))
    return tensor.element(()) if is_scalar(type) else tensor
