"""Seeded random programs that mix tensors with buffers, frees and guards. Each ends without a fault."""

import random

T, M = "tensor<4xf32>", "memref<4xf32>"
STRIDED = "memref<4xf32, strided<[?], offset: ?>>"


def mixed_program(seed: int) -> str:
    """@main(%a, %x, %i, %d) returns a tensor and the sum of all that it has read. It stops if %d is 0."""
    rng = random.Random(seed)
    tensors: dict[str, str | None] = {"%a": None}  # a tensor's value is the buffer under it
    viewed: dict[str, str | None] = {}
    buffers: list[str] = []
    sums = ["%x"]
    lines = [f"%c{n} = arith.constant {n} : index" for n in range(4)]

    def read(name: str, text: str) -> None:
        lines.extend([f"{name} = {text}", f"{name}_sum = arith.addf {sums[-1]}, {name} : f32"])
        sums.append(f"{name}_sum")

    for n in range(rng.randint(8, 16)):
        new, index, scalar = f"%v{n}", rng.choice(["%c0", "%c1", "%i"]), rng.choice(sums)
        t, u = rng.choice(list(tensors)[-3:]), rng.choice(list(tensors))
        m = rng.choice(buffers) if buffers else None
        kind = rng.choice(
            ["insert", "extract", "add"] * 3 + ["buffer", "store", "load"] * 2 + ["free", "guard", "view"]
        )
        if kind == "insert":
            lines.append(f"{new} = tensor.insert {scalar} into {t}[{index}] : {T}")
            tensors[new] = tensors[t]
        elif kind == "add":
            lines.append(f"{new} = linalg.add ins({t}, {u} : {T}, {T}) outs({u} : {T}) -> {T}")
            tensors[new] = tensors[u]
        elif kind == "extract":
            read(new, f"tensor.extract {t}[{index}] : {T}")
        elif kind == "guard":
            lines += [f"{new}_ok = arith.cmpi ne, %d, %c0 : index", f'cf.assert {new}_ok, "zero"']
            lines.append(f"{new}_at = arith.divui %c3, %d : index")
            read(new, f"tensor.extract {t}[{new}_at] : {T}")
        elif kind == "view":
            lines.append(f"{new} = bufferization.to_buffer {t} : {T} to {STRIDED}")
            viewed[new] = tensors[t]
        elif kind == "load" and viewed and rng.random() < 0.5:
            read(new, f"memref.load {rng.choice(list(viewed))}[{index}] : {STRIDED}")
        elif kind == "buffer" or m is None:
            lines += [
                f"{new}_m = memref.alloc() : {M}",
                f"linalg.fill ins({scalar} : f32) outs({new}_m : {M})",
            ]
            words = rng.choice(["restrict", "restrict writable"])
            lines.append(f"{new} = bufferization.to_tensor {new}_m {words} : {M} to {T}")
            buffers.append(f"{new}_m")
            tensors[new] = buffers[-1]
        elif kind == "store":
            lines += [f"{new} = arith.constant {n}.5 : f32", f"memref.store {new}, {m}[{index}] : {M}"]
        elif kind == "load":
            read(new, f"memref.load {m}[{index}] : {M}")
        else:
            lines.append(f"memref.dealloc {m} : {M}")
            buffers.remove(m)
            tensors = {name: under for name, under in tensors.items() if under != m}
            viewed = {name: under for name, under in viewed.items() if under != m}
    head = f"func.func @main(%a: {T}, %x: f32, %i: index, %d: index) -> ({T}, f32) {{"
    return "\n  ".join([head, *lines, f"return {list(tensors)[-1]}, {sums[-1]} : {T}, f32"]) + "\n}\n"
