// Warns: the loop hands on the very buffer of %half
func.func @main(%t: tensor<8xf32> {bufferization.writable = false}, %x: f32) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = tensor.extract_slice %t[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %r = scf.for %i = %c0 to %c1 step %c1 iter_args(%carried = %half) -> tensor<4xf32> {
    scf.yield %half : tensor<4xf32>
  }
  %changed = tensor.insert %x into %half[%c1] : tensor<4xf32>
  return %r : tensor<4xf32>
}
