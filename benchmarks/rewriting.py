"""Patterns against xDSL's, and `check_pass` against `check`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from xdsl.dialects import arith
from xdsl.pattern_rewriter import (
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

import mlirlab
from benchmarks.measuring import Ratio, race
from benchmarks.reading import xdsl_context, xdsl_parse
from mlirlab.ir import Module, Op, Rewriter
from mlirlab.tools import random_programs
from mlirlab.transforms.steps import Transformed


def additions(count: int) -> str:
    lines = [f"%v{n + 1} = arith.addi %v{n}, %x : i32" for n in range(count)]
    return "\n".join(["func.func @main(%v0: i32, %x: i32) -> i32 {", *lines, f"return %v{count} : i32", "}"])


@mlirlab.pattern("arith.addi")
def subtract(op: Op, rewriter: Rewriter) -> None:
    rewriter.replace_op(op, rewriter.create("arith.subi", lhs=op.operands[0], rhs=op.operands[1]))


class Subtract(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.AddiOp, rewriter: PatternRewriter) -> None:
        rewriter.replace_op(op, arith.SubiOp(op.lhs, op.rhs))


def measure() -> Iterator[Ratio]:
    text = additions(10_000)
    ours, small, theirs = (
        mlirlab.parse(text),
        mlirlab.parse(additions(1_000)),
        xdsl_parse(xdsl_context(), text),
    )

    def by_xdsl() -> None:
        copy = theirs.clone()
        PatternRewriteWalker(Subtract()).rewrite_module(copy)
        copy.verify()

    def large() -> object:
        return mlirlab.rewrite(ours, subtract)

    yield race("Copy, apply a pattern 10,000 times and verify, against xDSL", large, by_xdsl, 0.5, rounds=3)
    what = "The same, against 1,000 times"
    yield race(what, large, lambda: mlirlab.rewrite(small, subtract), 15, rounds=3)

    pairs: list[tuple[Module, Module]] = []

    def recording(module: Module) -> Transformed[Any]:
        result = mlirlab.cse(module)
        pairs.append((module, result.module))
        return result

    mlirlab.check_pass(recording)
    changed = [(before, after) for before, after in pairs if str(before) != str(after)]

    def whole() -> object:
        random_programs.parsed.cache_clear()
        return mlirlab.check_pass(mlirlab.cse)

    what = f"`check_pass(cse)`, against `check` on the {len(changed)} pairs that differ"
    yield race(what, whole, lambda: [mlirlab.check(*pair) for pair in changed], 2, rounds=1)
