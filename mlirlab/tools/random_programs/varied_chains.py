"""Random programs and scripts that aim at each way in which tiling and fusion can go wrong."""

import random
import re
from collections.abc import Sequence

from mlirlab.tools.random_programs.chains import KINDS, generic, random_op, script, transform

ADD = "%s = arith.addf %e0, %e1 : f32 linalg.yield %s : f32"
COPY = "linalg.yield %e0 : f32"
DIVIDED = ["i floordiv 2", "i mod 3", "i mod 2", "(i + j) mod 4", "i ceildiv 2", "(i + 1) mod 3", "j mod 4"]
PARTIAL = [("i, i", "pr"), ("i, 0", "pr"), ("0, j", "rp"), ("i floordiv 2, j", "rp")]
ODD_KINDS = ["divided", "partial", "window", "by_hand", "by_hand", "loaded"]


def by_hand(rng: random.Random, values: Sequence[str], type: str, size: int, mark: str) -> str:
    """A loop over rows that may skip some, use strides, or read more of its own tensor than its tile."""
    rows, stride = rng.choice([(1, 1), (2, 1), (2, 1), (2, 2)])
    count = 2 if stride == 2 else size // rows - (rng.random() < 0.3)
    part, window = f"tensor<{rows}x{size}xf32>", f"[{rows}, {size}] [{stride}, 1]"
    init, parallel = rng.choice([values[-1], values[-1], "%init"]), rng.random() < 0.6
    source, other = rng.choice(values[-2:]), rng.choice(["%A", init, values[-1], "%own"])
    body = f"""%at = affine.apply affine_map<(i) -> (i * {rows // stride})>(%i)
      %x = tensor.extract_slice {source}[%at, 0] {window} : {type} to {part}
      %y = tensor.extract_slice {other}[{"%at" if other == "%own" else rng.choice(["%at", 0])}, 0] {window}
        : {type} to {part}
      %z = tensor.extract_slice %own[%at, 0] {window} : {type} to {part}
      %t = {generic(["%x", "%y"], ["%z"], ["i, j"] * 3, "pp", THREE, part, "inner")}"""
    insert = f"insert_slice %t into %own[%at, 0] {window} : {part} into {type}"
    if parallel:
        head = f"scf.forall (%i) in ({count}) shared_outs(%own = {init})"
        end = f"scf.forall.in_parallel {{ tensor.parallel_{insert} }}"
    else:
        head = f"scf.for %i = %c0 to %c{count} step %c1 iter_args(%own = {init})"
        end = f"%u = tensor.{insert} scf.yield %u : {type}"
    return f"{head} -> ({type}) {{\n{body}\n{end} }} {{{mark}}}"


THREE = "%p = arith.addf %e0, %e1 : f32 %s = arith.addf %p, %e2 : f32 linalg.yield %s : f32"


def varied_op(
    kind: str, rng: random.Random, values: Sequence[str], type: str, size: int, mark: str
) -> tuple[str, int]:
    """The op's text and its number of loops, which is 0 for a loop that is written out."""
    source, out = rng.choice(values[-2:]), rng.choice([values[-1], "%init"])
    if kind == "divided":
        maps = [f"{rng.choice(DIVIDED)}, {rng.choice('ij')}", "i, j"]
        return generic([source], [out], maps, "pp", rng.choice([ADD, COPY]), type, mark), 2
    if kind == "partial":
        map, iterators = rng.choice(PARTIAL)
        return generic([source], [out], ["i, j", map], iterators, ADD, type, mark), 2
    if kind == "window":
        text = generic(["%wide", source], [out], ["i * 2 + k, j", "k, j", "i, j"], "ppr", THREE, type, mark)
        return text.replace(f": {type}, {type})", f": !wide, {type})"), 3
    if kind == "loaded":
        body = "%m = memref.load %cell[] : memref<f32> %s = arith.addf %e0, %m : f32 linalg.yield %s : f32"
        store = "memref.store %two, %cell[] : memref<f32>" * (rng.random() < 0.5)
        return f"{generic([source], [out], ['i, j'] * 2, 'pp', body, type, mark)}\n{store}", 2
    if kind == "by_hand":
        return by_hand(rng, values, type, size, mark), 0
    return random_op(kind, rng, values, type, mark)


def varied_program(rng: random.Random, size: int) -> tuple[str, list[tuple[int, set[int]]]]:
    """The text, and for each op its number of loops and the earlier ops whose results it uses."""
    dynamic = rng.random() < 0.3
    type = "tensor<?x?xf32>" if dynamic else f"tensor<{size}x{size}xf32>"
    wide = "tensor<?x?xf32>" if dynamic else f"tensor<{3 * size - 2}x{size}xf32>"
    values, lines, ops = ["%A", "%B", "%init"], [], []
    for number in range(rng.randint(2, 4)):
        kind = rng.choice(KINDS + ODD_KINDS)
        text, loops = varied_op(kind, rng, values, type, size, f"op{number}")
        results = [f"%v{number}", f"%w{number}"][: 1 + (kind == "two_results")]
        lines.append(f"{', '.join(results)} = {text}")
        ops.append((loops, {int(used) for used in re.findall(r"%[vw](\d)", text)}))
        values += rng.sample(results, len(results))
    returned = [*results, *rng.sample(values[3:], rng.random() < 0.4)]
    types = ", ".join([type] * len(returned))
    start = [
        f"!wide = {wide}",
        f"func.func @main(%A: {type}, %B: {type}, %init: {type}, %wide: !wide) -> ({types}) {{",
        "%two = arith.constant 2.0 : f32  %one = arith.constant 1.0 : f32",
        *(f"%c{n} = arith.constant {n} : index" for n in range(size + 1)),
        "%cell = memref.alloca() : memref<f32>  memref.store %one, %cell[] : memref<f32>",
    ]
    return "\n".join([*start, *lines, f"return {', '.join(returned)} : {types}", "}"]), ops


def tiling(rng: random.Random, handle: str, name: str, loops: int, ways: Sequence[str]) -> tuple[str, str]:
    """One step, and the handle of its innermost or outermost loop."""
    sizes = [rng.choice([0, 2, 2, 3, 4, 1, 9]) for _ in range(loops)]
    sizes[2:] = [size * (rng.random() < 0.5) for size in sizes[2:]]
    sizes[0] = sizes[0] if any(sizes) else 2
    way = rng.choice(ways)
    count = 1 if "forall" in way else sum(map(bool, sizes))
    results = [f"%{name}", *(f"%{name}_loop{n}" for n in range(count))]
    text = {
        "for": f"tile_using_for {handle} tile_sizes {sizes}",
        "forall": f"tile_using_forall {handle} {rng.choice(['num_threads', 'tile_sizes'])} {sizes}",
        "fuse": f"fuse {handle} tile_sizes {sizes} interchange {rng.sample(range(loops), loops)}",
        "fuse_forall": f"fuse {handle} tile_sizes {sizes} {{use_forall}}",
    }[way]
    return transform(results, f"structured.{text}"), rng.choice(results[1:])


def varied_case(seed: int) -> tuple[str, list[tuple[int, int]]]:
    """A program with a script of several steps, and the shapes of its arguments."""
    rng = random.Random(seed)
    size = rng.choice([4, 5, 6, 7])
    text, ops = varied_program(rng, size)
    last = len(ops) - 1
    lines = [
        transform([f"%op{n}"], f"structured.match attributes {{op{n}}} in %root") for n in range(last + 1)
    ]
    handles = {n: f"%op{n}" for n in range(last + 1)}
    for level in range(rng.choice([1, 1, 2])):
        loop, fuses = handles[last], rng.random() < 0.35
        if ops[last][0]:
            ways = ["fuse", "fuse", "fuse_forall"] if fuses else ["for", "forall", "forall"]
            step, loop = tiling(rng, handles[last], f"tile{level}", ops[last][0], ways)
            lines.append(step)
            handles[last] = f"%tile{level}"
            if fuses:
                break
        elif level:
            break
        inside = {last}
        for number in reversed(range(last)):
            if any(number in ops[user][1] for user in inside) and rng.random() < 0.85:
                results = [f"%fused{level}_{number}", f"%same{level}_{number}"]
                into = f"structured.fuse_into_containing_op {handles[number]} into {loop}"
                lines.append(transform(results, into, 2))
                handles[number], loop = results
                inside.add(number)
    if ops[last][0] and rng.random() < 0.3:
        lines.append(tiling(rng, handles[last], "again", ops[last][0], ["for", "forall", "fuse"])[0])
    return f"{text}\n{script(*lines)}\n", [(size, size)] * 3 + [(3 * size - 2, size)]


def buffer_case(seed: int) -> tuple[str, list[tuple[int, int]]]:
    """One op on buffers, which may be the same buffer, tiled once or twice."""
    rng = random.Random(seed)
    size = rng.choice([4, 5, 6, 7])
    type = rng.choice(["memref<?x?xf32>", f"memref<{size}x{size}xf32>"])
    kind = rng.choice([*KINDS, "divided", "partial"])
    op, loops = varied_op(kind, rng, rng.sample(["%A", "%B", "%init"], 3), type, size, "op")
    lines = [transform(["%tile0"], "structured.match attributes {op} in %root")]
    for level in range(rng.choice([1, 2])):
        lines.append(tiling(rng, f"%tile{level}", f"tile{level + 1}", loops, ["for", "for", "forall"])[0])
    head = f"func.func @main(%A: {type}, %B: {type}, %init: {type}) -> ({type}, {type}, {type}) {{"
    end = f"return %A, %B, %init : {type}, {type}, {type} }}"
    text = "\n".join([head, "%two = arith.constant 2.0 : f32", op.rpartition(" -> ")[0], end])
    return f"{text}\n{script(*lines)}\n", [(size, size)] * 3
