"""Random chains of linalg ops with shared inits, and random ways to tile the last one."""

import random
from collections.abc import Sequence

HANDLE = "!transform.any_op"
KINDS = ["matmul", "matmul", "add", "fill", "transpose", "indexed", "row_sums", "two_results"]


def generic(
    ins: Sequence[str],
    outs: Sequence[str],
    maps: Sequence[str],
    iterators: str,
    body: str,
    type: str,
    mark: str,
) -> str:
    names = ", ".join(f"%e{n}: f32" for n in range(len(ins) + len(outs)))
    dims = ", ".join("ijk"[: len(iterators)])
    kinds = ", ".join(f'"{"parallel" if kind == "p" else "reduction"}"' for kind in iterators)
    indexing = ", ".join(f"affine_map<({dims}) -> ({map})>" for map in maps)
    in_types, out_types = (", ".join([type] * len(values)) for values in (ins, outs))
    return (
        f"linalg.generic {{{mark}, indexing_maps = [{indexing}], iterator_types = [{kinds}]}} "
        f"ins({', '.join(ins)} : {in_types}) outs({', '.join(outs)} : {out_types}) "
        f"{{ ^bb0({names}): {body} }} -> ({out_types})"
    )


def random_op(kind: str, rng: random.Random, values: Sequence[str], type: str, mark: str) -> tuple[str, int]:
    """The op's text and its number of loops. Operands favour the latest values, and the first init."""
    a, b = values[-1], rng.choice(values)
    a, b = (a, b) if rng.random() < 0.7 else (b, a)
    out = rng.choice([values[-1], "%init", "%init", rng.choice(values)])
    tail = f"outs({out} : {type}) -> {type}"
    if kind in ("matmul", "add"):
        a = rng.choice([a, "%A"]) if out is values[-1] else a
        return f"linalg.{kind} {{{mark}}} ins({a}, {b} : {type}, {type}) {tail}", 3 if kind == "matmul" else 2
    if kind == "fill":
        return f"linalg.fill {{{mark}}} ins(%two : f32) {tail}", 2
    if kind == "transpose":
        return generic([a], [out], ["i, j", "j, i"], "pp", "linalg.yield %e0 : f32", type, mark), 2
    if kind == "indexed":
        body = (
            "%j = linalg.index 1 : index %n = arith.index_cast %j : index to i32 "
            "%f = arith.sitofp %n : i32 to f32 %p = arith.mulf %f, %e0 : f32 "
            "%s = arith.subf %p, %e1 : f32 linalg.yield %s : f32"
        )
        return generic([a], [out], ["j, i", "i, j"], "pp", body, type, mark), 2
    if kind == "row_sums":
        body = "%p = arith.addf %e0, %e1 : f32 %s = arith.addf %p, %e2 : f32 linalg.yield %s : f32"
        return generic([a, b], [out], ["i, j", "k, j", "k, i"], "prp", body, type, mark), 3
    body = "%s = arith.addf %e0, %e1 : f32 %d = arith.subf %e2, %e0 : f32 linalg.yield %s, %d : f32, f32"
    return generic([a], [out, b], ["i, j", "i, j", "j, i"], "pp", body, type, mark), 2


def random_chain(
    rng: random.Random, size: int, dynamic: bool = False, mark: str = "last", kinds: Sequence[str] = KINDS
) -> tuple[str, int]:
    """The function's text, and the number of loops of its last op, which has the attribute `mark`."""
    type = "tensor<?x?xf32>" if dynamic else f"tensor<{size}x{size}xf32>"
    values, lines, count = ["%A", "%B", "%init"], [], rng.randint(1, 4)
    for number in range(count):
        kind = rng.choice(kinds)
        text, loops = random_op(kind, rng, values, type, mark if number == count - 1 else f"op{number}")
        results = [f"%v{number}", f"%w{number}"][: 1 + (kind == "two_results")]
        lines.append(f"{', '.join(results)} = {text}")
        values += rng.sample(results, len(results))
    returned = [*results, *rng.sample(values, rng.random() < 0.3)]
    types = ", ".join([type] * len(returned))
    head = f"func.func @main(%A: {type}, %B: {type}, %init: {type}) -> ({types}) {{"
    lines = [head, "%two = arith.constant 2.0 : f32", *lines, f"return {', '.join(returned)} : {types}", "}"]
    return "\n".join(lines), loops


def transform(results: Sequence[str], text: str, operands: int = 1) -> str:
    names = f"{', '.join(results)} = " if results else ""
    types = [", ".join([HANDLE] * count) for count in (operands, len(results))]
    return f"{names}transform.{text} : ({types[0]}) -> ({types[1]})"


def script(*lines: str) -> str:
    return "\n".join(
        [
            "module attributes {transform.with_named_sequence} {",
            f"transform.named_sequence @__transform_main(%root: {HANDLE}) {{",
            *lines,
            "transform.yield } }",
        ]
    )


def random_case(seed: int) -> tuple[str, int]:
    """A program with its script, and the size of its square tensors."""
    rng = random.Random(seed)
    size = rng.choice([4, 5, 6, 7])
    text, loops = random_chain(rng, size, dynamic=rng.random() < 0.3)
    lines = [transform(["%op"], "structured.match attributes {last} in %root")]

    def sizes() -> list[int]:
        return [rng.choice([2, 3, 4, 1, 9]), *(rng.choice([0, 0, 2, 3, 5]) for _ in range(loops - 1))]

    def sequential(name: str, handle: str, suffix: str, options: str = "") -> str:
        chosen, order = sizes(), rng.sample(range(loops), loops)
        results = [f"%tiled{suffix}", *(f"%loop{suffix}{n}" for n, entry in enumerate(chosen) if entry)]
        interchange = f"interchange {'=' * (name != 'fuse')} {order}"
        return transform(results, f"structured.{name} {handle} tile_sizes {chosen} {interchange} {options}")

    way = rng.choice(["tile", "fuse", "fuse", "fuse", "forall", "fuse_into", "fuse_into", "parallel_fuse"])
    if way in ("tile", "fuse"):
        cleanup = "{apply_cleanup}" * (way == "fuse" and rng.random() < 0.2)
        lines.append(sequential("tile_using_for" if way == "tile" else "fuse", "%op", "", cleanup))
    elif way == "parallel_fuse":
        lines.append(
            transform(["%tiled", "%loop"], f"structured.fuse %op tile_sizes {sizes()} {{use_forall}}")
        )
    else:
        how = rng.choice(["num_threads", "tile_sizes"])
        lines.append(transform(["%tiled", "%loop"], f"structured.tile_using_forall %op {how} {sizes()}"))
    last = text.splitlines()[-3]
    feeding = [n for n in range(3) if f"op{n}" in text and (f"%v{n}" in last or f"%w{n}" in last)]
    if way == "fuse_into" and feeding:
        lines.append(transform(["%producer"], f"structured.match attributes {{op{feeding[-1]}}} in %root"))
        lines.append(
            transform(["%fused", "%new"], "structured.fuse_into_containing_op %producer into %loop", 2)
        )
    elif rng.random() < 0.3:
        lines.append(sequential("tile_using_for", "%tiled", "_again"))
    return f"{text}\n{script(*lines)}\n", size
