"""The record of a run as touches of cells, on buffers and on tensors alike.

A buffer is its own cells. A tensor has no place, so it is given one: a slice lies in its source, the
tensors that a loop hands on share the cells of its `iter_arg`, and any other has cells of its own.
"""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from mlirlab.interfaces.ops import LOOP, STRUCTURED, loop_of
from mlirlab.interfaces.semantics.memory import Allocation, MemRef, ThreadId
from mlirlab.interfaces.semantics.protocol import MEANING
from mlirlab.interfaces.semantics.shapes import as_index, slice_reader
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION, Slice, is_parallel_insert
from mlirlab.ir import BlockArgument, Op, Trait, Value, is_tensor
from mlirlab.runtime import Access, Trace
from mlirlab.runtime.accesses import Where, Window, size_of, store
from mlirlab.runtime.record import Execution
from mlirlab.scene.cells import Bracket, Cells, Touch, View, are_alike

MOST_TOUCHES = 30_000
"""The rest of a longer run is judged, but not drawn."""


class Run:
    """`trace` must have been made with its events."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.outcome = trace, trace.outcome
        self.function = trace.outcome.function
        *_, self.module = self.function.ancestors()

    @property
    def touches(self) -> list[Touch]:
        return self._placed.touches

    @property
    def arrays(self) -> list[Cells]:
        return self._placed.arrays

    @property
    def is_cut(self) -> bool:
        return self._placed.is_cut

    def view_of_result(self, number: int) -> View | None:
        returned = self._placed.returned
        return returned[number] if number < len(returned) else None

    def view_of(self, memref: MemRef) -> View | None:
        return self._placed.view_of_memref(memref)

    @cached_property
    def _placed(self) -> "_Placer":
        return _Placer(self.trace)


class _Placer:
    """Goes through the record once, and gives each buffer and each tensor its cells."""

    def __init__(self, trace: Trace) -> None:
        self.function, timeline = trace.outcome.function, trace.record.timeline
        self.arrays: list[Cells] = []
        self.touches: list[Touch] = []
        self.returned: list[View | None] = []
        self.is_cut = trace.record.room <= 0
        self._by_origin: dict[Any, Cells] = {}
        self._buffers: dict[Allocation, Cells] = {}
        self._tenants: dict[Any, list[Allocation]] = defaultdict(list)
        self._last_use, self._last_write = _last_uses(timeline), _last_writes(timeline)
        self._views: dict[Tensor, tuple[View, int]] = {}
        """Where each tensor lies, and how many writes those cells had had when it was last seen there."""
        self._contents: dict[Cells, Tensor] = {}
        self._writes: dict[Cells, int] = defaultdict(int)
        self._shared: dict[Cells, Op] = {}
        """The cells of each shared output, with its loop."""

        for parameter, given in zip(self.function.body.arguments, trace.outcome.arguments, strict=True):
            if is_tensor(parameter.type):
                cells = self._cells((parameter, "as read"), repr(parameter), "tensor", ThreadId(), given)
                cells.is_given = True
                self._remember(given, cells.whole)
        for self._moment, entry in enumerate(timeline):
            if len(self.touches) >= MOST_TOUCHES:
                self.is_cut = True
                break
            if isinstance(entry, Allocation):
                self._now = Execution(entry.op, entry.thread, (), (), (), (), 0)
                self._allocate(entry)
            elif len(entry.operands) < len(entry.op.operands):  # the record has run out of room
                break
            else:
                self._now = entry
                self._execute(entry)

    def _execute(self, execution: Execution) -> None:
        op = execution.op
        if self._stays_where_it_is(execution):
            return
        if op.parent is self.function and op.has(Trait.TERMINATOR) and not op.successors:
            self.returned = list(map(self._view, op.operands, execution.operands))
        elif any(is_tensor(value.type) for value in (*op.operands, *op.results)):
            self._on_tensors(op, execution)
        for access in execution.accesses:
            if access.values is not None:
                self._on_buffer(access, access.values)

    def _stays_where_it_is(self, execution: Execution) -> bool:
        """A tensor and the buffer that it is converted to or from share cells, if those never change."""
        op = execution.op
        if op.name == "bufferization.to_buffer":
            return self._buffers[execution.results[0].buffer.allocation].kind == "tensor"
        if op.name == "bufferization.to_tensor" and op.parent is self.function:
            (memref,) = execution.operands
            view = self.view_of_memref(memref)
            if view and self._last_write.get(memref.buffer.allocation, 0) < self._moment:
                self._remember(execution.results[0], view)
                return True
        return False

    # Buffers

    def _allocate(self, allocation: Allocation) -> None:
        """An allocation in a loop is drawn in the same place each time, unless the earlier one is in use."""
        name, kind, origin = allocation.name, allocation.kind, allocation.value or allocation.op
        if allocation.op.name == "bufferization.to_buffer" and allocation not in self._last_write:
            given = self._by_origin.get(
                ((allocation.op.operands[0], "as read"), ThreadId(), allocation.shape)
            )
            if given and given.is_given:
                self._buffers[allocation] = given
                return
        if kind == "result":
            entries = loop_of(allocation.op).iter_args
            origin = next((entry.argument for entry in entries if entry.result is allocation.value), origin)
            name, kind = repr(origin), "filled"
        tenants = self._tenants[origin, allocation.thread, allocation.shape]
        free = (place for place, old in enumerate(tenants) if self._last_use.get(old, 0) < self._moment)
        place = next(free, len(tenants))
        is_new = place == len(tenants)
        tenants[place : place + 1] = [allocation]
        cells = self._cells((origin, place), name, kind, allocation.thread, allocation.start)
        cells.is_given = kind == "argument"
        self._buffers[allocation] = cells
        if kind == "filled":
            self._shared[cells] = allocation.op
            self._by_origin[origin, allocation.thread.path] = cells
            self._by_origin[allocation.value, allocation.thread.path] = cells
        if not is_new:
            self._touch(True, cells, cells.whole.window, allocation.start, "start")

    def view_of_memref(self, memref: MemRef) -> View | None:
        cells = self._buffers.get(memref.buffer.allocation)
        if cells is None or memref.buffer.within:
            return None
        return View(cells, Window(memref.offset, memref.shape, memref.strides))

    def _on_buffer(self, access: Access, values: Tensor) -> None:
        op = self._now.op
        touch = self._touch(access.writes, self._buffers[access.buffer], access.where, values)
        touch.access = access.op
        for value, operand in zip(op.operands, self._now.operands, strict=True):
            view = self.view_of_memref(operand) if isinstance(operand, MemRef) else None
            is_one_element = isinstance(access.where, int) and access.op is op
            is_all_of_it = isinstance(access.where, Window) and view and view.window == access.where
            if view and view.cells is touch.cells and (is_one_element or is_all_of_it):
                touch.slice = _bracket(value, view) or touch.slice
        if op in INSERTION and access.writes:
            self._skip_the_tile(touch)

    # Tensors

    def _on_tensors(self, op: Op, execution: Execution) -> None:
        meaning, operands, results = MEANING.get(op), execution.operands, execution.results
        if op in LOOP:
            for result, tensor in zip(op.results, results, strict=True):
                if cells := self._by_origin.get((result, execution.thread.path)):
                    self._remember(tensor, cells.whole)
        elif any(map(op.has, (Trait.TERMINATOR, Trait.DIM, Trait.CAST))) or (meaning and meaning.suspends):
            pass  # it moves no element
        elif op in EXTRACTION and (source := self._view(op.operands[0], operands[0])):
            self._slice(source, slice_reader(op)(operands, operands[0].shape), results[0])
        elif op in INSERTION:
            self._read(0)
            if results:
                self._skip_the_tile(self._update(slice_reader(op)(operands, operands[1].shape)))
        elif op.name == "tensor.insert":
            self._update([range(index, index + 1) for index in operands[2:]])
        elif op.name == "tensor.extract":
            self._read(0, [range(index, index + 1) for index in operands[1:]])
        elif op.operands:
            for use in op.uses():
                if op not in STRUCTURED or STRUCTURED[op](op).reads(use):
                    self._read(use.number)
            for value, tensor in zip(op.results, results, strict=True):
                if is_tensor(value.type):
                    self._new_tensor(value, tensor, "drawn")

    def _slice(self, source: View, ranges: list[range], result: Tensor) -> None:
        part = source.window.part(ranges)
        kept = [axis for axis, size in enumerate(part.shape) if size != 1]
        strides = iter(part.strides[axis] for axis in kept)
        window = Window(
            part.offset, result.shape, tuple(0 if n == 1 else next(strides) for n in result.shape)
        )
        self._views[result] = View(source.cells, window), -1  # whether it is still there is seen at its use

    def _new_tensor(self, value: Value, tensor: Tensor, role: str) -> View:
        view = self._cells(value, repr(value), "tensor", self._now.thread, tensor).whole
        self._touch(True, *view, tensor, role)
        return self._remember(tensor, view)

    def _read(self, number: int, ranges: list[range] | None = None) -> None:
        value, tensor = self._now.op.operands[number], self._now.operands[number]
        if is_tensor(value.type) and (view := self._view(value, tensor)):
            self._touch_part(False, view, tensor, ranges).slice = _bracket(value, view)

    def _update(self, ranges: list[range]) -> Touch:
        """An insert writes into what a loop is filling. Any other destination stays as it is."""
        op, (result,) = self._now.op, self._now.results
        view = self._view(op.operands[1], self._now.operands[1])
        is_filled = view and view.cells.kind == "filled" and size_of(view.window) == view.cells.size
        if not view or not is_filled or self._is_shared_now(view.cells):
            view = self._new_tensor(op.result, result, "start")
        touch = self._touch_part(True, view, result, ranges)
        self._remember(result, view)
        return touch

    def _is_shared_now(self, cells: Cells) -> bool:
        return cells in self._shared and self._shared[cells].contains(self._now.op)

    def _touch_part(self, writes: bool, view: View, tensor: Tensor, ranges: list[range] | None) -> Touch:
        if ranges is None:
            return self._touch(writes, *view, tensor)
        part = tensor.map(lambda array: array[as_index(ranges)])
        return self._touch(writes, view.cells, view.window.part(ranges), part)

    def _skip_the_tile(self, insert: Touch) -> None:
        """An op whose result is inserted at once is drawn as if it wrote there itself."""
        source = insert.op.operands[0]
        if len(self.touches) < 3 or len(source.uses) > 1 or not isinstance(insert.where, Window):
            return
        made, taken = self.touches[-3:-1]
        is_whole = made.cells is taken.cells and made.size == taken.size == made.cells.size
        if is_whole and made.writes and made.op is source.producer and made.thread == insert.thread:
            made.access, made.cells, made.where = insert.op, insert.cells, insert.where
            made.slice = _bracket(source, View(insert.cells, insert.where))
            taken.role = insert.role = "hidden"

    def _view(self, value: Value, tensor: Any) -> View | None:
        """Where an operand lies. A tensor whose cells have since been overwritten gets cells of its own."""
        if isinstance(tensor, MemRef):
            return self.view_of_memref(tensor)
        if not is_tensor(value.type):
            return None
        known = self._still_there(tensor)
        if isinstance(value, BlockArgument) and value.owner in LOOP:
            if not loop_of(value.owner).parallel:
                return self._carried(value, tensor, known)
            if _takes_own_slice(self._now.op, value):
                path = self._now.thread.path
                paths = (path[:length] for length in reversed(range(len(path))))
                return next(it for outer in paths if (it := self._by_origin.get((value, outer)))).whole
            value = next(it.init.value for it in loop_of(value.owner).iter_args if it.argument is value)
        if known:
            return known
        return self._restart(
            self._cells((value, "as read"), repr(value), "tensor", ThreadId(), tensor), tensor
        )

    def _carried(self, argument: BlockArgument, tensor: Tensor, known: View | None) -> View:
        """The cells of an `iter_arg`. A nest of loops shares them."""
        if known and known.cells.kind == "filled":
            threads = self._shared.get(known.cells)
            if threads is None or not argument.owner.contains(threads):
                return known
        depth = sum(1 for op in argument.owner.ancestors() if op in LOOP and loop_of(op).parallel)
        thread = self._now.thread
        if "block" not in thread.kinds:
            thread = ThreadId(thread.path[:depth], thread.coordinates[:depth], thread.kinds[:depth])
        return self._restart(self._cells(argument, repr(argument), "filled", thread, tensor), tensor)

    def _still_there(self, tensor: Tensor) -> View | None:
        view, writes = self._views.get(tensor, (None, 0))
        if view is None or writes == self._writes[view.cells]:
            return view
        if are_alike(self._contents[view.cells].map(lambda array: view.window.of(array.ravel())), tensor):
            return self._remember(tensor, view)
        return None

    def _restart(self, cells: Cells, tensor: Tensor) -> View:
        if not are_alike(self._contents[cells], tensor):
            self._touch(True, *cells.whole, tensor, "start")
        return self._remember(tensor, cells.whole)

    def _remember(self, tensor: Tensor, view: View) -> View:
        self._views[tensor] = view, self._writes[view.cells]
        return view

    # Cells and touches

    def _cells(self, origin: Any, name: str, kind: str, thread: ThreadId, contents: Tensor) -> Cells:
        key = origin, thread, contents.shape
        if key not in self._by_origin:
            cells = self._by_origin[key] = Cells(name, kind, thread, contents)
            self._contents[cells] = contents
            self.arrays.append(cells)
        return self._by_origin[key]

    def _touch(self, writes: bool, cells: Cells, where: Where, values: Tensor, role: str = "drawn") -> Touch:
        counters = []
        for loop, numbers in self._now.iteration:
            variables = loop_of(loop).induction_variables if loop in LOOP else ()
            counters += [(repr(variable), int(n)) for variable, n in zip(variables, numbers, strict=False)]
        op, thread = self._now.op, self._now.thread
        touch = Touch(op, op, thread, tuple(counters), self._moment, writes, cells, where, values, role)
        self.touches.append(touch)
        if writes and cells.kind in ("tensor", "filled"):
            self._write(cells, where, values)
        return touch

    def _write(self, cells: Cells, where: Where, values: Tensor) -> None:
        """Only the cells of tensors are followed, to see whether a tensor is still in them."""
        self._writes[cells] += 1
        if cells.kind == "tensor":  # it has been given all of its contents at once
            if size_of(where) == cells.size:
                self._contents[cells] = values.map(lambda array: array.reshape(cells.shape))
            return
        if self._contents[cells] is cells.start:
            self._contents[cells] = cells.start.map(lambda array: np.array(array, order="C"))
        contents = self._contents[cells]
        flat = Tensor(
            contents.data.reshape(-1), None if contents.marks is None else contents.marks.reshape(-1)
        )
        store(flat, where, values)
        contents.marks = None if flat.marks is None else flat.marks.reshape(cells.shape)


def _last_uses(timeline: list[Allocation | Execution]) -> dict[Allocation, int]:
    last: dict[Allocation, int] = {}
    for moment, entry in enumerate(timeline):
        if isinstance(entry, Execution):
            last.update((access.buffer, moment) for access in entry.accesses if not access.frees)
            if entry.op.has(Trait.TERMINATOR):
                last.update((it.buffer.allocation, moment) for it in entry.operands if isinstance(it, MemRef))
    return last


def _last_writes(timeline: list[Allocation | Execution]) -> dict[Allocation, int]:
    last: dict[Allocation, int] = {}
    for moment, entry in enumerate(timeline):
        if isinstance(entry, Execution):
            last.update((access.buffer, moment) for access in entry.accesses if access.writes)
    return last


def _takes_own_slice(op: Op, shared: Value) -> bool:
    """Anywhere else, a thread sees a shared output as it was before the loop, which is its init."""
    inserts = [use.op for use in shared.uses if is_parallel_insert(use.op) and use.number == 1]
    return op in EXTRACTION and any(Slice.of(insert).contains(Slice.of(op)) for insert in inserts)


def _bracket(value: Value, view: View) -> Bracket | None:
    window = view.window
    if not value.name or not 1 < size_of(window) < view.cells.size:
        return None
    reaches = [(size - 1) * stride for size, stride in zip(window.shape, window.strides, strict=True)]
    first = window.offset + sum(reach for reach in reaches if reach < 0)
    return Bracket(repr(value), int(first), int(first + sum(map(abs, reaches))))
