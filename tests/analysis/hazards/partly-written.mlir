// Warns: leaves some elements of %t as they are
func.func @main(%t: tensor<2x2xf32>, %x: tensor<2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %diagonal = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<2xf32>) outs(%t : tensor<2x2xf32>) {
  ^bb0(%new: f32, %old: f32):
    linalg.yield %new : f32
  } -> tensor<2x2xf32>
  return %diagonal, %t : tensor<2x2xf32>, tensor<2x2xf32>
}
