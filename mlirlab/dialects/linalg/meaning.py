"""What a structured op computes: its body runs once for each point of its loops.

`point_by_point` says just that, and is the reference. `meaning_at_once.py` gets the same results from
whole arrays, wherever the body allows it.
"""

import itertools
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from mlirlab.dialects.linalg.meaning_at_once import strategy
from mlirlab.dialects.linalg.rare import pack_meaning as pack_meaning
from mlirlab.interfaces.ops import STRUCTURED, Structured
from mlirlab.interfaces.semantics.elementwise import used_marks
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Fault, SizeFault, dtype_of
from mlirlab.interfaces.semantics.protocol import (
    Meaning,
    Run,
    Thread,
    Values,
    on_memrefs,
    pass_on,
    read,
    runs,
    write,
)
from mlirlab.interfaces.semantics.values import Tensor, check_shape, shape_text
from mlirlab.ir import Dim, Op, element_type

runs("linalg.yield", elementwise=True)(pass_on)


@runs("linalg.index", elementwise=True)
def index(op: Op, thread: Thread) -> Values:
    return [thread.loop_indices[op.attrs["dim"].value]]


def _prepare(op: Op) -> Run:
    view = STRUCTURED[op](op)
    dtypes = [dtype_of(element_type(operand.type)) for operand in op.operands]
    at_once, inputs, on_buffers = strategy(view), len(view.inputs), on_memrefs(op)
    extents_of = cache(lambda shapes: loop_extents(view, shapes))

    def run(thread: Thread, *operands: Any) -> Values:
        tensors = [
            operand.live if isinstance(operand, MemRef) else Tensor.of(operand, dtype)
            for operand, dtype in zip(operands, dtypes, strict=True)
        ]
        extents = extents_of(tuple([tensor.shape for tensor in tensors]))
        if on_buffers and all(extents):
            _announce(view, thread, operands, extents)
        for number in range(inputs, len(operands)):
            if isinstance(operands[number], Tensor):  # the result starts as a copy of the destination
                tensors[number] = tensors[number].map(np.array)
        if all(extents):
            in_order = thread.reference_only or (on_buffers and _order_matters(view, operands))
            outer = thread.loop_indices
            (at_once if at_once and not in_order else point_by_point)(view, thread, tensors, extents)
            thread.loop_indices = outer
        built = zip(tensors[inputs:], operands[inputs:], strict=True)
        return [Tensor.marked(new.data, new.marks) for new, old in built if isinstance(old, Tensor)]

    return run


STRUCTURED_MEANING = Meaning(_prepare, touches_memory=on_memrefs)
"""The meaning of every op that says which loops it stands for."""


def point_by_point(view: Structured, thread: Thread, operands: list[Tensor], extents: Sequence[int]) -> None:
    """Run the loop nest. The outputs among `operands` change in place."""
    outputs = operands[len(view.inputs) :]
    for point in itertools.product(*map(range, extents)):
        indices = [map.evaluate(point) for map in view.maps]
        for argument, operand, at in zip(view.body.arguments, operands, indices, strict=True):
            thread.values[argument] = operand.element(at)
        thread.loop_indices = point
        yielded = thread.run_at_once(view.body)
        for output, at, element in zip(outputs, indices[len(view.inputs) :], yielded, strict=True):
            output.assign(at, Tensor.of(element, output.data.dtype))


def loop_extents(view: Structured, shapes: Sequence[tuple[int, ...]]) -> list[int]:
    """How often each loop runs. The operands must agree on that, and no index may fall outside one."""
    sources = view.loop_sources()
    extents = [shapes[use.number][axis] for use, axis in sources]
    for number, (map, shape) in enumerate(zip(view.maps, shapes, strict=True)):
        for expr, size in zip(map.results, shape, strict=True):
            if isinstance(expr, Dim) and size != extents[expr.position]:
                other = sources[expr.position][0].number
                raise SizeFault(
                    f"has operands that disagree on the size of loop {expr}: operand {other} is "
                    f"{shape_text(shapes[other])} and operand {number} is {shape_text(shape)}",
                    size,
                    extents[expr.position],
                )
            if not isinstance(expr, Dim) and all(extents):
                reached = np.asarray(expr.evaluate(np.indices(extents, sparse=True)))
                if reached.min() < 0 or reached.max() >= size:
                    raise Fault(
                        f"is out of bounds: {expr} runs from {reached.min()} to {reached.max()} "
                        f"in operand {number}, which is {shape_text(shape)}"
                    )
    return extents


def _announce(view: Structured, thread: Thread, operands: Values, extents: Sequence[int]) -> None:
    """Tell the thread which elements of buffers the op reads, and which it writes."""
    accesses = [(use, False) for use in view.op.uses() if view.reads(use)]
    accesses += [(use, True) for use in view.outputs]
    for use, writes in accesses:
        memref, map = operands[use.number], view.maps[use.number]
        if isinstance(memref, MemRef) and map.is_projected_permutation:
            thread.touch(view.op, memref, writes)
        elif isinstance(memref, MemRef):
            addresses = memref.address(map.evaluate(np.indices(extents, sparse=True)))
            thread.touch(view.op, memref, writes, np.unique(addresses))


def _order_matters(view: Structured, operands: Values) -> bool:
    """Whether one iteration may read what another writes, because an output shares memory with an operand."""
    for output in view.outputs:
        written, map = operands[output.number], view.maps[output.number]
        for number, other in enumerate(operands):
            both = isinstance(written, MemRef) and isinstance(other, MemRef)
            if number != output.number and both and written.overlaps(other):
                same_element = written.is_same_view(other) and map == view.maps[number]
                if not (same_element and map.is_permutation):
                    return True
    return False


@runs("linalg.softmax", touches_memory=on_memrefs)
def softmax(op: Op, thread: Thread, source: Tensor | MemRef, target: Tensor | MemRef) -> Values:
    check_shape(source.shape, target.shape, "its input")
    axis, rows = op.attrs["dimension"].value, read(op, thread, source)
    thread.spend(rows.data.size)
    wide = rows.data.astype(np.float64)
    powers = np.exp(wide - wide.max(axis, keepdims=True, initial=-np.inf))
    data = (powers / powers.sum(axis, keepdims=True)).astype(dtype_of(element_type(op.operands[1].type)))
    if (marks := used_marks(op, thread, [rows])) is not None:
        marks = np.broadcast_to(marks.max(axis, keepdims=True, initial=0), marks.shape)
    if isinstance(target, Tensor):
        return [Tensor.marked(data, marks)]
    write(op, thread, target, Tensor(data, marks))
    return ()
