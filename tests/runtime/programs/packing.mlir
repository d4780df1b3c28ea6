func.func @pack(%t: tensor<5x6xf32>, %dest: tensor<2x3x3x2xf32>, %pad: f32) -> tensor<2x3x3x2xf32> {
  %r = linalg.pack %t padding_value(%pad : f32) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [3, 2]
      into %dest : tensor<5x6xf32> -> tensor<2x3x3x2xf32>
  return %r : tensor<2x3x3x2xf32>
}
func.func @unpack(%t: tensor<3x2x4x2xf32>, %dest: tensor<2x4x5xf32>) -> tensor<2x4x5xf32> {
  %r = linalg.unpack %t outer_dims_perm = [2, 0, 1] inner_dims_pos = [2] inner_tiles = [2]
      into %dest : tensor<3x2x4x2xf32> -> tensor<2x4x5xf32>
  return %r : tensor<2x4x5xf32>
}
// Real MLIR can run these two only after this script has lowered them.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %pack = transform.structured.match ops{["linalg.pack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.pack">
    %a:3 = "transform.structured.lower_pack"(%pack) : (!transform.op<"linalg.pack">)
        -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
    %unpack = transform.structured.match ops{["linalg.unpack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.unpack">
    %b:4 = "transform.structured.lower_unpack"(%unpack) : (!transform.op<"linalg.unpack">)
        -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">, !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)
    transform.yield
  }
}
