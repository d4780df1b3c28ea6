// Each of two blocks reverses its eight elements through workgroup memory.
!tile = memref<8xf32, #gpu.address_space<workgroup>>
func.func @main(%data: memref<2x8xf32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c7 = arith.constant 7 : index
  %c8 = arith.constant 8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1)
             workgroup(%tile : !tile) {
    %x = memref.load %data[%bx, %tx] : memref<2x8xf32>
    memref.store %x, %tile[%tx] : !tile
    gpu.barrier
    %mirror = arith.subi %c7, %tx : index
    %y = memref.load %tile[%mirror] : !tile
    memref.store %y, %data[%bx, %tx] : memref<2x8xf32>
    gpu.terminator
  }
  return
}
