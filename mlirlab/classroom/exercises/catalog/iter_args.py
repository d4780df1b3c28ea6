"""Exercises for "The iter_args fusion fix"."""

from collections.abc import Callable, Sequence
from itertools import permutations
from random import Random

import mlirlab
from mlirlab.classroom import Break, Choose, Implement, Predict, Repair, Wrong, exercise, fill
from mlirlab.classroom.exercises.catalog.tiling import matmul, matmul_tiles, script
from mlirlab.classroom.exercises.comparing import require_same
from mlirlab.classroom.exercises.demands import Demand, traced
from mlirlab.classroom.exercises.feedback import ShownProgram
from mlirlab.classroom.exercises.seeds import in_trial_order, trial_random
from mlirlab.interfaces.subsets import INSERTION
from mlirlab.ir import Module, Value
from mlirlab.transforms.tiling.rewiring import RewiringRule, Wire

_MATMUL = "%{} = linalg.matmul ins(%{}, %{} : !m, !m) outs(%{} : !m) -> !m"
_ADD = _MATMUL.replace("matmul", "add")
_TRANSPOSE = "%{} = linalg.transpose ins(%{} : !m) outs(%{} : !m) permutation = [1, 0]"


def _program(rows: int, columns: int, parameters: str, *lines: str) -> str:
    header = f"func.func @main({', '.join(f'%{name}: !m' for name in parameters)}) -> !m {{"
    body = [f"  {line}" for line in (*lines, "return %r : !m")]
    return "\n".join([f"!m = tensor<{rows}x{columns}xi32>", header, *body, "}"])


def _script(target: str, transform: str, *sizes: int) -> str:
    step = f"%tile, %loops:{len(sizes)} = transform.structured.{transform} %op tile_sizes {list(sizes)}"
    return script(target, step, f"    : (!ops) -> (!ops{', !ops' * len(sizes)})")


def _scripted(release: int) -> Callable[[Module], Module]:
    return lambda module: mlirlab.apply_script(module, release).module


def _with_tiles_marked(module: Module) -> ShownProgram:
    tiles = (op for op in module.walk() if op.name.startswith("linalg.") and op.results)
    return ShownProgram("After fusion", module, dict.fromkeys(tiles, "where does its destination come from?"))


def _with_slices_marked(module: Module) -> ShownProgram:
    slices = (op for op in module.walk() if op.name == "tensor.extract_slice")
    remarks = {op: "a slice of the iter_arg" for op in slices if op.operands[0].owner.name == "scf.for"}
    return ShownProgram("Tiled by MLIR 15", module, remarks)


@exercise("07-which-rewired", "Which are rewired?", 1, names=list(permutations("pqsu")), release=[22, 15])
def which_rewired(names: Sequence[str], release: int) -> Choose:
    left, right, start, _ = names
    lines = [
        f"%{left} = linalg.transpose ins(%A : !m) outs(%C : !m) permutation = [1, 0]",
        _ADD.format(right, "A", "B", "B"),
        _ADD.format(start, "A", "A", "C"),
        _MATMUL.format(names[3], "A", "B", start),
        _MATMUL.format("r", left, right, names[3]),
    ]

    def fused(module: Module) -> Module:
        return mlirlab.fuse(module, "%r", [2, 2], release=release).module

    def truth(module: Module) -> dict[str, tuple[bool, str]]:
        tiles = [op for op in fused(module).walk() if op.name.startswith("linalg.") and op.results]
        facts = {}
        for name, tile in zip(names, tiles[:4], strict=True):
            source = tile.operands[-1].producer
            cut = source is not None and source.name == "tensor.extract_slice"
            whole = source.operands[0] if source and cut else tile.operands[-1]
            moved = cut and whole.owner.name == "scf.for"
            if moved:
                origin = f"a slice of the iter_arg {whole!r}"
            elif cut:
                origin = f"a slice of {whole!r}, a tensor from before the loop"
            else:
                origin = f"no slice, but {whole!r}, the tile that another fused op has just computed"
            facts[f"%{name}"] = moved, f"its destination is {origin}"
        return facts

    return Choose(
        f"We tile `%r` by 2×2 and fuse all its producers, by the rule of **MLIR {release}**. Which of their "
        "tiles have a slice of the loop's `iter_arg` as their own destination?",
        _program(4, 4, "ABC", *lines),
        ["%p", "%q", "%s", "%u"],
        truth,
        lambda module: _with_tiles_marked(fused(module)),
        hints=[
            "Follow the `outs` of `%r` back to an argument. That is the loop's init.",
            "MLIR 15 moves every use of the init. Later releases move only the one on that chain of `outs`.",
        ],
    )


@exercise(
    "07-wrong-elements", "How much goes wrong?", 1, n=range(6, 13), rows=[2, 3, 4, 5], columns=[3, 2, 4]
)
def wrong_elements(n: int, rows: int, columns: int) -> Predict:
    def tiled(module: Module) -> Module:
        return mlirlab.tile(module, "%r", [rows, columns], release=15).module

    def truth(module: Module) -> int:
        found = mlirlab.check(module, tiled(module), inputs=1).counterexample
        return len(found.elements) if found else 0

    return Predict(
        f"MLIR 15 tiles this with the sizes `[{rows}, {columns}]`, and all inputs are positive. How many of "
        f"the {n * n} elements come out wrong?",
        _program(n, n, "AC", _MATMUL.format("r", "A", "C", "C")),
        truth,
        lambda module: _with_slices_marked(tiled(module)),
        mistakes=[
            (0, "That holds only while no tile reads what an earlier one wrote. Here the rows are tiled."),
            (n * n, "The first tile reads an `iter_arg` that is still equal to `%C`. Which others do?"),
            (
                n * n - rows * columns,
                "More than the first tile is right. A tile reads only its own columns of the `iter_arg`, and "
                "the tiles beside it do not write those.",
            ),
            (rows * n, "That many elements are right. The question asks for the wrong ones."),
            (
                n * n / 2,
                "Half was wrong in the lesson because it had two rows of tiles. Only the first row of tiles "
                "finds its columns untouched. How many rows of the result is that here?",
            ),
        ],
        reason="A tile in the top row is the first to touch its columns, so it is right. Every tile below "
        "it reads what that one has written.",
        hints=[
            "Each tile reads whole columns of the `iter_arg`, where it should read `%C`.",
            "Which tiles are the first to touch their columns?",
        ],
    )


@exercise(
    "07-break-fusion", "One operand is enough", 2, n=[4, 6, 8, 10], op=["add", "sub", "mul"], size=[2, 3]
)
def break_fusion(n: int, op: str, size: int) -> Break:
    lines = [
        "%e = tensor.empty() : !m",
        _TRANSPOSE.format("t", "A", "e"),
        _ADD.replace("add", op).format("r", "t", "B", "e"),
    ]
    return Break(
        "This script is harmless under the old rule and the new. Change the function so that it means the "
        "same, but the script miscompiles it under the rule of MLIR 15, and not under today's.",
        _program(n, n, "AB", *lines) + _script(f"linalg.{op}", "fuse", size, size),
        _scripted(15),
        _scripted(22),
        hints=[
            f"`linalg.{op}` never reads its destination, so any tensor of that type will do.",
            "The old rule harms an op that **reads** the loop's init, at a place that an earlier tile has "
            "written.",
        ],
    )


@exercise("07-break-by-size", "Aim the bug", 2, n=range(8, 14), rows=[3, 2, 5, 6, 7])
def break_by_size(n: int, rows: int) -> Break:
    tiling = _script("linalg.matmul", "tile_using_for", n, 2)
    return Break(
        "These tile sizes hide MLIR 15's bug. Choose sizes with which it gets exactly "
        f"{n * (n - rows)} of the {n * n} elements wrong.",
        _program(n, n, "AC", _MATMUL.format("r", "A", "C", "C")) + tiling,
        _scripted(15),
        _scripted(22),
        wrong_elements=n * (n - rows),
        hints=["Tiling `j` alone does no harm. Why?", "The first row of tiles is always right."],
    )


def _fused_and_cut(sizes: Sequence[int]) -> Demand:
    def demand(module: Module) -> None:
        listing = ShownProgram("After your script", module)
        if set(matmul_tiles(module)) != {tuple(sizes)}:
            raise Wrong(f"Each tile of the matmul should have the sizes {list(sizes)}.", listing)
        fills = (event for event in traced(module, events=True).events if event.op.name == "linalg.fill")
        if any(event.operands[-1].size > sizes[0] * sizes[1] for event in fills):
            raise Wrong("The numbers are right, but the fill is no longer fused.", listing)

    return demand


@exercise("07-safe-order", "The miscompile that remains", 3, i=[3, 2, 4], j=[2, 3, 4], k=[4, 2, 3])
def safe_order(i: int, j: int, k: int) -> Repair:
    return Repair(
        f"Today's MLIR miscompiles this. Fix the script so that the result is `A × B`, the fill is still "
        f"fused, and the matmul still runs in tiles of `[{i}, {j}, {k}]`.",
        matmul(2 * i, 2 * j, 2 * k, zeroed=True) + _script("linalg.matmul", "fuse", i, j, k),
        lambda a, b, _: a @ b,
        demands=[_fused_and_cut([i, j, k])],
        hints=[
            "The fill lands inside the innermost loop that exists when it is fused.",
            "Take two steps, and tile `k` in the second. Each step gives a handle for each loop that it "
            "makes.",
            f"The second is `%t, %k = transform.structured.tile_using_for %tile tile_sizes [0, 0, {k}] "
            ": (!ops) -> (!ops, !ops)`.",
        ],
    )


def _chain(random: Random, name: str, length: int) -> tuple[list[str], str]:
    """Matmuls that each add onto the one before, starting from `%C`, and the name of the last."""
    lines, last = [], "C"
    for number in range(length):
        lines.append(_MATMUL.format(f"{name}{number}", *random.choices("AAB", k=2), last))
        last = f"{name}{number}"
    return lines, last


def _tile_with(rule: RewiringRule) -> str:
    cases = [
        ([2, 2, 2], [_MATMUL.format("r", "A", "B", "C")]),
        ([2, 2], [_MATMUL.format("r", "A", "C", "C")]),
        ([2, 2], [_MATMUL.format("ab", "A", "B", "C"), _MATMUL.format("r", "B", "C", "ab")]),
        ([2, 2], [_MATMUL.format("ab", "A", "B", "C"), _MATMUL.format("r", "A", "ab", "C")]),
    ]
    random = trial_random()
    for to_output, to_input in enumerate(random.sample(range(4), 4)):
        # Two chains start from `%C`. One leads to the destination of `%r`, and the other to an input.
        (first, output), (second, input) = _chain(random, "p", to_output), _chain(random, "q", to_input)
        inputs = random.sample([random.choice("ABC"), input], 2)
        cases.append(([2, 2], [*first, *second, _MATMUL.format("r", *inputs, output)]))
    for sizes, lines in in_trial_order(cases):
        module = mlirlab.parse(_program(4, 4, "ABC", *lines))
        result = mlirlab.fuse(module, "%r", sizes, rewire=rule)
        left = {wire.use.op: "your rule left this" for wire in result.evidence.kept if wire.is_destination}
        moved = {wire.use.op: "your rule moved this" for wire in result.evidence.miswired}
        if not left and not moved:
            continue  # it decided as the library does
        listing = ShownProgram("Tiled by your rule", result.module, left | moved)
        require_same(module, result.module, "With your rule, tiling changes the result.", listing)
        if left:
            raise Wrong(
                "The numbers are right, but your rule left the destination of the loop's own tile on the "
                "init. That tile can then not be computed in place.",
                listing,
            )
    return f"mlirlab's pass tiled and fused {len(cases)} programs by your rule, and all are right."


@exercise("07-rewire", "The rewiring rule", 3)
def rewire() -> Implement:
    code = """
        def moves(operand):
            return True  # MLIR 15"""
    return Implement(
        """
        Write the fix. The lesson's `destination_slice` walks back from the insert; you will walk forwards.
        A tiled op takes a slice of the loop's init as `operand` (the lesson's `wire.operand`). Should
        that slice move to the `iter_arg`?
        `operand.role` is `"inputs"` or `"outputs"`, and `operand.op` is the op. An op has a
        `.name` and a `.result`, whose `.uses` are operands again. The loop puts each finished tile in
        place with a `tensor.insert_slice`. Your rule runs inside mlirlab's tiling and fusion pass.""",
        fill(code),
        "moves",
        lambda decide: _tile_with(lambda wire: decide(wire.operand)),
        hints=[
            "An input must keep the old tensor. But not every output may move.",
            "A fused producer has a destination too. It may move only if its tile becomes the inserted one.",
            "Follow the result forwards. It must reach the insert, and be an output of each op on the way.",
        ],
    )


def _inserted_tile(wire: Wire) -> Value:
    return next(op.operands[0] for op in wire.iter_arg.users if op in INSERTION)


@exercise("07-walk-back", "Walk back from the insert", 2)
def walk_back() -> Implement:
    code = """
        def moves(cut, tile):
            return True  # MLIR 15"""
    return Implement(
        """
        Write the fix. `cut` is a `tensor.extract_slice` of the loop's init, and `tile` is the value that
        the loop inserts into its `iter_arg`. Should `cut` take its slice from the `iter_arg` instead?
        A value's `.producer` is the op that made it, and an op has a `.name` and a list of `.operands`.
        The last operand of a `linalg.matmul` is its `outs`. Your rule runs inside mlirlab's tiling and
        fusion, on programs made of matmuls.""",
        fill(code),
        "moves",
        lambda decide: _tile_with(lambda wire: decide(wire.use.op, _inserted_tile(wire))),
        hints=[
            "Only one slice may move: the one on top of which `tile` is computed.",
            "Go from `tile` to its producer, and on to that op's `outs`. After fusion, the producer of that "
            "may be a matmul too.",
            "Walk back for as long as the producer is a `linalg.matmul`. Is the op at which you stop `cut`?",
        ],
    )
