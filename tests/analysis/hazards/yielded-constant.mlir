// Warns: may be the buffer of %threes, which is read-only
func.func @main(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%carried = %t) -> tensor<4xf32> {
    %written = tensor.insert %x into %carried[%i] : tensor<4xf32>
    %threes = arith.constant dense<3.0> : tensor<4xf32>
    scf.yield %threes : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}
