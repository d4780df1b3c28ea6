func.func @pad(%t: tensor<2x?xf32>, %x: f32, %n: index) -> (tensor<5x?xf32>, tensor<3x?xf32>) {
  %same = tensor.pad %t low[1, %n] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } : tensor<2x?xf32> to tensor<5x?xf32>
  %counted = tensor.pad %t nofold low[0, 1] high[1, %n] {
  ^bb0(%i: index, %j: index):
    %sum = index.add %i, %j
    %whole = index.casts %sum : index to i32
    %number = arith.sitofp %whole : i32 to f32
    tensor.yield %number : f32
  } : tensor<2x?xf32> to tensor<3x?xf32>
  return %same, %counted : tensor<5x?xf32>, tensor<3x?xf32>
}

func.func @join(%a: tensor<2x?xi32>, %x: i32, %n: index) -> tensor<2x?xi32> {
  %same = tensor.splat %x[%n] : tensor<2x?xi32>
  %made = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    %element = tensor.extract %a[%i, %j] : tensor<2x?xi32>
    %twice = arith.addi %element, %element : i32
    tensor.yield %twice : i32
  } : tensor<2x?xi32>
  %all = tensor.concat dim(1) %same, %a, %made : (tensor<2x?xi32>, tensor<2x?xi32>, tensor<2x?xi32>) -> tensor<2x?xi32>
  return %all : tensor<2x?xi32>
}

func.func @indices(%a: index, %b: index, %x: i8) -> (index, index, index, index, index, i1, index) {
  %seven = index.constant -7
  %product = index.mul %a, %seven
  %difference = index.sub %product, %b
  %0 = index.divs %difference, %b
  %1 = index.divu %difference, %b
  %2 = index.rems %difference, %b
  %3 = index.remu %difference, %b
  %4 = index.castu %x : i8 to index
  %5 = index.cmp ult(%a, %difference)
  cf.assert %5, "a negative number is large without its sign"
  return %0, %1, %2, %3, %4, %5, %difference : index, index, index, index, index, i1, index
}

func.func @constants() -> (tensor<2x3xf32>, tensor<12xi1>, tensor<3xi16>, tensor<2xf32>) {
  %sparse = arith.constant sparse<[[0, 1], [1, 2]], [1.5, -2.0]> : tensor<2x3xf32>
  %mask = arith.constant dense<"0x3509"> : tensor<12xi1>
  %bytes = arith.constant dense<"0x0100FFFF0201"> : tensor<3xi16>
  %weights = arith.constant dense_resource<weights> : tensor<2xf32>
  return %sparse, %mask, %bytes, %weights : tensor<2x3xf32>, tensor<12xi1>, tensor<3xi16>, tensor<2xf32>
}

{-# dialect_resources: { builtin: { weights: "0x040000000000803F000000C0" } } #-}


func.func @inexact_power(%x: f32, %n: i32) -> f32 {
  %negative = arith.constant -2 : i32
  %less = arith.addi %n, %negative : i32
  %r = math.fpowi %x, %less : f32, i32
  return %r : f32
}
