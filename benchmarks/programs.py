"""Programs of a chosen size."""

from __future__ import annotations

import random
from collections.abc import Iterable

T, HALF, SQUARE = "tensor<8xf32>", "tensor<4xf32>", "tensor<8x8xf32>"
THREADS = """
!t = tensor<2xf32>
func.func @main(%t: tensor<8xf32>) -> tensor<8xf32> {
  %r = scf.forall (%i) = (0) to (8) step (2) shared_outs(%o = %t) -> tensor<8xf32> {
    %mine = tensor.extract_slice %o[%i] [2] [1] : tensor<8xf32> to !t
    %first = tensor.extract_slice %o[0] [2] [1] : tensor<8xf32> to !t
    %sum = linalg.add ins(%mine, %first : !t, !t) outs(%mine : !t) -> !t
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %sum into %o[%i] [2] [1] : !t into tensor<8xf32>
    }
  }
  return %r : tensor<8xf32>
}
"""
"""Of the size of a lesson's program."""


def function(signature: str, lines: Iterable[str], name: str = "main") -> str:
    return "\n".join([f"func.func @{name}{signature} {{", *(f"  {line}" for line in lines), "}\n"])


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


def model(layers: int, width: int = 64) -> str:
    """Like an exported transformer: named ops and generics, shared fills, constants, reshapes and slices."""
    row, square, heads = (
        f"tensor<1x{width}xf32>",
        f"tensor<{width}x{width}xf32>",
        f"tensor<1x2x{width // 2}xf32>",
    )
    weights = ", ".join(f"%w{n}: {square}" for n in range(layers))
    lines = [
        "%z = arith.constant 0.0 : f32",
        f"%zeros = arith.constant dense<0.0> : {row}",
        f"%e = tensor.empty() : {row}",
        f"%fill = linalg.fill ins(%z : f32) outs(%e : {row}) -> {row}",
    ]
    for n in range(layers):
        start = "%zeros" if n % 2 else "%fill"
        lines.append(
            f"%g{n}_0 = linalg.matmul ins(%x{n}, %w{n} : {row}, {square}) outs({start} : {row}) -> {row}"
        )
        for k, op in enumerate(("addf", "mulf", "subf", "maximumf")):
            lines += [
                f"%e{n}_{k} = tensor.empty() : {row}",
                f"%g{n}_{k + 1} = linalg.generic {{indexing_maps = [#id, #id, #id], "
                f'iterator_types = ["parallel", "parallel"]}} ins(%g{n}_{k}, %x{n} : {row}, {row}) '
                f"outs(%e{n}_{k} : {row}) {{",
                "^bb0(%in: f32, %other: f32, %out: f32):",
                f"  %r = arith.{op} %in, %other : f32",
                "  linalg.yield %r : f32",
                f"}} -> {row}",
            ]
        lines += [
            f"%h{n} = tensor.expand_shape %g{n}_4 [[0], [1, 2]] output_shape [1, 2, {width // 2}] "
            f": {row} into {heads}",
            f"%x{n + 1} = tensor.collapse_shape %h{n} [[0], [1, 2]] : {heads} into {row}",
        ]
    body = function(f"(%x0: {row}, {weights}) -> {row}", [*lines, f"return %x{layers} : {row}"])
    return f"#id = affine_map<(d0, d1) -> (d0, d1)>\n{body}"


def functions(count: int) -> str:
    """Each calls the one before it, and needs a copy."""
    signature, texts = "(tensor<4xf32>, f32, index) -> tensor<4xf32>", []
    for n in range(count):
        first = f"func.call @f{n - 1}(%t, %x, %i) : {signature}" if n else "tensor.cast %t : !t to !t"
        lines = [
            f"%u = {first}",
            "%old = tensor.extract %t[%i] : !t",
            "%r = tensor.insert %old into %u[%i] : !t",
        ]
        texts.append(function("(%t: !t, %x: f32, %i: index) -> !t", [*lines, "return %r : !t"], f"f{n}"))
    return "!t = tensor<4xf32>\n" + "\n".join(texts)


def blocks(count: int) -> str:
    """One buffer is read and then written in each of a row of blocks."""
    lines = []
    for n in range(count):
        lines += [
            f"%x{n} = tensor.extract %t{n}[%i] : !t",
            f"%t{n + 1} = tensor.insert %x{n} into %t{n}[%j] : !t",
        ]
        lines += [f"cf.br ^b{n}", f"^b{n}:"]
    head = "(%t0: !t, %i: index, %j: index) -> !t"
    return "!t = tensor<4xf32>\n" + function(head, [*lines, f"return %t{count} : !t"])


def handed_on(count: int) -> str:
    """The same, but each `cf.br` passes the tensor to the next block."""
    lines = ["cf.br ^b0(%t : !t)"]
    for n in range(count):
        lines += [f"^b{n}(%t{n}: !t):", f"%x{n} = tensor.extract %t{n}[%i] : !t"]
        lines += [f"%u{n} = tensor.insert %x{n} into %t{n}[%j] : !t", f"cf.br ^b{n + 1}(%u{n} : !t)"]
    lines += [f"^b{count}(%r: !t):", "return %r : !t"]
    return "!t = tensor<4xf32>\n" + function("(%t: !t, %i: index, %j: index) -> !t", lines)


def with_weights(layers: int, width: int, inline: bool) -> str:
    """Matrix products that start from one fill. The weights are resources, or else `inline` in their ops."""
    lines = ["%zero = arith.constant 0.0 : f32", "%empty = tensor.empty() : !row"]
    lines.append("%zeros = linalg.fill ins(%zero : f32) outs(%empty : !row) -> !row")
    resources = []
    for n in range(layers):
        digits = random.Random(n).randbytes(4 * width * width).hex().upper()
        resources += [] if inline else [f'w{n}: "0x04000000{digits}"']
        value = f'dense<"0x{digits}">' if inline else f"dense_resource<w{n}>"
        lines.append(f"%w{n} = arith.constant {value} : !square")
        lines.append(
            f"%x{n + 1} = linalg.matmul ins(%x{n}, %w{n} : !row, !square) outs(%zeros : !row) -> !row"
        )
    text = f"!row = tensor<1x{width}xf32>\n!square = tensor<{width}x{width}xf32>\n"
    text += function("(%x0: !row) -> !row", [*lines, f"return %x{layers} : !row"])
    blobs = ",\n".join(resources)
    return text if inline else f"{text}\n{{-# dialect_resources: {{ builtin: {{\n{blobs}\n}} }} #-}}\n"
