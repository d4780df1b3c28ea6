"""`test-analysis-only`: the decisions as attributes on the unchanged program, as `mlir-opt` shows them."""

from typing import Any

from mlirlab.analysis.bufferization.decisions import Conflict, Kind
from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.analysis.bufferization.yields import yield_errors
from mlirlab.dialects.func.buffers import ACCESS, returns
from mlirlab.interfaces.bufferizable import IN_PLACE
from mlirlab.ir import UNIT, BlockArgument, DictAttr, Error, IntAttr, Module, Op, Result
from mlirlab.releases import Release
from mlirlab.transforms.bufferize import analyze, bufferize
from mlirlab.transforms.bufferize.hazards import hazards
from mlirlab.transforms.steps import Recorder, Transformed


def annotate(analysis: Analysis, print_conflicts: bool = False) -> Transformed[Analysis]:
    for error in yield_errors(analysis):
        raise error

    def rewrite(module: Module, recorder: Recorder) -> Analysis:
        clones = dict(zip(analysis.module.walk(), module.walk(), strict=True))
        for op in {decision.use.op for decision in analysis.decisions}:
            decisions = map(analysis.by_use.get, op.uses())
            clones[op].attrs[IN_PLACE] = tuple(str(d.in_place).lower() if d else "none" for d in decisions)
        _annotate_functions(analysis, clones)
        recorder.warnings += hazards(analysis)
        first = [
            decision.conflicts[0] for decision in analysis.decisions if decision.conflicts and print_conflicts
        ]
        for kind, letter in ((Kind.READ_AFTER_WRITE, "C"), (Kind.READ_ONLY, "W")):
            for number, conflict in enumerate(conflict for conflict in first if conflict.kind is kind):
                _annotate_conflict(conflict, f"{letter}_{number}", clones)
        recorder.step("Mark the decisions", "Each tensor operand is marked true if it is in place.")
        return analysis

    return Transformed(analysis.module, rewrite)


def _annotate_functions(analysis: Analysis, clones: dict[Op, Op]) -> None:
    for function, summary in analysis.state.summaries.items():
        count = len(function.attrs["function_type"].inputs)
        old = [dict(attrs.entries) for attrs in function.attrs.get("arg_attrs", [DictAttr()] * count)]
        if summary.access:
            new = (
                old[i] | ({ACCESS: summary.access[i]} if i in summary.access else {}) for i in range(count)
            )
            clones[function].attrs["arg_attrs"] = tuple(map(DictAttr.of, new))
        if summary.equivalent:
            for end in returns(clones[function]):
                numbers = [summary.equivalent.get(i, -1) for i in range(len(end.operands))]
                end.attrs["__equivalent_func_args__"] = tuple(map(IntAttr, numbers))


def _annotate_conflict(conflict: Conflict, label: str, clones: dict[Op, Op]) -> None:
    value = conflict.definition
    assert isinstance(value, Result | BlockArgument)
    place = f"{'result' if value.producer else 'bbArg'} {value.index}"
    clones[value.owner].attrs[f"{label}[{'DEF' if conflict.read else 'NOT-WRITABLE'}: {place}]"] = UNIT
    if conflict.read:
        clones[conflict.write.op].attrs[f"{label}[CONFL-WRITE: {conflict.write.number}]"] = UNIT
        clones[conflict.read.op].attrs[f"{label}[READ: {conflict.read.number}]"] = UNIT


def one_shot_bufferize(module: Module, release: Release, **options: Any) -> Transformed[Any]:
    """The pass with the defaults and the test options that it has in `mlir-opt`."""
    options = {"bufferize_function_boundaries": False} | options
    analysis_only = options.pop("test_analysis_only", False)
    print_conflicts = options.pop("print_conflicts", False)
    if print_conflicts and not analysis_only:
        raise Error("invalid option: 'print-conflicts' requires 'test-analysis-only'")
    if analysis_only and options.get("copy_before_write"):
        raise Error("invalid option: 'copy-before-write' cannot be used with 'test-analysis-only'")
    if analysis_only:
        return annotate(analyze(module, release, **options), print_conflicts)
    return bufferize(module, release, **options)
