"""Fusion, the two rules for `iter_args`, and the miscompiles of real MLIR."""

from pathlib import Path

import numpy as np
import pytest

import mlirlab
from support.tiling import answer, ask, depth, named, origin, square, wiring

PROGRAMS = Path(__file__).parent / "programs"
FILL = "%z = linalg.fill ins(%zero : f32) outs(%C : !m) -> !m"
PRODUCT = "%r = linalg.matmul ins(%A, %B : !m, !m) outs(%z : !m) -> !m"
SHARED = square(
    "%mm = linalg.matmul ins(%A, %B : !m, !m) outs(%C : !m) -> !m",
    "%r = linalg.transpose ins(%mm : !m) outs(%C : !m) permutation = [1, 0]",
)
CHAIN = square(
    FILL, PRODUCT.replace("%r", "%mm"), "%r = linalg.add ins(%mm, %A : !m, !m) outs(%B : !m) -> !m"
)
ARGUMENT_C, INNER_ITER_ARG = "func.func 0, argument 2", "scf.for 1, argument 1"


def program(name):
    return (PROGRAMS / f"{name}.mlir").read_text(encoding="utf-8")


def test_a_producer_of_the_destination_hands_its_own_to_the_loop():
    fused = mlirlab.fuse(mlirlab.parse(square(FILL, PRODUCT)), "%r", [2, 4])
    (fill,) = named(fused.module, "linalg.fill")
    assert origin(fused.evidence.loops[0].group("initArgs")[0]) == ARGUMENT_C
    assert origin(fill.operands[1]) == INNER_ITER_ARG
    assert not fused.warnings


@pytest.mark.parametrize(("release", "source"), [(15, INNER_ITER_ARG), (16, ARGUMENT_C), (22, ARGUMENT_C)])
def test_a_producer_of_an_input_keeps_the_original_tensor_since_16(release, source):
    fused = mlirlab.fuse(mlirlab.parse(SHARED), "%r", [2, 4], release=release)
    (matmul,) = named(fused.module, "linalg.matmul")
    assert origin(matmul.operands[2]) == source
    assert [wire.operand for wire in fused.evidence.miswired] == [matmul.use(2)] * (release == 15)


def test_the_rule_is_one_switch():
    module, flipped = mlirlab.parse(SHARED), mlirlab.release(22).but(rewire_destinations_only=False)
    first, second = (str(mlirlab.fuse(module, "%r", [2, 4], release=rules).module) for rules in (15, flipped))
    assert first == second


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    ("producers", "inside"), [(None, ["fill", "matmul"]), (["%mm"], ["matmul"]), (["%z"], []), ([], [])]
)
def test_fusion_is_transitive_and_can_be_limited(producers, inside, parallel):
    module = mlirlab.parse(CHAIN)
    fused = mlirlab.fuse(module, "%r", [4, 4], producers=producers, parallel=parallel)
    assert sorted(op.name.removeprefix("linalg.") for op in fused.evidence.fused) == inside
    assert len(named(fused.module, "linalg.fill")) == len(named(fused.module, "linalg.matmul")) == 1
    assert mlirlab.check(module, fused.module, inputs=2).ok


def test_a_rule_of_ones_own_runs_inside_the_pass():
    module, asked = mlirlab.parse(SHARED), []

    def rule(wire):
        asked.append((wire.operand.op.name, wire.init.name, wire.iter_arg.name))
        return wire.operand.op.name == "linalg.transpose"

    fused = mlirlab.fuse(module, "%r", [2, 4], rewire=rule)
    assert set(asked) == {("linalg.transpose", "C", "acc_j"), ("linalg.matmul", "C", "acc_j")}
    assert str(fused.module) == str(mlirlab.fuse(module, "%r", [2, 4]).module)


@pytest.mark.parametrize(("sizes", "right"), [([2, 2], True), ([2, 2, 2], False)])
def test_a_rule_that_loses_partial_sums_is_warned_of(sizes, right):
    module = mlirlab.parse(SHARED)
    tiled = mlirlab.tile(module, "%mm", sizes, rewire=lambda wire: False)
    assert mlirlab.check(module, tiled.module, inputs=2).ok == (not tiled.warnings) == right


@pytest.mark.parametrize("release", [15, 16])
@pytest.mark.parametrize(
    ("name", "target", "mode", "wrong"),
    [
        ("init-is-also-input", "%r", "tile-using-scf-for", 200),
        ("init-is-shared", "%t", "tile-consumer-and-fuse-producer-using-scf-for", 600),
    ],
)
def test_the_old_miscompiles_come_out_number_for_number(name, target, mode, wrong, release, tool):
    module = mlirlab.parse(program(name))
    theirs = answer(tool(f"mlir-opt-{release}"), program(name), f"-test-tiling-interface={mode}")
    ours = mlirlab.fuse(module, target, [10, 20], release=release)
    assert mlirlab.check(theirs, ours.module, inputs=3).ok
    assert bool(ours.warnings) == (release == 15)
    for tiled in (theirs, ours.module):
        found = mlirlab.check(module, tiled, inputs=3).counterexample
        assert (len(found.elements) if found else 0) == wrong * (release == 15)


def test_check_looks_past_the_single_tile_that_hides_the_bug():
    text = square("%r = linalg.matmul ins(%A, %C : !m, !m) outs(%C : !m) -> !m", type="tensor<?x?xf32>")
    module = mlirlab.parse(text)
    found = mlirlab.check(module, mlirlab.tile(module, "%r", [10, 20], release=15).module).counterexample
    assert min(row for row, _ in found.elements) == 10


def test_a_fill_under_a_tiled_reduction_is_wrong_as_in_mlir_22_and_warned_of(tool):
    text = program("fill-under-tiled-reduction")
    module, theirs = mlirlab.parse(text), ask(tool("mlir-opt-22"), text, "--transform-interpreter")
    ours = mlirlab.apply_script(module, 22)
    assert (theirs.stderr, wiring(mlirlab.parse(theirs.stdout))) == ("", wiring(ours.module))
    ones = np.ones((6, 8)), np.ones((8, 6)), np.ones((6, 6))
    for tiled in (ours.module, mlirlab.parse(theirs.stdout)):
        assert np.unique(mlirlab.run(tiled, "main", *ones)).tolist() == [4]
    (warning,) = map(str, ours.warnings)
    assert ":4:3: warning: 'linalg.fill' was fused into the loop over axis #2, a reduction" in warning
    assert len(mlirlab.check(module, ours.module).counterexample.elements) == 36


def test_the_safe_order_is_right_and_draws_no_warning():
    module = mlirlab.parse(program("fill-under-tiled-reduction"))
    fused = mlirlab.fuse(module, "%r", [3, 3])
    safe = mlirlab.tile(fused.module, "linalg.matmul", [0, 0, 4])
    assert [depth(*named(safe.module, name)) for name in ("linalg.fill", "linalg.matmul")] == [2, 3]
    assert not fused.warnings + safe.warnings + mlirlab.fuse(module, "%r", [3, 3, 8]).warnings
    assert mlirlab.check(module, safe.module).ok


# Into a loop that is already there.


@pytest.mark.parametrize(("tile", "loop"), [(mlirlab.tile_forall, "scf.forall"), (mlirlab.tile, "scf.for")])
def test_producers_are_fused_into_a_loop_in_any_order(tile, loop):
    module = mlirlab.parse(CHAIN)
    fused = mlirlab.fuse_into(tile(module, "%r", [4]).module, ["%z", "%mm"], loop)
    assert [depth(*named(fused.module, name)) for name in ("linalg.fill", "linalg.matmul")] == [1, 1]
    assert mlirlab.check(module, fused.module, inputs=2).ok


def test_a_producer_is_fused_through_a_shared_output():
    module = mlirlab.parse(square(FILL, PRODUCT))
    fused = mlirlab.fuse_into(mlirlab.tile_forall(module, "%r", [4]).module, "%z")
    (fill,), (loop,) = named(fused.module, "linalg.fill"), fused.evidence.loops
    assert (origin(loop.group("outputs")[0]), origin(fill.operands[1])) == (
        ARGUMENT_C,
        "scf.forall 0, argument 1",
    )
    assert not fused.warnings
    assert mlirlab.check(module, fused.module, inputs=2).ok


def test_a_producer_that_cannot_be_tiled_is_copied():
    module = mlirlab.parse(
        square("%n = arith.negf %A : !m", "%r = linalg.add ins(%n, %B : !m, !m) outs(%C : !m) -> !m")
    )
    fused = mlirlab.fuse_into(mlirlab.tile_forall(module, "%r", [4]).module, "%n")
    assert depth(*named(fused.module, "arith.negf")) == 1
    assert fused.steps[0].title == "Copy arith.negf (%n) into the loop"
    assert mlirlab.check(module, fused.module, inputs=2).ok


def test_an_op_that_the_loop_does_not_use_is_refused():
    tiled = mlirlab.tile_forall(mlirlab.parse(CHAIN), "%r", [4]).module
    with pytest.raises(mlirlab.Error, match="not a producer that the loop uses") as raised:
        mlirlab.fuse_into(tiled, "%z")
    assert raised.value.line == 5
