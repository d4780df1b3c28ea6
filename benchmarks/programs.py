"""Programs of a chosen size."""

from __future__ import annotations

from collections.abc import Iterable

T, HALF, SQUARE = "tensor<8xf32>", "tensor<4xf32>", "tensor<8x8xf32>"


def function(signature: str, lines: Iterable[str]) -> str:
    return "\n".join([f"func.func @main{signature} {{", *(f"  {line}" for line in lines), "}\n"])


def mixed(ops: int) -> str:
    """Scalars, slices, linalg and loops on one chain of tensors. It has about this many ops as written."""
    lines = ["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"]
    for n in range(ops // 10):
        lines += [
            f"%k{n} = arith.constant {n}.5 : f32",
            f"%s{n} = tensor.extract_slice %t{n}[0] [4] [1] : {T} to {HALF}",
            f"%f{n} = linalg.fill ins(%k{n} : f32) outs(%s{n} : {HALF}) -> {HALF}",
            f"%u{n} = tensor.insert_slice %f{n} into %t{n}[0] [4] [1] : {HALF} into {T}",
            f"%t{n + 1} = scf.for %i = %c0 to %n step %c1 iter_args(%a = %u{n}) -> ({T}) {{",
            f"  %x = tensor.extract %a[%i] : {T}",
            f"  %y = arith.addf %x, %k{n} : f32",
            "  %z = arith.mulf %y, %y : f32",
            f"  %b = tensor.insert %z into %a[%i] : {T}",
            f"  scf.yield %b : {T}",
            "}",
        ]
    return function(f"(%t0: {T}, %n: index) -> {T}", [*lines, f"func.return %t{ops // 10} : {T}"])


def conflicts(ops: int) -> str:
    """Each write is followed by a read of the old contents, so each needs a copy."""
    lines = []
    for n in range(ops // 2):
        lines.append(f"%t{n + 1} = tensor.insert %x{n} into %t{n}[%i] : {T}")
        lines.append(f"%x{n + 1} = tensor.extract %t{n}[%i] : {T}")
    return function(f"(%t0: {T}, %x0: f32, %i: index) -> {T}", [*lines, f"return %t{ops // 2} : {T}"])


def branches(ops: int) -> str:
    """A row of diamonds, each with a way back to its start."""
    lines = ["cf.br ^top0"]
    for n in range(ops // 4):
        lines += [
            f"^top{n}: cf.cond_br %p, ^left{n}, ^right{n}",
            f"^left{n}: cf.br ^join{n}",
            f"^right{n}: cf.br ^join{n}",
            f"^join{n}: cf.cond_br %p, ^top{n}, ^top{n + 1}",
        ]
    return function("(%p: i1)", [*lines, f"^top{ops // 4}: return"])


def matmuls(ops: int) -> str:
    lines = []
    for n in range(ops // 2):
        lines.append(f"%z{n} = linalg.fill ins(%x : f32) outs(%e : {SQUARE}) -> {SQUARE}")
        lines.append(
            f"%t{n + 1} = linalg.matmul ins(%t{n}, %t0 : {SQUARE}, {SQUARE}) "
            f"outs(%z{n} : {SQUARE}) -> {SQUARE}"
        )
    signature = f"(%t0: {SQUARE}, %e: {SQUARE}, %x: f32) -> {SQUARE}"
    return function(signature, [*lines, f"return %t{ops // 2} : {SQUARE}"])


def launches(ops: int) -> str:
    launch = [
        "gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)",
        "    threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1)",
        "    workgroup(%w : memref<8xf32, 3>) {",
        "  %x = memref.load %m[%tx] : memref<8xf32>",
        "  memref.store %x, %w[%tx] : memref<8xf32, 3>",
        "  gpu.barrier",
        "  gpu.terminator",
        "}",
    ]
    return function("(%m: memref<8xf32>)", ["%c1 = arith.constant 1 : index", *launch * (ops // 5), "return"])


def generic_matmul(size: int) -> str:
    type = f"tensor<{size}x{size}xf32>"
    maps = ", ".join(f"affine_map<(i, j, k) -> ({pair})>" for pair in ("i, k", "k, j", "i, j"))
    lines = [
        f"%r = linalg.generic {{indexing_maps = [{maps}], iterator_types "
        f'= ["parallel", "parallel", "reduction"]}}',
        f"    ins(%a, %b : {type}, {type}) outs(%c : {type}) {{",
        "^bb0(%x: f32, %y: f32, %sum: f32):",
        "  %product = arith.mulf %x, %y : f32",
        "  %next = arith.addf %sum, %product : f32",
        "  linalg.yield %next : f32",
        f"}} -> {type}",
        f"func.return %r : {type}",
    ]
    return function(f"(%a: {type}, %b: {type}, %c: {type}) -> {type}", lines)


CONVOLUTION = """
!image = tensor<1x64x58x58xf32>
!filters = tensor<64x64x3x3xf32>
!out = tensor<1x64x56x56xf32>
func.func @main(%image: !image, %filters: !filters, %out: !out) -> !out {
  %r = linalg.conv_2d_nchw_fchw ins(%image, %filters : !image, !filters) outs(%out : !out) -> !out
  return %r : !out
}"""
