"""The tiny compiler of "Write it yourself", for that lesson's tasks. Its only copy is in the notebook.

It prints MLIR, but cannot read it. The reader here lets it work on the programs that `check_pass` shrinks.
"""

import ast
import json
from pathlib import Path
from typing import Any

from mlirlab.classroom.course import lessons
from mlirlab.interfaces.ops import constant_int
from mlirlab.ir import Block, Module, Op, Value

LESSON = "13-write-it-yourself.ipynb"
TAG = "compiler"
"""The cells with this tag define the compiler."""

_CELLS = json.loads(next(path for path in lessons() if path.name == LESSON).read_bytes())["cells"]


def compiler() -> dict[str, Any]:
    """All that those cells define, made anew. What they print is left out."""
    names: dict[str, Any] = {"__name__": __name__}
    for cell in _CELLS:
        if TAG in cell["metadata"].get("tags", ()):
            tree = ast.parse("".join(cell["source"]))
            tree.body = [statement for statement in tree.body if not isinstance(statement, ast.Expr)]
            exec(compile(tree, str(Path(__file__).with_name(LESSON)), "exec"), names)
    return names


KINDS = {  # the tiny op, and the numbers of the real op's operands in the tiny one's order
    "arith.addi": ("add", [0, 1]),
    "tensor.extract": ("extract", [0, 1]),
    "memref.load": ("extract", [0, 1]),
    "tensor.insert": ("insert", [1, 2, 0]),
    "memref.store": ("insert", [1, 2, 0]),
    "linalg.generic": ("add_total", [1, 0]),
    "memref.copy": ("copy", [0]),
    "scf.for": ("for", [3, 2]),
    "scf.yield": ("yield", [0]),
    "func.return": ("return", [0]),
}
IMPLIED = ("arith.constant", "tensor.from_elements", "memref.alloc")
"""The tiny compiler prints these by itself."""


class Reader:
    """It raises an `Error` for a program that the tiny compiler could not have printed."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names

    def program(self, module: Module) -> Any:
        function = module.body.ops[0]
        return self.names["function"](
            list(map(self.value, function.body.arguments)), self.body(function.body)
        )

    def value(self, value: Value) -> Any:
        name = value.name if constant_int(value) is None else f"c{constant_int(value)}"
        return self.names["Value"](name, str(value.type))

    def body(self, block: Block) -> list[Any]:
        ops = [self.op(op) for op in block.ops if op.name not in IMPLIED]
        return [op for op in ops if op]

    def op(self, op: Op) -> Any:
        if op.name in ("scf.forall", "scf.foreach_thread"):
            kind, operands = "forall", op.group("outputs") if op.name == "scf.forall" else []
        elif op.name.startswith(("scf.forall.", "scf.foreach_thread.")):
            return self.put(op)
        elif op.name in KINDS and len(op.operands) > max(KINDS[op.name][1]):
            kind, operands = KINDS[op.name][0], [op.operands[number] for number in KINDS[op.name][1]]
        else:
            raise op.error("is not one of the tiny compiler's")
        if kind == "add_total" and [inner.name for inner in op.body.ops] != ["arith.addi", "linalg.yield"]:
            raise op.error("does not add up")
        result = op.operands[1] if kind == "copy" else next(iter(op.results), None)
        made = self.names["Op"](result and self.value(result), kind, list(map(self.value, operands)))
        if kind in ("for", "forall"):
            made.arguments, made.body = list(map(self.value, op.body.arguments)), self.body(op.body)
            if not made.body or (op.results and made.body[-1].kind not in ("put", "yield")):
                raise op.error("has nothing to deliver")
        return made

    def put(self, terminator: Op) -> Any:
        for insert in terminator.body.ops:
            piece, destination, index = insert.operands
            if piece.owner.name != "tensor.from_elements":
                raise insert.error("does not insert one number")
            return self.names["Op"](
                None, "put", list(map(self.value, [destination, index, *piece.owner.operands]))
            )
        return None
