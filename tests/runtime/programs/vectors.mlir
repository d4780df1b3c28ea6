func.func @padded(%t: tensor<?xf32>, %out: tensor<8xf32>, %i: index, %pad: f32) -> tensor<8xf32> {
  %v = vector.transfer_read %t[%i], %pad : tensor<?xf32>, vector<8xf32>
  %w = arith.mulf %v, %v : vector<8xf32>
  %r = vector.transfer_write %w, %out[%i] : vector<8xf32>, tensor<8xf32>
  return %r : tensor<8xf32>
}
func.func @transposed(%m: memref<4x5xf32>, %out: memref<6x6xf32>, %i: index, %pad: f32) {
  %c1 = arith.constant 1 : index
  %v = vector.transfer_read %m[%i, %c1], %pad {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<4x5xf32>, vector<3x2xf32>
  vector.transfer_write %v, %out[%c1, %i] {in_bounds = [true, true]} : vector<3x2xf32>, memref<6x6xf32>
  return
}
func.func @broadcast(%m: memref<4x5xi32>, %out: memref<2x3xi32>, %i: index, %pad: i32) {
  %c0 = arith.constant 0 : index
  %v = vector.transfer_read %m[%i, %c0], %pad {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (0, j)>} : memref<4x5xi32>, vector<2x3xi32>
  vector.transfer_write %v, %out[%c0, %c0] : vector<2x3xi32>, memref<2x3xi32>
  return
}
func.func @masked(%m: memref<4xf32>, %out: memref<4xf32>, %pad: f32) {
  %c0 = arith.constant 0 : index
  %some = arith.constant dense<[true, false, true, false]> : vector<4xi1>
  %others = arith.constant dense<[true, true, false, false]> : vector<4xi1>
  %v = vector.transfer_read %m[%c0], %pad, %some : memref<4xf32>, vector<4xf32>
  vector.transfer_write %v, %out[%c0], %others : vector<4xf32>, memref<4xf32>
  return
}
func.func @rank_zero(%m: memref<f32>, %out: memref<f32>, %pad: f32) {
  %v = vector.transfer_read %m[], %pad : memref<f32>, vector<f32>
  vector.transfer_write %v, %out[] : vector<f32>, memref<f32>
  return
}
