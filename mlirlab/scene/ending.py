"""How a run ends: what the judge says, and where in the picture each output is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import Op
from mlirlab.runtime.judge import Judge, Mismatch
from mlirlab.runtime.outputs import Pair
from mlirlab.runtime.record import Execution
from mlirlab.scene.cells import View
from mlirlab.scene.run import Run


@dataclass(frozen=True)
class Output:
    """A result, or what a memref argument or a global holds at the end."""

    name: str
    view: View | None
    actual: Tensor
    expected: Tensor
    wrong: Array
    """True at each element of `actual` that is not what it should be."""

    @property
    def is_wrong(self) -> bool:
        return bool(self.wrong.any())


@dataclass(frozen=True)
class Ending:
    """It says nothing if either run stopped early."""

    outputs: Sequence[Output] = ()
    mismatches: Sequence[Mismatch] = ()
    is_judged: bool = False

    @property
    def is_right(self) -> bool:
        return self.is_judged and not self.mismatches


def ending_of(run: Run, meaning: Run) -> Ending:
    actual, expected = run.outcome, meaning.outcome
    if actual.results is None or expected.results is None:
        return Ending()
    judge = Judge(meaning.function, run.function)
    mismatches = {} if run is meaning else {each.output: each for each in judge.mismatches(expected, actual)}
    outputs = []
    for label, pair in judge.outputs.pairs(expected, actual).items():
        if pair.kind == "result":
            name = _result_name(meaning.function, pair.number)
            view = None if judge.outputs.moved else run.view_of_result(pair.number)
        elif pair.kind == "argument" and pair.number in actual.buffers and pair.number in expected.buffers:
            if label not in mismatches and not (_is_written(run, pair) or _is_written(meaning, pair)):
                continue
            name, view = (
                f"`{run.function.body.arguments[pair.number]!r}`",
                run.view_of(actual.arguments[pair.number]),
            )
        elif pair.kind == "global":
            memrefs = [it for it in actual.machine.globals.values() if it.buffer.allocation.name == label]
            name, view = f"`{label}`", run.view_of(memrefs[0]) if memrefs else None
        else:
            continue
        wrong = mismatches[label].wrong if label in mismatches else np.broadcast_to(False, pair.got.shape)
        wrong = np.broadcast_to(True, pair.got.shape) if wrong is None else wrong
        outputs.append(Output(name, view, pair.got, pair.wanted, wrong))
    return Ending(outputs, list(mismatches.values()), is_judged=True)


def _is_written(run: Run, argument: Pair) -> bool:
    allocation = run.outcome.arguments[argument.number].buffer.allocation
    executions = (entry for entry in run.trace.record.timeline if isinstance(entry, Execution))
    return any(it.writes and it.buffer is allocation for execution in executions for it in execution.accesses)


def _result_name(function: Op, number: int) -> str:
    values = function.regions[0].blocks[-1].terminator.operands
    if len(function.attrs["function_type"].results) == 1:
        return "the result"
    return f"`{values[number]!r}`" if number < len(values) and values[number].name else f"result {number}"
