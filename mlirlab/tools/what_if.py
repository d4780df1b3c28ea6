"""What if an operand were in place after all? We force it, run the program, and compare."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.interfaces.ops import shape_of
from mlirlab.ir import Error, Module, Use, count
from mlirlab.transforms.bufferize import bufferize
from mlirlab.transforms.steps import Transformed

if TYPE_CHECKING:
    from mlirlab.tools.check.verdicts import Verdict

QUICK_ELEMENTS, QUICK_OPS = 100_000, 500
"""With no larger tensor and no more ops, an experiment is over at once."""


@dataclass(frozen=True, repr=False)
class Experiment:
    before: Module
    after: Module
    """The program on buffers, without the copy."""
    verdict: Verdict

    def __repr__(self) -> str:
        if self.verdict.ok:
            said = f"The result did not change in {count(self.verdict.runs, 'run')}. "
            said += "Other inputs might need the copy."
            return "\n".join([said, *(f"note: {note}" for note in self.verdict.notes)])
        return repr(self.verdict).replace("the second program", "the program")


def what_if(analysis: Analysis, *uses: Use) -> Experiment:
    """Put these operands in place, keep all other decisions, and look for an input that goes wrong."""
    if not isinstance(analysis, Analysis):
        raise Error(f"expected the result of mlirlab.analyze, not {type(analysis).__name__}")
    from mlirlab.tools.check import check  # a program that is not run should not wait for NumPy

    after = forced_in_place(analysis, *uses).module
    return Experiment(analysis.module, after, check(analysis.module, after, inputs=4))


def forced_in_place(analysis: Analysis, *uses: Use) -> Transformed[Analysis]:
    settings = analysis.settings | {"allow_return_allocs_from_loops": True}
    return bufferize(analysis.module, force=uses, **settings)


def is_quick(module: Module) -> bool:
    ops = list(module.walk())
    shapes = {shape_of(value) for op in ops for value in op.operands}
    largest = max((math.prod(size or 1 for size in shape) for shape in shapes), default=0)
    return len(ops) <= QUICK_OPS and largest <= QUICK_ELEMENTS
