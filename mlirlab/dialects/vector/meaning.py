"""What the `vector` ops do."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from mlirlab.dialects.arith.meaning import combiner
from mlirlab.dialects.math.meaning import float_function
from mlirlab.interfaces.semantics.elementwise import elementwise
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Array, Fault, is_float
from mlirlab.interfaces.semantics.protocol import Run, Thread, Values, on_memrefs, prepares, read, runs, write
from mlirlab.interfaces.semantics.values import Tensor, check_index, check_size, defined, fill_in, shape_text
from mlirlab.ir import Dim, Op, Value, element_type

_PUNCTUATION = {"newline": "\n", "comma": ", ", "open": "( ", "close": " )", "no_punctuation": ""}


@runs("vector.transfer_read", touches_memory=on_memrefs)
def transfer_read(op: Op, thread: Thread, *operands: Any) -> Values:
    source = operands[0]
    active, index = _lanes(op, operands, op.result, source.shape)
    if isinstance(source, MemRef):
        thread.touch(op, source, False, _addresses(source, index, active))
        source = source.live
    padding = Tensor.of(operands[op.groups()["padding"].start], source.data.dtype)
    part = source.map(lambda array: np.asarray(array[index]))
    return [padding.broadcast(active.shape).updated(active, part)]


@runs("vector.transfer_write", touches_memory=on_memrefs)
def transfer_write(op: Op, thread: Thread, *operands: Any) -> Values:
    vector, dest = operands[:2]
    active, index = _lanes(op, operands, op.operands[0], dest.shape)
    part = vector.map(lambda array: array[active] if index else array.reshape(()))
    if not index and not active.any():
        return [dest] if op.results else []
    if isinstance(dest, Tensor):
        thread.spend(dest.data.size)
        return [dest.updated(index, part)]
    thread.touch(op, dest, True, _addresses(dest, index, active))
    dest.live.assign(index, part)
    return ()


def _lanes(
    op: Op, operands: Values, vector: Value, shape: tuple[int, ...]
) -> tuple[Array, tuple[Array, ...]]:
    """Which lanes of the vector take part, and the index of the element that each of those goes with."""
    lanes, groups, results = fill_in(vector.type, ()), op.groups(), op.attrs["permutation_map"].results
    check_size(lanes)
    index = [np.full(lanes, operands[number].__index__()) for number in groups["indices"]]
    promised, grids = [True] * len(shape), {}
    in_bounds = op.attrs.get("in_bounds") or [False] * len(lanes)
    for expr, grid, promise in zip(results, np.indices(lanes), in_bounds, strict=False):
        if isinstance(expr, Dim):
            index[expr.position] += grid
            promised[expr.position], grids[expr.position] = promise, grid
    active = np.ones(lanes, bool)
    for number in groups["mask"]:  # a mask has the dimensions of the source, in the source's order
        mask = defined(operands[number])
        active &= mask[tuple(grids[position] for position in sorted(grids))] if grids else mask.all()
    for positions, size, promise in zip(index, shape, promised, strict=True):
        if not promise:
            active &= positions < size
    for axis, (positions, size) in enumerate(zip(index, shape, strict=True)):
        outside = positions[active & ((positions < 0) | (positions >= size))]
        if outside.size:
            raise Fault(f"is out of bounds: index {outside[0]} in dimension {axis} of {shape_text(shape)}")
    return active, tuple(positions[active] for positions in index)


def _addresses(memref: MemRef, index: tuple[Array, ...], active: Array) -> Array:
    start = np.full(int(active.sum()), memref.offset)
    return sum((positions * step for positions, step in zip(index, memref.strides, strict=True)), start)


@runs("vector.print")
def print_vector(op: Op, thread: Thread, *source: Any) -> Values:
    if "stringLiteral" in op.attrs:
        thread.print(op.attrs["stringLiteral"])
        return ()
    text = ""
    if source:
        is_index = str(element_type(op.operands[0].type)) == "index"
        array = defined(Tensor.of(source[0], np.asarray(source[0]).dtype))
        text = _text(array.astype(np.uint64) if is_index else array, isinstance(source[0], Tensor))
    punctuation = op.attrs["punctuation"].parameter if "punctuation" in op.attrs else "newline"
    thread.print(text + _PUNCTUATION[punctuation])
    return ()


def _text(array: Array, is_vector: bool) -> str:
    if is_vector:
        return f"( {', '.join(_text(np.asarray(row), array.ndim > 1) for row in np.atleast_1d(array))} )"
    return f"{float(array):g}" if is_float(array) else str(int(array))


@runs("vector.load", touches_memory=on_memrefs)
def load(op: Op, thread: Thread, base: MemRef, *index: Any) -> Values:
    lanes = fill_in(op.result.type, ())
    return [read(op, thread, _run_of(base, index, lanes)).map(lambda array: array.reshape(lanes))]


@runs("vector.store", touches_memory=on_memrefs)
def store(op: Op, thread: Thread, vector: Tensor, base: MemRef, *index: Any) -> Values:
    write(op, thread, _run_of(base, index, vector.shape), vector)
    return ()


def _run_of(base: MemRef, index: Values, lanes: Sequence[int]) -> MemRef:
    """The elements that a vector covers, along the last dimensions."""
    sizes = [1] * (len(index) - len(lanes)) + list(lanes)
    starts = check_index(index, base.shape)
    ranges = [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    check_index([part[-1] for part in ranges], base.shape)
    return base.window(ranges)


@runs("vector.broadcast")
def broadcast(op: Op, thread: Thread, source: Any) -> Values:
    return [Tensor.filled(source, op.result.type)]


@prepares("vector.reduction")
def reduction(op: Op) -> Run:
    combine = combiner(op.attrs["kind"].parameter, op.result.type, op)

    def run(thread: Thread, vector: Tensor, *start: Any) -> Values:
        thread.spend(vector.data.size)
        return [reduce(partial(combine, thread), [*start, *map(vector.element, np.ndindex(vector.shape))])]

    return run


elementwise("vector.fma", partial(float_function, lambda a, b, c: a * b + c))
