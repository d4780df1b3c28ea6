"""Exercises for "Writing a pass"."""

from collections.abc import Callable
from random import Random

from mlirlab.classroom.exercises.exercise import exercise, fill
from mlirlab.classroom.exercises.passes import WritePass
from mlirlab.ir import Module, Op
from mlirlab.queries import constant_value, effects, may_trap
from mlirlab.tools.check_pass.trial import Goal
from mlirlab.tools.random_programs.buffers import buffer_program
from mlirlab.transforms.greedy import label


def none_left(is_left: Callable[[Op], object], complaint: str) -> Goal:
    """The goal that no op of some kind is left. The `complaint` has `{}` for the op."""

    def goal(_: Module, after: Module) -> str | None:
        left = next((op for op in after.walk() if op.parent and is_left(op)), None)
        return complaint.format(label(left)) if left else None

    return goal


def with_op(*words: str) -> Callable[[Random], str]:
    """Small programs on numbers and buffers, whose text has all of these words."""

    def draw(rng: Random) -> str:
        while True:
            text = buffer_program(rng.randrange(10**9), size=rng.choice([1, 2, 2, 3]))
            if all(word in text for word in words):
                return text

    return draw


def times(factor: int) -> str:
    return f"""func.func @main(%a: memref<4xi32>, %x: i32) {{
      %c0 = arith.constant 0 : index
      %k = arith.constant {factor} : i32
      %y = arith.muli %x, %k : i32
      memref.store %y, %a[%c0] : memref<4xi32>
      return
    }}"""


def in_a_loop(body: str, count: str = "%c4") -> str:
    """A loop in which `body` computes %v, which is stored."""
    return f"""!m = memref<4xi32>
    func.func @main(%a: !m, %b: !m, %x: i32, %y: i32, %n: index) {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      scf.for %i = %c0 to {count} step %c1 {{
        {body}
        memref.store %v, %a[%i] : !m
      }}
      return
    }}"""


@exercise("14-power-of-two", "A shift for a multiplication", 1)
def power_of_two() -> WritePass:
    code = '''
        import mlirlab
        from mlirlab.queries import constant_value


        @mlirlab.pattern("arith.muli")
        def shift(op, rewriter):
            """To multiply by a power of two is to shift to the left."""
            x, factor = op.operands
            number = constant_value(factor)
            if number is not None and number > 1 and number % 2 == 0:
                places = rewriter.constant(number.bit_length() - 1, x.type)
                rewriter.replace_op(op, rewriter.create("arith.shli", lhs=x, rhs=places))'''

    def is_left(op: Op) -> bool:
        return op.name == "arith.muli" and constant_value(op.operands[1]) in (2, 4, 8, 16, 1024)

    return WritePass(
        "This pattern turns `x * 8` into `x << 3`, which is cheaper. But it also applies where it should "
        "not. Check it as it is, look at the program that it breaks, and fix it. Every multiplication by 2, "
        "4, 8 and so on must still become a shift.",
        fill(code),
        "shift",
        none_left(is_left, "{} still multiplies by a power of two."),
        examples=[times(factor) for factor in (8, 6, 1024, 24, 2, 0, -4, 3)],
        programs=with_op("muli"),
        hints=[
            "Is every even number a power of two?",
            "A power of two has one bit set: `number.bit_count()`.",
        ],
    )


@exercise("14-make-it-stop", "A pattern that never stops", 1)
def make_it_stop() -> WritePass:
    code = '''
        import mlirlab
        from mlirlab.queries import constant_value


        @mlirlab.pattern("arith.addi", "arith.muli")
        def constant_last(op, rewriter):
            """With the constant on the right, other patterns need look at only one side."""
            left, right = op.operands
            if constant_value(left) is not None:
                rewriter.set_operand(op, 0, right)
                rewriter.set_operand(op, 1, left)'''

    def is_left(op: Op) -> bool:
        known = [constant_value(operand) is not None for operand in op.operands]
        return op.name in ("arith.addi", "arith.muli") and known == [True, False]

    swapped = times(3).replace("%x, %k", "%k, %x")
    return WritePass(
        "This pattern turns `3 * x` into `x * 3`. On some programs it goes on for ever. Make it stop, and "
        "keep it useful: no `arith.addi` or `arith.muli` may be left with its only constant on the left.",
        fill(code),
        "constant_last",
        none_left(is_left, "{} still has its constant on the left."),
        examples=[
            swapped,
            times(3).replace("%y = arith.muli %x,", "%j = arith.constant 2 : i32\n%y = arith.addi %j,"),
            times(0).replace("muli %x, %k", "addi %k, %x"),
            times(0).replace("%y = arith.muli %x,", "%j = arith.constant 2 : i32\n%y = arith.addi %j,"),
        ],
        programs=with_op("arith.addi"),
        hints=[
            "What does the pattern make of `2 + 3`? And of the result?",
            "Swap only if that makes progress.",
        ],
    )


def is_invariant(op: Op) -> bool:
    loop = op.parent
    if not loop or loop.name != "scf.for":
        return False
    return not any(loop.contains(value.owner) for value in op.operands)


HOIST = '''
    import mlirlab
    from mlirlab.queries import effects, loop_of, may_trap


    @mlirlab.pattern($names)
    def hoist(op, rewriter):
        """An op that does the same in each iteration can run once, before the loop."""
        loop = op.parent
        if loop.name != "scf.for":
            return$conditions
        rewriter.move_before(op, loop)'''
_OPERANDS = """
    if any(loop.contains(value.owner) for value in op.operands):
        return"""
_CANNOT_FAIL = """
    if may_trap(op):  # such as a load that may be out of bounds; the next task shows why
        return"""
_ARITHMETIC = ("arith.addi", "arith.muli")
_STILL_INSIDE = "{} is still in its loop, although it could safely run before it."
_SQUARE = "%s = arith.addi %x, %y : i32\n%v = arith.muli %s, %s : i32"
_ELEMENT = "%e = memref.load %b[%i] : !m\n%v = arith.addi %e, %x : i32"


def _names(*names: str) -> str:
    return ", ".join(f'"{name}"' for name in names)


@exercise("14-hoist-arithmetic", "Hoisting: dominance", 1)
def hoist_arithmetic() -> WritePass:
    return WritePass(
        "This pass moves every addition and multiplication out of its loop. Make it move only those that "
        "it may, and all of those. `value.owner` is the op that defines a value, and `a.contains(b)` says "
        "whether the op `b` is `a` or is inside it.",
        fill(HOIST, names=_names(*_ARITHMETIC), conditions=""),
        "hoist",
        none_left(lambda op: op.name in _ARITHMETIC and is_invariant(op), _STILL_INSIDE),
        examples=[
            in_a_loop(_SQUARE),
            in_a_loop(_ELEMENT),
            in_a_loop("%j = arith.addi %i, %c1 : index\n%v = arith.index_cast %j : index to i32"),
        ],
        programs=with_op("scf.for", "arith.addi"),
        hints=[
            "Look at each of `op.operands`. Where is it defined?",
            "The loop's counter is an argument of its body, and its `owner` is the loop itself.",
        ],
    )


def _sum_of(cell: str, write: str = "", count: str = "%c4") -> str:
    """A loop that adds up one cell, and may do something else too."""
    return f"""!m = memref<4xi32>
    func.func @main(%a: !m, %x: i32, %p: i1, %n: index) -> i32 {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c4 = arith.constant 4 : index
      %total = scf.for %i = %c0 to {count} step %c1 iter_args(%sum = %x) -> i32 {{
        %v = memref.load %a[{cell}] : !m
        %more = arith.addi %sum, %v : i32
        {write}
        scf.yield %more : i32
      }}
      return %total : i32
    }}"""


def _is_safe(op: Op) -> bool:
    assert op.parent
    return not may_trap(op) and not (effects(op) and "write" in effects(op.parent))


@exercise("14-hoist-loads", "Hoisting: memory", 2)
def hoist_loads() -> WritePass:
    names, store = (*_ARITHMETIC, "memref.load"), "memref.store %more, %a[%c0] : !m"

    return WritePass(
        "Now the pass moves loads too, and breaks programs. Fix it. Each load that it moves now must still "
        "leave a loop that writes no memory. `effects(op)` is the set of what an op, with all inside it, "
        'may do to memory, such as `{"read", "write"}`.',
        fill(HOIST, names=_names(*names), conditions=_OPERANDS + _CANNOT_FAIL),
        "hoist",
        none_left(lambda op: op.name in names and is_invariant(op) and _is_safe(op), _STILL_INSIDE),
        examples=[
            _sum_of("%c0"),
            _sum_of("%c0", store),
            _sum_of("%c4", count="%c0"),
            _sum_of("%c0", f"scf.if %p {{\n{store}\n}}"),
            _sum_of("%c0", "linalg.fill ins(%more : i32) outs(%a : !m)"),
            _sum_of("%c0", "%w = memref.subview %a[0] [4] [1] : !m to !m\n" + store.replace("%a", "%w")),
            in_a_loop(_SQUARE),
        ],
        programs=with_op("scf.for", "memref.load"),
        hints=[
            "A load does the same in each iteration only if nothing changes the memory in between.",
            'Ask whether `"write"` is in `effects(loop)`. An addition reads no memory, and need not care.',
        ],
    )


@exercise("14-hoist-divisions", "Hoisting: a loop that never runs", 2)
def hoist_divisions() -> WritePass:
    names, divide = (*_ARITHMETIC, "arith.divsi"), "%v = arith.divsi %x, %y : i32"

    def is_left(op: Op) -> bool:
        if op.name not in names or not is_invariant(op):
            return False
        assert op.parent
        lower, upper = map(constant_value, op.parent.operands[:2])
        return not may_trap(op) or (lower is not None and upper is not None and lower < upper)

    def by_constant(divisor: int) -> str:
        constant = f"%k = arith.constant {divisor} : i32\n      scf.for"
        return in_a_loop(divide.replace("%y", "%k"), "%n").replace("scf.for", constant)

    return WritePass(
        "A division touches no memory, and yet this pass breaks programs. Fix it. A division must still "
        "leave its loop if it cannot trap, or if the loop is known to run. `may_trap(op)` answers the first "
        "question. `loop_of(loop).trip_counts()` answers the second: it is `[4]` for a loop that runs four "
        "times, and `[None]` if that is not known.",
        fill(HOIST, names=_names(*names), conditions=_OPERANDS),
        "hoist",
        none_left(is_left, _STILL_INSIDE),
        examples=[
            in_a_loop(divide),
            in_a_loop(divide, "%n"),
            in_a_loop(divide, "%c0"),
            *map(by_constant, [2, 0, -1]),
            in_a_loop(_SQUARE, "%n"),
        ],
        programs=with_op("scf.for", "arith.divsi"),
        hints=[
            "What does the program do if `%n` and `%y` are both 0? And after your pass?",
            "A trip count of `0` is as bad as one of `None`.",
        ],
    )


@exercise("14-lower-for", "Lower a loop to blocks", 3)
def lower_for() -> WritePass:
    code = '''
        import mlirlab


        @mlirlab.pattern("scf.for")
        def lower(op, rewriter):
            """A loop becomes blocks and branches."""
            if op.parent.name != "func.func":
                return  # the body of another scf op must stay one block
            start, stop, step, *inits = op.operands
            before, body, end = op.block, op.body, op.body.terminator
            after = rewriter.split_block(before, op)
            rewriter.inline_region_before(op.regions[0], after)

            header = rewriter.create_block(body, [argument.type for argument in body.arguments])
            counter, *carried = header.arguments
            more = rewriter.create("arith.cmpi", attrs={"predicate": "slt"}, lhs=counter, rhs=stop)
            rewriter.create(
                "cf.cond_br", condition=more, trueDestOperands=header.arguments, successors=[body, after]
            )

            rewriter.set_insertion_point_to_end(before)
            rewriter.create("cf.br", destOperands=[start, *inits], successors=[header])

            rewriter.set_insertion_point(end)
            following = rewriter.create("arith.addi", lhs=counter, rhs=rewriter.constant(1, counter.type))
            rewriter.create("cf.br", destOperands=[following, *carried], successors=[header])
            rewriter.erase_op(end)
            rewriter.replace_op(op, carried)'''

    def is_left(op: Op) -> bool:
        return op.name == "scf.for" and op.parent is not None and op.parent.name == "func.func"

    counting = in_a_loop("%v = arith.index_cast %i : index to i32")
    return WritePass(
        "This pass lowers `scf.for` to a header block that tests the counter, the body, and a block behind "
        "them. It has two bugs, both in the branch that leads from the body back to the header. Fix them. "
        "`end` is the `scf.yield`, so its operands are what an iteration yields. No "
        "`scf.for` may be left directly in a function.",
        fill(code),
        "lower",
        none_left(is_left, "{} has not been lowered."),
        examples=[
            counting,
            _sum_of("%i"),
            counting.replace("step %c1", "step %c4"),
            _sum_of("%i", count="%n"),
        ],
        programs=with_op("scf.for"),
        hints=[
            "The next iteration must get what this one yields. Those values are `end.operands`.",
            "Not every loop counts in steps of 1.",
        ],
    )
