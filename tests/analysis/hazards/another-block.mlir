// Warns: this may overwrite %t, which tensor.extract on line 7 still reads
func.func @main(%t: tensor<4xi32>, %x: i32) -> (tensor<4xi32>, i32) {
  %c0 = arith.constant 0 : index
  cf.br ^next
^next:
  %new = tensor.insert %x into %t[%c0] : tensor<4xi32>
  %old = tensor.extract %t[%c0] : tensor<4xi32>
  return %new, %old : tensor<4xi32>, i32
}
