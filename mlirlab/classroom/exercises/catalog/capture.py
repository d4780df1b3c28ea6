"""Exercises for "Capturing shared outputs"."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from random import Random

import numpy as np

import mlirlab
from mlirlab.classroom import Choose, Implement, Optimize, Predict, Repair, Wrong, exercise, fill, threads
from mlirlab.classroom.exercises.comparing import require_same
from mlirlab.classroom.exercises.demands import at_most
from mlirlab.classroom.exercises.feedback import ShownProgram
from mlirlab.classroom.exercises.functions import Decider
from mlirlab.classroom.exercises.seeds import in_trial_order, trial_random
from mlirlab.interfaces.subsets import Slice
from mlirlab.ir import Module, Op, Use
from mlirlab.transforms.capture import CapturedUse, capture_by, judge


@exercise(
    "03-result-order",
    "Whose result is it?",
    1,
    order=[order for order in permutations("abc") if order != tuple("abc")][::-1],
    a=range(1, 5),
    b=range(5, 10),
    c=range(10, 15),
)
def result_order(order: Sequence[str], a: int, b: int, c: int) -> Predict:
    program = """
        !t = tensor<2xi32>
        !one = tensor<1xi32>
        func.func @main(%A: !t, %B: !t, %C: !t) -> (!t, !t, !t) {
          %c2 = arith.constant 2 : index
          %a = arith.constant dense<$a> : !one
          %b = arith.constant dense<$b> : !one
          %c = arith.constant dense<$c> : !one
          %newA, %newB, %newC = scf.foreach_thread (%i) in (%c2) -> (!t, !t, !t) {
            scf.foreach_thread.perform_concurrently {
        $inserts
            }
          }
          return %newA, %newB, %newC : !t, !t, !t
        }"""
    insert = "      tensor.parallel_insert_slice %{} into %{}[%i] [1] [1] : !one into !t"
    return Predict(
        "This is an MLIR 15 loop. What is the first element of `%newA`, of `%newB` and of `%newC`?",
        fill(program, a=a, b=b, c=c, inserts="\n".join(insert.format(name, name.upper()) for name in order)),
        lambda module: [result[0] for result in mlirlab.run(module, "main", *np.zeros((3, 2)))],
        lambda module: ShownProgram("The same loop with `shared_outs`", mlirlab.capture(module).module),
        mistakes=[
            (
                [a, b, c],
                "That is what the names suggest. But MLIR 15 pairs results with inserts by position: the "
                "first result belongs to the first insert, whichever tensor that writes.",
            )
        ],
        reason="In MLIR 15, result 0 belongs to the first insert, result 1 to the second, and so on. The "
        "names do not matter.",
        hints=["Names mean nothing to the compiler.", "Result 0 belongs to the first insert."],
    )


def _old_loop(slices: dict[str, str]) -> str:
    """Three threads, each of which computes its piece from slices of %t."""
    program = """
        !t = tensor<8xi32>
        func.func @main(%t: !t) -> !t {
          %c0 = arith.constant 0 : index
          %c3 = arith.constant 3 : index
          %r = scf.foreach_thread (%i) in (%c3) -> !t {
            %start = affine.apply affine_map<(i) -> (2 * i)>(%i)
            %twice = arith.addi %i, %i : index
            %next = affine.apply affine_map<(i) -> (2 * i + 1)>(%i)
        $slices
            scf.foreach_thread.perform_concurrently {
              tensor.parallel_insert_slice %piece into %t[%start] [2] [1] : tensor<2xi32> into !t
            }
          }
          return %r : !t
        }"""
    types = {name: f"tensor<{where.split()[1][1:-1]}xi32>" for name, where in slices.items()}
    lines = [
        f"%{name} = tensor.extract_slice %t{where} : !t to {types[name]}" for name, where in slices.items()
    ]
    lines.append(f'%piece = "my.compute"({", ".join(f"%{name}" for name in slices)})')
    lines.append(f"    : ({', '.join(types.values())}) -> tensor<2xi32>")
    return fill(program, slices="\n".join(f"    {line}" for line in lines))


_OWN = ["[%start] [2] [1]", "[%twice] [2] [1]"]
_FOREIGN = ["[%next] [2] [1]", "[%start] [2] [2]", "[%i] [2] [1]", "[%start] [3] [1]"]
_PATTERNS = [own for own in product([False, True], repeat=4) if 0 < sum(own) < 4]


@exercise("03-which-move", "Which slices move?", 1, own=_PATTERNS[4:] + _PATTERNS[:4])
def which_move(own: Sequence[bool]) -> Choose:
    slices = {name: _OWN[n // 2] if own[n] else _FOREIGN[n] for n, name in enumerate("abcd")}

    def truth(module: Module) -> dict[str, tuple[bool, str]]:
        verdicts = (each for each in mlirlab.capture(module).evidence if each.use.op.results)
        return {repr(each.use.op.result): (each.moves, each.reason) for each in verdicts}

    return Choose(
        "When this loop is captured, which slices are taken from the new block argument, and no longer from "
        '`%t`? (`"my.compute"` stands for any computation.)',
        _old_loop(slices),
        ["%a", "%b", "%c", "%d"],
        truth,
        hints=[
            "Take thread 1. Which elements does it write, and which does each slice hold?",
            "The three lists are the offset, the size and the stride. Two names can hold the same number.",
        ],
    )


@exercise("03-no-overlap", "Good neighbours", 1, count=range(3, 9), width=[2, 3, 4], factor=range(2, 6))
def no_overlap(count: int, width: int, factor: int) -> Repair:
    program = """
        !t = tensor<${n}xindex>
        !piece = tensor<${width}xindex>
        func.func @main(%t: !t) -> !t {
          %r = scf.forall (%i) in ($count) shared_outs(%o = %t) -> !t {
            %v = affine.apply affine_map<(i) -> ($factor * i)>(%i)
            %piece = tensor.from_elements $elements : !piece
            scf.forall.in_parallel {
              tensor.parallel_insert_slice %piece into %o[%i] [$width] [1] : !piece into !t
            }
          }
          return %r : !t
        }"""
    row = np.tile(factor * np.arange(count), width)
    return Repair(
        f"The result should be {', '.join(map(str, row))}. But the {count} threads' slices overlap. Remove "
        "the race, and keep the threads.",
        fill(
            program, n=len(row), count=count, width=width, factor=factor, elements=", ".join(["%v"] * width)
        ),
        lambda _: row,
        demands=[threads(count)],
        hints=[
            "Where in the result should thread 0's numbers go? And thread 1's?",
            "A slice's elements need not be neighbours. Its third list is the stride.",
        ],
    )


@exercise("03-capture-by-hand", "Capture it by hand", 2, n=range(4, 10), factor=range(2, 10))
def capture_by_hand(n: int, factor: int) -> Repair:
    program = """
        !t = tensor<${n}xi32>
        func.func @main(%t: !t) -> !t {
          %factor = arith.constant $factor : i32
          %r = scf.forall (%i) in ($n) shared_outs(%o = %t) -> !t {
            %j = affine.apply affine_map<(i) -> ((i + 1) mod $n)>(%i)
            %mine = tensor.extract %o[%i] : !t
            %right = tensor.extract %o[%j] : !t
            %scaled = arith.muli %right, %factor : i32
            %sum = arith.addi %mine, %scaled : i32
            %piece = tensor.from_elements %sum : tensor<1xi32>
            scf.forall.in_parallel {
              tensor.parallel_insert_slice %piece into %t[%i] [1] [1] : tensor<1xi32> into !t
            }
          }
          return %r : !t
        }"""
    return Repair(
        f"Each thread should add {factor} times its right-hand neighbour to its own element. Someone gave "
        "the loop its `shared_outs`, and mixed up `%t` and `%o`. Sort them out.",
        fill(program, n=n, factor=factor),
        lambda t: t + factor * np.roll(t, -1),
        demands=[threads(n)],
        hints=[
            "Start with what the verifier says: where may an insert go?",
            "`%o` is being written by all the threads. Which read needs the contents from before the loop?",
        ],
    )


@exercise("03-two-pieces", "Two pieces, one result", 2, n=range(3, 9), factor=range(2, 10))
def two_pieces(n: int, factor: int) -> Optimize:
    program = """
        !t = tensor<${whole}xindex>
        !one = tensor<1xindex>
        func.func @main(%t: !t) -> !t {
          %half = scf.forall (%i) in ($n) shared_outs(%o = %t) -> !t {
            %low = tensor.from_elements %i : !one
            scf.forall.in_parallel {
              tensor.parallel_insert_slice %low into %o[%i] [1] [1] : !one into !t
            }
          }
          %r = scf.forall (%j) in ($n) shared_outs(%p = %half) -> !t {
            %at = affine.apply affine_map<(j) -> ($last - j)>(%j)
            %v = affine.apply affine_map<(j) -> ($factor * j)>(%j)
            %high = tensor.from_elements %v : !one
            scf.forall.in_parallel {
              tensor.parallel_insert_slice %high into %p[%at] [1] [1] : !one into !t
            }
          }
          return %r : !t
        }"""
    return Optimize(
        "In MLIR 15 each result had one insert, so this job took two loops. Get the same result from a "
        f"single `scf.forall` of {n} threads.",
        fill(program, n=n, whole=2 * n, last=2 * n - 1, factor=factor),
        demands=[at_most(1, "scf.forall"), threads(n)],
        hints=[
            "One thread can compute both pieces.",
            "`scf.forall.in_parallel` may hold several inserts into the same block argument.",
        ],
    )


_TRIAL = """
    !t = tensor<24xi32>
    func.func @main(%t: !t) -> !t {
      %threads = arith.constant $threads : index
      %r = scf.foreach_thread (%i) in (%threads) -> !t {
        %start = affine.apply affine_map<(i) -> ($step * i)>(%i)
        %next = affine.apply affine_map<(i) -> ($step * i + 1)>(%i)
        %taken = tensor.extract_slice %t$taken : !t to tensor<${size}xi32>
        %last = arith.constant $last : index
        %x = tensor.extract %taken[%last] : tensor<${size}xi32>
        %y = arith.addi %x, %x : i32
        %piece = tensor.from_elements $elements : tensor<${width}xi32>
        scf.foreach_thread.perform_concurrently {
          tensor.parallel_insert_slice %piece into %t$written : tensor<${width}xi32> into !t
        }
      }
      return %r : !t
    }"""


def _random_loops(random: Random, interleaved: bool) -> Iterator[tuple[str, str, str]]:
    """The slice taken, the slice written, and the program. The two slices differ in one way, or in none."""
    threads, width = random.randint(2, 4), random.randint(2, 3)
    step, stride, other_stride = (1, threads, 1) if interleaved else (width, 1, 2)
    own = ("%start", width, stride)
    slices = [own] * random.randint(1, 3)
    slices += [(random.choice(["%next", "0"]), width, stride), ("%start", width, other_stride)]
    if not interleaved:
        slices += [("%start", width + 1, stride), ("%next", width, stride)]
    for slice in slices:
        taken, written = ("[{}] [{}] [{}]".format(*each) for each in (slice, own))
        sizes = {"threads": threads, "step": step, "width": width, "size": slice[1], "last": slice[1] - 1}
        elements = ", ".join(["%y"] * width)
        yield taken, written, fill(_TRIAL, taken=taken, written=written, elements=elements, **sizes)


def _capture_with(decide: Decider) -> str:
    def rule(use: Use, insert: Op) -> CapturedUse:
        if use.op.name != "tensor.extract_slice":
            return judge(use, insert)
        return CapturedUse(use, decide(Slice.of(use.op), Slice.of(insert)), "your rule says so")

    random = trial_random()
    cases = [case for number in range(6) for case in _random_loops(random, interleaved=number % 2 == 1)]
    for taken, written, program in in_trial_order(cases):
        old = mlirlab.parse(program)
        new = capture_by(old, rule)
        (moved,) = (verdict for verdict in new.evidence if verdict.use.op.results)
        listing = ShownProgram("Captured by your rule", new.module, {moved.use.op: "this one"})
        if moved.moves and taken != written:
            complaint = (
                f"Your rule moves `{taken}`, where the insert is `{written}`. On buffers, that goes wrong."
            )
            require_same(old, mlirlab.bufferize(new.module, 22).module, complaint, listing)
        elif taken == written and not moved.moves:
            raise Wrong("Your rule leaves the thread's own slice behind, which will cost a copy.", listing)
    return f"mlirlab's pass captured {len(cases)} loops by your rule, and no move makes a race."


@exercise("03-may-move", "The capture rule", 3)
def may_move() -> Implement:
    code = """
        def may_move(taken, written):
            return taken.offsets == written.offsets"""
    return Implement(
        """
        Write the rule that the capture pass asks about each `tensor.extract_slice` of a destination: may it
        move to the block argument? `taken` is that slice, and `written` is the slice of the thread's insert.
        Each has the lists `offsets`, `sizes` and `strides`, of numbers and values. A thread's own slice must
        move, and no move may make a race.""",
        fill(code),
        "may_move",
        _capture_with,
        hints=[
            "Two slices can start at the same element, and still hold different ones.",
            "A longer slice reaches into the next thread's part. So does one with another stride.",
        ],
    )


def _slices_within(random: Random) -> Iterator[tuple[tuple[int, int, int], tuple[int, int, int], int, int]]:
    """What thread 0 takes and what it writes, the step to the next thread, and how many there are."""
    number, width = random.randint(2, 3), random.randint(3, 4)
    for step, stride in (width, 1), (1, number):
        own = (0, width, stride)
        inside = [own, (stride, width - 1, stride), (0, 2, 2 * stride), (stride, 1, random.randint(2, 5))]
        beyond = [(0, width, stride + 1), (1, 2, 1), (0, 2, 1), (stride, width, stride), (0, width + 1, 1)]
        for taken in inside + beyond:
            yield taken, own, step, number


def _elements(offset: int, size: int, stride: int) -> set[int]:
    return {offset + stride * n for n in range(size)}


def _capture_parts_with(decide: Decider) -> str:
    random, asked = trial_random(), 0
    cases = [case for _ in range(2) for case in _slices_within(random)]
    for taken, own, step, number in in_trial_order(cases):
        thread = random.randrange(number - 1)
        slices = [(offset + thread * step, size, stride) for offset, size, stride in (taken, own)]
        read, written = (_elements(*each) for each in slices)
        by_others = {at + other * step for at in _elements(*own) for other in range(number)} - written
        if not (read <= written or read & by_others):
            continue  # nobody writes the rest, so either answer is right
        moves = decide(*(Slice([offset], [size], [stride]) for offset, size, stride in slices))
        asked += 1
        if moves == (read <= written):
            continue
        sizes = {"threads": number, "step": step, "width": own[1], "size": taken[1], "last": taken[1] - 1}
        program = fill(
            _TRIAL.replace("i + 1)", f"i + {taken[0]})"),
            taken=f"[%next] [{taken[1]}] [{taken[2]}]",
            written=f"[%start] [{own[1]}] [{own[2]}]",
            elements=", ".join(["%y"] * own[1]),
            **sizes,
        )
        facts = f"Thread {thread} takes the elements {sorted(read)}, and writes {sorted(written)}."
        listing = ShownProgram("The loop", mlirlab.parse(program))
        if moves:
            raise Wrong(
                f"{facts} Your rule moves the slice, but others write {sorted(read & by_others)}.", listing
            )
        raise Wrong(
            f"{facts} Your rule leaves that slice behind, although no other thread writes it.", listing
        )
    return f"Your rule is right about all {asked} slices."


@exercise("03-own-elements", "A better capture rule", 3)
def own_elements() -> Implement:
    code = """
        def may_move(taken, written):
            return taken == written"""
    return Implement(
        """
        mlirlab's rule moves only the very slice that a thread writes back. But any part of that slice is just
        as safe. Write the better rule. `taken` is the slice that one thread takes, and `written` is the slice
        of its insert. Each has the lists `offsets`, `sizes` and `strides`, with one number in each. Return
        whether the thread writes every element that it takes.""",
        fill(code),
        "may_move",
        _capture_parts_with,
        hints=[
            "To start and end inside the written slice is not enough, if that slice has a stride.",
            "A slice's elements are `offset + n * stride`, for each `n` below its size. Compare two sets.",
        ],
    )
