"""From the user's function name and NumPy arrays to what the interpreter runs on."""

import difflib
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Array, Fault, dtype_of, is_float, rounded, wrap
from mlirlab.interfaces.semantics.values import Tensor, check_size, shape_text
from mlirlab.ir import (
    Error,
    FloatType,
    FunctionType,
    Op,
    ShapedType,
    SymbolRef,
    Type,
    Value,
    element_type,
    is_memref,
    is_scalar,
    require_module,
    sizes_agree,
)
from mlirlab.runtime.interpreter import Interpreter


def functions(module: Op) -> dict[str, Op]:
    """The functions that have a body, by name. One in a nested module is found too."""
    require_module(module)
    found: dict[str, Op] = {}
    for op in module.body.ops:
        if op.name == "func.func" and op.regions[0].blocks:
            found[op.attrs["sym_name"]] = op
        elif op.name == "builtin.module":
            found = functions(op) | found
    return found


def entry_points(module: Op) -> list[str]:
    """The functions, the likeliest entry first: `main`, then public ones, and of those the uncalled."""
    known = functions(module)
    called = {str(op.attrs["callee"]) for op in module.walk() if "callee" in op.attrs}

    def rank(name: str) -> tuple[bool, bool, bool]:
        is_private = known[name].attrs.get("sym_visibility") == "private"
        return name != "main", is_private, str(SymbolRef((name,))) in called

    return sorted(known, key=rank)


def find_function(module: Op, name: str) -> Op:
    known = functions(module)
    if not isinstance(name, str):
        raise Error('the function\'s name comes before its arguments, as in run(module, "main", x)')
    if name.removeprefix("@") not in known:
        nearest = difflib.get_close_matches(name, known, n=3, cutoff=0)
        there = f"; it has {', '.join('@' + other for other in nearest)}" if nearest else ""
        raise Error(f"the module has no function @{name.removeprefix('@')} with a body{there}")
    return known[name.removeprefix("@")]


def signature(function: Op) -> FunctionType:
    type = function.attrs["function_type"]
    assert isinstance(type, FunctionType)
    return type


def bring_in(thread: Interpreter, function: Op, given: Sequence[Any]) -> list[Any]:
    """The run works on copies, so that one that fails or is interrupted changes nothing of the user's."""
    parameters = function.body.arguments
    if len(given) != len(parameters):
        types = ", ".join(str(parameter.type) for parameter in parameters)
        name = function.attrs["sym_name"]
        raise Error(
            f"@{name} takes {len(parameters)} arguments ({types}), but got {len(given)}", function.span
        )
    values: list[Any] = []
    for parameter, argument in zip(parameters, given, strict=True):
        try:
            contents = Tensor(as_array(argument, parameter.type))
            if is_memref(parameter.type):
                shared = _same_buffer(argument, parameter, given, parameters, values)
                values.append(shared or thread.allocate(function, parameter, "argument", contents))
            else:
                values.append(contents.element(()) if is_scalar(parameter.type) else contents)
        except Fault as fault:
            what = f"argument {parameter.index} ({parameter!r}: {parameter.type})"
            raise fault.kind(f"{what} {fault}", parameter.span or function.span) from None
    return values


def _same_buffer(
    argument: Any, parameter: Value, given: Sequence[Any], parameters: Sequence[Value], values: list[Any]
) -> MemRef | None:
    """One array passed for two memrefs is one buffer."""
    for earlier, other, value in zip(given, parameters, values, strict=False):
        is_array = isinstance(argument, np.ndarray)
        if isinstance(value, MemRef) and is_array and np.shares_memory(earlier, argument):
            same_view = earlier.__array_interface__ == argument.__array_interface__
            if not same_view or element_type(other.type) != element_type(parameter.type):
                raise Fault(f"partly overlaps {other!r}; pass one array and take subviews of it")
            return value
    return None


def as_array(argument: Any, type: Type) -> Array:
    """A copy of `argument` with the elements of `type`. Floats are rounded; integers must fit."""
    element = element_type(type)
    dtype = dtype_of(element)
    try:
        array = np.asarray(argument)
    except ValueError:
        raise Fault("is given rows of different lengths") from None
    if array.dtype.kind not in "biuf" and array.dtype.name != "bfloat16":
        raise Fault(
            f"needs numbers of at most 64 bits, but is given {argument.__class__.__name__} of {array.dtype}"
        )
    shape = type.shape if isinstance(type, ShapedType) else () if element == type else array.shape
    if not sizes_agree(array.shape, shape):
        raise Fault(f"is given an array of {shape_text(array.shape)}")
    check_size(array.shape)
    if isinstance(element, FloatType):
        return np.asarray(rounded(array, element))
    if is_float(array) and not np.all(np.isfinite(array) & (array == np.trunc(array))):
        raise Fault("needs whole numbers")
    width = getattr(element, "width", 64)
    if array.size and not -(1 << (width - 1)) <= int(array.min()) <= int(array.max()) < 1 << width:
        raise Fault(f"is given a number that does not fit in {width} bits")
    bits = np.atleast_1d(array).astype(np.int64)
    return np.asarray(bits if dtype.kind == "u" else wrap(bits, width)).astype(dtype).reshape(array.shape)
