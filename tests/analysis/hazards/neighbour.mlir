// Warns: tensor.extract on line 6 uses %o, and not just the slice
func.func @main(%t: tensor<4xf32>) -> tensor<4xf32> {
  %c3 = arith.constant 3 : index
  %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<4xf32> {
    %j = arith.subi %c3, %i : index
    %mirror = tensor.extract %o[%j] : tensor<4xf32>
    %piece = tensor.from_elements %mirror : tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %piece into %o[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}
