// Warns: linalg.fill on line 4 uses %o, and not just the slice
func.func @main(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %r = scf.forall (%i) in (1) shared_outs(%o = %t) -> tensor<4xf32> {
    %filled = linalg.fill ins(%x : f32) outs(%o : tensor<4xf32>) -> tensor<4xf32>
    %piece = tensor.extract_slice %filled[%i] [1] [1] : tensor<4xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %piece into %o[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
    }
  }
  return %r : tensor<4xf32>
}
