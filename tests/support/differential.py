"""Our bufferization beside real MLIR's, and a way to make a program on which they differ small.

In `tests`, `python -m support.differential 10000` counts the outcomes for so many seeds. With `varied` or
`treacherous` after the number, it takes those programs. With `fix`, it judges the rewrites of `mlirlab.fix`,
and with `default`, what `bufferize` does when no release is named.
"""

import re
import sys
from collections import Counter
from functools import partial
from multiprocessing import Pool

import numpy as np

import mlirlab
from mlirlab.analysis.verifier import verify
from mlirlab.interfaces.options import Options
from mlirlab.ir import Source, is_tensor
from mlirlab.ir.rewriter import Rewriter
from mlirlab.tools import real
from mlirlab.tools.fix.arguments import mark_writable
from mlirlab.tools.random_programs.tensors import tensor_program
from mlirlab.tools.random_programs.treacherous import treacherous_program
from mlirlab.tools.random_programs.varied import varied_program
from mlirlab.tools.real.opinion import TIDY, real_count

KINDS = {
    "plain": lambda seed: (tensor_program(seed), {}),
    "varied": varied_program,
    "treacherous": treacherous_program,
}
OPTIONS = {"allow_return_allocs_from_loops": True}
AGREEMENTS = {
    "same": "the same decisions, costs and results",
    "warned": "the same decisions and costs; both miscompile it, and mlirlab warns",
    "refused": "both refuse it, for the same reason",
    "layout": "the same, but mlir-opt makes more copies for a layout",
    "fixed": "each rewrite keeps the results, and has the stated effect",
    "repaired": "MLIR may miscompile it, and gets the result of fix right",
    "nothing to fix": "no rewrite helps",
    "as 22": "right, with the decisions and copies of MLIR 22",
    "corrected": "right, where MLIR 22 gives a wrong result or a race",
    "cautious": "right, with another decision or copy than MLIR 22, which is right too",
    "refused by default": "refused, as a write that must be in place conflicts; MLIR 22 overlooks that",
    "beyond repair": "fix says that it cannot repair it",
}
UNJUDGED = {
    "crash": "mlir-opt crashes in its analysis, so nothing is compared",
    "no output": "the same decisions; then mlir-opt crashes or makes invalid IR",
}
CRASH = "failed: PLEASE submit a bug report"
MLIR_S_OWN_FAULTS = ("says: 'memref.", CRASH, "could not infer buffer type")
"""Our input has no memref op, but MLIR gets one wrong after a call that returns a tensor cast to `?` and
back. Only the rewrite is excused, once the analysis has answered."""


def compare(module, mlir_opt, **options):
    """One of `AGREEMENTS` or `UNJUDGED`, or else a sentence on the difference."""
    options = OPTIONS | options
    try:
        result = mlirlab.bufferize(module, 22, **options)
    except mlirlab.Error as ours:
        return compare_refusal(ours, module, mlir_opt, Options(**options))
    if not options.get("copy_before_write"):
        try:
            theirs = mlir_opt.decisions(result.evidence.module, Options(**options))
        except mlirlab.Error as error:
            if CRASH in error.message:
                return "crash"
            raise
        for use, decision in result.evidence.by_use.items():
            if theirs[use] != decision.in_place:
                return f"decision: {use.value!r} at {use.span!r} is {result.evidence.why(use)}"
    mlir_opt.run(Source(str(result.module)))
    ours_ok = mlirlab.check(module, result.module, inputs=3).ok
    if not ours_ok and not result.warnings:
        return "silence: we miscompile it, and do not warn"
    try:
        output = mlir_opt.bufferize(module, Options(**options))
    except mlirlab.Error as error:
        if any(fault in error.message for fault in MLIR_S_OWN_FAULTS):
            return "no output"
        raise
    theirs_ok = mlirlab.check(module, output, inputs=3).ok
    if ours_ok and not theirs_ok and result.warnings:
        # A copy of a slice onto itself, which we leave out, can race until MLIR's clean-up removes it.
        output = mlir_opt.bufferize(module, Options(**options), after=TIDY)
        theirs_ok = mlirlab.check(module, output, inputs=3).ok
    if ours_ok != theirs_ok:
        return f"results: only {'MLIR' if ours_ok else 'mlirlab'} miscompiles it"
    return compare_costs(mlirlab.account(module, **options), mlir_opt) or ("same" if ours_ok else "warned")


def compare_default(module, _=None, **options):
    """With no release named, the result must be right and have no warning. Our 22 stands for MLIR here."""
    options = OPTIONS | options
    try:
        released = mlirlab.bufferize(module, 22, **options)
    except mlirlab.Error:
        return "refused"
    try:
        result = mlirlab.bufferize(module, **options)
    except mlirlab.Error as error:
        return (
            "refused by default" if "release=22" in str(error) and released.warnings else f"refusal: {error}"
        )
    if result.warnings:
        return f"warning: {result.warnings[0].message}"
    if not (verdict := mlirlab.check(module, result.module, inputs=3)).ok:
        return f"results: {verdict!r}"
    if str(result.module) == str(released.module):
        return "as 22"
    verdict = mlirlab.check(module, released.module)
    has_race = any("is a race" in warning.message for warning in released.warnings) and "same" in repr(
        verdict
    )
    return "cautious" if verdict.ok and not has_race else "corrected"


def compare_refusal(ours, module, mlir_opt, options):
    """MLIR must refuse the program for the same reason. If it does not answer at all, that is an error."""
    try:
        mlir_opt.bufferize(module, options)
    except mlirlab.Error as theirs:
        reason = theirs.message.partition(" says: ")[2]
        if not reason:
            raise
        if _gist(reason) in _gist(ours.message):
            return "refused"
        if any(_gist(reason) in _gist(other) for other in _refusals_by_function(module, options)):
            return "refused"
        return f"reason: we say that {ours.message}, and MLIR that {reason}"
    return f"refusal: only we say that {ours.message}"


def _refusals_by_function(module, options):
    """MLIR takes functions that do not call each other in an order that changes from run to run."""
    for number in range(len(module.body.ops)):
        rest = module.clone()
        rest.body.ops[number].erase()
        try:
            verify(rest)
            mlirlab.bufferize(rest, 22, **vars(options))
        except mlirlab.Error as error:
            yield error.message


def _gist(message):
    return re.sub(r"^'\S+' op |#\d+", "", message)


def compare_costs(account, mlir_opt):
    """None if real MLIR leaves what the account says."""
    ours = {"copies": len(account.copies), "allocations": len(account.allocations)}
    theirs = real_count(account.analysis, mlir_opt)
    if ours == theirs:
        return None
    if has_more_layout_copies(account, mlir_opt, {key: theirs[key] - ours[key] for key in ours}):
        return "layout"
    return f"costs: ours are {ours}, and MLIR's {theirs}"


def has_more_layout_copies(account, mlir_opt, extra):
    """Whether all that MLIR has more are copies that make a row-major buffer for a `collapse_shape`."""
    output = mlir_opt.bufferize(account.analysis.module, account.analysis.state.options)
    targets = {op.operands[1] for op in output.walk() if op.name == "memref.copy"}
    repacks = [op for op in output.walk() if op.name == "memref.collapse_shape" and op.operands[0] in targets]
    return 0 < extra["copies"] == extra["allocations"] <= len(repacks)


def compare_fixes(module, mlir_opt, **options):
    """Each rewrite that `fix` keeps must leave the results alone, and have the stated effect in real MLIR."""
    try:
        fixed = mlirlab.fix(module, **OPTIONS | options)
    except mlirlab.Error:
        return "refused" if compare(module, mlir_opt, **options) == "refused" else "fix: it fails"
    fixes, trials = fixed.evidence, fixed.evidence.trials
    if fixes.unrepaired:
        return "beyond repair"
    if newly := overwritten(fixes.after.buffers) - overwritten(fixes.before.buffers):
        return f"arguments: {newly} are now overwritten"
    for trial in trials:
        if (
            not mlirlab.check(module, trial.module, inputs=3).ok
            and mlirlab.check(module, module, inputs=3).ok
        ):
            return f"meaning: {trial!r}"
        try:
            outcome = compare_costs(trial.after, mlir_opt)
        except mlirlab.Error as error:
            if any(fault in error.message for fault in MLIR_S_OWN_FAULTS):
                return "no output"
            raise
        if outcome:
            return outcome
    if fixes.before.faults:
        output = mlir_opt.bufferize(fixed.module, Options(**OPTIONS | options), after=TIDY)
        return "repaired" if mlirlab.check(module, output, inputs=3).ok else "repair: MLIR is still wrong"
    return "fixed" if trials else "nothing to fix"


def with_permission(module):
    """A copy in which `fix` may overwrite every tensor argument of the last function."""
    copy = module.clone()
    function = copy.body.ops[-1]
    for argument in function.body.arguments:
        if is_tensor(argument.type):
            mark_writable(Rewriter.before(function), function, argument.index, True)
    return copy


def overwritten(buffers):
    """The arguments of a random program's @main that a run changes, each with the branch that was taken."""
    found = set()
    for branch in False, True:
        before = [np.arange(size, dtype=np.float32) * step + 10 for size, step in ((8, 1), (8, 3), (4, 7))]
        after = [array.copy() for array in before]
        try:
            mlirlab.run(buffers, "main", *after, 5.0, branch)
        except mlirlab.Error:  # a miscompiled program may write into a constant
            return {(number, branch) for number in range(3) for branch in (False, True)}
        found |= {(n, branch) for n in range(3) if not np.array_equal(before[n], after[n])}
    return found


def _outcome(kind, judge, seed):
    text, options = KINDS[kind](seed)
    try:
        outcome = judge(mlirlab.parse(text), real.require(), **options)
    except mlirlab.Error as error:
        return f"seed {seed} has no answer: {error.message[:100]}"
    return (AGREEMENTS | UNJUDGED).get(outcome, f"seed {seed} differs in {outcome}")


if __name__ == "__main__":
    kind = next((word for word in sys.argv if word in KINDS), "plain")
    judges = {"fix": compare_fixes, "default": compare_default}
    judge = next((judges[word] for word in sys.argv if word in judges), compare)
    with Pool() as pool:
        outcomes = Counter(pool.map(partial(_outcome, kind, judge), range(int(sys.argv[1]))))
    for outcome, times in outcomes.most_common():
        print(f"{times:6} {outcome}")
    sys.exit(not set(outcomes) <= {*AGREEMENTS.values(), *UNJUDGED.values()})
