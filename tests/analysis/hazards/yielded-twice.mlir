// Warns: the loop hands on %new twice
func.func @main(%t: tensor<2xf32>, %u: tensor<2xf32>, %x: f32) -> (tensor<2xf32>, tensor<2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %c1 step %c1 iter_args(%a = %t, %b = %u) -> (tensor<2xf32>, tensor<2xf32>) {
    %new = tensor.from_elements %x, %x : tensor<2xf32>
    scf.yield %new, %new : tensor<2xf32>, tensor<2xf32>
  }
  %minus = arith.negf %x : f32
  %changed = tensor.insert %minus into %r#0[%c0] : tensor<2xf32>
  return %changed, %r#1 : tensor<2xf32>, tensor<2xf32>
}
