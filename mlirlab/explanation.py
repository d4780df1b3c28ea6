"""Why each copy is there, in words. `mlirlab explain` prints this."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from mlirlab.analysis.bufferization import Analysis, Copy
from mlirlab.analysis.bufferization.advice import way_out
from mlirlab.analysis.bufferization.decisions import mention
from mlirlab.analysis.bufferization.yields import yield_errors
from mlirlab.bounds import is_limit
from mlirlab.ir import Diagnostic, Error, Span, Use, count
from mlirlab.real import MlirOpt
from mlirlab.transforms.bufferize import other_copies
from mlirlab.transforms.bufferize.experiments import what_if
from mlirlab.transforms.bufferize.hazards import hazards

EXPERIMENTS = 10
"""So many copies are tried without; each takes several runs of the program."""


def summary(analysis: Analysis) -> str:
    decisions, copies = analysis.decisions, analysis.copies
    if not decisions:
        return "No op has a tensor operand, so there is nothing to decide."
    filled = sum(copy.keeps_contents for copy in copies)
    text = f"In place: {sum(d.in_place for d in decisions)} of {count(len(decisions), 'tensor operand')}."
    return text + (f" New buffers: {len(copies)}, of which {filled} filled by a copy." if copies else "")


def problems(analysis: Analysis) -> list[Error | Diagnostic]:
    """What MLIR refuses, what it gets wrong, and what we cannot know."""
    unknown = [
        op.warning(
            f"mlirlab does not know how {op.name} treats buffers. As under allow-unknown-ops, it is assumed "
            "to read and write all its tensors; real MLIR may know better"
        )
        for op in analysis.unknown_ops()
    ]
    return [*yield_errors(analysis), *unknown, *hazards(analysis)]


def remaining_copies(analysis: Analysis) -> list[Error | Diagnostic]:
    try:
        return [*other_copies(analysis)]
    except Error as error:
        return [error]


def explain(analysis: Analysis, run: bool = True) -> Iterator[str]:
    """Paragraph by paragraph. With `run`, the first copies are also left out, to see what goes wrong."""
    yield summary(analysis)
    yield from map(str, problems(analysis))
    for number, copy in enumerate(analysis.copies):
        tried = run and number < EXPERIMENTS and not analysis.by_use[copy.use].in_place
        yield "\n".join([*_reasons(analysis, copy), *([_experiment(analysis, copy.use)] if tried else [])])
    yield from map(str, remaining_copies(analysis))
    writes = [d.use for d in reversed(analysis.decisions) if d.in_place and analysis.state.writes(d.use)]
    if writes:
        lines = (f"  {mention(use.op)} writes {use.value!r} {analysis.why(use)}" for use in writes)
        yield "\n".join(["Writes that need no copy:", *lines])


def _reasons(analysis: Analysis, copy: Copy) -> Iterator[str]:
    yield str(Diagnostic("remark", copy.headline, copy.use.span))
    yield _entry("why", copy.reason)
    if conflict := analysis.by_use[copy.use].conflict:
        yield _entry("rule", conflict.rule)
        yield _entry("definition", _line(conflict.definition.span or conflict.definition.owner.span))
        yield _entry("write", _line(conflict.write.op.span))
        if conflict.read:
            yield _entry("read", _line(conflict.read.op.span))
        yield _entry("way out", way_out(conflict, analysis.state))
    if not copy.keeps_contents:
        yield _entry("cost", "the old contents are not needed, so the buffer is allocated but not filled")


def _experiment(analysis: Analysis, use: Use) -> str:
    try:
        return _entry("if in place", repr(what_if(analysis, use)))
    except Error as error:
        cause = "it is too large for mlirlab" if is_limit(error) else "the program cannot be run"
        return _entry("if in place", f"not tried, because {cause}: {error.message}")


def _entry(label: str, text: str) -> str:
    return f"  {label + ':':13}" + text.replace("\n", "\n" + " " * 15)


def _line(span: Span | None) -> str:
    return f"line {span.line}: {span.excerpt().splitlines()[0].strip()}" if span else "not in the text"


def second_opinion(analysis: Analysis, mlir_opt: MlirOpt) -> list[str]:
    """Real MLIR's decisions beside ours."""
    name, options = mlir_opt.name, replace(analysis.state.options, allow_return_allocs_from_loops=True)
    try:
        theirs = mlir_opt.decisions(analysis.module, options)
    except Error as error:
        return [f"{error.message}."]
    shared = [d for d in reversed(analysis.decisions) if d.use in theirs]
    other = [d for d in shared if theirs[d.use] != d.in_place]
    return [
        f"{name} agrees on {len(shared) - len(other)} of {count(len(shared), 'decision')}.",
        *(
            f"For {mention(d.use.op)}, it has {d.use.value!r} {'not ' if d.in_place else ''}in place."
            for d in other
        ),
    ]
