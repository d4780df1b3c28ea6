// Warns: the loop hands on the very buffer of %outside
func.func @main(%t: tensor<4xf32>, %outside: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, tensor<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.while (%a = %t, %i = %c0) : (tensor<4xf32>, index) -> (tensor<4xf32>, index) {
    %written = tensor.insert %x into %a[%i] : tensor<4xf32>
    %again = arith.cmpi ult, %i, %c1 : index
    scf.condition(%again) %written, %i : tensor<4xf32>, index
  } do {
  ^bb0(%b: tensor<4xf32>, %j: index):
    %next = arith.addi %j, %c1 : index
    scf.yield %outside, %next : tensor<4xf32>, index
  }
  return %r#0, %outside : tensor<4xf32>, tensor<4xf32>
}
