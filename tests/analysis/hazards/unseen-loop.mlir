// Warns: MLIR does not see that the loop around these ops repeats
func.func @main(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %true = arith.constant true
  %false = arith.constant false
  %t = tensor.from_elements %x : tensor<1xi32>
  cf.br ^loop(%true : i1)
^loop(%again: i1):
  %first = scf.execute_region -> i32 {
    %element = tensor.extract %t[%c0] : tensor<1xi32>
    scf.yield %element : i32
  }
  %cleared = linalg.fill ins(%zero : i32) outs(%t : tensor<1xi32>) -> tensor<1xi32>
  cf.cond_br %again, ^loop(%false : i1), ^end
^end:
  return %first : i32
}
