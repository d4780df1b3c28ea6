"""Running a structured op on whole arrays.

Each operand is arranged so that its axes are the op's loops, with size 1 where it ignores a loop. The
body's ops then run once on those arrays, and NumPy's broadcasting does the looping.
"""

import itertools
import math
import string
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from mlirlab.interfaces.ops import Structured
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.semantics.protocol import MEANING, Thread
from mlirlab.interfaces.semantics.values import MARK, Tensor
from mlirlab.ir import F32, F64, AffineMap, FloatType, Op, Trait, is_scalar
from mlirlab.ir.limits import limits

Strategy = Callable[[Structured, Thread, list[Tensor], Sequence[int]], None]

IN_ORDER_UP_TO = 4096
"""Up to this many points, a reduction always adds in loop order. Above it, speed decides the order."""


def strategy(view: Structured) -> Strategy | None:
    """The fastest way to run this op, or None if it has to run point by point."""
    on_numbers = all(
        op in MEANING and MEANING[op].elementwise and all(is_scalar(r.type) for r in op.results)
        for op in view.body.ops
    )
    if not on_numbers or not all(view.maps[use.number].is_projected_permutation for use in view.outputs):
        return None
    combiner = _combiner(view)
    return partial(_choose, combiner, _contraction(view, combiner) if combiner else None)


def _choose(
    combiner: Op | None,
    contract: Callable[[Array, Array], Array] | None,
    view: Structured,
    thread: Thread,
    operands: list[Tensor],
    extents: Sequence[int],
) -> None:
    points = math.prod(extents)
    thread.spend(points)
    if points > IN_ORDER_UP_TO and contract and all(o.marks is None or not o.marks.any() for o in operands):
        operands[2].data += contract(*(_by_loops(operands[n].data, view.maps[n], extents) for n in (0, 1)))
    elif combiner and max(IN_ORDER_UP_TO, operands[-1].data.size ** 2) < points <= limits.tensor_size:
        _halve(combiner, view, thread, operands, extents)
    else:
        _sweep(view, thread, operands, extents)


def _sweep(view: Structured, thread: Thread, operands: list[Tensor], extents: Sequence[int]) -> None:
    """Loop in Python only where an output is updated again and again; take the other loops at once."""
    outputs = [use.number for use in view.outputs]
    for number in outputs:
        if operands[number].marks is None:
            operands[number].marks = np.zeros(operands[number].shape, MARK)
    mapped = zip(operands, view.maps, strict=True)
    arranged = [_in_loop_space(operand, map, extents) for operand, map in mapped]
    counters = [Tensor(grid) for grid in np.indices(extents, sparse=True)]
    swept = [loop for loop in range(len(extents)) if any(loop not in view.maps[n].positions for n in outputs)]
    for point in itertools.product(*(range(extents[loop]) for loop in swept)):
        at = dict(zip(swept, point, strict=True))
        for argument, operand in zip(view.body.arguments, arranged, strict=True):
            if argument.uses:  # copied, because storing one output must not change what another yields
                thread.values[argument] = operand.map(partial(_copy_of_part, at))
        thread.loop_indices = [Tensor(counter.data[_part(counter.shape, at)]) for counter in counters]
        for number, element in zip(outputs, thread.run_at_once(view.body), strict=True):
            output = arranged[number]
            output.assign(_part(output.shape, at), Tensor.of(element, output.data.dtype))


def _part(shape: Sequence[int], at: dict[int, int]) -> tuple[Any, ...]:
    picked = (
        slice(at[a], at[a] + 1) if a in at and size > 1 else slice(None) for a, size in enumerate(shape)
    )
    return (*picked, ...)


def _copy_of_part(at: dict[int, int], array: Array) -> Array:
    return np.array(array[_part(array.shape, at)])


def _in_loop_space(operand: Tensor, map: AffineMap, extents: Sequence[int]) -> Tensor:
    """The operand with an axis for each loop. For a projected permutation this is a view, not a copy."""
    if not map.is_projected_permutation and map.is_linear:
        return operand.map(partial(_windows, map, extents))
    if map.is_projected_permutation:
        order = np.argsort(map.positions).tolist()
        index: Any = (*(slice(None) if loop in map.positions else None for loop in range(len(extents))), ...)
    else:
        order, origin = list(range(len(map.results))), np.zeros([1] * len(extents), int)
        index = tuple(origin + positions for positions in map.evaluate(np.indices(extents, sparse=True)))
    # `Tensor.map` would drop marks that are all unset, and an output is written through them.
    marks = None if operand.marks is None else np.asarray(operand.marks.transpose(order)[index])
    return Tensor(np.asarray(operand.data.transpose(order)[index]), marks)


def _windows(map: AffineMap, extents: Sequence[int], array: Array) -> Array:
    """With an index such as `2 * row + k`, each loop moves through memory in equal steps: a view will do."""
    first = map.evaluate([0] * len(extents))
    shape, strides = [], []
    for loop, extent in enumerate(extents):
        second = map.evaluate([int(other == loop) for other in range(len(extents))])
        shape.append(extent if loop in _loops_of(map) else 1)
        steps = zip(first, second, array.strides, strict=True)
        strides.append(sum((b - a) * stride for a, b, stride in steps))
    return as_strided(array[tuple(slice(start, None) for start in first)], shape, strides, writeable=False)


def _loops_of(map: AffineMap) -> list[int]:
    if map.is_projected_permutation:
        return map.positions
    return sorted({loop for expr in map.results for loop in expr.dims()})


def _by_loops(array: Array, map: AffineMap, extents: Sequence[int]) -> Array:
    """With an axis for each of `_loops_of(map)`."""
    if map.is_projected_permutation:
        return array
    return _windows(map, extents, array).reshape([extents[loop] for loop in _loops_of(map)])


def _combiner(view: Structured) -> Op | None:
    """The op in `out = out + term`, if the body has that form and the order of the terms hardly matters."""
    yielded, accumulator = view.body.terminator.operands, view.body.arguments[-1:]
    combiner = view.body.terminator.previous
    if not combiner or not combiner.name.startswith("arith.") or not combiner.has(Trait.COMMUTATIVE):
        return None
    if yielded != combiner.results or [use.op for use in accumulator[0].uses] != [combiner]:
        return None
    type = combiner.result.type
    return None if isinstance(type, FloatType) and type not in (F32, F64) else combiner


def _halve(
    combiner: Op, view: Structured, thread: Thread, operands: list[Tensor], extents: Sequence[int]
) -> None:
    """A long reduction: compute all terms at once, then combine one half with the other until one is left."""
    for argument, operand, map in zip(view.body.arguments, operands, view.maps, strict=True):
        arranged = _in_loop_space(operand, map, extents)
        thread.values[argument] = Tensor.marked(arranged.data, arranged.marks)
    thread.loop_indices = [Tensor(grid) for grid in np.indices(extents, sparse=True)]
    thread.run_at_once(view.body.ops[:-2])
    output, kept = operands[-1], view.maps[-1].positions
    order = [loop for loop in range(len(extents)) if loop not in kept] + kept
    (term,) = (value for value in combiner.operands if value is not view.body.arguments[-1])
    terms = Tensor.of(thread.values[term], output.data.dtype)
    terms = terms.map(lambda it: np.broadcast_to(it, extents).transpose(order).reshape(-1, *output.shape))
    combine, total = MEANING[combiner].prepare(combiner), output.map(np.array)
    while count := terms.shape[0]:
        if count % 2:
            (total,) = combine(thread, total, terms.map(lambda array: array[-1, ...]))
        first = terms.map(lambda array: array[: len(array) // 2])
        second = terms.map(lambda array: array[len(array) // 2 : len(array) // 2 * 2])
        (terms,) = combine(thread, first, second)
    output.assign(..., total)


def _contraction(view: Structured, combiner: Op) -> Callable[[Array, Array], Array] | None:
    """NumPy's own routine for the op, if its body is `out + a * b`."""
    ops, arguments = view.body.ops, view.body.arguments
    if [op.name for op in ops[:-1]] != ["arith.mulf", "arith.addf"] or len(arguments) != 3:
        return None
    if set(ops[0].operands) != set(arguments[:2]) or ops[0].result not in combiner.operands:
        return None
    if len(view.iterators) > 26 or not all(map.is_linear for map in view.maps):
        return None
    a, b, out = ("".join(string.ascii_lowercase[loop] for loop in _loops_of(map)) for map in view.maps)
    if len(set(a + b)) < len(view.iterators):
        return None
    if (a, b, out) == ("ac", "cb", "ab"):
        return np.matmul
    return partial(np.einsum, f"{a},{b}->{out}", optimize=True)
