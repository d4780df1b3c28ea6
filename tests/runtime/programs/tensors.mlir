func.func @slices(%t: tensor<6x8xf32>, %i: index) -> (tensor<?x3xf32>, tensor<4xf32>, tensor<6x8xf32>, tensor<f32>) {
  %a = tensor.extract_slice %t[1, %i] [%i, 3] [2, 2] : tensor<6x8xf32> to tensor<?x3xf32>
  %b = tensor.extract_slice %t[%i, 1] [1, 4] [1, 2] : tensor<6x8xf32> to tensor<4xf32>
  %c = tensor.insert_slice %b into %t[2, %i] [4, 1] [1, 1] : tensor<4xf32> into tensor<6x8xf32>
  %d = tensor.extract_slice %c[3, %i] [1, 1] [1, 1] : tensor<6x8xf32> to tensor<f32>
  return %a, %b, %c, %d : tensor<?x3xf32>, tensor<4xf32>, tensor<6x8xf32>, tensor<f32>
}
func.func @elements(%t: tensor<?xi16>, %i: index, %x: i16) -> (tensor<5xi16>, tensor<2x2xi16>, index) {
  %c0 = arith.constant 0 : index
  %y = tensor.extract %t[%i] : tensor<?xi16>
  %u = tensor.insert %x into %t[%c0] : tensor<?xi16>
  %v = tensor.cast %u : tensor<?xi16> to tensor<5xi16>
  %w = tensor.from_elements %x, %y, %y, %y : tensor<2x2xi16>
  %n = tensor.dim %t, %c0 : tensor<?xi16>
  return %v, %w, %n : tensor<5xi16>, tensor<2x2xi16>, index
}
func.func @reshapes(%t: tensor<?x2x3xf64>) -> (tensor<?x3xf64>, tensor<2x?x3xf64>) {
  %c5 = arith.constant 5 : index
  %flat = tensor.collapse_shape %t [[0, 1], [2]] : tensor<?x2x3xf64> into tensor<?x3xf64>
  %other = tensor.expand_shape %flat [[0, 1], [2]] output_shape [2, %c5, 3] : tensor<?x3xf64> into tensor<2x?x3xf64>
  return %flat, %other : tensor<?x3xf64>, tensor<2x?x3xf64>
}
func.func @constants() -> (tensor<2x2xf16>, tensor<3xi8>, tensor<2xf32>, tensor<2xi1>) {
  %a = arith.constant dense<[[0.1, 0x7C00], [-0.0, 3.0]]> : tensor<2x2xf16>
  %b = arith.constant dense<200> : tensor<3xi8>
  %c = arith.constant dense<"0x0000C03F000000C0"> : tensor<2xf32>
  %d = arith.constant dense<[true, false]> : tensor<2xi1>
  return %a, %b, %c, %d : tensor<2x2xf16>, tensor<3xi8>, tensor<2xf32>, tensor<2xi1>
}
func.func @crossings(%t: tensor<4xf32>, %m: memref<4xf32>, %out: memref<4xf32>) -> (tensor<4xf32>, f32) {
  %c1 = arith.constant 1 : index
  %copy = bufferization.alloc_tensor() copy(%t) : tensor<4xf32>
  %fresh = bufferization.alloc_tensor() : tensor<4xf32>
  %seen = bufferization.to_tensor %m restrict : memref<4xf32> to tensor<4xf32>
  %moved = bufferization.materialize_in_destination %seen in %fresh : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  bufferization.materialize_in_destination %copy in writable %out : (tensor<4xf32>, memref<4xf32>) -> ()
  %view = bufferization.to_buffer %copy read_only : tensor<4xf32> to memref<4xf32>
  %x = memref.load %view[%c1] : memref<4xf32>
  return %moved, %x : tensor<4xf32>, f32
}
