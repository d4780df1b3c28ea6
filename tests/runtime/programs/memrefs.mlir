memref.global "private" constant @table : memref<4xi32> = dense<[3, 1, 4, 1]>
memref.global "private" @spare : memref<i32> = uninitialized
func.func @globals(%i: index) -> i32 {
  %table = memref.get_global @table : memref<4xi32>
  %spare = memref.get_global @spare : memref<i32>
  %again = memref.get_global @spare : memref<i32>
  %x = memref.load %table[%i] : memref<4xi32>
  memref.store %x, %spare[] : memref<i32>
  %y = memref.load %again[] : memref<i32>
  return %y : i32
}
func.func @views(%m: memref<6x8xf32>, %out: memref<3xf32>, %i: index, %x: f32) -> index {
  %c1 = arith.constant 1 : index
  %grid = memref.subview %m[1, %i] [3, 3] [2, 2] : memref<6x8xf32> to memref<3x3xf32, strided<[16, 2], offset: ?>>
  %column = memref.subview %grid[0, 1] [3, 1] [1, 1] : memref<3x3xf32, strided<[16, 2], offset: ?>> to memref<3xf32, strided<[16], offset: ?>>
  memref.store %x, %column[%c1] : memref<3xf32, strided<[16], offset: ?>>
  memref.copy %column, %out : memref<3xf32, strided<[16], offset: ?>> to memref<3xf32>
  %any = memref.cast %grid : memref<3x3xf32, strided<[16, 2], offset: ?>> to memref<?x?xf32, strided<[?, ?], offset: ?>>
  %n = memref.dim %any, %c1 : memref<?x?xf32, strided<[?, ?], offset: ?>>
  return %n : index
}
func.func @reshapes(%m: memref<4x6xi32>, %i: index, %x: i32) -> i32 {
  %c1 = arith.constant 1 : index
  %flat = memref.collapse_shape %m [[0, 1]] : memref<4x6xi32> into memref<24xi32>
  %odd = memref.subview %flat[1] [12] [2] : memref<24xi32> to memref<12xi32, strided<[2], offset: 1>>
  %grid = memref.expand_shape %odd [[0, 1]] output_shape [3, 4] : memref<12xi32, strided<[2], offset: 1>> into memref<3x4xi32, strided<[8, 2], offset: 1>>
  %old = memref.load %grid[%c1, %i] : memref<3x4xi32, strided<[8, 2], offset: 1>>
  memref.store %x, %grid[%c1, %i] : memref<3x4xi32, strided<[8, 2], offset: 1>>
  return %old : i32
}
func.func @allocations(%m: memref<?xf64>, %i: index) -> f64 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xf64>
  %heap = memref.alloc(%n) : memref<?xf64>
  %stack = memref.alloca(%n) : memref<?xf64>
  memref.copy %m, %heap : memref<?xf64> to memref<?xf64>
  memref.copy %heap, %stack : memref<?xf64> to memref<?xf64>
  memref.dealloc %heap : memref<?xf64>
  %x = memref.load %stack[%i] : memref<?xf64>
  return %x : f64
}
// An output that is also an input: the order of the loops shows in the result.
func.func @matmul_in_place(%a: memref<4x4xf32>, %c: memref<4x4xf32>) {
  linalg.matmul ins(%a, %c : memref<4x4xf32>, memref<4x4xf32>) outs(%c : memref<4x4xf32>)
  return
}
func.func @transpose_in_place(%a: memref<4x4xf32>) {
  linalg.transpose ins(%a : memref<4x4xf32>) outs(%a : memref<4x4xf32>) permutation = [1, 0]
  return
}
func.func @shifted_copy(%a: memref<8xf32>) {
  %from = memref.subview %a[0] [6] [1] : memref<8xf32> to memref<6xf32, strided<[1]>>
  %to = memref.subview %a[2] [6] [1] : memref<8xf32> to memref<6xf32, strided<[1], offset: 2>>
  linalg.copy ins(%from : memref<6xf32, strided<[1]>>) outs(%to : memref<6xf32, strided<[1], offset: 2>>)
  return
}
