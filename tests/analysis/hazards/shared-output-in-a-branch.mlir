// Warns: we make no copy here
func.func @main(%t: tensor<4xf32>, %u: tensor<4xf32>, %piece: tensor<4xf32>, %p: i1) -> (tensor<4xf32>, tensor<4xf32>) {
  %r:2 = scf.forall (%i) in (1) shared_outs(%o = %t, %other = %u) -> (tensor<4xf32>, tensor<4xf32>) {
    %either = scf.if %p -> tensor<4xf32> { scf.yield %o : tensor<4xf32> } else { scf.yield %piece : tensor<4xf32> }
    %ones = arith.constant dense<1.0> : tensor<4xf32>
    %any = scf.if %p -> tensor<4xf32> { scf.yield %either : tensor<4xf32> } else { scf.yield %ones : tensor<4xf32> }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %piece into %o[0] [4] [1] : tensor<4xf32> into tensor<4xf32>
      tensor.parallel_insert_slice %any into %other[0] [4] [1] : tensor<4xf32> into tensor<4xf32>
    }
  }
  return %r#0, %r#1 : tensor<4xf32>, tensor<4xf32>
}
