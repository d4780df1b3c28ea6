!m = tensor<?x?xf32>
!v = tensor<?xf32>
func.func @products(%a: !m, %b: !m, %x: !v, %s: tensor<f32>) -> (!m, !v, tensor<f32>) {
  %mm = linalg.matmul ins(%a, %b : !m, !m) outs(%b : !m) -> !m
  %mv = linalg.matvec ins(%a, %x : !m, !v) outs(%x : !v) -> !v
  %dot = linalg.dot ins(%x, %mv : !v, !v) outs(%s : tensor<f32>) -> tensor<f32>
  return %mm, %mv, %dot : !m, !v, tensor<f32>
}
func.func @batch(%a: tensor<2x3x4xi8>, %b: tensor<2x4x5xi8>, %c: tensor<2x3x5xi32>) -> tensor<2x3x5xi32> {
  %r = linalg.batch_matmul ins(%a, %b : tensor<2x3x4xi8>, tensor<2x4x5xi8>) outs(%c : tensor<2x3x5xi32>) -> tensor<2x3x5xi32>
  return %r : tensor<2x3x5xi32>
}
func.func @half_precision(%a: tensor<3x40xf16>, %b: tensor<40x2xf16>, %c: tensor<3x2xf16>) -> tensor<3x2xf16> {
  %r = linalg.matmul ins(%a, %b : tensor<3x40xf16>, tensor<40x2xf16>) outs(%c : tensor<3x2xf16>) -> tensor<3x2xf16>
  return %r : tensor<3x2xf16>
}
func.func @named(%a: !m, %b: !m, %x: f32) -> (!m, !m) {
  %0 = linalg.fill ins(%x : f32) outs(%a : !m) -> !m
  %1 = linalg.add ins(%0, %b : !m, !m) outs(%a : !m) -> !m
  %2 = linalg.sub ins(%1, %a : !m, !m) outs(%a : !m) -> !m
  %3 = linalg.mul ins(%2, %b : !m, !m) outs(%a : !m) -> !m
  %4 = linalg.div ins(%3, %a : !m, !m) outs(%a : !m) -> !m
  %5 = linalg.max ins(%4, %b : !m, !m) outs(%a : !m) -> !m
  %6 = linalg.copy ins(%4 : !m) outs(%a : !m) -> !m
  return %5, %6 : !m, !m
}
func.func @inexact(%a: !m, %b: !m) -> (!m, !m) {
  %0 = linalg.exp ins(%a : !m) outs(%b : !m) -> !m
  %1 = linalg.elementwise kind=#linalg.elementwise_kind<tanh> ins(%a : !m) outs(%b : !m) -> !m
  return %0, %1 : !m, !m
}
func.func @shapes(%a: tensor<2x3x4xf32>, %t: tensor<4x2x3xf32>, %x: tensor<3xf32>) -> (tensor<4x2x3xf32>, tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>) {
  %0 = linalg.transpose ins(%a : tensor<2x3x4xf32>) outs(%t : tensor<4x2x3xf32>) permutation = [2, 0, 1]
  %1 = linalg.broadcast ins(%x : tensor<3xf32>) outs(%a : tensor<2x3x4xf32>) dimensions = [0, 2]
  %2 = linalg.reduce { arith.addf } ins(%a : tensor<2x3x4xf32>) outs(%x : tensor<3xf32>) dimensions = [0, 2]
  %3 = linalg.map { arith.subf } ins(%x, %2 : tensor<3xf32>, tensor<3xf32>) outs(%x : tensor<3xf32>)
  return %0, %1, %2, %3 : tensor<4x2x3xf32>, tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>
}
func.func @argmax(%a: tensor<3x6xf32>, %best: tensor<3xf32>, %at: tensor<3xindex>) -> (tensor<3xf32>, tensor<3xindex>) {
  %r:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<3x6xf32>) outs(%best, %at : tensor<3xf32>, tensor<3xindex>) {
  ^bb0(%x: f32, %old: f32, %old_at: index):
    %j = linalg.index 1 : index
    %place = affine.apply affine_map<(j) -> (j * 10 + 1)>(%j)
    %better = arith.cmpf ogt, %x, %old : f32
    %new = arith.select %better, %x, %old : f32
    %new_at = arith.select %better, %place, %old_at : index
    linalg.yield %new, %new_at : f32, index
  } -> (tensor<3xf32>, tensor<3xindex>)
  return %r#0, %r#1 : tensor<3xf32>, tensor<3xindex>
}
func.func @swap(%a: tensor<4xi32>, %b: tensor<4xi32>) -> (tensor<4xi32>, tensor<4xi32>) {
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%a, %b : tensor<4xi32>, tensor<4xi32>) {
  ^bb0(%x: i32, %y: i32):
    linalg.yield %y, %x : i32, i32
  } -> (tensor<4xi32>, tensor<4xi32>)
  return %r#0, %r#1 : tensor<4xi32>, tensor<4xi32>
}
func.func @window(%a: tensor<9xf32>, %w: tensor<3xf32>, %out: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, k) -> (i * 2 + k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%a, %w : tensor<9xf32>, tensor<3xf32>) outs(%out : tensor<4xf32>) {
  ^bb0(%x: f32, %y: f32, %sum: f32):
    %p = arith.mulf %x, %y : f32
    %s = arith.subf %p, %sum : f32
    linalg.yield %s : f32
  } -> tensor<4xf32>
  return %r : tensor<4xf32>
}
func.func @gather(%table: tensor<5xf32>, %out: tensor<5xf32>) -> tensor<5xf32> {
  %c4 = arith.constant 4 : index
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%out : tensor<5xf32>) {
  ^bb0(%old: f32):
    %i = linalg.index 0 : index
    %j = arith.subi %c4, %i : index
    %x = tensor.extract %table[%j] : tensor<5xf32>
    linalg.yield %x : f32
  } -> tensor<5xf32>
  return %r : tensor<5xf32>
}
func.func @long_integer_sum(%a: tensor<2x2501xi32>, %sum: tensor<2xi32>) -> tensor<2xi32> {
  %r = linalg.reduce { arith.addi } ins(%a : tensor<2x2501xi32>) outs(%sum : tensor<2xi32>) dimensions = [1]
  return %r : tensor<2xi32>
}
func.func @no_loops(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %empty = tensor.empty() : tensor<f32>
  %r = linalg.add ins(%a, %b : tensor<f32>, tensor<f32>) outs(%empty : tensor<f32>) -> tensor<f32>
  return %r : tensor<f32>
}
func.func @convolution(%image: tensor<5x6xf32>, %filter: tensor<2x3xf32>, %out: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %r = linalg.conv_2d ins(%image, %filter : tensor<5x6xf32>, tensor<2x3xf32>) outs(%out : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}
func.func @contraction(%a: !m, %b: !m) -> !m {
  %r = linalg.contract
      indexing_maps = [affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
      ins(%a, %b : !m, !m) outs(%b : !m) -> !m
  return %r : !m
}

func.func @choose(%mask: tensor<5xi1>, %a: tensor<5xf32>, %b: tensor<5xf32>) -> tensor<5xf32> {
  %r = linalg.select ins(%mask, %a, %b : tensor<5xi1>, tensor<5xf32>, tensor<5xf32>) outs(%b : tensor<5xf32>) -> tensor<5xf32>
  return %r : tensor<5xf32>
}
