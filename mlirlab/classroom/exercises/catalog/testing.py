"""Exercises for "Testing a fix"."""

from dataclasses import replace

import mlirlab
from mlirlab.classroom.exercises.catalog.privatization import bufferized, loop
from mlirlab.classroom.exercises.check_lines import WriteTest
from mlirlab.classroom.exercises.exercise import exercise, fill
from mlirlab.ir import Builder, Module, Rewriter
from mlirlab.transforms.rewriting import Pass, run_pass

_INSERT = "%mine = tensor.insert %i into %scratch[%c0] : !one"


def _with_one_buffer(module: Module) -> Module:
    result = bufferized(16)(module)
    ops = {op.name: op for op in result.walk()}
    Builder.before(ops["scf.forall"]).insert(ops["memref.alloc"])
    return result


@exercise("12-silent-test", "A test that cannot fail", 1)
def silent_test() -> WriteTest:
    checks = """
        // CHECK: scf.forall
        // CHECK  %[[OWN:.*]] = memref.alloc()
        // CHECK  memref.store %{{.*}}, %[[MINE]]"""
    return WriteTest(
        "This test is for privatization: each thread must store into a buffer that it has allocated. But the "
        "test passes under MLIR 15's rule too. It has two faults, and the first hides the second. Fix both.",
        loop(4, _INSERT),
        fill(checks),
        bufferized(15),
        bufferized(16),
        hints=["How many of the three lines does FileCheck read?", "A variable must be captured before use."],
    )


@exercise("12-only-the-point", "Check only the point", 2)
def only_the_point() -> WriteTest:
    checks = """
        // CHECK: func.func @main(%scratch: memref<1xindex>, %out: memref<6xindex>) -> memref<6xindex> {
        // CHECK-NEXT: %c0 = arith.constant 0 : index
        // CHECK-NEXT: scf.forall (%i) in (6) {
        // CHECK-NEXT: %scratch_copy = memref.alloc() {alignment = 64 : i64} : memref<1xindex>
        // CHECK-NEXT: memref.copy %scratch, %scratch_copy : memref<1xindex> to memref<1xindex>
        // CHECK-NEXT: memref.store %i, %scratch_copy[%c0] : memref<1xindex>"""
    return WriteTest(
        "Someone made this test of privatization by pasting the output. Your reviewer asks for a shorter "
        "one. It must still notice a missing private buffer, but not other names or other argument types.",
        loop(6, _INSERT),
        fill(checks),
        bufferized(15),
        bufferized(16),
        harmless=[("the arguments get other layouts", bufferized(16, "fully-dynamic-layout-map"))],
        harmful=[("the buffer is allocated before the loop, where all threads share it", _with_one_buffer)],
        hints=[
            "Say the point in one sentence: what must be inside what?",
            "A `CHECK` line may match just a part of a line. Leave the types out.",
        ],
    )


@exercise("12-test-fusion", "A test for the fusion fix", 3)
def fusion_test() -> WriteTest:
    return _fusion_test()


def _fusion_test() -> WriteTest:
    program = """
        !m = tensor<4x4xi32>
        func.func @main(%A: !m, %B: !m, %init: !m) -> !m {
          %mm = linalg.matmul ins(%A, %B : !m, !m) outs(%init : !m) -> !m
          %t = linalg.transpose ins(%mm : !m) outs(%init : !m) permutation = [1, 0]
          return %t : !m
        }"""

    def fused(release: int, size: int = 2) -> Pass:
        return lambda module: mlirlab.fuse(module, "%t", [size, 0], release=release).module

    return WriteTest(
        "A matmul has been fused into the loop of a transpose, and both started from `%init`. Write a test "
        "that the matmul's destination is still a slice of the loop's init. Any tile size must pass.",
        fill(program),
        "// CHECK: scf.for\n// CHECK: linalg.matmul",
        fused(15),
        fused(16),
        harmless=[("the tiles have another size", fused(16, size=1))],
        hints=[
            "The line of the `scf.for` names both the `iter_arg` and the init. Capture the init there.",
            "Capture a slice of the init, and then look for it in the `outs` of the matmul.",
        ],
    )


@exercise("12-test-the-matmul", "A test for the fusion fix", 3)
def matmul_test() -> WriteTest:
    task = _fusion_test()

    def with_an_idle_slice(module: Module) -> Module:
        """The slice of the init is still there, but the matmul starts from a slice of the `iter_arg`."""
        fused = run_pass(task.new, module).module
        matmul = next(op for op in fused.walk() if op.name == "linalg.matmul")
        rewriter, right = Rewriter.before(matmul), matmul.operands[-1].owner
        wrong = rewriter.clone(right, {right.operands[0]: rewriter.block.arguments[-1]})
        rewriter.set_operand(matmul, 2, wrong)
        return fused

    change = "a slice is taken from the init, but the matmul's destination is a slice of the `iter_arg`"
    return replace(task, harmful=[(change, with_an_idle_slice)])
