"""The spellings of MLIR 15 and 16, read and written."""

import pytest

import mlirlab
from mlirlab.ir import Source
from mlirlab.transforms.respell import spell
from support.corpus import case

OLD = """
func.func @main(%a: tensor<?x4xf32>, %m: f32) -> (tensor<?x4xf32>, tensor<?x2x2xf32>, f32) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?x4xf32>
  %e = linalg.init_tensor [%n, 4] : tensor<?x4xf32>
  %x = linalg.elemwise_unary {fun = #linalg.unary_fn<exp>} ins(%a : tensor<?x4xf32>)
         outs(%e : tensor<?x4xf32>) -> tensor<?x4xf32>
  %y = linalg.elemwise_binary {fun = #linalg.binary_fn<mul>} ins(%a, %x : tensor<?x4xf32>, tensor<?x4xf32>)
         outs(%e : tensor<?x4xf32>) -> tensor<?x4xf32>
  %b = bufferization.to_memref %y : memref<?x4xf32>
  %z = tensor.expand_shape %y [[0], [1, 2]] : tensor<?x4xf32> into tensor<?x2x2xf32>
  %max = arith.maxf %m, %m : f32
  scf.foreach_thread (%i, %j) in (%n, %n) -> () {
  } {thread_dim_mapping = [1, 0]}
  return %y, %z, %max : tensor<?x4xf32>, tensor<?x2x2xf32>, f32
}"""


def test_old_ops_become_those_of_today():
    printed = str(mlirlab.parse(OLD))
    for today in (
        *("tensor.empty(%n)", "linalg.exp", "linalg.mul", "bufferization.to_buffer", "output_shape"),
        *("arith.maximumf", "scf.forall", "mapping = [#gpu.thread<y>, #gpu.thread<x>]"),
    ):
        assert today in printed


def test_the_generic_form_of_15_is_read_too(mlir_opt):
    generic = mlir_opt(15).run(Source(OLD), "--mlir-print-op-generic")
    assert "operand_segment_sizes" in generic
    custom, from_generic = (mlir_opt().run(Source(str(mlirlab.parse(text)))) for text in (OLD, generic))
    assert custom == from_generic


@pytest.mark.parametrize("generic", [False, True])
@pytest.mark.parametrize("release", [15, 16])
def test_an_older_release_reads_what_we_spell_for_it(release, generic, mlir_opt):
    loop = case("scratch-is-read.22")
    for module in (mlirlab.parse(OLD), loop, mlirlab.bufferize(loop).module):
        printed = mlir_opt(release).run(Source(spell(module, release, generic)))
        assert "scf.foreach_thread" in printed
        assert mlirlab.check(module, mlirlab.parse(printed)).ok
