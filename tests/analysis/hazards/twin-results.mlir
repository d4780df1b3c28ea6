// Warns: %a may share its buffer with %b
func.func private @twice(%x: f32) -> (tensor<1xf32>, tensor<1xf32>) {
  %t = tensor.from_elements %x : tensor<1xf32>
  return %t, %t : tensor<1xf32>, tensor<1xf32>
}
func.func @main(%x: f32) -> (tensor<1xf32>, tensor<1xf32>) {
  %a, %b = call @twice(%x) : (f32) -> (tensor<1xf32>, tensor<1xf32>)
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%a : tensor<1xf32>) -> tensor<1xf32>
  return %cleared, %b : tensor<1xf32>, tensor<1xf32>
}
