func.func @affine(%m: memref<6x6xi32>, %n: index, %x: i32) -> i32 {
  %total = affine.for %i = 0 to 5 iter_args(%sum = %x) -> i32 {
    affine.for %j = max affine_map<(d0) -> (d0 - 2, 1)>(%i) to min affine_map<()[s0] -> (s0 + 3, 5)>()[%n] step 2 {
      %old = affine.load %m[%i + 1, (%j + symbol(%n)) mod 6] : memref<6x6xi32>
      affine.store %old, %m[%i, %j floordiv 2] : memref<6x6xi32>
    }
    %first = affine.load %m[%i, 0] : memref<6x6xi32>
    %next = arith.addi %sum, %first : i32
    affine.yield %next : i32
  }
  return %total : i32
}

func.func @affine_parallel(%m: memref<4x6xi32>, %n: index) -> (i32, i32, i32) {
  %sum, %any = affine.parallel (%i, %j) = (0, max(1, symbol(%n))) to (4, min(6, symbol(%n) + 4)) step (1, 2)
      reduce ("addi", "ori") -> (i32, i32) {
    %x = affine.load %m[%i, %j] : memref<4x6xi32>
    affine.yield %x, %x : i32, i32
  }
  %none = affine.parallel (%i) = (0) to (0) reduce ("andi") -> i32 {
    affine.yield %sum : i32
  }
  return %sum, %any, %none : i32, i32, i32
}

func.func @parallel(%m: memref<?xi32>, %bins: memref<2xi32>, %start: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %m, %c0 : memref<?xi32>
  %sum, %least = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%start, %start) -> (i32, i32) {
    %x = memref.load %m[%i] : memref<?xi32>
    %0 = memref.atomic_rmw addi %x, %bins[%c0] : (i32, memref<2xi32>) -> i32
    %1 = memref.atomic_rmw maxu %x, %bins[%c1] : (i32, memref<2xi32>) -> i32
    scf.reduce(%x, %x : i32, i32) {
    ^bb0(%a: i32, %b: i32):
      %r = arith.addi %a, %b : i32
      scf.reduce.return %r : i32
    }, {
    ^bb0(%a: i32, %b: i32):
      %r = arith.minsi %a, %b : i32
      scf.reduce.return %r : i32
    }
  }
  return %sum, %least : i32, i32
}

func.func @bytes(%bytes: memref<16xi8>, %x: i32) -> (i32, i8) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %before = bufferization.clone %bytes : memref<16xi8> to memref<16xi8>
  %words = memref.view %bytes[%c4][%c2] : memref<16xi8> to memref<?xi32>
  %old = memref.atomic_rmw assign %x, %words[%c1] : (i32, memref<?xi32>) -> i32
  %c8 = arith.constant 8 : index
  %byte = memref.load %before[%c8] : memref<16xi8>
  return %old, %byte : i32, i8
}

func.func @inexact_vectors(%m: memref<2x8xf32>, %x: f32, %i: index) -> (f32, f32) {
  %c1 = arith.constant 1 : index
  %row = vector.load %m[%c1, %i] : memref<2x8xf32>, vector<4xf32>
  %all = vector.broadcast %x : f32 to vector<4xf32>
  %new = vector.fma %row, %all, %row : vector<4xf32>
  vector.store %new, %m[%c1, %c1] : memref<2x8xf32>, vector<4xf32>
  %product = vector.reduction <mul>, %new, %x : vector<4xf32> into f32
  %most = vector.reduction <maximumf>, %new : vector<4xf32> into f32
  return %product, %most : f32, f32
}
