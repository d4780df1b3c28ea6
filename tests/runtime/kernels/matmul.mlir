// C = A * B. A block stages 4x4 tiles of A and B in workgroup memory; a thread sums in private memory.
!matrix = memref<8x8xf32>
!tile = memref<4x4xf32, #gpu.address_space<workgroup>>
!sum = memref<f32, #gpu.address_space<private>>
#at = affine_map<(block, thread) -> (block * 4 + thread)>
func.func @main(%A: !matrix, %B: !matrix, %C: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c2, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c4, %sz = %c1)
             workgroup(%a_tile : !tile, %b_tile : !tile) private(%sum : !sum) {
    %row = affine.apply #at(%by, %ty)
    %column = affine.apply #at(%bx, %tx)
    memref.store %zero, %sum[] : !sum
    scf.for %step = %c0 to %c2 step %c1 {
      %a_column = affine.apply #at(%step, %tx)
      %b_row = affine.apply #at(%step, %ty)
      %a = memref.load %A[%row, %a_column] : !matrix
      %b = memref.load %B[%b_row, %column] : !matrix
      memref.store %a, %a_tile[%ty, %tx] : !tile
      memref.store %b, %b_tile[%ty, %tx] : !tile
      gpu.barrier
      scf.for %k = %c0 to %c4 step %c1 {
        %x = memref.load %a_tile[%ty, %k] : !tile
        %y = memref.load %b_tile[%k, %tx] : !tile
        %old = memref.load %sum[] : !sum
        %product = arith.mulf %x, %y : f32
        %new = arith.addf %old, %product : f32
        memref.store %new, %sum[] : !sum
      }
      gpu.barrier
    }
    %total = memref.load %sum[] : !sum
    memref.store %total, %C[%row, %column] : !matrix
    gpu.terminator
  }
  return
}
