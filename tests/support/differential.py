"""Our bufferization beside real MLIR's, and a way to make a program on which they differ small."""

import mlirlab
from mlirlab.analysis.bufferization import Options
from mlirlab.analysis.verifier import verify
from mlirlab.dialects.slices import Slice
from mlirlab.ir import Source, Trait

OPTIONS = {"allow_return_allocs_from_loops": True}


def compare(module, mlir_opt):
    """`same`, `warned` if both miscompile and we say so, or else a sentence on the difference."""
    result = mlirlab.bufferize(module, **OPTIONS)
    theirs = mlir_opt.decisions(result.evidence.module, Options(**OPTIONS))
    for use, decision in result.evidence.by_use.items():
        if theirs[use] != decision.in_place:
            return f"decision: {use.value!r} at {use.span!r} is {result.evidence.why(use)}"
    real = mlir_opt.bufferize(module, Options(**OPTIONS))
    if costs(real) != costs(result.module):
        return f"costs: ours are {costs(result.module)}, and MLIR's {costs(real)}"
    mlir_opt.run(Source(str(result.module)))
    ours_ok, real_ok = (mlirlab.check(module, program, inputs=3).ok for program in (result.module, real))
    if ours_ok != real_ok:
        return f"results: only {'MLIR' if ours_ok else 'mlirlab'} miscompiles it"
    if not ours_ok and not result.warnings:
        return "silence: both miscompile it, and we do not warn"
    return "same" if ours_ok else "warned"


def costs(module):
    """MLIR leaves copies of a view onto itself for a later pass to remove. They do not count."""
    copies = [op for op in module.walk() if op.name == "memref.copy" and not _same_view(*op.operands)]
    return {"allocations": sum(op.name == "memref.alloc" for op in module.walk()), "copies": len(copies)}


def _same_view(a, b):
    first, second = a.producer, b.producer
    if first and second and first.name == second.name == "memref.subview":
        return first.operands[0] is second.operands[0] and Slice.of(first).same_as(Slice.of(second))
    return a is b


def shrink(module, still_fails):
    """Remove ops for as long as the program stays valid and `still_fails`."""
    while True:
        for smaller in _smaller(module):
            try:
                verify(smaller)
                if still_fails(mlirlab.parse(str(smaller))):
                    module = smaller
                    break
            except mlirlab.Error:
                continue
        else:
            return mlirlab.parse(str(module))


def _smaller(module):
    for op in reversed(list(module.walk(post_order=True))[:-1]):
        if (
            op.has(Trait.TERMINATOR)
            or op.name == "func.func"
            or (op.parent.name == "scf.while" and op.name.startswith("arith"))
        ):
            continue
        copies = {}
        copy = module.clone(copies)
        twin = copies[op]
        function = list(twin.ancestors())[-2]
        offers = [*reversed(twin.operands), *function.body.arguments]
        stand_ins = [next((v for v in offers if v.type == result.type), None) for result in twin.results]
        needed = [(r, v) for r, v in zip(twin.results, stand_ins, strict=True) if r.uses]
        if all(value and str(value.type) != "index" for _, value in needed):
            for result, value in needed:
                result.replace_uses(value)
            twin.erase()
            yield copy
