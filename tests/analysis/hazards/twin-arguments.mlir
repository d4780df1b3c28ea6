// Warns: which is in the same buffer
func.func private @two_fills(%a: tensor<4xf32>, %b: tensor<4xf32>, %x: f32, %y: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %first = linalg.fill ins(%x : f32) outs(%a : tensor<4xf32>) -> tensor<4xf32>
  %second = linalg.fill ins(%y : f32) outs(%b : tensor<4xf32>) -> tensor<4xf32>
  %element = tensor.extract %first[%c0] : tensor<4xf32>
  return %element : f32
}
func.func @main(%x: f32, %y: f32) -> f32 {
  %scratch = tensor.empty() : tensor<4xf32>
  %r = call @two_fills(%scratch, %scratch, %x, %y) : (tensor<4xf32>, tensor<4xf32>, f32, f32) -> f32
  return %r : f32
}
