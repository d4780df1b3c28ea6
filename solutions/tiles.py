"""Tiling, and the iter_args fusion fix."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil

from solutions.registry import edited, solution, values


@solution("06-count-tiles")
def count_tiles(m: int, n: int, k: int, rows: int) -> str:
    """Each cut loop has its length over its size, rounded up, as its tiles. The last takes the remainder."""
    return f"{ceil(m / rows) * ceil(k / 4)} {m % rows or rows} {n} {k % 4 or 4}"


@solution("06-safe-threads")
def safe_threads(starter: str, m: int, n: int) -> str:
    """The third loop is the reduction. Share the columns instead."""
    return edited(starter, {f"[{m}, 0, {n}]": f"[{m}, {n}, 0]"})


@solution("07-which-rewired")
def which_rewired(names: Sequence[str], release: int) -> str:
    """The add at the start of the chain of `outs` gets the `iter_arg`, and the matmul gets the add's tile.

    The transpose starts from `%C` too, so MLIR 15 moves it as well.
    """
    if release == 15:
        return values([names[2], names[0]])
    return values([names[2]])


@solution("07-wrong-elements")
def wrong_elements(n: int, rows: int) -> str:
    """A tile of the top row is the first to touch its columns. Each below it reads what that wrote."""
    return str(n * (n - rows))


@solution("07-break-fusion")
def break_fusion(starter: str) -> str:
    """With `%A` as the loop's init, the fused transpose reads its mirrored tile from the `iter_arg`."""
    return edited(starter, {"%B : !m, !m) outs(%e": "%B : !m, !m) outs(%A"})


@solution("07-break-by-size")
def break_by_size(starter: str, n: int, rows: int) -> str:
    """Only the first row of tiles is right, so make it as high as the part that should be right."""
    return edited(starter, {f"[{n}, 2]": f"[{rows}, 2]"})


@solution("07-safe-order")
def safe_order(starter: str, k: int) -> str:
    """Fuse under the two parallel loops, and only then cut the reduction."""
    cut = f"%part, %k = transform.structured.tile_using_for %tile tile_sizes [0, 0, {k}]"
    changes = {
        "%loops:3": "%loops:2",
        f", {k}]": ", 0]",
        "(!ops, !ops, !ops, !ops)": f"(!ops, !ops, !ops)\n    {cut}\n        : (!ops) -> (!ops, !ops)",
    }
    return edited(starter, changes)


@solution("07-rewire")
def rewire() -> str:
    """A slice moves if a chain of destinations leads from it to the tile that the loop inserts."""
    return """\
def moves(operand):
    if operand.op.name == "tensor.insert_slice":
        return True
    return operand.role == "outputs" and any(moves(use) for use in operand.op.result.uses)
"""


@solution("07-walk-back")
def walk_back() -> str:
    """Follow the `outs` from the inserted tile back to a slice. That slice moves, and no other."""
    return """\
def moves(cut, tile):
    while tile.producer.name == "linalg.matmul":
        tile = tile.producer.operands[-1]
    return tile.producer is cut
"""
