"""What if an operand were in place after all? We force it, run the program, and compare."""

from __future__ import annotations

import itertools
import math
from dataclasses import asdict, dataclass, replace

import numpy as np

from mlirlab.analysis.bufferization import Analysis
from mlirlab.analysis.bufferization.decisions import Conflict
from mlirlab.interfaces.ods import COUNTER
from mlirlab.interfaces.ops import shape_of
from mlirlab.interfaces.semantics.constants import with_made_up_constants
from mlirlab.ir import BlockArgument, Error, Module, Op, Use, Value, element_type, is_tensor
from mlirlab.runtime import Verdict, check
from mlirlab.runtime.checking import compare_on
from mlirlab.runtime.inputs import make_call
from mlirlab.transforms.bufferize import bufferize

QUICK_ELEMENTS, QUICK_OPS = 100_000, 500
"""With no larger tensor and no more ops, an experiment is over at once."""
AIMED_RUNS = 27


@dataclass(frozen=True, repr=False)
class Experiment:
    before: Module
    after: Module
    """The program on buffers, without the copy."""
    verdict: Verdict

    def __repr__(self) -> str:
        if self.verdict.ok:
            return f"not shown to matter: {self.verdict!r}"
        return repr(self.verdict).replace("the second program", "the program")


def what_if(analysis: Analysis, *uses: Use) -> Experiment:
    """Put these operands in place, keep all other decisions, and look for an input that goes wrong."""
    if not isinstance(analysis, Analysis):
        raise Error(f"expected the result of mlirlab.analyze, not {type(analysis).__name__}")
    options = asdict(analysis.state.options) | {"allow_return_allocs_from_loops": True}
    after = bufferize(analysis.module, analysis.state.release, force=uses, rules=analysis.rules, **options)
    verdict = check(analysis.module, after.module, inputs=4)
    conflicts = [
        decision.conflict for decision in after.evidence.decisions if decision.forced and decision.conflict
    ]
    if verdict.ok and conflicts:
        verdict = _aimed(after.evidence.module, after.module, conflicts[0], verdict)
    return Experiment(analysis.module, after.module, verdict)


def _aimed(before: Module, after: Module, conflict: Conflict, verdict: Verdict) -> Verdict:
    """Random indices hardly ever meet. So try small ones in the arguments that steer the two ops."""
    *_, function, _ = conflict.write.op.ancestors()
    ops = [outer for use in (conflict.write, conflict.read) if use for outer in use.op.ancestors()]
    steering = _integer_arguments(
        function, [value for op in ops for value in op.operands if not is_tensor(value.type)]
    )
    if not steering or function.name != "func.func" or function.attrs.get("sym_visibility") == "private":
        return verdict
    before, after = (with_made_up_constants(module)[0] for module in (before, after))
    call, runs = make_call(before, function.attrs["sym_name"]), verdict.runs
    for numbers in itertools.islice(itertools.product((0, 1, 2), repeat=len(steering)), AIMED_RUNS):
        arguments = list(call.arguments)
        for argument, number in zip(steering, numbers, strict=True):
            arguments[argument.index] = np.full_like(arguments[argument.index], number)[()]
        runs += 1
        if found := compare_on(before, after, call.function, arguments):
            return replace(verdict, counterexample=found, runs=runs)
    return replace(verdict, runs=runs)


def _integer_arguments(function: Op, values: list[Value]) -> list[BlockArgument]:
    """Those that the values are computed from."""
    seen = set(values)
    while values:
        fresh = set(values.pop().owner.operands) - seen
        seen |= fresh
        values += fresh
    return [a for a in function.body.arguments if a in seen and COUNTER.accepts(element_type(a.type))]


def is_quick(module: Module) -> bool:
    ops = list(module.walk())
    shapes = {shape_of(value) for op in ops for value in op.operands}
    largest = max((math.prod(size or 1 for size in shape) for shape in shapes), default=0)
    return len(ops) <= QUICK_OPS and largest <= QUICK_ELEMENTS
