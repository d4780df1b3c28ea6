"""Exercises for "From tensors to a kernel"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import mlirlab
from mlirlab.classroom import Predict, Wrong, exercise
from mlirlab.classroom.exercises.catalog.tiling import matmul
from mlirlab.classroom.exercises.demands import traced
from mlirlab.classroom.exercises.exercise import ExerciseTask
from mlirlab.classroom.exercises.feedback import Feedback, ShownProgram
from mlirlab.classroom.exercises.predictions import numbers_of
from mlirlab.ir import Module


def kernel(module: Module, tile: Sequence[int], staged: Sequence[str]) -> Module:
    """The lesson's stages: a tile for each block, an element for each thread, buffers, a launch, staging."""
    for sizes, unit in (tile, "block"), ([1, 1], "thread"):
        mapping = [f"#gpu.{unit}<y>", f"#gpu.{unit}<x>"]
        module = mlirlab.tile_forall(module, "linalg.matmul", sizes, mapping=mapping).module
    buffers = mlirlab.bufferize(module, function_boundary_type_conversion="identity-layout-map").module
    buffers = mlirlab.canonicalize(mlirlab.cse(buffers).module).module
    return mlirlab.stage(mlirlab.map_to_gpu(buffers).module, *staged).module


@exercise("09-staged-reads", "Count the reads", 2, rows=[2, 3], columns=[4, 2, 3], k=range(3, 8), staged="AB")
def staged_reads(rows: int, columns: int, k: int, staged: str) -> Predict:
    def launch(module: Module) -> Module:
        return kernel(module, [rows, columns], [f"%{staged}"])

    threads = 4 * rows * columns
    tile, whole = k * (rows if staged == "A" else columns), 2 * k * (rows if staged == "A" else columns)
    return Predict(
        f"Each block gets a {rows}×{columns} tile of this result, and each thread one element, for which it "
        f"reads `%C` once. Only `%{staged}` is staged. How many elements of global memory does the whole "
        "grid read?",
        matmul(2 * rows, 2 * columns, k),
        lambda module: traced(launch(module)).counts["global"].reads,
        lambda module: ShownProgram("The launch", launch(module)),
        mistakes=[
            (
                threads * (2 * k + 1),
                f"That is the count with no staging. A block reads its tile of `%{staged}` once.",
            ),
            (
                4 * k * (rows + columns) + threads,
                f"That stages both inputs. Only `%{staged}` is staged here.",
            ),
            (4 * tile + threads * k, "You left out `%C`, which each thread reads once."),
            (
                whole + threads * (k + 1),
                f"That reads each element of `%{staged}` once. But blocks cannot see each other's workgroup "
                "memory, and two blocks need each tile.",
            ),
        ],
        hints=[
            "Count each of the three inputs by itself.",
            "What is staged is read once for each block that needs it. The rest is read by each thread.",
        ],
    )


@dataclass
class _ChooseTile(ExerciseTask):
    kind: ClassVar[str] = "optimize"
    shape: tuple[int, int, int]
    threads: int
    reads: int

    @property
    def starter(self) -> str:
        return "# The rows and the columns of a block's tile:\n1 1"

    def judge(self, answer: str) -> Feedback:
        rows, columns = numbers_of(answer, 2)
        if not all(
            size in range(1, whole + 1) for size, whole in zip((rows, columns), self.shape, strict=False)
        ):
            raise Wrong("A tile has a whole number of rows and of columns, and fits into the result.")
        if rows * columns > self.threads:
            raise Wrong(f"That takes {rows * columns:g} threads in a block, and there are {self.threads}.")
        launch = kernel(mlirlab.parse(matmul(*self.shape)), [int(rows), int(columns)], ["%A", "%B"])
        reads = traced(launch).counts["global"].reads
        if reads > self.reads:
            raise Wrong(f"The kernel makes {reads} global reads.", ShownProgram("The launch", launch))
        return Feedback(True, f"The kernel makes {reads} global reads.")


@exercise(
    "09-best-tile",
    "The best tile",
    3,
    case=[
        (6, 8, 12, 132),
        (8, 6, 12, 132),
        (10, 4, 10, 124),
        (4, 10, 10, 124),
        (9, 6, 9, 162),
        (8, 8, 16, 160),
    ],
)
def best_tile(case: Sequence[int]) -> ExerciseTask:
    m, n, threads, reads = case
    return _ChooseTile(
        f"`C + A × B` has a result of {m}×{n}, and `k` is 3. A block can have at most {threads} threads, "
        "one for each element of its tile. `%A` and `%B` are staged, and `%C` is read once. Choose a tile "
        f"with which the kernel makes at most {reads} global reads. Your sizes go through all the stages, "
        "and the reads are counted.",
        (m, n, 3),
        threads,
        reads,
        hints=[
            "All of `%A` is read once for each column of blocks, and all of `%B` once for each row of "
            "blocks.",
            "A tile that is nearly square shares the most, as long as it divides the result.",
        ],
    )
