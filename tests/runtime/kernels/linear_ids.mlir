// Each thread finds its element from its global id, and the result is the transposed input.
func.func @main(%in: memref<6xf32>, %out: memref<6xf32>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %id = gpu.global_id x
    %at:2 = affine.delinearize_index %id into (2, %c3) : index, index
    %to = affine.linearize_index disjoint [%at#1, %at#0] by (2) : index
    %x = memref.load %in[%id] : memref<6xf32>
    memref.store %x, %out[%to] : memref<6xf32>
    gpu.terminator
  }
  return
}
