"""Runs a learner's conflict rule inside mlirlab's bufferization analysis."""

from collections.abc import Callable, Sequence
from random import Random
from textwrap import indent

import mlirlab
from mlirlab.analysis.bufferization.decisions import Rule
from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.analysis.bufferization.rules import RULES, read_comes_first
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.classroom import Wrong, fill
from mlirlab.classroom.exercises.comparing import require_same
from mlirlab.classroom.exercises.feedback import ShownProgram
from mlirlab.classroom.exercises.seeds import in_trial_order
from mlirlab.ir import Use

FRAME = """
    !t = tensor<2xi32>
    !one = tensor<1xi32>
    func.func @main(%t: !t, %out: !t, %x: i32) -> (i32, !t) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %yes = arith.constant true
      %no = arith.constant false
    $body
    }"""
READ = "%old = tensor.extract %t[%c0] : !t"
WRITE = "%new = linalg.fill ins(%x : i32) outs(%t : !t) -> !t"
RETURN = "return %old, %new : i32, !t"


def program(*lines: str) -> str:
    return fill(FRAME, body="\n".join(f"  {line}" for line in "\n".join(lines).splitlines()))


_IF = "$result = scf.if %yes -> i32 {\n$body\n  scf.yield $value : i32\n} else {\n  scf.yield %x : i32\n}"
_ELSE = "$result = scf.if %no -> i32 {\n  scf.yield %x : i32\n} else {\n$body\n  scf.yield $value : i32\n}"
_FOR = """
    $result = scf.for ${result}_i = %c0 to %c2 step %c1 iter_args(${result}_sum = %x) -> i32 {
    $body
      ${result}_next = arith.addi ${result}_sum, $value : i32
      scf.yield ${result}_next : i32
    }"""
_FORALL = """
    ${result}_empty = tensor.empty() : !t
    ${result}_all = scf.forall (${result}_i) in (2) shared_outs(${result}_o = ${result}_empty) -> !t {
    $body
      ${result}_piece = tensor.from_elements $value : !one
      scf.forall.in_parallel {
        tensor.parallel_insert_slice ${result}_piece into ${result}_o[${result}_i] [1] [1] : !one into !t
      }
    }
    $result = tensor.extract ${result}_all[%c1] : !t"""
_REGIONS = {"then": _IF, "else": _ELSE, "for": _FOR, "forall": _FORALL}


def _nested(text: str, value: str, regions: Sequence[str], name: str) -> tuple[str, str]:
    """The text inside the regions, innermost first, and the name by which `value` comes out of them."""
    for depth, region in enumerate(regions):
        result = f"%{name}{depth}"
        text, value = fill(_REGIONS[region], body=indent(text, "  "), value=value, result=result), result
    return text, value


def random_program(random: Random, regions: Sequence[str], read_first: bool = True) -> str:
    """A read and a write, each in some of `regions`, and both in some more. The tensor may be made there."""
    around_both = random.choices(regions, k=random.randint(0, 2))
    made_at = random.randint(0, len(around_both))
    tensor = "%own" if made_at else "%t"
    serial = [each for each in regions if each != "forall"]  # MLIR 16 lets threads race on a lone write
    around = random.choices(regions, k=random.randint(0, 2))
    read, value = _nested(READ.replace("%t", tensor), "%old", around, "r")
    write, _ = _nested(WRITE.replace("%t", tensor), "%x", random.choices(serial, k=random.randint(0, 2)), "w")
    text = f"{read}\n{write}" if read_first else f"{write}\n{read}"
    text, value = _nested(text, value, around_both[made_at:], "inner")
    if made_at:
        text = f"%y = arith.addi %x, %x : i32\n%own = tensor.from_elements %y, %y : !t\n{text}"
    text, value = _nested(text, value, around_both[:made_at], "outer")
    return program(text, f"return {value}, %out : i32, !t")


def _in_place(analysis: Analysis) -> list[bool]:
    return [decision.in_place for decision in analysis.decisions]


def try_rule(
    applies: Callable[[OneShotAnalysisState, Use, Use], bool],
    needs_order: bool,
    release: int,
    programs: Sequence[str],
) -> str:
    """`applies` stands in for "read comes first". It must be safe, and cost no more copies than that.

    A program is bufferized and run only where the decisions differ from the library's.
    """
    rule = Rule("your rule", "your function says so", applies, needs_order)
    rules = [rule if each.applies is read_comes_first else each for each in RULES]
    for module in map(mlirlab.parse, in_trial_order(programs)):
        analysis, reference = mlirlab.analyze(module, release, rules=rules), mlirlab.analyze(module, release)
        if _in_place(analysis) == _in_place(reference):
            continue
        result = mlirlab.bufferize(module, release, rules=rules, allow_return_allocs_from_loops=True)
        cleared = [each for use in analysis.by_use for each in analysis.clearances(use) if each.rule is rule]
        remarks = {each.write.op: "in place, by your rule" for each in cleared}
        complaint = "Your rule lets a write go in place that spoils a read."
        require_same(module, result.module, complaint, ShownProgram("The program", analysis.module, remarks))
        if len(analysis.copies) > len(reference.copies):
            remarks = {copy.use.op: "gets a new buffer" for copy in analysis.copies}
            listing = ShownProgram("The program", analysis.module, remarks)
            raise Wrong("Your rule is safe here, but it costs a buffer that is not needed.", listing)
    return f"mlirlab's analysis ran on your rule: {len(programs)} programs, all right, with no needless copy."
