"""What a view needs of a program, or of a function, to have something to show."""

from __future__ import annotations

from mlirlab.interfaces.ops import LOOP, loop_of
from mlirlab.ir import Op


def parallel_loops(scope: Op) -> list[Op]:
    return [op for op in scope.walk() if op in LOOP and loop_of(op).parallel]


def has_launch(scope: Op) -> bool:
    return any(op.name in ("gpu.launch", "gpu.launch_func") for op in scope.walk())
