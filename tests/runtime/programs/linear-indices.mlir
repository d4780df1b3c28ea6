func.func @linear_indices(%n: index) -> (index, index, index, index) {
  %five = arith.constant 5 : index
  %at = affine.apply affine_map<(d0) -> (d0 * 7 - 11)>(%n)
  %part:3 = affine.delinearize_index %at into (3, %five) : index, index, index
  %other = affine.linearize_index [%part#0, %part#2, %part#1] by (%five, 3) : index
  return %part#0, %part#1, %part#2, %other : index, index, index, index
}
