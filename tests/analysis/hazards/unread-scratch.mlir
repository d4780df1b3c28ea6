// Warns: nothing reads it, so MLIR does not privatize it
func.func @main(%x: tensor<4xf32>) {
  %scratch = tensor.empty() : tensor<4xf32>
  scf.forall (%i) in (4) {
    %element = tensor.extract %x[%i] : tensor<4xf32>
    %filled = linalg.fill ins(%element : f32) outs(%scratch : tensor<4xf32>) -> tensor<4xf32>
  }
  return
}
