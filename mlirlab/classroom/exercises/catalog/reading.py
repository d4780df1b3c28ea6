"""Exercises for "Reading MLIR"."""

import numpy as np

import mlirlab
from mlirlab.classroom import Predict, Repair, exercise, fill


@exercise("01-old-values", "Old values", 1, a=range(5, 10), b=range(20, 90, 10), base=["%u", "%t"], at=[1, 2])
def old_values(a: int, b: int, base: str, at: int) -> Predict:
    program = """
        func.func @main(%t: tensor<3xi32>) -> tensor<3xi32> {
          %c0 = arith.constant 0 : index
          %c$at = arith.constant $at : index
          %a = arith.constant $a : i32
          %b = arith.constant $b : i32
          %u = tensor.insert %a into %t[%c0] : tensor<3xi32>
          %x = tensor.extract %t[%c0] : tensor<3xi32>
          %y = tensor.extract %u[%c0] : tensor<3xi32>
          %xy = arith.addi %x, %y : i32
          %sum = arith.addi %xy, %b : i32
          %v = tensor.insert %sum into $base[%c$at] : tensor<3xi32>
          return %v : tensor<3xi32>
        }"""

    def result(first: int, x: int, y: int) -> list[int]:
        elements = [first, 2, 3]
        elements[at] = x + y + b
        return elements

    first, other = (a, 1) if base == "%u" else (1, a)
    changed = "You let the first insert change `%t`. It makes a new tensor, `%u`, and `%t` is still 1, 2, 3."
    return Predict(
        "`%t` is 1, 2, 3. Which three numbers does this function return?",
        fill(program, a=a, b=b, base=base, at=at),
        lambda module: mlirlab.run(module, "main", np.array([1, 2, 3]))[0],
        mistakes=[
            (result(a, a, a), changed),
            (result(first, a, a), changed),
            (result(first, 1, 1), "`%y` is read from `%u`, which does hold the inserted number."),
            (result(other, 1, a), f"The sum is right. But the last insert starts from `{base}`."),
        ],
        reason="An insert makes a new tensor. So `%x` reads `%t` as it was, `%y` reads the changed `%u`, "
        "and the result has the first insert only if it is built on `%u`.",
        hints=[
            "Write down the value of each name, line by line. You never need to cross one out.",
            "The first insert does not change `%t`. So `%x` and `%y` differ.",
        ],
    )


@exercise("01-running-sum", "A sum that forgets", 2, n=range(4, 10), factor=range(3, 10))
def running_sum(n: int, factor: int) -> Repair:
    program = """
        func.func @main(%t: tensor<${n}xi32>) -> i32 {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %n = arith.constant $n : index
          %zero = arith.constant 0 : i32
          %factor = arith.constant $factor : i32
          %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> i32 {
            %x = tensor.extract %t[%i] : tensor<${n}xi32>
            %next = arith.addi %zero, %x : i32
            scf.yield %next : i32
          }
          %r = arith.muli %next, %factor : i32
          return %r : i32
        }"""
    return Repair(
        f"This function should return {factor} times the sum of `%t`. It has two faults, and the verifier "
        "sees only one. Fix both.",
        fill(program, n=n, factor=factor),
        lambda t: factor * t.sum(),
        hints=[
            "`%next` exists only inside the loop. What is the last value yielded called outside?",
            "Which value holds the sum so far, and does anything use it?",
        ],
    )
