"""A run as reads and writes of cells, on buffers and on tensors alike.

A buffer is its own cells. A tensor has no place, so it is given one: a slice lies in its source, the
tensors that a loop hands on share the cells of its `iter_arg`, and any other has cells of its own.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mlirlab.interfaces.ops import LOOP, STRUCTURED, loop_of
from mlirlab.interfaces.semantics.memory import Allocation, Buffer, MemRef, ThreadId
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.semantics.protocol import MEANING, Values
from mlirlab.interfaces.semantics.shapes import as_index, slice_reader
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION
from mlirlab.ir import BlockArgument, Module, Op, Trait, Value, is_tensor
from mlirlab.runtime import Access, Schedule
from mlirlab.runtime.arguments import find_function
from mlirlab.runtime.interpreter import Interpreter
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.racing import RaceDetector, with_values
from mlirlab.runtime.running import Outcome, execute
from mlirlab.tools.check.inputs import Call

MOST_ELEMENTS = 3_000_000
"""After so many were read and written, the run goes on unrecorded. A touch counts as 100 at least."""
Numbers = list[Any]
"""Elements in row-major order. One that was never written is None."""


@dataclass(eq=False)
class Cells:
    """One array of the picture."""

    name: str
    kind: str
    """`tensor`, `filled` for an `iter_arg` or a shared output, or the kind of an `Allocation`."""
    thread: ThreadId
    shape: tuple[int, ...]
    start: Numbers
    now: Numbers
    dtype: np.dtype[Any]


class View(NamedTuple):
    cells: Cells
    addresses: Array
    """Where in the cells each element of a tensor or memref is."""


@dataclass(eq=False)
class Touch:
    """One op read or wrote some cells."""

    op: Op
    access: Op
    """The op that really touches the memory: the insert, if the write is drawn as that of its producer."""
    thread: ThreadId
    counters: tuple[tuple[str, int], ...]
    turn: int
    """The touches of one execution of one op have the same number."""
    writes: bool
    cells: Cells
    addresses: list[int]
    values: Numbers
    role: str = "drawn"
    """`drawn`; `start` if it only gives the cells their first contents; `hidden` if another stands for it."""
    slice: tuple[str, int, int] | None = None
    """The name and the first and last address of the slice through which it went."""
    wrong: set[int] = field(default_factory=set)
    """The positions in `values` that are not what the program means."""
    expected: Numbers | None = None
    writer: Touch | None = None
    """Who last wrote the first wrong or contested element."""
    contested: set[int] = field(default_factory=set)
    """The positions that a racing thread has written."""


def numbers_of(tensor: Tensor) -> Numbers:
    return list(tensor.to_numpy().ravel().tolist())


def whole(cells: Cells) -> View:
    return View(cells, np.arange(len(cells.now)).reshape(cells.shape))


class Run(RaceDetector):
    """Runs a function, and finds its races.

    With `sees_inserts`, threads read a shared output as it is being filled.
    """

    watches_memory = watches_ops = True

    def __init__(self, module: Module, call: Call, schedule: Schedule, sees_inserts: bool = False) -> None:
        super().__init__()
        self.module, self.sees_inserts = module, sees_inserts
        self.function = find_function(module, call.function)
        self.arrays: dict[Any, Cells] = {}
        self.touches: list[Touch] = []
        self.returned: list[View | None] = []
        self.room, self._turn = MOST_ELEMENTS, 0
        self._views: dict[Tensor, View] = {}
        self._buffers: dict[Allocation, Cells] = {}
        self._pending: list[tuple[Access, Buffer, Numbers]] = []
        self._tenants: dict[Cells, Allocation] = {}
        self._untouched: set[Allocation] = set()
        with Progress(f"tracing @{call.function}") as progress:
            self.outcome: Outcome = execute(self.function, call.arguments, schedule, progress, self)
        self.races = with_values(self.finish(), self.outcome)

    def view_of_argument(self, number: int) -> View:
        return self._view_of_memref(self.outcome.arguments[number])

    def view_of_global(self, name: str) -> View | None:
        """None if the run never touched it."""
        for memref in self.outcome.machine.globals.values():
            if memref.buffer.allocation.name == name:
                return self._view_of_memref(memref)
        return None

    # What the interpreter reports

    def allocated(self, buffer: Buffer) -> None:
        allocation = buffer.allocation
        name, kind, key = allocation.name, allocation.kind, allocation.value or allocation.op
        if kind == "result":
            entries = loop_of(allocation.op).iter_args
            key = next((entry.argument for entry in entries if entry.result is allocation.value), key)
            name, kind = repr(key), "filled"
        self._untouched.add(allocation)
        self._buffers[allocation] = self._cells(key, name, kind, allocation.thread, allocation.start)

    def accessed(self, thread: Interpreter, access: Access, buffer: Buffer) -> None:
        super().accessed(thread, access, buffer)
        if self.room > 0:
            self._pending.append((access, buffer, [] if access.writes else _contents(buffer, access)))

    def executed(self, thread: Interpreter, op: Op, operands: Values, results: Values) -> None:
        self._thread, self._op, self._turn = thread, op, self._turn + 1
        if self._turn == 1:
            for parameter in self.function.body.arguments:
                if isinstance(tensor := thread.values.get(parameter), Tensor) and is_tensor(parameter.type):
                    self._view(parameter, tensor, ThreadId())
        if op.parent is self.function and op.has(Trait.TERMINATOR):
            self.returned = list(map(self._view, op.operands, operands))
        elif self.room > 0 and any(is_tensor(value.type) for value in (*op.operands, *op.results)):
            self._on_tensors(op, operands, results)
        for access, buffer, before in self._pending:
            self._on_buffer(access, buffer, before, operands)
        self._pending.clear()

    # Buffers

    def _view_of_memref(self, memref: MemRef) -> View:
        return View(self._buffers[memref.buffer.allocation], memref.addresses())

    def _on_buffer(self, access: Access, buffer: Buffer, before: Numbers, operands: Values) -> None:
        allocation, cells = access.buffer, self._buffers[access.buffer]
        if buffer.ended_by is access.op:
            return
        if self._tenants.setdefault(cells, allocation) is not allocation:
            if allocation in self._untouched:  # an allocation in a loop is drawn in the same place each time
                self._touch(True, whole(cells), numbers_of(allocation.start), "start")
            else:  # unless the one from an earlier iteration is still in use
                contents = Tensor(buffer.data.reshape(cells.shape), buffer.marks.reshape(cells.shape))
                cells = self._cells(allocation, cells.name, cells.kind, cells.thread, contents)
                self._buffers[allocation] = cells
            self._tenants[cells] = allocation
        self._untouched.discard(allocation)
        values = _contents(buffer, access) if access.writes else before
        touch = self._touch(access.writes, View(cells, access.addresses), values)
        for value, operand in zip(access.op.operands, operands, strict=True):
            is_it = operand is access.where or isinstance(access.where, int)
            if isinstance(operand, MemRef) and operand.buffer is buffer and is_it:
                _note_slice(touch, value, self._view_of_memref(operand))
        if access.op in INSERTION and access.writes:
            self._skip_the_tile(touch)

    # Tensors

    def _on_tensors(self, op: Op, operands: Values, results: Values) -> None:
        meaning = MEANING.get(op)
        moves_nothing = any(map(op.has, (Trait.TERMINATOR, Trait.DIM, Trait.CAST)))
        if op in LOOP:
            for result, tensor in zip(op.results, results, strict=True):
                for allocation, cells in self._buffers.items():
                    if allocation.value is result and allocation.thread == self._thread.id:
                        self._views[tensor] = whole(cells)
        elif moves_nothing or (meaning and meaning.suspends):
            pass
        elif op in EXTRACTION and (source := self._view(op.operands[0], operands[0])):
            part = source.addresses[as_index(slice_reader(op)(operands, operands[0].shape))]
            self._views[results[0]] = View(source.cells, part.reshape(results[0].shape))
        elif op in INSERTION:
            self._read(0, operands)
            if results:
                index = as_index(slice_reader(op)(operands, operands[1].shape))
                self._skip_the_tile(self._update(operands[1], results[0], index))
        elif op.name == "tensor.insert":
            self._update(operands[1], results[0], tuple(operands[2:]))
        elif op.name == "tensor.extract":
            self._read(0, operands, tuple(operands[1:]))
        elif op.operands:
            for use in op.uses():
                if op not in STRUCTURED or STRUCTURED[op](op).reads(use):
                    self._read(use.number, operands)
            for value, tensor in zip(op.results, results, strict=True):
                if is_tensor(value.type):
                    self._new_tensor(value, tensor, "drawn")

    def _new_tensor(self, value: Value, tensor: Tensor, role: str) -> View:
        self._views[tensor] = view = whole(self._cells(value, repr(value), "tensor", self._thread.id, tensor))
        self._touch(True, view, numbers_of(tensor), role)
        return view

    def _touch_part(self, writes: bool, view: View, tensor: Tensor, index: Any) -> Touch:
        part = tensor.map(lambda array: np.asarray(array[index]))
        return self._touch(writes, View(view.cells, view.addresses[index]), numbers_of(part))

    def _read(self, number: int, operands: Values, index: Any = ...) -> None:
        value, tensor = self._op.operands[number], operands[number]
        if is_tensor(value.type) and (view := self._view(value, tensor)):
            _note_slice(self._touch_part(False, view, tensor, index), value, view)

    def _update(self, dest: Tensor, result: Tensor, index: Any) -> Touch:
        """An insert writes into what a loop is filling. Any other destination stays as it is."""
        view = self._view(self._op.operands[1], dest)
        if view is None or view.cells.kind != "filled" or view.addresses.size < len(view.cells.now):
            view = self._new_tensor(self._op.result, result, "start")
        self._views[result] = view
        return self._touch_part(True, view, result, index)

    def _skip_the_tile(self, insert: Touch) -> None:
        """An op whose result is inserted at once is drawn as if it wrote there itself."""
        if len(self.touches) < 3 or len(insert.op.operands[0].uses) > 1:
            return
        made, taken = self.touches[-3:-1]
        is_whole = made.cells is taken.cells and made.addresses == taken.addresses
        is_its_source = made.op is insert.op.operands[0].producer and made.thread == insert.thread
        if is_whole and made.writes and is_its_source:
            made.access, made.cells, made.addresses = insert.op, insert.cells, insert.addresses
            taken.role = insert.role = "hidden"
            _note_slice(made, insert.op.operands[0], View(insert.cells, np.array(insert.addresses)))

    def _view(self, value: Value, tensor: Any, owner: ThreadId | None = None) -> View | None:
        if isinstance(tensor, MemRef):
            return self._view_of_memref(tensor)
        if not is_tensor(value.type):
            return None
        known, contents = self._views.get(tensor), numbers_of(tensor)
        options = [known] if known else []
        if isinstance(value, BlockArgument) and value.owner in LOOP:
            options = [*self._filled(value, tensor, known), *options]
            if self._op in EXTRACTION:  # other threads may have written the rest
                return options[0]
        for view in options:
            if repr([view.cells.now[at] for at in view.addresses.ravel().tolist()]) == repr(contents):
                return view
        cells = self._cells((value, "as read"), repr(value), "tensor", owner or ThreadId(), tensor)
        if repr(cells.now) != repr(contents):
            self._touch(True, whole(cells), contents, "start")
        self._views[tensor] = whole(cells)
        return whole(cells)

    def _filled(self, argument: BlockArgument, tensor: Tensor, known: View | None) -> list[View]:
        """The cells of an `iter_arg` or a shared output."""
        thread = self._thread
        if loop_of(argument.owner).parallel:
            while thread.parent and (argument, thread.id, tensor.shape) not in self.arrays:
                thread = thread.parent
            return [whole(self.arrays[argument, thread.id, tensor.shape])]
        if known and known.cells.kind == "filled":
            return [known]
        cells = self._cells(argument, repr(argument), "filled", thread.id, tensor)
        if repr(cells.now) != repr(numbers_of(tensor)):
            self._touch(True, whole(cells), numbers_of(tensor), "start")
        return [whole(cells)]

    # Records

    def _cells(self, origin: Any, name: str, kind: str, thread: ThreadId, contents: Tensor) -> Cells:
        key = origin, thread, contents.shape
        if key not in self.arrays:
            values = numbers_of(contents)
            self.arrays[key] = Cells(
                name, kind, thread, contents.shape, values, list(values), contents.data.dtype
            )
        return self.arrays[key]

    def _touch(self, writes: bool, view: View, values: Numbers, role: str = "drawn") -> Touch:
        pairs: list[tuple[Value, int]] = []
        for loop, numbers in self._thread.iteration:
            if loop in LOOP:
                pairs += zip(loop_of(loop).induction_variables, numbers, strict=False)
        counters = tuple((repr(variable), int(number)) for variable, number in pairs)
        op, thread, addresses = self._op, self._thread.id, np.ravel(view.addresses).tolist()
        touch = Touch(op, op, thread, counters, self._turn, writes, view.cells, addresses, values, role)
        if writes:
            for address, value in zip(addresses, values, strict=True):
                view.cells.now[address] = value
        self.touches.append(touch)
        self.room -= max(100, len(values))
        return touch


def _contents(buffer: Buffer, access: Access) -> Numbers:
    addresses = access.addresses
    return numbers_of(Tensor(buffer.data[addresses], buffer.marks[addresses]))


def _note_slice(touch: Touch, value: Value, view: View) -> None:
    if value.name and 1 < view.addresses.size < math.prod(view.cells.shape):
        touch.slice = repr(value), int(view.addresses.min()), int(view.addresses.max())
