"""What real MLIR makes of a program: its count, its decisions, and what its other passes would save."""

from collections.abc import Iterator
from dataclasses import replace

from mlirlab.analysis.bufferization.decisions import mention
from mlirlab.analysis.bufferization.evidence import TO_LINALG, Analysis
from mlirlab.analysis.sizes import bytes_text
from mlirlab.ir import Error, count
from mlirlab.tools.account.account import account
from mlirlab.tools.account.lifetimes import Heap, heap
from mlirlab.tools.real import MlirOpt

TIDY = "--cse --canonicalize"
FREE = "--inline --buffer-deallocation-pipeline"
PASSES = {
    "--linalg-fuse-elementwise-ops": {"before": "--linalg-fuse-elementwise-ops", "after": FREE},
    "--buffer-hoisting --buffer-loop-hoisting": {
        "after": f"--inline --buffer-hoisting --buffer-loop-hoisting {FREE}"
    },
    "--optimize-allocation-liveness": {"after": f"{FREE} --optimize-allocation-liveness"},
}
"""Each with the passes before and after bufferization with which it is tried."""


def real_count(analysis: Analysis, mlir_opt: MlirOpt, before: str = "") -> dict[str, int]:
    """Ops that MLIR does not know stay on tensors. But arithmetic on tensors is an error."""
    options = replace(analysis.state.options, allow_unknown_ops=bool(before) or not analysis.refused_ops())
    names = [op.name for op in mlir_opt.bufferize(analysis.module, options, before=before, after=TIDY).walk()]
    clones = names.count("bufferization.clone")
    copies, allocations = names.count("memref.copy"), names.count("memref.alloc")
    return {"copies": copies + clones, "allocations": allocations + clones}


def second_opinion(analysis: Analysis, mlir_opt: MlirOpt) -> list[str]:
    """Real MLIR's decisions beside ours."""
    name = mlir_opt.name
    if analysis.refused_ops():
        return list(_on_arithmetic(analysis, mlir_opt))
    try:
        left = real_count(analysis, mlir_opt)
        theirs = mlir_opt.decisions(analysis.module, analysis.state.options)
    except Error as error:
        return [f"{error.message}."]
    shared = [d for d in reversed(analysis.decisions) if d.use in theirs]
    other = [d for d in shared if theirs[d.use] != d.in_place]
    return [
        f"{name} itself leaves {in_words(left)}.",
        f"{name} agrees on {len(shared) - len(other)} of {count(len(shared), 'decision')}.",
        *(
            f"For {mention(d.use.op)}, it has {d.use.value!r} {'not ' if d.in_place else ''}in place."
            for d in other
        ),
    ]


def in_words(left: dict[str, int]) -> str:
    return f"{count(left['copies'], 'copy', 'copies')} and {count(left['allocations'], 'allocation')}"


def _on_arithmetic(analysis: Analysis, mlir_opt: MlirOpt) -> Iterator[str]:
    for before in ("", TO_LINALG):
        when = f"After {before}" if before else "As the program is written"
        try:
            yield f"{when}, {mlir_opt.name} leaves {in_words(real_count(analysis, mlir_opt, before))}."
        except Error as error:
            yield f"{when}, {error.message}."


def other_passes(analysis: Analysis, mlir_opt: MlirOpt) -> Iterator[str]:
    """Each pass is run, and what comes out is accounted for."""

    def measured(before: str = "", after: str = "") -> Heap:
        options = analysis.state.options
        buffers = mlir_opt.bufferize(analysis.module, options, before=before, after=f"{TIDY} {after}")
        return heap(account(buffers))[0]

    def lacking(flags: str) -> str:
        return " and ".join(flag for flag in flags.split() if not mlir_opt.has_pass(flag))

    if analysis.refused_ops():
        return
    if lacked := lacking(FREE):
        yield f"Its other passes were not tried, because {mlir_opt.name} has no {lacked}."
        return
    try:
        plain = measured(after=FREE)
        for flag, passes in PASSES.items():
            if lacking(flag):
                yield f"{flag} was not tried, because {mlir_opt.name} has no such pass."
                continue
            figures = zip(Heap._fields, plain, measured(**passes), strict=True)
            changed = [(name, a, b) for name, a, b in figures if a and b is not None and a != b]
            changes = [f"{name} {bytes_text(a)} → {bytes_text(b)}" for name, a, b in changed]
            yield f"With {flag}: {', '.join(changes) or 'no total that is known changes'}."
    except Error as error:
        yield f"Its other passes could not all be tried, because {error.message}."
