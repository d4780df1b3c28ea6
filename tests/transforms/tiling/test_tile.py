"""Tiling one op, into `scf.for` nests and into `scf.forall`."""

import itertools

import numpy as np
import pytest

import mlirlab
from mlirlab.interfaces.ops import loop_of
from support.tiling import MATMUL, answer, named, square

DYNAMIC = square("%r = linalg.matmul ins(%A, %B : !m, !m) outs(%C : !m) -> !m", type="tensor<?x?xf32>")
TWO_RESULTS = """
func.func @main(%t: tensor<3x4x5xindex>, %s: tensor<5x3xindex>) -> (tensor<3x4x5xindex>, tensor<5x3xindex>) {
  %r:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j, k) -> (i, j, k)>, affine_map<(i, j, k) -> (k, i)>],
      iterator_types = ["parallel", "reduction", "parallel"]}
      outs(%t, %s : tensor<3x4x5xindex>, tensor<5x3xindex>) {
    ^bb0(%x: index, %sum: index):
      %j = linalg.index 1 : index
      %k = linalg.index 2 : index
      %y = arith.muli %x, %j : index
      %z = arith.addi %y, %k : index
      %more = arith.addi %sum, %z : index
      linalg.yield %z, %more : index, index
  } -> (tensor<3x4x5xindex>, tensor<5x3xindex>)
  return %r#0, %r#1 : tensor<3x4x5xindex>, tensor<5x3xindex>
}"""
WINDOW = """
func.func @main(%x: tensor<12xf32>, %w: tensor<4xf32>, %y: tensor<5xf32>) -> tensor<5xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, k) -> (2 * i + k)>, affine_map<(i, k) -> (k)>,
                       affine_map<(i, k) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x, %w : tensor<12xf32>, tensor<4xf32>) outs(%y : tensor<5xf32>) {
    ^bb0(%a: f32, %b: f32, %sum: f32):
      %p = arith.mulf %a, %b : f32
      %more = arith.addf %sum, %p : f32
      linalg.yield %more : f32
  } -> tensor<5xf32>
  return %r : tensor<5xf32>
}"""
BUFFERIZABLE = """
func.func @main(%A: memref<5x7xf32>, %B: memref<7x6xf32>, %C: memref<5x6xf32>) {
  linalg.matmul ins(%A, %B : memref<5x7xf32>, memref<7x6xf32>) outs(%C : memref<5x6xf32>)
  return
}"""
DOT = """
func.func @main(%a: tensor<?xi32>, %b: tensor<?xi32>, %s: tensor<i32>) -> tensor<i32> {
  %r = linalg.dot ins(%a, %b : tensor<?xi32>, tensor<?xi32>) outs(%s : tensor<i32>) -> tensor<i32>
  return %r : tensor<i32>
}"""
BY_ARGUMENT = MATMUL.replace("%C: tensor<5x6xf32>", "%C: tensor<5x6xf32>, %n: index")


@pytest.mark.parametrize(
    ("text", "target", "sizes"),
    [
        (MATMUL, "%r", [2, 4, 3]),
        (MATMUL, "%r", [0, 0, 3]),
        (MATMUL, "%r", [1]),
        (MATMUL, "%r", [50, 6]),
        (DYNAMIC, "%r", [2, 0, 3]),
        (TWO_RESULTS, "%r", [2, 3, 2]),
        (WINDOW, "%r", [2, 3]),
        (BUFFERIZABLE, "linalg.matmul", [2, 4, 3]),
        (DOT, "%r", [3]),
    ],
    ids=lambda value: str(value)[-12:],
)
def test_results_stay_and_real_mlir_accepts_the_loops(text, target, sizes, tool):
    module = mlirlab.parse(text)
    tiled = mlirlab.tile(module, target, sizes)
    assert len(named(tiled.module, "scf.for")) == np.count_nonzero(sizes)
    assert not tiled.warnings
    assert mlirlab.check(module, answer(tool("mlir-opt-22"), tiled.module), inputs=5).ok


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_interchange_orders_the_loops(order):
    module = mlirlab.parse(MATMUL)
    tiled = mlirlab.tile(module, "%r", [2, 3, 2], interchange=order)
    assert [loop_of(loop).trip_counts()[0] for loop in tiled.evidence.loops] == [[3, 2, 4][n] for n in order]
    assert mlirlab.check(module, tiled.module, inputs=2).ok


def test_sizes_of_zero_change_nothing():
    module = mlirlab.parse(MATMUL)
    assert str(mlirlab.tile(module, "%r", [0, 0]).module) == str(module)


def test_only_a_size_that_does_not_divide_needs_a_minimum():
    assert len(named(mlirlab.tile(mlirlab.parse(MATMUL), "%r", [2, 3]).module, "affine.min")) == 1


def test_several_results_are_yielded_together():
    tiled = mlirlab.tile(mlirlab.parse(TWO_RESULTS), "%r", [2, 0, 2])
    assert [len(loop.results) for loop in tiled.evidence.loops] == [2, 2]


def test_an_empty_tensor_has_no_tiles():
    tiled = mlirlab.tile(mlirlab.parse(DOT), "%r", [3]).module
    assert mlirlab.run(tiled, "main", [], [], np.array(7))[0] == 7


@pytest.mark.parametrize("how", ["sizes", "threads"])
@pytest.mark.parametrize("numbers", [[2, 4], [0, 5], [4], [9, 9]], ids=str)
@pytest.mark.parametrize("text", [MATMUL, DYNAMIC], ids=["static", "dynamic"])
def test_threads_keep_the_results(text, numbers, how, tool):
    module = mlirlab.parse(text)
    tiled = mlirlab.tile_forall(module, "%r", **{how: numbers})
    (loop,) = named(tiled.module, "scf.forall")
    assert loop.group("outputs")[0].name == "C"
    assert how == "sizes" or loop_of(loop).trip_counts() == [number for number in numbers if number]
    assert not tiled.warnings
    assert mlirlab.check(module, answer(tool("mlir-opt-22"), tiled.module), inputs=3).ok


@pytest.mark.parametrize(
    "tile",
    [
        lambda module: mlirlab.tile(module, "%r", ["%n", 0, "%n"]),
        lambda module: mlirlab.tile_forall(module, "%r", ["%n", 2]),
        lambda module: mlirlab.tile_forall(module, "%r", threads=[2, "%n"]),
    ],
)
def test_a_size_may_be_a_value_of_the_program(tile):
    tiled = tile(mlirlab.parse(BY_ARGUMENT)).module
    a, b, c = (np.random.default_rng(0).integers(0, 9, shape) for shape in [(5, 7), (7, 6), (5, 6)])
    for n in (1, 4, 5, 11):
        np.testing.assert_array_equal(mlirlab.run(tiled, "main", a, b, c, n)[0], c + a @ b)


def test_the_mapping_goes_on_the_loop(tool):
    mapping = ["#gpu.block<y>", "#gpu.block<x>"]
    tiled = mlirlab.tile_forall(mlirlab.parse(MATMUL), "%r", [2, 3], mapping=mapping)
    assert "{mapping = [#gpu.block<y>, #gpu.block<x>]}" in str(answer(tool("mlir-opt-22"), tiled.module))


def test_a_parallel_reduction_is_refused_and_release_22_only_warns():
    module = mlirlab.parse(MATMUL)
    with pytest.raises(mlirlab.Error, match=r"3:3: .*it is a reduction.*release=22 or --mlir-release=22"):
        mlirlab.tile_forall(module, "%r", threads=[0, 0, 2])
    tiled = mlirlab.tile_forall(module, "%r", threads=[0, 0, 2], release=22)
    assert "not thread safe at axis #2" in str(tiled.warnings[0])
    assert not mlirlab.check(module, tiled.module).ok
    assert not mlirlab.tile_forall(module, "%r", threads=[0, 0, 1]).warnings


@pytest.mark.parametrize(
    "transformation",
    [mlirlab.tile, mlirlab.tile_forall, mlirlab.fuse],
    ids=lambda function: function.__name__,
)
def test_the_steps_lead_from_the_program_to_the_result_through_valid_ir(transformation):
    module = mlirlab.parse(MATMUL)
    result = transformation(module, "%r", [2, 4])
    texts = [str(module), *(step.after for step in result.steps)]
    assert [step.before for step in result.steps] == texts[:-1]
    assert texts[-1] == str(result.module)
    assert all(mlirlab.parse(text) for text in texts)


@pytest.mark.parametrize("transformation", [mlirlab.tile, mlirlab.fuse], ids=["tile", "fuse"])
@pytest.mark.parametrize(
    ("target", "sizes", "order", "line", "message"),
    [
        ("%r", [2, -1], [], 3, "cannot be tiled by -1"),
        ("%r", [2, 2, 2, 2], [], 3, "too many tiles"),
        ("%r", [2, 2], [0, 0], 3, "not a permutation"),
        ("%r", [2, 2], [1, 2], 3, "not a permutation"),
        ("%r", [2, 2], [3, 2, 1, 0], 3, "not a permutation"),
        ("%r", [2**70], [], 3, "does not fit"),
        ("%r", ["%A"], [], 3, "no index value"),
        ("func.return", [2], [], 5, "cannot be tiled"),
    ],
)
def test_bad_input_is_refused_at_the_op(transformation, target, sizes, order, line, message):
    module = mlirlab.parse(MATMUL)
    before = str(module)
    with pytest.raises(mlirlab.Error, match=message) as raised:
        transformation(module, target, sizes, interchange=order)
    assert (raised.value.line, raised.value.column, str(module)) == (line, 3, before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: mlirlab.tile(m, "%nothing", [2]), "those that can be tiled are linalg.matmul, %r"),
        (lambda m: mlirlab.tile(m, "%r", 2), "sizes come as a list"),
        (lambda m: mlirlab.tile(m, "%r", [2.5]), "whole numbers"),
        (lambda m: mlirlab.tile(m, "%r", [2], release=17), "15, 16 and 22"),
        (lambda m: mlirlab.tile(m, "%r", [2], rewire=True), "rewire takes a function"),
        (lambda m: mlirlab.tile(m, 3, [2]), "no op 3"),
        (lambda m: mlirlab.tile(str(m), "%r", [2]), "expected a module"),
        (lambda m: mlirlab.tile_forall(m, "%r"), "either tile sizes or numbers of threads"),
        (lambda m: mlirlab.tile_forall(m, "%r", threads=[-2]), "cannot be tiled by -2"),
        (lambda m: mlirlab.tile_forall(m, "%r", [2, 2], mapping=["#gpu.block<x>"]), "mapping has 1"),
        (lambda m: mlirlab.tile_forall(m, "%r", [2], mapping=["x"]), "mapping"),
    ],
)
def test_a_wrong_call_says_what_is_wanted(call, message):
    with pytest.raises(mlirlab.Error, match=message):
        call(mlirlab.parse(MATMUL))
