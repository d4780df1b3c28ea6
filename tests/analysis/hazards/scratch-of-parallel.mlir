// Warns: MLIR does not see those threads
func.func @main(%in: memref<4xf32>, %out: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %scratch = tensor.empty() : tensor<1xf32>
  scf.parallel (%i) = (%c0) to (%c4) step (%c1) {
    %x = memref.load %in[%i] : memref<4xf32>
    %filled = linalg.fill ins(%x : f32) outs(%scratch : tensor<1xf32>) -> tensor<1xf32>
    %y = tensor.extract %filled[%c0] : tensor<1xf32>
    memref.store %y, %out[%i] : memref<4xf32>
  }
  return
}
