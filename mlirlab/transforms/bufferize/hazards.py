"""Where MLIR's own decisions are unsafe. We decide as it does, and warn."""

from __future__ import annotations

from mlirlab.analysis.bufferization import Analysis
from mlirlab.analysis.bufferization.evidence import mention
from mlirlab.analysis.bufferization.rules import UNORDERED
from mlirlab.dialects.bufferizable import UNKNOWN
from mlirlab.ir import Trait
from mlirlab.transforms.steps import Recorder


def warn_of_hazards(analysis: Analysis, recorder: Recorder) -> None:
    for decision in analysis.decisions:
        use, behaviour = decision.use, analysis.facts.behaviour(decision.use.op)
        if (
            decision.conflict
            and not decision.in_place
            and behaviour is not UNKNOWN
            and not behaviour.copy_before(use)
        ):
            problem = (
                f"{decision.conflict.sentence}. Like MLIR, we make no copy here, so the result may be wrong"
            )
            recorder.warn(use.op, problem)
        if use.op.parent and use.op.parent.has(Trait.GRAPH):
            for clearance in analysis.clearances(use):
                if clearance.rule is UNORDERED:
                    recorder.warn(
                        use.op,
                        f"this insert may overwrite {clearance.read.value!r} before {mention(clearance.read.op)} has read it. "
                        "Like MLIR, we assume that all inserts of a loop read first, so the result may be wrong",
                    )
