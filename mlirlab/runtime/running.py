"""Running one function from start to end."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.memory import MemRef, ThreadId
from mlirlab.interfaces.semantics.numbers import Fault, dtype_of
from mlirlab.interfaces.semantics.protocol import Values
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import Error, Op, Unsupported, element_type, is_memref, is_scalar
from mlirlab.runtime.accesses import op_text
from mlirlab.runtime.arguments import bring_in, find_function, signature
from mlirlab.runtime.concurrency import Scheduler
from mlirlab.runtime.interpreter import Interpreter
from mlirlab.runtime.machine import Machine, Series
from mlirlab.runtime.progress import Progress
from mlirlab.runtime.record import Record
from mlirlab.runtime.schedule import Schedule, as_schedule


@dataclass
class Outcome:
    """All that a run leaves behind."""

    function: Op
    machine: Machine
    waiting: list[tuple[ThreadId, Op]]
    error: Error | None
    results: list[Tensor] | None
    """None after an error, or if the schedule stopped early."""
    arguments: Values
    """As the interpreter held them."""
    given: Sequence[Any]
    """The arguments as they were passed."""
    schedule: Schedule
    repeat: Callable[[Sequence[Any]], Outcome]
    """Runs the function once more in the same way, on the arguments that it is given."""
    is_native: bool = False
    """Real MLIR ran it, and not the interpreter."""

    @property
    def buffers(self) -> dict[int, Tensor]:
        """The final contents of the memref arguments that were not freed, by argument number."""
        memrefs = {n: value for n, value in enumerate(self.arguments) if isinstance(value, MemRef)}
        return {n: memref.live for n, memref in memrefs.items() if not memref.buffer.ended_by}

    def final(self, number: int) -> Tensor:
        """What a tensor or memref argument holds at the end."""
        argument = self.arguments[number]
        return argument if isinstance(argument, Tensor) else argument.live

    def outputs(self) -> dict[str, Tensor]:
        """Everything that a caller can see, by name."""
        parameters = self.function.body.arguments
        named = {f"result {number}": result for number, result in enumerate(self.results or ())}
        named |= {f"argument {number} ({parameters[number]!r})": new for number, new in self.buffers.items()}
        return named

    def undefined_output(self) -> Error | None:
        """The error for the first output that depends on an undefined element which some op has used."""
        for name, tensor in self.outputs().items():
            if tensor.marks is not None:
                for mark in np.unique(tensor.marks).tolist():
                    if mark and (self.machine.causes[mark].user or self.machine.causes[mark].reader):
                        element = np.argwhere(tensor.marks == mark)[0].tolist()
                        part = f"element {element} of {name}" if element else name
                        return self.machine.blame(mark, f"; {part} depends on it")
        return None

    def returned(self) -> tuple[Any, ...]:
        """The results as NumPy arrays and scalars."""
        pairs = zip(self.results or (), signature(self.function).results, strict=False)
        return tuple(new.to_numpy()[()] if is_scalar(type) else new.to_numpy() for new, type in pairs)


def execute(
    function: Op,
    arguments: Sequence[Any],
    schedule: Schedule,
    progress: Progress,
    record: Record | None = None,
    reference_only: bool = False,
    series: Series | None = None,
) -> Outcome:
    """Unfit arguments raise an error. What goes wrong in the program itself is part of the outcome."""
    machine = Machine(record, progress, reference_only, series or Series())
    scheduler = Scheduler(schedule)
    main = Interpreter(machine, ThreadId())
    results, error = None, None
    with np.errstate(all="ignore"):  # overflow to infinity and NaN are ordinary results in MLIR
        values = bring_in(main, function, arguments)
        machine.outside.enter(function, values)
        try:
            results = _run_to_end(scheduler, main, function, values)
        except Error as problem:
            error = problem
    tasks = [task for _, task in sorted(scheduler.waiting.items())]
    waiting = [(task.thread.id, task.request.op) for task in tasks if task.request]

    def repeat(others: Sequence[Any]) -> Outcome:
        return execute(function, others, schedule, progress, series=machine.series)

    return Outcome(function, machine, waiting, error, results, values, arguments, schedule, repeat)


def _run_to_end(
    scheduler: Scheduler, main: Interpreter, function: Op, arguments: Values
) -> list[Tensor] | None:
    try:
        results = scheduler.run(main, main.call(function, arguments))
        if results is None:
            return None
        for result in results:
            if isinstance(result, MemRef) and (end := result.buffer.ended_by):
                raise Fault(f"returns {result.buffer.allocation.name}, which does not outlive {op_text(end)}")
        return [
            result.live if isinstance(result, MemRef) else Tensor.of(result, dtype_of(element_type(type)))
            for result, type in zip(results, signature(function).results, strict=True)
        ]
    except Fault as fault:
        raise main.located(function, fault) from fault
    except RecursionError:
        raise function.error(
            "nests calls and regions more deeply than Python can follow", Unsupported
        ) from None
    except MemoryError:
        raise function.error("needs more memory than this computer has", Unsupported) from None


def run(
    module: Op,
    function: str,
    *arguments: Any,
    schedule: Schedule | str | Sequence[int] | None = None,
    reference: bool = False,
) -> tuple[Any, ...]:
    """Run a function on NumPy arrays and numbers, and give its results. Memref arguments change in place.

    Undefined behaviour raises an error at its op, and so does a result that is computed from an element
    that was never written. If such an element was only moved into a result, it comes back masked.
    `reference` runs linalg ops one element at a time.
    """
    entry = find_function(module, function)
    for parameter, argument in zip(entry.body.arguments, arguments, strict=False):
        if is_memref(parameter.type) and not isinstance(argument, np.ndarray):
            problem = f"{parameter!r} is a memref, so it needs a NumPy array that can change in place"
            raise Error(problem, parameter.span)
    with Progress(f"running @{function}") as progress:
        outcome = execute(entry, arguments, as_schedule(schedule), progress, reference_only=reference)
    sys.stdout.write("".join(outcome.machine.output))
    if error := outcome.error or outcome.undefined_output():
        raise error
    if outcome.results is None:
        raise Error("the schedule stops before the program ends; a trace can show such a run")
    _write_back(outcome, arguments)
    return outcome.returned()


def _write_back(outcome: Outcome, arguments: Sequence[Any]) -> None:
    changed = {}
    for number, contents in outcome.buffers.items():
        parameter, array = outcome.function.body.arguments[number], arguments[number]
        if contents.marks is not None and contents.marks.any():
            warnings.warn(f"elements that were never written were copied into {parameter!r}", stacklevel=3)
        with np.errstate(all="ignore"):
            if array.astype(contents.data.dtype).tobytes() == contents.data.tobytes():
                continue
            new = contents.data.astype(array.dtype)
        are_integers = array.dtype.kind in "iu" and contents.data.dtype.kind in "iu"
        same_width = are_integers and array.itemsize == contents.data.itemsize
        if not array.flags.writeable:
            raise Error(f"the program changes {parameter!r}, but its array is read-only", parameter.span)
        if not same_width and not np.array_equal(new, contents.data, equal_nan=True):
            problem = f"an array of {array.dtype} cannot hold what the program stores in {parameter!r}"
            raise Error(f"{problem}; pass one of {contents.data.dtype}", parameter.span)
        changed[number] = new
    for number, new in changed.items():
        arguments[number][...] = new
