"""Runs a learner's conflict rule inside the real bufferization analysis."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import mlirlab
from mlirlab.analysis.bufferization.decisions import Rule
from mlirlab.analysis.bufferization.rules import RULES, read_comes_first
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.classroom import Wrong, fill
from mlirlab.classroom.comparing import require_same
from mlirlab.classroom.feedback import ShownProgram
from mlirlab.ir import Use

FRAME = """
    !t = tensor<2xi32>
    !one = tensor<1xi32>
    func.func @main(%t: !t, %out: !t, %x: i32) -> (i32, !t) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %yes = arith.constant true
    $body
    }"""
READ = "%old = tensor.extract %t[%c0] : !t"
WRITE = "%new = linalg.fill ins(%x : i32) outs(%t : !t) -> !t"
RETURN = "return %old, %new : i32, !t"


def program(*lines: str) -> str:
    return fill(FRAME, body="\n".join(f"  {line}" for line in "\n".join(lines).splitlines()))


def try_rule(
    applies: Callable[[OneShotAnalysisState, Use, Use], bool],
    needs_order: bool,
    release: int,
    programs: Sequence[str],
) -> str:
    """`applies` stands in for "read comes first". It must be safe, and cost no more copies than that."""
    rule = Rule("your rule", "your function says so", applies, needs_order)
    rules = [rule if each.applies is read_comes_first else each for each in RULES]
    for module in map(mlirlab.parse, programs):
        result = mlirlab.bufferize(module, release, rules=rules, allow_return_allocs_from_loops=True)
        analysis = result.evidence
        cleared = [each for use in analysis.by_use for each in analysis.clearances(use) if each.rule is rule]
        remarks = {each.write.op: "in place, by your rule" for each in cleared}
        complaint = "Your rule lets a write go in place that spoils a read."
        require_same(module, result.module, complaint, ShownProgram("The program", analysis.module, remarks))
        if len(analysis.copies) > len(mlirlab.analyze(module, release).copies):
            remarks = {copy.use.op: "gets a new buffer" for copy in analysis.copies}
            listing = ShownProgram("The program", analysis.module, remarks)
            raise Wrong("Your rule is safe here, but it costs a buffer that is not needed.", listing)
    return f"The real analysis ran on your rule: {len(programs)} programs, all right, with no needless copy."
