"""Our bufferization beside real MLIR's, and a way to make a program on which they differ small.

In `tests`, `python -m support.differential 10000` counts the outcomes for so many seeds. With `varied` after
the number, it takes the programs of `varied_programs`.
"""

import sys
from collections import Counter
from functools import partial
from multiprocessing import Pool

import mlirlab
from mlirlab import real
from mlirlab.analysis.bufferization import Options
from mlirlab.analysis.verifier import verify
from mlirlab.interfaces.ops import LOOP
from mlirlab.interfaces.subsets import Slice
from mlirlab.ir import Source, Trait
from support.random_programs import tensor_program
from support.varied_programs import varied_program

KINDS = {"plain": lambda seed: (tensor_program(seed), {}), "varied": varied_program}
OPTIONS = {"allow_return_allocs_from_loops": True}
AGREEMENTS = {
    "same": "the same decisions, costs and results",
    "warned": "the same decisions and costs; both miscompile it, and mlirlab warns",
    "refused": "both refuse it",
    "no output": "the same decisions; then mlir-opt makes invalid IR, and mlirlab the right results",
}
MLIR_S_OWN_FAULT = "says: 'memref."
"""Our input has no memref op. MLIR gets one wrong after a call that returns a tensor cast to `?` and back."""


def compare(module, mlir_opt, **options):
    """One of `AGREEMENTS`, or else a sentence on the difference."""
    options = OPTIONS | options
    try:
        result = mlirlab.bufferize(module, **options)
    except mlirlab.Error as ours:
        try:
            mlir_opt.bufferize(module, Options(**options))
        except mlirlab.Error:
            return "refused"
        return f"refusal: only we say that {ours.message}"
    analyses = not options.get("copy_before_write")
    theirs = mlir_opt.decisions(result.evidence.module, Options(**options)) if analyses else {}
    for use, decision in result.evidence.by_use.items() if analyses else ():
        if theirs[use] != decision.in_place:
            return f"decision: {use.value!r} at {use.span!r} is {result.evidence.why(use)}"
    try:
        output = without_idle_copies(mlir_opt.bufferize(module, Options(**options)))
    except mlirlab.Error as error:
        if MLIR_S_OWN_FAULT not in error.message:
            raise
        output = None
    if output and costs(output) != costs(result.module):
        return f"costs: ours are {costs(result.module)}, and MLIR's {costs(output)}"
    mlir_opt.run(Source(str(result.module)))
    ours_ok = mlirlab.check(module, result.module, inputs=3).ok
    # A `to_tensor` takes its elements when it runs. MLIR puts it earlier than we do, which can hide a fault.
    may_hide = not ours_ok and not options.get("bufferize_function_boundaries", True)
    if output and not may_hide and ours_ok != mlirlab.check(module, output, inputs=3).ok:
        return f"results: only {'MLIR' if ours_ok else 'mlirlab'} miscompiles it"
    if not ours_ok and not result.warnings:
        return "silence: both miscompile it, and we do not warn"
    return "warned" if not ours_ok else "same" if output else "no output"


def costs(module):
    names = [op.name for op in without_idle_copies(module).walk()]
    return {"allocations": names.count("memref.alloc"), "copies": names.count("memref.copy")}


def without_idle_copies(module):
    """MLIR leaves copies of a view onto itself for a later pass to remove."""
    module = module.clone()
    for op in module.walk():
        if op.name == "memref.copy" and _same_view(*op.operands):
            op.erase()
    return module


def _same_view(a, b):
    first, second = (_before_loops(value).producer for value in (a, b))
    if first and second and first.name == second.name == "memref.subview":
        return first.operands[0] is second.operands[0] and Slice.of(first).same_as(Slice.of(second))
    return _before_loops(a) is _before_loops(b)


def _before_loops(value):
    """What a buffer was called before any loops that hand it on unchanged."""
    loop = value.owner
    for carried in LOOP[loop](loop).iter_args if loop.name == "scf.for" else ():
        handed_on = loop.body.terminator.operands[carried.result.index]
        if value in (carried.argument, carried.result) and _is_unchanged(handed_on, carried.argument):
            return _before_loops(carried.init.value)
    return value


def _is_unchanged(value, argument):
    loop = value.producer
    if loop and loop.name == "scf.for":
        inner = LOOP[loop](loop).iter_args[value.index]
        handed_on = loop.body.terminator.operands[value.index]
        return _is_unchanged(handed_on, inner.argument) and _is_unchanged(inner.init.value, argument)
    return value is argument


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


def _outcome(kind, seed):
    text, options = KINDS[kind](seed)
    try:
        outcome = compare(mlirlab.parse(text), real.require(), **options)
    except mlirlab.Error as error:
        return f"seed {seed} has no answer: {error.message[:100]}"
    return AGREEMENTS.get(outcome, f"seed {seed} differs in {outcome}")


if __name__ == "__main__":
    count, kind, *_ = *sys.argv[1:], "plain"
    with Pool() as pool:
        for outcome, times in Counter(pool.map(partial(_outcome, kind), range(int(count)))).most_common():
            print(f"{times:6} {outcome}")
