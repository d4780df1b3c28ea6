"""One-Shot Bufferize: decide what is in place, insert the copies, then turn tensors into buffers."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from typing import Any

from mlirlab import releases
from mlirlab.analysis.bufferization import module_analysis
from mlirlab.analysis.bufferization.decisions import Rule
from mlirlab.analysis.bufferization.evidence import TO_LINALG, Analysis
from mlirlab.analysis.bufferization.rules import RULES
from mlirlab.analysis.bufferization.yields import yield_errors
from mlirlab.interfaces.options import UNSUPPORTED, Options
from mlirlab.ir import (
    Block,
    Builder,
    Error,
    Module,
    Op,
    Region,
    SymbolRef,
    Use,
    count,
    require_module,
    symbols,
    unique_name,
)
from mlirlab.ir.collector import collector_paused
from mlirlab.transforms.bufferize.copies import insert_copies
from mlirlab.transforms.bufferize.hazards import hazards
from mlirlab.transforms.bufferize.isolation import isolate_threads, with_isolated_threads
from mlirlab.transforms.bufferize.rewriter import BufferRewriter
from mlirlab.transforms.capture import captured_for
from mlirlab.transforms.steps import Recorder, Transformed


@collector_paused()
def analyze(
    module: Module,
    release: int | releases.Release | None = None,
    *,
    force: Collection[Use] = (),
    rules: Sequence[Rule] = RULES,
    **options: Any,
) -> Analysis:
    """What `bufferize` would decide for each operand, and why. The options are those of `bufferize`.

    The result's `module` is the program that was analysed. That is a copy if an MLIR 15 loop had to be
    captured, or a thread had to read its loop's init. Operands in `force` may belong to any copy.
    """
    require_module(module)
    if unknown := options.keys() - {field.name for field in fields(Options)}:
        name = min(unknown).replace("_", "-")
        if name in UNSUPPORTED:
            raise Error(f"the option '{name}' of one-shot-bufferize is unsupported in mlirlab")
        raise Error(f"one-shot-bufferize has no option '{name}'")
    release, chosen = releases.release(release), Options(**options)
    module = captured_for(release, module)

    def analyze_as(release: releases.Release) -> Analysis:
        program = with_isolated_threads(module, release, chosen)
        forced = [_same_use(program, use) for use in force]
        return module_analysis.analyze(program, release, chosen, forced, rules)

    def is_accepted_as_released() -> bool:
        try:
            return release != release.as_released() and not any(
                yield_errors(analyze_as(release.as_released()))
            )
        except Error:
            return False

    try:
        analysis = analyze_as(release)
    except Error as error:
        if is_accepted_as_released():
            error.note(
                "MLIR 22 overlooks this conflict. To see what it makes of the program, "
                "pass --mlir-release=22, or release=22 in Python"
            )
        raise
    if any(yield_errors(analysis)) and is_accepted_as_released():  # only a copy of ours is in the way
        analysis.state.options = replace(chosen, allow_return_allocs_from_loops=True)
    return analysis


def _same_use(module: Module, use: Use) -> Use:
    if not isinstance(use, Use):
        raise Error(f"expected an operand, such as analysis.copies[0].use, not {type(use).__name__}")
    *_, root = use.op.ancestors()
    clone = dict(zip(root.walk(), module.walk(), strict=False)).get(use.op)
    types = [operand.type for operand in clone.operands] if clone else []
    if clone is None or types[use.number :][:1] != [use.value.type]:
        raise Error("an operand to force in place must belong to the program", use.span)
    return clone.use(use.number)


@collector_paused()
def bufferize(
    module: Module, release: int | releases.Release | None = None, **options: Any
) -> Transformed[Analysis]:
    """Turn tensors into buffers, at function boundaries too. The evidence is the analysis.

    The options are `mlir-opt`'s with underscores, such as `allow_unknown_ops=True`, and `force`: some
    operands to put in place whatever the analysis says. A named release has that release's bugs too.
    """
    require_module(module)
    module = captured_for(releases.release(release), module.clone())
    analysis = analyze(module, release, **options)
    require_bufferizable(analysis)
    return Transformed(module, lambda copy, recorder: _rewrite(analysis, copy, recorder))


def bufferize_in_place(
    root: Op, release: releases.Release, options: dict[str, Any], recorder: Recorder
) -> None:
    """For a script, whose handles point into the program. `root` is a module or a function."""
    module, place = root, root.block and Builder.after(root)
    if not isinstance(module, Module):  # a function is bufferized in a module of its own
        module = Module("builtin.module", regions=[Region([Block()])])
        module.body.insert(root)
        options = options | {"bufferize_function_boundaries": False}
    analysis = analyze(module.clone(), release, **options)
    require_bufferizable(analysis)
    _rewrite(analysis, module, Recorder(module, keep_steps=False))
    if place and module is not root:
        _move_out(module, place)
    recorder.warnings += hazards(analysis)
    operands = count(len(analysis.copies), "operand")
    recorder.step("Bufferize", f"One-Shot Bufferize gives {operands} a buffer of its own.")


def _move_out(module: Module, place: Builder) -> None:
    """The globals that were made for constants get names that are free where they go."""
    for op in module.body.ops:
        old = op.attrs["sym_name"]
        taken = {*symbols(place.block.owner), *symbols(module).keys() - {old}}
        op.attrs["sym_name"] = unique_name(old, taken)
        for user in module.walk():
            if user.attrs.get("name") == SymbolRef((old,)):
                user.attrs["name"] = SymbolRef((op.attrs["sym_name"],))
        place.insert(op)


def require_bufferizable(analysis: Analysis) -> None:
    for error in yield_errors(analysis):
        raise error
    if not analysis.state.options.allow_unknown_ops:
        for op in analysis.unknown_ops():
            error = op.error("was not bufferized: nothing is known of how it treats buffers")
            if op in analysis.refused_ops():
                error.note(f"mlir-opt {TO_LINALG} turns it into an op that can be bufferized")
            raise error.note(
                "with allow-unknown-ops it stays on tensors, and is assumed to read and write them all"
            )


def _rewrite(analysis: Analysis, module: Module, recorder: Recorder) -> Analysis:
    recorder.warnings += hazards(analysis)
    isolate_threads(module, analysis.state.release, analysis.state.options, recorder)
    insert_copies(analysis, module, recorder)
    BufferRewriter(module, analysis).rewrite_inside(module)
    recorder.step(
        "Turn tensors into buffers",
        "With the copies made, every operand can be in place. A result becomes the buffer of its "
        "destination, a slice becomes a view, and an insert of a slice that is already there disappears.",
    )
    return analysis
