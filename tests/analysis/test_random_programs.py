"""Seeded random programs against `mlir-opt-22`: decisions, allocations, copies and results.

`MLIRLAB_SEEDS=10000` makes it the long run. A difference is shrunk before it is reported.
"""

import os

import pytest

import mlirlab
from support.differential import AGREEMENTS, compare, shrink
from support.random_programs import tensor_program


@pytest.mark.parametrize("seed", range(int(os.environ.get("MLIRLAB_SEEDS", "60"))))
def test_we_do_what_real_mlir_does(seed, mlir_opt):
    module = mlirlab.parse(tensor_program(seed))
    outcome = compare(module, mlir_opt())
    if outcome not in AGREEMENTS:
        kind = outcome.partition(":")[0]
        small = shrink(module, lambda smaller: compare(smaller, mlir_opt()).startswith(kind))
        pytest.fail(f"{compare(small, mlir_opt())}\n{small}")


def test_shrinking_keeps_only_what_matters():
    module = mlirlab.parse(tensor_program(2))
    small = shrink(module, lambda smaller: bool(mlirlab.analyze(smaller).copies))
    assert len(list(small.walk())) < 10 < len(list(module.walk())) / 3
