"""Exercises for "Privatization conflicts"."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, permutations

import numpy as np

import mlirlab
from mlirlab.analysis.bufferization.rules import read_comes_first
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.classroom import (
    Break,
    Choose,
    Implement,
    Optimize,
    Predict,
    Repair,
    exercise,
    fill,
    no_copies,
    threads,
)
from mlirlab.classroom.exercises.catalog.aliasing import copied_arguments
from mlirlab.classroom.exercises.catalog.conflict_trials import (
    READ,
    RETURN,
    WRITE,
    program,
    random_program,
    try_rule,
)
from mlirlab.classroom.exercises.feedback import ShownProgram, Wrong, your_program
from mlirlab.classroom.exercises.functions import Decider
from mlirlab.classroom.exercises.seeds import trial_random
from mlirlab.ir import Module, Use

_LOOP = """
    !t = tensor<${n}xindex>
    !one = tensor<1xindex>
    func.func @main($scratch, %out: !t) -> !t {
      %c0 = arith.constant 0 : index
      %r = scf.forall (%i) in ($n) shared_outs(%o = %out) -> !t {
    $body
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %mine into %o[%i] [1] [1] : !one into !t
        }
      }
      return %r : !t
    }"""


def loop(n: int, *lines: str, scratch: str = "%scratch: !one") -> str:
    return fill(_LOOP, n=n, scratch=scratch, body="\n".join(f"    {line}" for line in lines))


def bufferized(release: int, layout: str = "identity-layout-map") -> Callable[[Module], Module]:
    return lambda module: mlirlab.bufferize(module, release, function_boundary_type_conversion=layout).module


@exercise(
    "05-shared-scratch", "One buffer for all", 1, start=range(3, 12), order=list(permutations([2, 0, 1]))
)
def shared_scratch(start: int, order: Sequence[int]) -> Predict:
    by_15 = bufferized(15)

    def in_turn(threads: Sequence[int]) -> list[int]:
        """What each thread leaves in the one buffer, in the order of their turns."""
        return list(accumulate(threads, lambda old, thread: 2 * old + thread, initial=start))[1:]

    return Predict(
        f"`%scratch` holds {start}. The program is bufferized as MLIR 15 did it, and the threads run one "
        f"after another, in the order {', '.join(map(str, order))}. Which three numbers are in the result?",
        loop(
            3,
            "%old = tensor.extract %scratch[%c0] : !one",
            "%new = affine.apply affine_map<(old, i) -> (2 * old + i)>(%old, %i)",
            "%mine = tensor.insert %new into %scratch[%c0] : !one",
        ),
        lambda module: mlirlab.run(by_15(module), "main", np.array([start]), np.zeros(3), schedule=order)[0],
        lambda module: ShownProgram("Bufferized by MLIR 15", by_15(module)),
        mistakes=[
            (
                [2 * start + thread for thread in range(3)],
                f"That is what the program means on tensors, where every thread sees {start}. On MLIR 15's "
                "buffers there is just one `%scratch`, and each thread sees what the one before it left.",
            ),
            (
                in_turn(order),
                "The right numbers, in the order of the turns. Thread `%i` writes element `%i`.",
            ),
            (
                in_turn(range(3)),
                f"That is the result if thread 0 goes first, then 1, then 2. Use the order {order}.",
            ),
        ],
        reason="All threads share one buffer. Each doubles what it finds there, adds its own number, and "
        "leaves that for the next.",
        hints=[
            "MLIR 15 puts the insert in place. Each thread starts from what the one before it left.",
            "Thread `%i` writes element `%i` of the result, whenever its turn comes.",
        ],
    )


_USES = {
    "only read": ["%{0}1 = tensor.extract %{0}[%c0] : !one"],
    "inserted into": ["%{0}1 = tensor.insert %i into %{0}[%c0] : !one"],
    "filled": [
        "%{0}1 = linalg.fill ins(%i : index) outs(%{0} : !one) -> !one",
        "%{0}2 = tensor.extract %{0}1[%c0] : !one",
    ],
    "read, then filled": [
        "%{0}1 = tensor.extract %{0}[%c0] : !one",
        "%{0}2 = linalg.fill ins(%i : index) outs(%{0} : !one) -> !one",
    ],
}


@exercise("05-which-private", "Which become private?", 1, uses=list(permutations(_USES)), release=[16, 22])
def which_private(uses: Sequence[str], release: int) -> Choose:
    lines = [line.format(name) for name, use in zip("pqsu", uses, strict=True) for line in _USES[use]]
    options = [f"%{name}" for name in "pqsu"]
    scratch = ", ".join(f"{option}: !one" for option in options)
    return Choose(
        f"Of which outside tensors does each thread get a buffer of its own, in **MLIR {release}**?",
        loop(4, *lines, "%mine = tensor.from_elements %i : !one", scratch=scratch),
        options,
        lambda module: copied_arguments(module, release),
        lambda module: ShownProgram(f"Bufferized by MLIR {release}", bufferized(release)(module)),
        hints=[
            "Threads can share what none of them writes.",
            "An insert reads its destination, to keep the other elements. A fill does not.",
            "MLIR 16 needs a read of the **old** contents. For MLIR 22, any read of the buffer is enough.",
        ],
    )


@exercise("05-private-buffer", "Privatize by hand", 2, n=range(3, 10), factor=range(2, 10))
def private_buffer(n: int, factor: int) -> Repair:
    text = """
        !m = memref<${n}xi32>
        func.func @main(%in: !m, %out: !m) {
          %factor = arith.constant $factor : i32
          %scratch = memref.alloc() : memref<i32>
          scf.forall (%i) in ($n) {
            %x = memref.load %in[%i] : !m
            %scaled = arith.muli %x, %factor : i32
            memref.store %scaled, %scratch[] : memref<i32>
            %y = memref.load %scratch[] : memref<i32>
            memref.store %y, %out[%i] : !m
          }
          return
        }"""
    return Repair(
        f"This loop on buffers should set `%out` to {factor} × `%in`, and it does when the threads run one "
        f"after another. Remove its race, and keep the {n} threads. (A `memref<i32>` holds a single number, "
        "so it takes no index.)",
        fill(text, n=n, factor=factor),
        lambda given, out: np.copyto(out, factor * given),
        demands=[threads(n)],
        hints=["How many `%scratch` buffers are there?", "An op in the body runs once for each thread."],
    )


@exercise("05-own-slice", "No scratch at all", 2, n=range(3, 10), factor=range(2, 10))
def own_slice(n: int, factor: int) -> Optimize:
    return Optimize(
        f"MLIR 22 makes this loop safe, at the price of an allocation and a copy in each thread. Get the "
        f"same result from {n} threads with neither.",
        loop(
            n,
            "%old = tensor.extract %scratch[%c0] : !one",
            f"%new = affine.apply affine_map<(old, i) -> (old + {factor} * i)>(%old, %i)",
            "%mine = tensor.insert %new into %scratch[%c0] : !one",
        ),
        demands=[no_copies, threads(n)],
        hints=[
            "Reading `%scratch` is free. It is the write that costs.",
            "Each thread already owns a piece of memory: the one that its result goes to.",
            "Take a `tensor.extract_slice` of `%o` that matches the insert, and write into that.",
        ],
    )


def _past_16(n: int, factor: int) -> Break:
    return Break(
        "MLIR 16's rules give each thread of this loop a buffer of its own. Change the loop so that it means "
        "the same, but those rules give it a race or wrong numbers. MLIR 22 must still get it right.",
        loop(
            n,
            f"%v = affine.apply affine_map<(i) -> ({factor} * i + 1)>(%i)",
            "%mine = tensor.insert %v into %scratch[%c0] : !one",
        ),
        bufferized(16),
        bufferized(22),
        hints=[
            "Why does MLIR 16 privatize `%scratch` here? Find the read.",
            "An insert reads its destination, even one of a single element. Which op writes without reading?",
        ],
    )


exercise("05-break-16", "Get past MLIR 16", 3, n=range(3, 10), factor=range(2, 10))(_past_16)


def _without_linalg(module: Module) -> None:
    for op in module.walk():
        if op.name.startswith("linalg."):
            raise Wrong(
                "That is the lesson's way. Find one with no linalg op.", your_program(module, {op: "this"})
            )


@exercise("05-slip-past-16", "Slip past MLIR 16", 3, n=range(3, 10), factor=range(2, 10))
def slip_past_16(n: int, factor: int) -> Break:
    task = _past_16(n, factor)
    return replace(
        task,
        text=f"{task.text} The lesson did this with a fill; you may use no linalg op.",
        demands=[_without_linalg],
        hints=[
            "`tensor.insert` counts as a read of its destination, because it keeps the other elements.",
            "Which tensor op can replace *all* of its destination, so that there is nothing to keep?",
            "Make a tensor of `%v` with `tensor.from_elements`, and insert that as a slice.",
        ],
    )


def _analyze_with(decide: Decider) -> str:
    def applies(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
        homes = [definition.block.owner for definition in state.definitions(read.value)]
        return read_comes_first(state, read, write) and all(decide(home, read.op, write.op) for home in homes)

    def serial(*lines: str) -> list[str]:
        start = "%sum = scf.for %i = %c0 to %c2 step %c1 iter_args(%acc = %x) -> i32 {"
        end = ["%next = arith.addi %acc, %old : i32", "scf.yield %next : i32"]
        return [start, *(f"  {line}" for line in (*lines, *end)), "}"]

    def parallel(*lines: str) -> list[str]:
        insert = "tensor.parallel_insert_slice %piece into %o[%i] [1] [1] : !one into !t"
        end = ["%piece = tensor.from_elements %old : !one", f"scf.forall.in_parallel {{ {insert} }}"]
        start = "%r = scf.forall (%i) in (2) shared_outs(%o = %out) -> !t {"
        return [start, *(f"  {line}" for line in (*lines, *end)), "}"]

    inner = ["%own = tensor.from_elements %x, %x : !t", *(op.replace("%t", "%own") for op in (READ, WRITE))]
    branch = ["scf.if %yes {", f"  {WRITE}", "}"]
    summed, shared = "return %sum, %out : i32, !t", "return %x, %r : i32, !t"
    programs = [program(READ, WRITE, RETURN), program(*serial(READ), WRITE, "return %sum, %new : i32, !t")]
    for lines in [READ, WRITE], inner, [READ, *branch]:
        programs += [program(*serial(*lines), summed), program(*parallel(*lines), shared)]
    programs.append(program("scf.if %yes {", f"  {READ}", f"  {WRITE}", "}", "return %x, %out : i32, !t"))
    nested = ["%old = scf.if %yes -> i32 {", f"  {READ.replace('%old', '%seen')}", f"  {WRITE}"]
    nested += ["  scf.yield %seen : i32", "} else {", "  scf.yield %x : i32", "}"]
    programs.append(program(*parallel(*nested), shared))
    random = trial_random()
    programs += [random_program(random, ["then", "for", "forall"]) for _ in range(14)]
    return try_rule(applies, False, 16, programs)


@exercise("05-order-holds", "Make the fix yourself", 3)
def order_holds() -> Implement:
    code = """
        def order_holds(home, read, write):
            loops = [op for op in read.ancestors() if op.name == "scf.for"]
            return not any(loop.contains(write) for loop in loops)"""
    return Implement(
        """
        A read is above a write of the same buffer. Does that order hold when the program runs, so that
        the write may be in place? `read` and `write` are ops, and `home` is the op in whose body the
        tensor is defined. `op.ancestors()` gives an op and those around it, and `a.contains(b)` is true if
        `b` is `a` or is inside it. The starter has MLIR 15's bug, and is also too cautious. Fix both,
        and mlirlab's analysis will run on your rule.""",
        fill(code),
        "order_holds",
        _analyze_with,
        hints=[
            "Which other op has a repetitive region?",
            "If the tensor is defined inside the loop, each iteration has a fresh one.",
            "The order fails only in a loop that holds the read and the write, but not `home`.",
        ],
    )
