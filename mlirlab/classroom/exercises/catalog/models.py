"""Exercises for "A real model"."""

import mlirlab
from mlirlab.classroom import Optimize, Predict, Wrong, exercise
from mlirlab.classroom.exercises.feedback import ShownProgram
from mlirlab.ir import Module, count


def heads(number: int, rows: int, columns: int) -> str:
    """Several layers side by side, as an exporter writes them: all start from one fill."""
    weights = "".join(f", %W{n}: !w" for n in range(number))
    lines = ["%zero = arith.constant 0.0 : f32", "%empty = tensor.empty() : !y"]
    lines.append("%zeros = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y")
    lines += [f"%y{n} = linalg.matmul ins(%x, %W{n} : !x, !w) outs(%zeros : !y) -> !y" for n in range(number)]
    total = "%y0"
    for n in range(1, number):
        lines.append(f"%gated{n} = linalg.mul ins({total}, %y{n} : !y, !y) outs({total} : !y) -> !y")
        total = f"%gated{n}"
    lines.append(f"return {total} : !y")
    types = {"x": (rows, 3), "w": (3, columns), "y": (rows, columns)}
    aliases = [f"!{name} = tensor<{m}x{n}xf32>" for name, (m, n) in types.items()]
    head = f"func.func @main(%x: !x{weights}) -> !y {{"
    return "\n".join([*aliases, head, *(f"  {line}" for line in lines), "}"])


def _on_buffers(module: Module) -> ShownProgram:
    buffers = mlirlab.account(module).buffers
    remarks = {op: "a copy" for op in buffers.walk() if op.name == "memref.copy"}
    return ShownProgram("On buffers", buffers, remarks)


@exercise("11-copied-bytes", "Count the bytes", 1, number=[3, 4, 5], rows=range(2, 9), columns=[4, 5, 6, 8])
def copied_bytes(number: int, rows: int, columns: int) -> Predict:
    def truth(module: Module) -> list[int]:
        copies = mlirlab.account(module).copies
        return [len(copies), sum(copy.bytes or 0 for copy in copies)]

    size = 4 * rows * columns
    return Predict(
        "These layers all start from one fill. Give two numbers: how many copies bufferization makes, and "
        "how many bytes they copy in all. An `f32` takes 4 bytes.",
        heads(number, rows, columns),
        truth,
        _on_buffers,
        mistakes=[
            ([number, number * size], "Does anything need the zeros after the last matmul?"),
            ([1, size], "Each matmul that overwrites the zeros destroys them for all the later ones."),
        ],
        reason=f"Every matmul but the last works on a copy of the zeros, and those take {size} bytes.",
        hints=["A matmul adds to its destination. Who still needs `%zeros` after it?", "One may go without."],
    )


def _copies_nothing(module: Module) -> None:
    if copies := mlirlab.account(module).copies:
        raise Wrong(f"It still makes {count(len(copies), 'copy', 'copies')}.", _on_buffers(module))


@exercise("11-own-fills", "Fix it by hand", 2, number=[3, 2, 4], rows=range(2, 9), columns=[4, 5, 6, 8])
def own_fills(number: int, rows: int, columns: int) -> Optimize:
    return Optimize(
        "Change this program so that bufferization makes no copy, and the result stays the same. It may "
        "allocate buffers. The clean-ups run only after bufferization, so nothing will merge your ops again.",
        heads(number, rows, columns),
        demands=[_copies_nothing],
        hints=["Zeros are cheaper to write than to copy.", "Give each matmul a `linalg.fill` of its own."],
    )
