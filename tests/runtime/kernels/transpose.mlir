// Each block turns a 4x4 tile in workgroup memory, so that it reads and writes global memory along rows.
!tile = memref<4x4xf32, #gpu.address_space<workgroup>>
#at = affine_map<(block, thread) -> (block * 4 + thread)>
func.func @main(%in: memref<8x12xf32>, %out: memref<12x8xf32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c2, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c4, %sz = %c1)
             workgroup(%tile : !tile) {
    %row = affine.apply #at(%by, %ty)
    %column = affine.apply #at(%bx, %tx)
    %x = memref.load %in[%row, %column] : memref<8x12xf32>
    memref.store %x, %tile[%ty, %tx] : !tile
    gpu.barrier
    %new_row = affine.apply #at(%bx, %ty)
    %new_column = affine.apply #at(%by, %tx)
    %y = memref.load %tile[%tx, %ty] : !tile
    memref.store %y, %out[%new_row, %new_column] : memref<12x8xf32>
    gpu.terminator
  }
  return
}
