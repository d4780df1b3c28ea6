"""The four tasks of "Write it yourself". Each answer is one function of the tiny compiler."""

from collections.abc import Callable
from functools import cache, partial
from random import Random
from typing import Any

from mlirlab.classroom.exercises.catalog.changes import more_costly
from mlirlab.classroom.exercises.exercise import exercise, fill
from mlirlab.classroom.exercises.passes import WritePass
from mlirlab.classroom.exercises.tiny import Reader, compiler
from mlirlab.ir import Error, Module
from mlirlab.parsing import parse
from mlirlab.tools.scenes import on_buffers
from mlirlab.transforms.rewriting import Pass

Names = dict[str, Any]
Use = Callable[[Names, Any, Any], Any]
"""It gets the compiler, the learner's function and a tiny program, and compiles that."""

tiny = cache(compiler)


def compiling(use: Use, function: Any) -> Pass:
    def your_compiler(module: Module) -> Module:
        names = tiny()
        return parse(
            names["to_mlir"](use(names, function, Reader(names).program(module))), "<what it prints>"
        )

    return your_compiler


def having(*kinds: str) -> Callable[[Module], bool]:
    """Whether the tiny compiler can read a program, and finds these ops in its function."""

    def suits(module: Module) -> bool:
        try:
            return [op.kind for op in Reader(tiny()).program(module).body] == [*kinds, "return"]
        except Error:
            return False

    return suits


def printed(arguments: str, *lines: str) -> str:
    """A function whose ops are written as `result kind operands`. A loop's body is all up to `end`."""
    names = tiny()
    types = dict.fromkeys("tuvwr", names["TENSOR"]) | dict.fromkeys("bds", names["BUFFER"])

    def value(name: str) -> Any:
        return None if name == "-" else names["Value"](name, types.get(name[0], names["NUMBER"]))

    bodies: list[list[Any]] = [[]]
    for line in lines:
        if line == "end":
            bodies.pop()
            continue
        head, _, inner = line.partition(" | ")
        result, kind, *operands = head.split()
        op = names["Op"](value(result), kind, list(map(value, operands)), list(map(value, inner.split())))
        bodies[-1].append(op)
        if inner:
            bodies.append(op.body)
    return str(names["to_mlir"](names["function"](list(map(value, arguments.split())), bodies[0])))


# Shared outputs


def _old_loop(first: str, second: str) -> str:
    reads = [f"x extract {first}", f"y extract {second}", "n add x y"]
    return printed("t u", "r forall | i", *reads, "- put t i n", "end", "- return r")


def _random_old_loop(rng: Random) -> str:
    return _old_loop(*(f"{rng.choice('ttu')} {rng.choice(['i', 'c0', 'c1', 'c3'])}" for _ in range(2)))


def _with_capture(names: Names, capture_loop: Any, program: Any) -> Any:
    loop, end = program.body
    return names["compile_program"](names["function"](program.arguments, [capture_loop(loop), end]), ["for"])


def _no_more_than_22(before: Module, after: Module) -> str | None:
    return more_costly(after, on_buffers(before, 22).module, "MLIR 22 leaves")


@exercise("13-capture", "Capture the shared output", 2)
def capture() -> WritePass:
    code = '''
        def capture_loop(loop):
            """Return the loop in the new form, with a shared output."""
            *work, put = loop.body
            destination, index, number = put.operands
            body = [*work, Op(None, "put", [destination, index, number])]
            return Op(loop.result, "forall", [], loop.arguments, body)'''
    return WritePass(
        "This function builds the old loop again, bug and all. Give the loop its destination as an operand, "
        'and one more argument, such as `Value("shared", TENSOR)`, for the `put` to write to. Your function '
        "runs before `compile_program`.",
        fill(code),
        "capture_loop",
        _no_more_than_22,
        examples=[_old_loop("t i", "t c0"), _old_loop("u c1", "t c3")],
        programs=_random_old_loop,
        as_pass=partial(compiling, _with_capture),
        suits=having("forall"),
        given=tiny,
        hints=[
            "Three things change: the loop's operands, its arguments, and the first operand of the `put`.",
            "The reads go on using the tensor from outside, because they want its old contents.",
        ],
    )


# Privatization


def _counting(*work: str) -> str:
    return printed("t u", "r forall t | i v", *work, "- put v i y", "end", "- return r")


def _random_threads(rng: Random) -> str:
    a, b = rng.choices(["c0", "c1"], k=2)
    if rng.random() < 0.3:
        return _counting(f"x extract u {a}", "y add x i")
    return _counting(f"x extract u {a}", "n add x i", f"w insert u {a} n", f"y extract w {b}")


def _with_conflicts(names: Names, is_conflict: Any, program: Any) -> Any:
    own = compiler()
    own["is_conflict"] = lambda read, write, ops, _: is_conflict(read, write, ops)
    return own["compile_program"](program, [])


@exercise("13-privatize", "Let the analysis know that threads repeat", 1)
def privatize() -> WritePass:
    code = '''
        def is_conflict(read, write, ops):
            """Can `write` destroy what `read` expects, if the two work on one buffer?"""
            source = definition(read.operands[0], ops)
            if write is source or comes_before(write, source, ops):
                return False
            for loop in ops:
                inside = walk(loop.body)
                from_outside = source is not loop and source not in inside
                if loop.kind == "for" and read in inside and write in inside and from_outside:
                    return True
            return read is not write and not comes_before(read, write, ops)'''
    in_a_loop = ["r for t c1 | i v", "x extract u c0", "n add x c1", "w insert u c0 n", "y extract w c0"]
    in_a_loop += ["v2 insert v i y", "- yield v2", "end", "- return r"]

    def suits(module: Module) -> bool:
        return having("forall")(module) or having("for")(module)

    return WritePass(
        "Here is `is_conflict` with MLIR 15's idea of which ops repeat. Fix it. The compiler must copy no "
        "more than MLIR 22 does, and must still get a `for` right.",
        fill(code),
        "is_conflict",
        _no_more_than_22,
        examples=[
            _counting("x extract u c0", "n add x c1", "w insert u c0 n", "y extract w c0"),
            printed("t u", *in_a_loop),
        ],
        programs=_random_threads,
        as_pass=partial(compiling, _with_conflicts),
        suits=suits,
        given=tiny,
        hints=["Which line says that the order of the text cannot be trusted?", "A `forall` repeats too."],
    )


# Tiling


def _total(destination: str, source: str) -> str:
    return printed("t w", f"r add_total {destination} {source}", "- return r")


def _tile_is_in_acc(_: Module, after: Module) -> str | None:
    part = next(op for op in after.walk() if op.name == "tensor.extract_slice")
    if part.operands[0].owner.name != "scf.for":
        return "The tile's destination must be a slice of `%acc`. Otherwise, on buffers, each tile is copied."
    return None


@exercise("13-rewire", "Move only the destination", 1)
def rewire() -> WritePass:
    code = '''
        def moves(op, tiled_op):
            """Should `op` use %acc in place of the destination? It is the slice or `tiled_op` itself."""
            return True'''
    return WritePass(
        "`tile` asks this function about each op of the loop's body. Make it answer so that the result is "
        "right, and the tile's destination is still a slice of `%acc`.",
        fill(code),
        "moves",
        _tile_is_in_acc,
        examples=[_total("t", "t"), _total("t", "w")],
        programs=lambda rng: _total(rng.choice("tw"), rng.choice("tw")),
        as_pass=partial(compiling, lambda names, moves, program: names["tile"](program, moves)),
        suits=having("add_total"),
        given=tiny,
        hints=["The destination of `tiled_op` is its first operand.", "Which op has that as its `result`?"],
    )


# Attributions


def _doubling(place: str, other: str) -> str:
    work = ["s copy b", "x extract d i", f"- insert s {place} x", f"y extract s {place}", f"n add y {other}"]
    return printed("d b", "- forall | i", *work, "- insert d i n", "end", "- return d")


def _with_launch(names: Names, to_launch: Any, program: Any) -> Any:
    loop, end = program.body
    return names["function"](program.arguments, [*to_launch(loop), end])


def _declares_its_buffer(_: Module, after: Module) -> str | None:
    names = {op.name for op in after.walk()}
    if "gpu.launch" not in names:
        return "The loop must become a launch."
    return (
        "The launch must declare its scratch buffer, and nothing may allocate one."
        if "memref.alloc" in names
        else None
    )


def _only_needs_scratch(module: Module) -> bool:
    """The copy comes first, and is written before it is read: an attribution starts with no contents."""
    if not having("forall")(module):
        return False
    copy, *work = Reader(tiny()).program(module).body[0].body
    uses = [op for op in work if copy.result in op.operands]
    return (
        copy.kind == "copy"
        and [op.kind for op in uses] == ["insert", "extract"]
        and uses[0].operands[1] == uses[1].operands[1]
    )


@exercise("13-attribution", "Let the launch declare its buffer", 2)
def attribution() -> WritePass:
    code = '''
        def to_launch(loop):
            """Return the ops that replace a parallel loop, whose first op makes a scratch buffer."""
            allocation, *work = loop.body
            return [allocation, Op(None, "launch", [], loop.arguments, work)]'''
    return WritePass(
        "This function turns a parallel loop into a launch. Each thread of the loop had a scratch buffer of "
        "its own. The function moves that in front of the launch, where all blocks share it. Let the launch "
        'declare the buffer instead, as one more argument, such as `Value("own", WORKGROUP)`. `with_value` '
        "gives an op another operand.",
        fill(code),
        "to_launch",
        _declares_its_buffer,
        examples=[_doubling("c0", "y")],
        programs=lambda rng: _doubling(rng.choice(["c0", "c1", "c3"]), rng.choice(["x", "y", "i"])),
        as_pass=partial(compiling, _with_launch),
        suits=_only_needs_scratch,
        given=tiny,
        hints=[
            "The launch's arguments become `[*loop.arguments, own]`.",
            "Each op of `work` must use `own` in place of `allocation.result`, and the allocation goes.",
        ],
    )
