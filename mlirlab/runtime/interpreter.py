"""One thread: it runs ops in order, asking each for its meaning.

Running a region is a generator. Whenever the thread has to wait, it yields a request to the scheduler.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.memory import Allocation, Buffer, MemRef, ThreadId, lay_out, space_of
from mlirlab.interfaces.semantics.numbers import Array, Fault, exact_dtype
from mlirlab.interfaces.semantics.protocol import Jump, Pause, Running, Values
from mlirlab.interfaces.semantics.values import Cause, Tensor, UndefinedFault
from mlirlab.ir import (
    Block,
    Error,
    LimitError,
    Op,
    Region,
    SymbolRef,
    Unsupported,
    Value,
    element_type,
)
from mlirlab.ir.limits import limits
from mlirlab.runtime.accesses import Access, Window, op_text
from mlirlab.runtime.machine import Instruction, Machine, shown
from mlirlab.runtime.record import Detail

ELEMENTS_PER_STEP = 2_048
"""Work on this many elements of an array counts as one step."""
THREADS, MEMORY = Detail.THREADS, Detail.MEMORY  # looking them up is slow
_OWNERS = {"workgroup": ("block",), "private": ("block", "thread")}


class Interpreter:
    """The `Thread` that meanings are given. Its methods are described there."""

    def __init__(self, machine: Machine, id: ThreadId, parent: Interpreter | None = None) -> None:
        self.machine, self.id, self.parent = machine, id, parent
        self.globals: dict[Op, MemRef] = {} if parent else machine.globals
        self.values: dict[Value, Any] = {}
        self.iteration: tuple[tuple[Op, tuple[int, ...]], ...] = parent.iteration if parent else ()
        self.gpu: dict[str, tuple[int, ...]] = parent.gpu if parent else {}
        self.shared_outs: dict[Op, MemRef] = {}
        self.loop_indices: Values = parent.loop_indices if parent else ()
        self.call_depth: int = parent.call_depth if parent else 0
        self.stack: list[Buffer] = []
        self.turns_taken = 0
        self.waits_for_turns = False
        self.started_by: Op | None = None
        self.in_body: bool = parent.in_body if parent else False

    @property
    def reference_only(self) -> bool:
        return self.machine.reference_only

    # Running.

    def run_region(self, region: Region, arguments: Values) -> Running:
        block, values, machine = region.blocks[0], self.values, self.machine
        record = machine.record
        while True:
            values.update(zip(block.arguments, arguments, strict=True))
            code = machine.code(block)
            machine.count(len(code))
            if record:
                record.entered(self.id, block, is_forked=region.op is self.started_by)
            outcome: Any = ()
            for op, run, operands, results, suspends, is_turn in code:
                if is_turn and not self.in_body:
                    self.turns_taken += 1
                    if self.waits_for_turns:
                        yield Pause(op)
                given = [values[operand] for operand in operands]
                try:
                    outcome = (yield from run(self, *given)) if suspends else run(self, *given)
                except Fault as fault:
                    raise self.located(op, fault) from fault
                if results:
                    values.update(zip(results, outcome, strict=True))
                if record and (op in record.watched or (record.detail >= MEMORY and not self.in_body)):
                    record.finished(op, self.id, self.iteration, given, outcome if results else ())
            if not isinstance(outcome, Jump):
                return outcome  # type: ignore[no-any-return]
            block, arguments = outcome

    def run_at_once(self, ops: Block | Sequence[Op]) -> Values:
        code: Sequence[Instruction]
        if isinstance(ops, Block):
            code = self.machine.code(ops)
        else:
            block = ops[0].block if ops else None
            code = [step for step in self.machine.code(block) if step.op in ops] if block else []
        self.machine.count(len(code))
        values, outcome = self.values, ()
        outer, self.in_body = self.in_body, True
        for op, run, operands, results, suspends, _ in code:
            try:
                outcome = run(self, *[values[operand] for operand in operands])
                outcome = _without_waiting(outcome) if suspends else outcome
            except Fault as fault:
                raise self.located(op, fault) from fault
            values.update(zip(results, outcome, strict=False))
        self.in_body = outer
        return outcome

    def call(self, function: Op, arguments: Values) -> Running:
        if self.call_depth >= limits.call_depth:
            raise Fault(f"calls too deeply; {limits.describe('call_depth')}", LimitError)
        caller = self.values, self.stack
        self.values, self.stack, self.call_depth = {}, [], self.call_depth + 1
        results = yield from self.run_region(function.regions[0], arguments)
        for buffer in self.stack:
            buffer.ended_by = function
        (self.values, self.stack), self.call_depth = caller, self.call_depth - 1
        return results

    def call_outside(self, op: Op, function: Op, arguments: Values) -> Values:
        return self.machine.outside.call(self, op, function, arguments)

    def lookup(self, user: Op, reference: SymbolRef) -> Op:
        found = self.machine.symbols.lookup(user, reference)
        if found is None:
            raise Fault(f"refers to {reference}, which is not in the module")
        return found

    def spend(self, elements: int) -> None:
        self.machine.count(elements // ELEMENTS_PER_STEP)

    def print(self, text: str) -> None:
        self.machine.output.append(text)

    # Memory.

    def allocate(self, op: Op, value: Value, kind: str, contents: Tensor) -> MemRef:
        return self._allocate(repr(value), op, value, kind, contents, self.id)

    def global_buffer(self, op: Op, contents: Callable[[], Tensor]) -> MemRef:
        """A global in workgroup or private memory exists once for each GPU block or thread."""
        owner, kinds = self, _OWNERS.get(space_of(op.attrs["type"]))
        while owner.parent and not (kinds and owner.id.kinds[-len(kinds) :] == kinds):
            owner = owner.parent
        if op not in owner.globals:
            name, kind = f"@{op.attrs['sym_name']}", "constant" if "constant" in op.attrs else "global"
            owner.globals[op] = self._allocate(name, op, None, kind, contents(), owner.id)
        return owner.globals[op]

    def _allocate(
        self, name: str, op: Op, value: Value | None, kind: str, contents: Tensor, owner: ThreadId
    ) -> MemRef:
        type = value.type if value else op.attrs["type"]
        surroundings = self.machine.series.surroundings
        way = surroundings.layout_of(value) if surroundings and kind == "argument" else "dense"
        start, offset, strides = lay_out(contents, type, way)
        self.spend(start.data.size)
        space = kind if kind in ("workgroup", "private") else space_of(type)
        space = "private" if kind == "alloca" and self.gpu and space == "global" else space
        size = math.prod(start.shape) * exact_dtype(element_type(type)).itemsize
        buffer = Buffer(Allocation(name.replace("%?", op.name), op, value, kind, space, owner, start, size))
        if kind == "alloca":
            self.stack.append(buffer)
        if self.machine.record:
            self.machine.record.allocated(buffer.allocation)
        return MemRef(buffer, offset, contents.shape, strides)

    def touch(self, op: Op, memref: MemRef, writes: bool, addresses: int | Array | None = None) -> None:
        buffer, record = memref.buffer, self.machine.record
        while buffer.within:  # what is really touched is bytes
            size, (buffer, start) = buffer.data.itemsize, buffer.within
            elements = np.ravel(memref.addresses() if addresses is None else addresses)
            addresses = (start + elements[:, None] * size + np.arange(size)).ravel()
            if writes:
                buffer.marks[addresses] = 0
        allocation = buffer.allocation
        if buffer.ended_by:
            freed = "the return from" if allocation.kind == "alloca" else "it was freed by"
            raise Fault(f"uses {allocation.name} after {freed} {op_text(buffer.ended_by)}")
        if writes and allocation.kind == "constant":
            raise Fault(f"writes to {allocation.name}, which is read-only")
        if addresses is None:
            self.spend(math.prod(memref.shape))
        if record and record.detail >= (THREADS if self.id.path else MEMORY):
            where = Window(memref.offset, memref.shape, memref.strides) if addresses is None else addresses
            record.accessed(Access(op, self.id, allocation, writes, self.turns_taken, where), buffer)

    # Undefined elements, and errors.

    def mark(self, op: Op, poison: str | None = None) -> int:
        return self.machine.mark(Cause(op, poison, None, op, self._suffix) if poison else Cause(op))

    def used(self, op: Op, mark: int, only_read: bool = False) -> int:
        cause = self.machine.causes[mark]
        if cause.user or (only_read and cause.reader):
            return mark
        cause = replace(cause, reader=op) if only_read else replace(cause, user=op)
        return self.machine.mark(replace(cause, thread=self._suffix))

    def located(self, op: Op, fault: Fault) -> Error:
        if isinstance(fault, UndefinedFault):
            mark = self.used(op, fault.mark)
            is_first = self.machine.causes[mark].user is op
            return self.machine.blame(mark, "" if is_first else f"; {op_text(op)} depends on it")
        return shown(op).error(f"{fault}{self._suffix}", fault.kind)

    @property
    def _suffix(self) -> str:
        return f", in {self.id}" if self.id.path else ""


def _without_waiting(running: Any) -> Any:
    try:
        request = next(running)
    except StopIteration as end:
        return end.value
    raise request.op.error("cannot run inside the body of a linalg op", Unsupported)
