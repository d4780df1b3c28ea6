"""Ten times the ops should take about ten times the time and memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import mlirlab
from benchmarks import programs
from benchmarks.measuring import Ratio, megabytes, race
from mlirlab.ir import Module

SMALL, TARGET = 500, 15


def dominance(module: Module) -> int:
    facts, blocks = mlirlab.dominance(module), module.body.ops[0].regions[0].blocks
    return sum(
        facts.dominates(block, blocks[-1]) + facts.post_dominates(block, blocks[0]) for block in blocks
    )


def tile_and_fuse(module: Module) -> object:
    return mlirlab.fuse(module, "linalg.matmul", [4, 4], producers=["linalg.fill"])


WORK: dict[str, tuple[Callable[[int], str], Callable[[Any], object]]] = {
    "parsing": (programs.mixed, mlirlab.parse),
    "dominance": (programs.branches, dominance),
    "analysis of one long alias set": (programs.mixed, lambda module: mlirlab.analyze(module).copies),
    "bufferizing with many copies": (programs.conflicts, mlirlab.bufferize),
    "tiling and fusion": (programs.matmuls, tile_and_fuse),
    "outlining": (programs.launches, mlirlab.outline),
}


def measure() -> Iterator[Ratio]:
    for name, (write, work) in WORK.items():
        texts = [write(size) for size in (10 * SMALL, SMALL)]
        large, small = (
            partial(work, text if work is mlirlab.parse else mlirlab.parse(text)) for text in texts
        )
        what = f"{10 * SMALL:,} ops against {SMALL}: {name}"
        yield race(what, large, small, TARGET, rounds=3)
        yield Ratio(f"{what}, memory", megabytes(large), megabytes(small), TARGET, "MB")
