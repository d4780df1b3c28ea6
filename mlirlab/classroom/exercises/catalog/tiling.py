"""Exercises for "Tiling"."""

import math
from collections.abc import Sequence

import mlirlab
from mlirlab.classroom import Predict, Repair, exercise, fill, threads
from mlirlab.classroom.exercises.demands import traced
from mlirlab.classroom.exercises.feedback import ShownProgram
from mlirlab.ir import Module

_SCRIPT = """
    !ops = !transform.any_op
    module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%all: !ops) {
        %op = transform.structured.match ops{["$target"]} in %all : (!ops) -> !ops
    $steps
        transform.yield
      }
    }"""


def script(target: str, *lines: str) -> str:
    """A transform script, to stand behind a program, in which `%op` is the op to tile."""
    return "\n" + fill(_SCRIPT, target=target, steps="\n".join(f"    {line}" for line in lines))


def matmul(m: int, n: int, k: int, zeroed: bool = False) -> str:
    text = """
        !a = tensor<${m}x${k}xi32>
        !b = tensor<${k}x${n}xi32>
        !c = tensor<${m}x${n}xi32>
        func.func @main(%A: !a, %B: !b, %C: !c) -> !c {$start
          %r = linalg.matmul ins(%A, %B : !a, !b) outs($init : !c) -> !c
          return %r : !c
        }"""
    zero = "\n  %zero = arith.constant 0 : i32\n  %z = linalg.fill ins(%zero : i32) outs(%C : !c) -> !c"
    return fill(text, m=m, n=n, k=k, start=zero if zeroed else "", init="%z" if zeroed else "%C")


def matmul_tiles(module: Module) -> list[Sequence[int]]:
    """The sizes in i, j and k of each matmul that runs."""
    events = (event for event in traced(module, events=True).events if event.op.name == "linalg.matmul")
    return [(*event.operands[2].shape, event.operands[0].shape[1]) for event in events]


@exercise(
    "06-count-tiles", "Count the tiles", 1, m=range(7, 14), n=range(5, 10), k=[6, 7, 9, 10], rows=[3, 4, 5]
)
def count_tiles(m: int, n: int, k: int, rows: int) -> Predict:
    def tiled(module: Module) -> Module:
        return mlirlab.tile(module, "%r", [rows, 0, 4]).module

    def truth(module: Module) -> list[int]:
        tiles = matmul_tiles(tiled(module))
        return [len(tiles), *tiles[-1]]

    down, deep = math.ceil(m / rows), math.ceil(k / 4)
    last = [m - (down - 1) * rows, n, k - (deep - 1) * 4]
    return Predict(
        f"This matmul is tiled with the sizes `[{rows}, 0, 4]`. Give four numbers: how many tiles run, and "
        "the size of the last one in `i`, in `j` and in `k`.",
        matmul(m, n, k),
        truth,
        lambda module: ShownProgram("The tiled program", tiled(module)),
        mistakes=[
            (
                [down * deep, last[0], 0, last[2]],
                "A size of 0 means that `j` is not tiled, so a tile has all of it.",
            ),
            (
                [down * deep, rows, n, 4],
                "That is a full tile. The last one takes only what is left of each loop.",
            ),
            ([(m // rows) * (k // 4), *last], "You counted only the full tiles. The smaller ones run too."),
            ([down + deep, *last], "The loops are nested, so each piece of `i` meets each piece of `k`."),
            ([down, *last], "You counted the tiles of the result. Each runs once for every piece of `k`."),
        ],
        reason="A split loop has its length divided by its tile size as its number of tiles, rounded up. "
        "Those numbers are multiplied, and each last tile takes what is left.",
        hints=[
            "`i` runs over the rows of the result, `j` over its columns, and `k` over the columns of `%A`.",
            "A size of 0 leaves a loop whole. The last tile of any other loop takes what is left.",
        ],
    )


@exercise("06-safe-threads", "Threads that keep the sum", 2, m=[3, 2, 5], n=[2, 3, 4], k=range(4, 9))
def safe_threads(m: int, n: int, k: int) -> Repair:
    steps = "%tile, %loop = transform.structured.tile_using_forall %op", f"    num_threads [{m}, 0, {n}]"
    return Repair(
        f"The script should share `C + A × B` between {m * n} threads, but the tiled program loses part of "
        "each sum. Fix the script. It is applied before your answer is judged.",
        matmul(2 * m, 2 * n, k) + script("linalg.matmul", steps[0], f"{steps[1]} : (!ops) -> (!ops, !ops)"),
        lambda a, b, c: c + a @ b,
        demands=[threads(m * n)],
        hints=["Which of the three loops is a reduction?", "Threads may share only parallel loops."],
    )
