"""What a run depends on besides its arguments: how they lie in memory, and what declared functions do.

A function without a body may read and write all that it can reach. That is the buffers that it is given,
the latest ones that declared functions took or gave before, the entry function's memref arguments, and
the public globals. So each call records what these hold, and then overwrites them.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from mlirlab.dialects.func.runner_utils import RUNNER_UTILS
from mlirlab.dialects.memref.meaning import global_memref
from mlirlab.interfaces.semantics.memory import MemRef
from mlirlab.interfaces.semantics.numbers import Array, Fault, dtype_of
from mlirlab.interfaces.semantics.protocol import Thread, Values, read_all
from mlirlab.interfaces.semantics.values import Tensor, check_size
from mlirlab.ir import (
    BlockArgument,
    Op,
    Result,
    ShapedType,
    Type,
    Unsupported,
    Value,
    element_type,
    is_memref,
)

ANSWERS = 61
"""So many made-up numbers of each type are used over and over. A prime, so that rows start at other ones."""
CALL_STEP, RESULT_STEP = 17, 5
"""How far apart in those numbers two calls start, and two results of one call."""
RESULT_SIZE = 4
"""What stands for a question mark in the shape of a result."""


@dataclass(frozen=True, eq=False)
class Surroundings:
    """The two programs of a comparison run in the same ones.

    The first program says what is a buffer. Where it has a tensor, the second may have a memref, and
    nobody outside knows that memory.
    """

    declared: Mapping[str, Op] = field(default_factory=dict)
    """The first program's functions without a body."""
    buffers: Sequence[int] = ()
    """The numbers of its memref arguments."""
    globals: Sequence[str] = ()
    """The public globals that both programs have."""
    answers: Mapping[Type, Array] = field(default_factory=dict)
    """For each element type, the numbers that declared functions return and write."""
    writes: bool = False
    """Whether they write at all."""
    layout: str = "dense"
    """One of `LAYOUTS`, for the memref arguments whose types leave it open."""

    @staticmethod
    def of(first: Op, second: Op) -> Surroundings:
        buffers = [parameter.index for parameter in first.body.arguments if is_memref(parameter.type)]
        ours, theirs = public_globals(first), public_globals(second)
        return Surroundings(declared_functions(first), buffers, [name for name in ours if name in theirs])

    def layout_of(self, parameter: Value | None) -> str:
        return (
            self.layout
            if isinstance(parameter, BlockArgument) and parameter.index in self.buffers
            else "dense"
        )

    def returns_buffer(self, name: str, number: int) -> bool:
        results = self.declared[name].attrs["function_type"].results if name in self.declared else ()
        return number < len(results) and is_memref(results[number])

    def made_up(self, type: Type, shape: Sequence[int], start: int) -> Tensor:
        check_size(shape)
        element, positions = element_type(type), (start + np.arange(math.prod(shape))) % ANSWERS
        numbers = self.answers.get(element, np.zeros(ANSWERS))
        return Tensor(numbers[positions].astype(dtype_of(element)).reshape(shape))


def declared_functions(beside: Op) -> dict[str, Op]:
    """Those in the module of `beside` whose behaviour is unknown."""
    found = {}
    for op in (beside.parent or beside).walk():
        if op.name == "func.func" and not op.regions[0].blocks and op.attrs["sym_name"] not in RUNNER_UTILS:
            found[op.attrs["sym_name"]] = op
    return found


def public_globals(beside: Op) -> dict[str, Op]:
    """Those that the module of `beside` defines, and that code outside it can change."""
    found = {}
    for op in (beside.parent or beside).body.ops:
        is_variable = (
            op.name == "memref.global" and "initial_value" in op.attrs and "constant" not in op.attrs
        )
        if is_variable and op.attrs.get("sym_visibility", "public") == "public":
            found[op.attrs["sym_name"]] = op
    return found


class OutsideCall(NamedTuple):
    """One call of a function without a body."""

    callee: str
    seen: dict[str, Tensor]
    """What it could read, each under a name such as `argument 0` or `@g`."""
    results: Sequence[Tensor] = ()
    has_written: bool = False


class _Reached(NamedTuple):
    memref: MemRef
    type: Type


class Outside:
    """Stands in for the declared functions during one run."""

    def __init__(self, surroundings: Surroundings | None) -> None:
        self.surroundings = surroundings
        self.calls: list[OutsideCall] = []
        self.is_called_by_threads = False
        self._known: dict[str, _Reached] = {}
        """The buffers that outside code can reach without being given them again."""

    def enter(self, function: Op, arguments: Values) -> None:
        """The caller of the entry function knows the buffers that it passes."""
        for number in self.surroundings.buffers if self.surroundings else ():
            if isinstance(arguments[number], MemRef):
                type = function.body.arguments[number].type
                self._known[f"the caller's argument {number}"] = _Reached(arguments[number], type)

    def call(self, thread: Thread, op: Op, function: Op, arguments: Values) -> Values:
        name, surroundings = function.attrs["sym_name"], self.surroundings
        if surroundings is None:
            raise Fault(f"calls @{name}, which has no body to run")
        self.is_called_by_threads |= bool(thread.id.path)
        contents = read_all(function, thread, arguments, [operand.type for operand in op.operands])
        seen = {f"argument {number}": each for number, each in enumerate(contents)}
        lent, known = (
            self._given(surroundings, function, arguments),
            self._reachable(surroundings, thread, function),
        )
        for label, (memref, _) in known.items():
            thread.spend(math.prod(memref.shape))
            seen[label] = memref.live.map(np.copy)

        start, has_written = CALL_STEP * len(self.calls), False
        for label, (memref, type) in (lent | known).items():
            if surroundings.writes and memref.buffer.allocation.kind != "constant":
                memref.live.assign(
                    ..., surroundings.made_up(type, memref.shape, start + zlib.crc32(label.encode()))
                )
                has_written = True
        results = []
        for result in op.results:
            shape = _result_shape(name, result.type)
            results.append(surroundings.made_up(result.type, shape, start + RESULT_STEP * result.index))
        self.calls.append(OutsideCall(name, seen, results, has_written))
        return [self._returned(thread, op, result, results[result.index]) for result in op.results]

    def _reachable(self, surroundings: Surroundings, thread: Thread, function: Op) -> dict[str, _Reached]:
        """The known buffers that are still there, in an order that is the same for both programs."""
        for name, op in public_globals(function).items() if surroundings.globals else ():
            if name in surroundings.globals:
                self._known[f"@{name}"] = _Reached(global_memref(op, op, thread), op.attrs["type"])
        known = {label: self._known[label] for label in sorted(self._known)}
        return {label: reached for label, reached in known.items() if not reached.memref.buffer.ended_by}

    def _returned(self, thread: Thread, op: Op, result: Result, contents: Tensor) -> Any:
        if not is_memref(result.type):
            return contents.element(()) if result.type == element_type(result.type) else contents
        memref, name = thread.allocate(op, result, "alloc", contents), self.calls[-1].callee
        if self.surroundings and self.surroundings.returns_buffer(name, result.index):
            self._known[f"buffer {result.index} that @{name} returned"] = _Reached(memref, result.type)
        return memref

    def _given(self, surroundings: Surroundings, function: Op, arguments: Values) -> dict[str, _Reached]:
        """Note the memrefs that the function may keep. Give the others that it may write: former tensors."""
        name, types = function.attrs["sym_name"], function.attrs["function_type"].inputs
        original = surroundings.declared.get(name, function)
        attributes = original.attrs.get("arg_attrs", ())
        lent: dict[str, _Reached] = {}
        for number, old_type in enumerate(original.attrs["function_type"].inputs[: len(arguments)]):
            if not isinstance(arguments[number], MemRef):
                continue
            label, reached = (
                f"buffer {number} that @{name} was given",
                _Reached(arguments[number], types[number]),
            )
            access = attributes[number].get("bufferization.access", "write") if attributes else "write"
            if "write" in access:
                (self._known if is_memref(old_type) else lent)[label] = reached
        return lent


def _result_shape(callee: str, type: Type) -> Sequence[int]:
    if type == element_type(type):
        return ()
    if not isinstance(type, ShapedType):
        raise Fault(f"calls @{callee}, which has no body, and its {type} cannot be made up", Unsupported)
    return [RESULT_SIZE if size is None else size for size in type.shape]
