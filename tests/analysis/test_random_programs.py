"""Seeded random programs against `mlir-opt-22`: decisions, allocations, copies and results.

`MLIRLAB_SEEDS=10000` makes it the long run. A difference is shrunk before it is reported.
"""

import os
from functools import partial

import pytest

import mlirlab
from mlirlab.tools.check_pass.shrinking import shrink
from mlirlab.tools.random_programs.tensors import tensor_program
from support.differential import AGREEMENTS, KINDS, UNJUDGED, compare, compare_default, compare_fixes


@pytest.mark.parametrize("programs", ["plain", "varied"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("MLIRLAB_SEEDS", "60"))))
def test_we_do_what_real_mlir_does(seed, programs, mlir_opt):
    text, options = KINDS[programs](seed)
    module, judge = mlirlab.parse(text), partial(compare, mlir_opt=mlir_opt(), **options)
    outcome = judge(module)
    if outcome in UNJUDGED:
        pytest.skip(UNJUDGED[outcome])
    if outcome not in AGREEMENTS:
        kind = outcome.partition(":")[0]
        small = shrink(module, lambda smaller: judge(smaller).startswith(kind))
        pytest.fail(f"{judge(small)}\n{small}")


@pytest.mark.parametrize("seed", range(int(os.environ.get("MLIRLAB_SEEDS", "25"))))
def test_with_no_release_named_the_result_is_right(seed):
    text, options = KINDS["treacherous"](seed)
    assert compare_default(mlirlab.parse(text), **options) in ("as 22", "corrected", "cautious")


@pytest.mark.parametrize("seed", range(int(os.environ.get("MLIRLAB_SEEDS", "8"))))
def test_real_mlir_gets_the_result_of_fix_right(seed, mlir_opt):
    text, _ = KINDS["treacherous"](seed)
    outcome = compare_fixes(mlirlab.parse(text), mlir_opt())
    assert outcome in ("repaired", "fixed", "nothing to fix", "layout", *UNJUDGED)


@pytest.mark.parametrize(
    ("seed", "outcome"), [(147, "crash"), (412, "layout"), (426, "refused"), (723, "warned"), (849, "same")]
)
def test_rare_programs_of_the_long_run(seed, outcome, mlir_opt):
    text, options = KINDS["varied"](seed)
    assert compare(mlirlab.parse(text), mlir_opt(), **options) == outcome


def test_shrinking_keeps_only_what_matters():
    module = mlirlab.parse(tensor_program(2))
    small = shrink(module, lambda smaller: bool(mlirlab.analyze(smaller).copies))
    assert len(list(small.walk())) < 10 < len(list(module.walk())) / 3
