"""What the tests of tiling share: real MLIR's answer, and where each op's operands come from."""

import subprocess

import mlirlab
from mlirlab.dialects.linalg.tiling import tileable
from mlirlab.interfaces.ops import LOOP
from mlirlab.ir import BlockArgument, ShapedType

MATMUL = """
func.func @main(%A: tensor<5x7xf32>, %B: tensor<7x6xf32>, %C: tensor<5x6xf32>) -> tensor<5x6xf32> {
  %r = linalg.matmul ins(%A, %B : tensor<5x7xf32>, tensor<7x6xf32>)
                     outs(%C : tensor<5x6xf32>) -> tensor<5x6xf32>
  return %r : tensor<5x6xf32>
}"""


def square(*lines, type="tensor<6x6xf32>"):
    """A function from `%A`, `%B` and `%C` to `%r`, all of type `!m`. The given lines start at line 5."""
    head = f"!m = {type}\nfunc.func @main(%A: !m, %B: !m, %C: !m) -> !m {{\n"
    constants = "%zero = arith.constant 0.0 : f32\n%c0 = arith.constant 0 : index\n"
    return head + constants + "\n".join([*lines, "return %r : !m", "}"])


def ask(program, text, *flags):
    return subprocess.run([program, *flags], input=str(text), capture_output=True, text=True, check=False)


def answer(program, text, *flags):
    """The module that real MLIR prints."""
    done = ask(program, text, *flags)
    assert done.returncode == 0, done.stderr
    return mlirlab.parse(done.stdout)


def named(module, name):
    return [op for op in module.walk() if op.name == name]


def depth(op):
    return sum(outer in LOOP for outer in list(op.ancestors())[1:])


def origin(value):
    """The tensor behind any slices and casts, in words that do not depend on names."""
    if isinstance(value, BlockArgument):
        owner = value.owner
        return f"{owner.name} {depth(owner)}, argument {value.index}"
    op = value.producer
    is_view = op.name.endswith((".extract_slice", ".subview", ".cast"))
    return origin(op.operands[0]) if is_view else op.name


def wiring(module):
    """Each loop and tileable op, how deep it is, and where its tensors come from."""
    return sorted(
        (op.name, depth(op), [origin(value) for value in op.operands if isinstance(value.type, ShapedType)])
        for op in module.walk()
        if op in LOOP or tileable(op)
    )
