"""Exercises for "Tensors, buffers and aliasing"."""

from collections.abc import Sequence
from itertools import permutations

import mlirlab
from mlirlab.analysis.bufferization.decisions import Conflict
from mlirlab.analysis.bufferization.state import region_of
from mlirlab.classroom import Choose, Implement, Optimize, exercise, fill, no_copies
from mlirlab.classroom.exercises.catalog.conflict_trials import (
    READ,
    RETURN,
    WRITE,
    program,
    random_program,
    try_rule,
)
from mlirlab.classroom.exercises.functions import Decider
from mlirlab.classroom.exercises.seeds import trial_random
from mlirlab.ir import Module

_FATES = {
    "read later": ["%{0}1 = tensor.insert %x into %{0}[%i] : !t", "%{0}2 = tensor.extract %{0}[%i] : !t"],
    "read first": ["%{0}1 = tensor.extract %{0}[%i] : !t", "%{0}2 = tensor.insert %x into %{0}[%i] : !t"],
    "elsewhere": ["%{0}1 = tensor.insert %x into %{0}[%c0] : !t", "%{0}2 = tensor.extract %{0}[%c3] : !t"],
    "new is read": ["%{0}1 = tensor.insert %x into %{0}[%i] : !t", "%{0}2 = tensor.extract %{0}1[%i] : !t"],
    "two writes": [
        "%{0}1 = tensor.insert %x into %{0}[%c0] : !t",
        "%{0}2 = tensor.insert %x into %{0}[%c3] : !t",
    ],
}


def copied_arguments(module: Module, release: int = 22) -> dict[str, tuple[bool, str]]:
    """For each tensor that `@main` takes, whether a write of it gets a new buffer, and why."""
    analysis, facts = mlirlab.analyze(module, release), {}
    for argument in analysis.module.body.ops[0].body.arguments:
        copies = [copy for copy in analysis.copies if copy.use.value is argument]
        writes = [use for use in argument.uses if use in analysis.by_use and analysis.state.writes(use)]
        if copies:
            reason = copies[0].reason + _reminder(analysis.by_use[copies[0].use].conflict)
        elif writes:
            reason = f"it may be overwritten, as MLIR {release} finds no later read of its old contents"
            if analysis.state.threads_around(region_of(writes[0].op)):
                reason += ". So the threads share it, and race"
        else:
            reason = "nothing writes it"
        facts[repr(argument)] = bool(copies), reason
    return facts


def _reminder(conflict: Conflict | None) -> str:
    """What a student who does not see this conflict has probably forgotten."""
    if conflict is None or conflict.read is None:
        return ""
    read, write = conflict.read.op, conflict.write.op
    if read.name == "tensor.insert":
        return ". An insert reads its destination, to keep the other elements"
    is_by_element = read.name == "tensor.extract" and write.name == "tensor.insert"
    if is_by_element and read.operands[1:] != write.operands[2:]:
        return ". MLIR does not ask whether the two indices differ"
    return ""


@exercise("04-which-copied", "Which are copied?", 1, fates=list(permutations(_FATES, 4)))
def which_copied(fates: Sequence[str]) -> Choose:
    text = """
        !t = tensor<4xi32>
        func.func @main(%p: !t, %q: !t, %r: !t, %s: !t, %x: i32, %i: index) {
          %c0 = arith.constant 0 : index
          %c3 = arith.constant 3 : index
        $body
          return
        }"""
    named = zip("pqrs", fates, strict=True)
    lines = [f"  {line.format(name)}" for name, fate in named for line in _FATES[fate]]
    return Choose(
        "Which of the four arguments does bufferization copy? (It does not ask whether a result is used.)",
        fill(text, body="\n".join(lines)),
        ["%p", "%q", "%r", "%s"],
        copied_arguments,
        lambda module: mlirlab.draw(module, "aliasing"),
        hints=[
            "For each insert: does any later op still need the **old** tensor?",
            "MLIR never compares indices. And an insert reads its destination, to keep the rest.",
        ],
    )


@exercise("04-swap", "A swap with no copy", 1, n=range(6, 12), i=[0, 1, 2], j=[5, 4, 3])
def swap(n: int, i: int, j: int) -> Optimize:
    text = """
        !t = tensor<${n}xi32>
        func.func @main(%t: !t) -> !t {
          %i = arith.constant $i : index
          %j = arith.constant $j : index
          %x = tensor.extract %t[%i] : !t
          %half = tensor.insert %x into %t[%j] : !t
          %y = tensor.extract %t[%j] : !t
          %r = tensor.insert %y into %half[%i] : !t
          return %r : !t
        }"""
    return Optimize(
        "This swaps two elements, and copies the whole tensor to do it. Get the same result with no new "
        "buffer and no copy.",
        fill(text, n=n, i=i, j=j),
        demands=[no_copies],
        hints=["Name the definition, the write and the read.", "A read that comes first is never hurt."],
    )


@exercise("04-in-a-loop", "A copy before the loop", 3, n=range(5, 12), factor=range(2, 10))
def in_a_loop(n: int, factor: int) -> Optimize:
    text = """
        !t = tensor<${n}xi32>
        func.func @main(%t: !t) -> !t {
          %c1 = arith.constant 1 : index
          %n = arith.constant $n : index
          %factor = arith.constant $factor : i32
          %r = scf.for %i = %c1 to %n step %c1 iter_args(%acc = %t) -> !t {
            %before = arith.subi %i, %c1 : index
            %left = tensor.extract %t[%before] : !t
            %here = tensor.extract %t[%i] : !t
            %scaled = arith.muli %left, %factor : i32
            %new = arith.addi %here, %scaled : i32
            %next = tensor.insert %new into %acc[%i] : !t
            scf.yield %next : !t
          }
          return %r : !t
        }"""
    return Optimize(
        f"Each element gains {factor} times the **old** value of its left-hand neighbour. The loop writes "
        "`%t`'s buffer while it still reads `%t`, so `%t` is copied. Get the same result with no new buffer "
        "and no copy.",
        fill(text, n=n, factor=factor),
        demands=[no_copies],
        hints=[
            "The loop must not use `%t` at all. Which of the two reads can simply use `%acc`?",
            "The left-hand neighbour in `%acc` is new already. But the last iteration saw its old value.",
            "Carry that value in a second `iter_arg`, or walk from the right-hand end.",
        ],
    )


def _inside_if(name: str, type: str, otherwise: str, *lines: str) -> str:
    body = "".join(f"  {line.replace(name, '%inner')}\n" for line in lines)
    return (
        f"{name} = scf.if %yes -> {type} {{\n{body}  scf.yield %inner : {type}\n"
        f"}} else {{\n  scf.yield {otherwise} : {type}\n}}"
    )


def _analyze_with(decide: Decider) -> str:
    reads = [READ, _inside_if("%old", "i32", "%x", READ)]
    writes = [WRITE, _inside_if("%new", "!t", "%out", WRITE)]
    orders = [order for read in reads for write in writes for order in ((read, write), (write, read))]
    programs = [program(*order, RETURN) for order in orders]
    for order in permutations([READ, WRITE.replace("%new", "%unused")]):
        programs.append(program(_inside_if("%old", "i32", "%x", *order), "return %old, %out : i32, !t"))
    random = trial_random()
    for _ in range(16):
        programs.append(random_program(random, ["then", "else"], read_first=random.random() < 0.5))
    return try_rule(lambda _, read, write: decide(read.op, write.op), True, 22, programs)


@exercise("04-comes-first", "The rule “read comes first”", 3)
def comes_first() -> Implement:
    code = """
        def comes_first(read, write):
            return read.block is write.block and read.is_before(write)"""
    return Implement(
        """
        Write the rule that clears a read which is over before the write starts. It replaces the built-in one
        in mlirlab's analysis, on programs with `scf.if`. `read` and `write` are ops. An op has a `.block`,
        `.ancestors()` gives itself and then each op around it, and `a.is_before(b)` compares two ops of one
        block. Your rule must be safe, and must cost no needless copy.""",
        fill(code),
        "comes_first",
        _analyze_with,
        hints=[
            "The starter is safe, but gives up when one of the ops is in an `scf.if`.",
            "An op inside an `scf.if` runs when that `scf.if` does. Look for two ancestors in one block.",
        ],
    )
