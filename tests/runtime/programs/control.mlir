func.func private @factorial(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %small = arith.cmpi sle, %n, %one : i32
  %r = scf.if %small -> i32 {
    scf.yield %one : i32
  } else {
    %less = arith.subi %n, %one : i32
    %rest = func.call @factorial(%less) : (i32) -> i32
    %all = arith.muli %n, %rest : i32
    scf.yield %all : i32
  }
  return %r : i32
}
func.func @recursion(%n: i32) -> i32 {
  %ten = arith.constant 12 : i32
  %m = arith.addi %n, %ten : i32
  %r = call @factorial(%m) : (i32) -> i32
  return %r : i32
}
func.func @branches(%n: i64, %swap: i1) -> (i64, i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  cf.cond_br %swap, ^loop(%n, %one, %n : i64, i64, i64), ^loop(%n, %zero, %one : i64, i64, i64)
^loop(%left: i64, %a: i64, %b: i64):
  %done = arith.cmpi slt, %left, %zero : i64
  cf.cond_br %done, ^end, ^step
^step:
  %sum = arith.addi %a, %b : i64
  %fewer = arith.subi %left, %one : i64
  cf.br ^loop(%fewer, %b, %sum : i64, i64, i64)
^end:
  return %a, %b : i64, i64
}
func.func @loops(%step: index, %x: f32) -> (index, f32, f32) {
  %start = arith.constant -3 : index
  %end = arith.constant 8 : index
  %r:2 = scf.for %i = %start to %end step %step iter_args(%sum = %start, %y = %x) -> (index, f32) {
    %more = arith.addi %sum, %i : index
    %z = arith.addf %y, %x : f32
    scf.yield %more, %z : index, f32
  }
  %never = scf.for %i = %end to %start step %step iter_args(%y = %x) -> f32 {
    scf.yield %r#1 : f32
  }
  return %r#0, %r#1, %never : index, f32, f32
}
func.func @while(%n: i32) -> (i32, i32) {
  %limit = arith.constant 100 : i32
  %r:2 = scf.while (%a = %n) : (i32) -> (i32, i32) {
    %go = arith.cmpi slt, %a, %limit : i32
    %twice = arith.addi %a, %a : i32
    scf.condition(%go) %a, %twice : i32, i32
  } do {
  ^bb0(%old: i32, %new: i32):
    %next = scf.execute_region -> i32 {
      cf.br ^second
    ^second:
      %more = arith.addi %new, %n : i32
      scf.yield %more : i32
    }
    scf.yield %next : i32
  }
  return %r#0, %r#1 : i32, i32
}
func.func @affine(%a: index, %b: index) -> (index, index, index) {
  %x = affine.apply affine_map<(d0)[s0] -> ((d0 - 9) floordiv 4 + ((d0 - 9) mod 5) * 10 + ((s0 - 8) ceildiv 3) * 100)>(%a)[%b]
  %y = affine.min affine_map<(d0)[s0] -> (4, 7 - d0 * 2, 9 ceildiv s0)>(%a)[%b]
  %z = affine.max affine_map<(d0, d1) -> (0, d0 - d1, d1 - 2)>(%a, %b)
  return %x, %y, %z : index, index, index
}
func.func @select(%c: i1, %cs: tensor<6xi1>, %a: tensor<6xf32>, %b: tensor<6xf32>) -> (tensor<6xf32>, tensor<6xf32>) {
  %whole = arith.select %c, %a, %b : tensor<6xf32>
  %each = arith.select %cs, %a, %b : tensor<6xi1>, tensor<6xf32>
  return %whole, %each : tensor<6xf32>, tensor<6xf32>
}
func.func @forall(%in: tensor<4x6xf32>, %out: tensor<6x4xf32>) -> tensor<6x4xf32> {
  %r = scf.forall (%i, %j) = (1, 0) to (4, 6) step (1, 3) shared_outs(%o = %out) -> tensor<6x4xf32> {
    %row = tensor.extract_slice %in[%i, %j] [1, 2] [1, 1] : tensor<4x6xf32> to tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %o[%j, %i] [2, 1] [2, 1] : tensor<2xf32> into tensor<6x4xf32>
    }
  }
  return %r : tensor<6x4xf32>
}
