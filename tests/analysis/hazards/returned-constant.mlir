// Warns: may be the buffer of %threes, which is read-only
func.func private @threes() -> tensor<4xf32> {
  %threes = arith.constant dense<3.0> : tensor<4xf32>
  return %threes : tensor<4xf32>
}
func.func private @pass_on() -> tensor<4xf32> {
  %t = call @threes() : () -> tensor<4xf32>
  return %t : tensor<4xf32>
}
func.func @main(%x: f32, %i: index) -> tensor<4xf32> {
  %t = call @pass_on() : () -> tensor<4xf32>
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %u : tensor<4xf32>
}
