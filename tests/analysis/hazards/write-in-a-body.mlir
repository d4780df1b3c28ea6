// Warns: MLIR does not see that the loop around these ops repeats
func.func @main(%t: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %r = tensor.generate {
  ^bb0(%i: index):
    %changed = tensor.insert %x into %t[%i] : tensor<4xf32>
    %first = tensor.extract %changed[%c0] : tensor<4xf32>
    tensor.yield %first : f32
  } : tensor<4xf32>
  return %r : tensor<4xf32>
}
