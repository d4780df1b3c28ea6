// Warns: leaves some elements of %t as they are
func.func @main(%t: tensor<2x2xf32>, %x: f32) -> (tensor<2x2xf32>, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %filled = linalg.fill ins(%x : f32) outs(%t : tensor<2x2xf32>) -> tensor<2x2xf32>
  %corner = tensor.extract %filled[%c1, %c1] : tensor<2x2xf32>
  %row = arith.constant dense<7.0> : vector<2xf32>
  %written = vector.transfer_write %row, %t[%c0, %c0] : vector<2xf32>, tensor<2x2xf32>
  return %written, %corner : tensor<2x2xf32>, f32
}
