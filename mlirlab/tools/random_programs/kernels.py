"""Seeded random GPU kernels."""

import random


def kernel_program(rng: random.Random) -> str:
    """Threads pass numbers round through workgroup memory, with barriers and a guard."""
    threads, shift = rng.choice([3, 4, 8]), rng.choice([1, 2])
    data, tile = f"memref<?x{threads}xi32>", f"memref<{threads}xi32, #gpu.address_space<workgroup>>"
    return f"""func.func @main(%data: {data}, %rounds: index, %active: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = arith.constant {threads} : index
      %rows = memref.dim %data, %c0 : {data}
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %rows, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1)
                 workgroup(%tile : {tile}) {{
        scf.for %round = %c0 to %rounds step %c1 {{
          %x = memref.load %data[%bx, %tx] : {data}
          memref.store %x, %tile[%tx] : {tile}
          gpu.barrier
          %from = affine.apply affine_map<(i) -> ((i + {shift}) mod {threads})>(%tx)
          %y = memref.load %tile[%from] : {tile}
          %inside = arith.cmpi {rng.choice(["slt", "ult", "sge"])}, %tx, %active : index
          scf.if %inside {{
            %z = arith.{rng.choice(["subi", "addi", "maxsi"])} %x, %y : i32
            memref.store %z, %data[%bx, %tx] : {data}
          }}
          gpu.barrier
        }}
        gpu.terminator
      }}
      return
    }}"""


def small_kernel(rng: random.Random) -> str:
    """Two blocks each turn a row round. The launch has up to two buffers of each kind of attribution."""
    data = "memref<2x2xi32>"
    spaces = [space for space in ("workgroup", "private") for _ in range(rng.randint(0, 2))]
    types = [f"memref<{2 + n}xi32, #gpu.address_space<{space}>>" for n, space in enumerate(spaces)]
    attributions = ""
    for kind in dict.fromkeys(spaces):
        declared = [f"%{kind}{n} : {types[n]}" for n, space in enumerate(spaces) if space == kind]
        attributions += f" {kind}({', '.join(declared)})"
    lines = [f"%v0 = memref.load %data[%bx, %tx] : {data}", "%other = arith.subi %c1, %tx : index"]
    for n, space in enumerate(spaces):
        lines.append(f"memref.store %v{n}, %{space}{n}[%tx] : {types[n]}")
        lines += ["gpu.barrier"] * (space == "workgroup")
        lines.append(
            f"%w{n} = memref.load %{space}{n}[{'%other' if space == 'workgroup' else '%tx'}] : {types[n]}"
        )
        lines.append(
            f"%v{n + 1} = arith.{rng.choice(['addi', 'muli'])} %w{n}, {rng.choice(['%x', '%y'])} : i32"
        )
    body = "\n".join([*lines, f"memref.store %v{len(spaces)}, %out[%bx, %other] : {data}"])
    return f"""func.func @main(%data: {data}, %out: {data}, %x: i32, %y: i32) {{
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1){attributions} {{
        {body}
        gpu.terminator
      }}
      return
    }}"""
