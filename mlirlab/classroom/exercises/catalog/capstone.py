"""Exercises for "From tensors to a kernel"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import mlirlab
from mlirlab.classroom import Predict, WritePass, Wrong, exercise, fill
from mlirlab.classroom.exercises.catalog.tiling import matmul
from mlirlab.classroom.exercises.demands import traced
from mlirlab.classroom.exercises.exercise import ExerciseTask
from mlirlab.classroom.exercises.feedback import Feedback, ShownProgram
from mlirlab.classroom.exercises.predictions import numbers_of
from mlirlab.interfaces.ops import shape_of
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
        reason="Each of the four blocks reads its tile of the staged input once. Each thread also reads a "
        "whole row or column of the other input, and one element of `%C`.",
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


def _layer(rows: int, k: int) -> str:
    a, b, c = (f"tensor<{m}x{n}xf32>" for m, n in ((rows, k), (k, 4), (rows, 4)))
    return f"""func.func @main(%A: {a}, %B: {b}, %scale: {c}, %out: {c}) -> {c} {{
      %zero = arith.constant 0.0 : f32
      %scratch = tensor.empty() : {c}
      %zeros = linalg.fill ins(%zero : f32) outs(%scratch : {c}) -> {c}
      %product = linalg.matmul ins(%A, %B : {a}, {b}) outs(%zeros : {c}) -> {c}
      %scaled = linalg.mul ins(%product, %scale : {c}, {c}) outs(%out : {c}) -> {c}
      return %scaled : {c}
    }}"""


def _is_a_frugal_kernel(before: Module, after: Module) -> str | None:
    """With tiles of 2×4, a block reads its two rows of %A, all of %B and its tile of %scale, each once."""
    names = {op.name for op in after.walk()}
    for name, advice in ("scf.forall", "Map the parallel loops to a GPU."), ("gpu.launch", "Outline it."):
        if name in names:
            return f"There is still an op `{name}`. {advice}"
    if "gpu.launch_func" not in names:
        return "The result starts no kernel."
    rows, k = (size or 0 for size in shape_of(before.body.ops[0].body.arguments[0]))
    run = traced(after)
    writers = {turn.thread.path for turn in run.turns if len(turn.thread.path) > 1}
    if len(writers) != rows * 4 or len({path[0] for path in writers}) != rows // 2:
        return "Each block must compute two rows of the result, with one thread for each element."
    reads, least = run.counts["global"].reads, rows // 2 * (2 * k + 4 * k + 8)
    return f"The kernel makes {reads} global reads, and {least} are enough." if reads > least else None


@exercise("09-pipeline", "Assemble the pipeline", 3)
def pipeline() -> WritePass:
    code = """
        import mlirlab

        BLOCKS = ["#gpu.block<y>", "#gpu.block<x>"]
        THREADS = ["#gpu.thread<y>", "#gpu.thread<x>"]
        PRODUCERS = ["linalg.matmul", "linalg.fill"]
        LAYOUT = {"function_boundary_type_conversion": "identity-layout-map"}


        def tidy(result):
            return mlirlab.canonicalize(mlirlab.cse(result.module).module).module


        def to_kernel(module):
            module = tidy(mlirlab.tile_forall(module, "linalg.mul", [2, 4], mapping=BLOCKS))
            # The other stages go here.
            return module"""
    ops = [op.name for op in mlirlab.parse(_layer(4, 2)).walk()]
    return WritePass(
        "These programs compute `(A × B) * scale`, where the last op is a `linalg.mul`, and the result has "
        "four columns. Complete the function, so that it turns such a program into an outlined kernel. Each "
        "block must compute two rows of the result, with one thread for each element, and read each element "
        "of global memory that it needs only once. The feedback says what is still missing.",
        fill(code),
        "to_kernel",
        _is_a_frugal_kernel,
        examples=[_layer(4, 2)],
        programs=lambda rng: _layer(rng.choice([2, 6]), rng.choice([2, 3])),
        wanted=1,
        suits=lambda module: [op.name for op in module.walk()] == ops,
        hints=[
            "Fuse the producers into the loop over blocks, and again into the loop over threads. Then go to "
            "buffers, to a launch, and to a kernel.",
            "Stage `%A` and `%B` while the program is still a launch.",
        ],
    )
