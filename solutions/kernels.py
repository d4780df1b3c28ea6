"""Attributions, and the capstone."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from math import ceil

from solutions.registry import edited, line_with, solution, values

WORKGROUP = "#gpu.address_space<workgroup>"
DECLARED = {"%sz = %c1) {": "%sz = %c1)\n      workgroup(%tile : !tile) {"}


@solution("08-parameters")
def parameters(names: Sequence[str], sink: bool) -> str:
    """The body captures the buffer, the constant and the sum. Sinking takes the constant in."""
    data, constant, _, sum, _ = names
    return values([data, sum] if sink else [data, constant, sum])


@solution("08-argument-order")
def argument_order(shared: int, private: int) -> str:
    """It follows the 12 ids and sizes and the other workgroup buffers. The private ones move back."""
    return f"{12 + shared} {12 + shared + private}"


@solution("08-own-tile")
def own_tile(starter: str, n: int) -> str:
    """The allocation becomes an attribution, whose type names the address space."""
    changes = {line_with(starter, "memref.alloc"): "", f"memref<{n}xi32>": f"memref<{n}xi32, {WORKGROUP}>"}
    return edited(starter, changes | DECLARED)


@solution("08-place-barriers")
def place_barriers(starter: str) -> str:
    """One barrier follows each store to the tile. A third keeps the second store behind everyone's load."""
    barrier = "gpu.barrier\n    "
    return edited(starter, {part: barrier + part for part in ("%near =", "memref.store %sum", "%far =")})


@solution("08-read-once")
def read_once(starter: str, n: int) -> str:
    """Each thread puts its element into a tile in workgroup memory, and after a barrier reads two others."""
    changes = {
        "func.func": f"!tile = memref<{n}xi32, {WORKGROUP}>\nfunc.func",
        "%l =": "memref.store %x, %tile[%tx] : !tile\n    gpu.barrier\n    %l =",
        "%in[%bx, %left] : !data": "%tile[%left] : !tile",
        "%in[%bx, %right] : !data": "%tile[%right] : !tile",
    }
    return edited(starter, changes | DECLARED)


@solution("09-staged-reads")
def staged_reads(rows: int, columns: int, k: int, staged: str) -> str:
    """Each of the four blocks reads its staged tile once. Each thread reads `k` others, and one of `%C`."""
    threads = 4 * rows * columns
    return str(4 * k * (rows if staged == "A" else columns) + threads * (k + 1))


@solution("09-best-tile")
def best_tile(case: Sequence[int]) -> str:
    """`%A` is read once for each column of blocks, and `%B` once for each row. Minimize the sum."""
    m, n, threads, _ = case
    tiles = [tile for tile in product(range(1, m + 1), range(1, n + 1)) if tile[0] * tile[1] <= threads]
    return str(min(tiles, key=lambda tile: m * ceil(n / tile[1]) + n * ceil(m / tile[0])))


@solution("09-pipeline")
def pipeline(starter: str) -> str:
    """The lesson's stages in their order, with staging before the launch is outlined."""
    stages = """module = tidy(mlirlab.fuse_into(module, PRODUCERS))
    tiled = mlirlab.tile_forall(module, "linalg.mul", [1, 1], mapping=THREADS)
    module = tidy(mlirlab.fuse_into(tiled.module, PRODUCERS, loop=tiled.evidence.loops[0]))
    module = tidy(mlirlab.bufferize(module, **LAYOUT))
    module = tidy(mlirlab.map_to_gpu(module))
    module = tidy(mlirlab.stage(module, "%A", "%B"))
    module = mlirlab.outline(module).module"""
    return edited(starter, {"# The other stages go here.": stages})
