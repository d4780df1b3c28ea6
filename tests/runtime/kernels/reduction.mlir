// Each block sums one row of at most 1024 elements. The row's length must be a power of two.
!tile = memref<1024xf32, #gpu.address_space<workgroup>>
func.func @main(%rows: memref<?x?xf32>, %sums: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = memref.dim %rows, %c0 : memref<?x?xf32>
  %threads = memref.dim %rows, %c1 : memref<?x?xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1)
             workgroup(%tile : !tile) {
    %x = memref.load %rows[%bx, %tx] : memref<?x?xf32>
    memref.store %x, %tile[%tx] : !tile
    gpu.barrier
    %last = scf.while (%left = %sx) : (index) -> index {
      %half = arith.shrui %left, %c1 : index
      %go = arith.cmpi ne, %half, %c0 : index
      scf.condition(%go) %half : index
    } do {
    ^bb0(%half: index):
      %active = arith.cmpi ult, %tx, %half : index
      scf.if %active {
        %other = arith.addi %tx, %half : index
        %a = memref.load %tile[%tx] : !tile
        %b = memref.load %tile[%other] : !tile
        %sum = arith.addf %a, %b : f32
        memref.store %sum, %tile[%tx] : !tile
      }
      gpu.barrier
      scf.yield %half : index
    }
    %first = arith.cmpi eq, %tx, %c0 : index
    scf.if %first {
      %total = memref.load %tile[%c0] : !tile
      memref.store %total, %sums[%bx] : memref<?xf32>
    }
    gpu.terminator
  }
  return
}
