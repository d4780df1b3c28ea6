"""Exercises for "Fix a bug that MLIR 22 still has"."""

from collections.abc import Callable
from random import Random

import mlirlab
from mlirlab.analysis.bufferization.decisions import Rule
from mlirlab.analysis.bufferization.order import overwritten_definition
from mlirlab.analysis.bufferization.rules import ANOTHER_BLOCK, RULES
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.classroom.exercises.catalog.changes import more_costly, on_buffers, only_a_pattern
from mlirlab.classroom.exercises.catalog.privatization import bufferized
from mlirlab.classroom.exercises.check_lines import WriteTest
from mlirlab.classroom.exercises.exercise import exercise, fill
from mlirlab.classroom.exercises.passes import WritePass
from mlirlab.ir import Block, Module, Op, Use
from mlirlab.queries import dominates
from mlirlab.transforms.rewriting import Pass, run_pass

# A write in a later block


def with_rule(is_harmless: Callable[[Op, Block], object]) -> Pass:
    """Bufferization in which `is_harmless` judges each write against a read of a block argument."""

    def applies(state: OneShotAnalysisState, read: Use, write: Use) -> bool:
        if overwritten_definition(state, read, write):
            return False
        arguments = [value for value in state.definitions(read.value) if not value.producer]
        return all(is_harmless(write.op, argument.block) for argument in arguments)

    sentence = "the read expects contents made by this write, or after it"
    rules = [rule for rule in RULES if rule is not ANOTHER_BLOCK and rule.name != "write precedes definition"]
    rules.append(Rule("your rule", sentence, applies))
    layout = "identity-layout-map"
    return lambda module: mlirlab.bufferize(module, rules=rules, function_boundary_type_conversion=layout)


def _blocks(*lines: str) -> str:
    """The lines define the tensor %new and the number %old."""
    body = "\n".join(lines)
    return f"""!t = tensor<4xf32>
func.func @main(%row: !t, %x: f32, %p: i1) -> (!t, f32) {{
  %c1 = arith.constant 1 : index
{body}
  return %new, %old : !t, f32
}}"""


def _fill(name: str, tensor: str) -> str:
    return f"  {name} = linalg.fill ins(%x : f32) outs({tensor} : !t) -> !t"


def _read(name: str, tensor: str) -> str:
    return f"  {name} = tensor.extract {tensor}[%c1] : !t"


LATER_BLOCK = _blocks("  cf.br ^update", "^update:", _fill("%new", "%row"), _read("%old", "%row"))
_HANDED_ON = _blocks(_fill("%w", "%row"), "  cf.br ^use(%w : !t)", "^use(%new: !t):", _read("%old", "%new"))
_WRITE_BELOW = _blocks(
    *("  cf.br ^update", "^use(%new: !t):", _read("%old", "%new"), "  cf.br ^end"),
    *("^update:", _fill("%w", "%row"), "  cf.br ^use(%w : !t)", "^end:"),
)
_TWO_AWAY = _blocks(
    *("  cf.br ^one(%row : !t)", "^one(%t: !t):", "  cf.br ^two", "^two:", "  cf.br ^three", "^three:"),
    *(_fill("%new", "%t"), _read("%old", "%t")),
)


def _block_program(rng: Random) -> str:
    """Writes and reads of any tensor so far, with jumps and forks between them."""
    tensors, lines, total = ["%row"], [], "%x"
    for n in range(rng.randint(3, 6)):
        tensor, kind = (
            rng.choice(tensors[-2:]),
            rng.choice(["write", "write", "read", "jump", "hand on", "fork"]),
        )
        if kind == "write":
            lines.append(
                rng.choice(
                    [_fill(f"%t{n}", tensor), f"%t{n} = tensor.insert {total} into {tensor}[%c1] : !t"]
                )
            )
        elif kind == "read":
            lines += [_read(f"%e{n}", tensor), f"%s{n} = arith.addf {total}, %e{n} : f32"]
            total = f"%s{n}"
        elif kind == "jump":
            lines += [f"cf.br ^b{n}", f"^b{n}:"]
        elif kind == "hand on":
            lines += [f"cf.br ^b{n}({tensor} : !t)", f"^b{n}(%t{n}: !t):"]
        else:
            lines += [f"cf.cond_br %p, ^w{n}, ^b{n}({tensor} : !t)", f"^w{n}:", _fill(f"%w{n}", tensor)]
            lines += [f"cf.br ^b{n}(%w{n} : !t)", f"^b{n}(%t{n}: !t):"]
        tensors += [f"%t{n}"] * (kind not in ("read", "jump"))
    lines += [_read("%last", rng.choice(tensors)), f"%old = arith.addf {total}, %last : f32"]
    return _blocks(*lines).replace("return %new", f"return {tensors[-1]}")


@exercise("16-later-block", "Fix the rule", 3)
def later_block() -> WritePass:
    code = '''
        from mlirlab.queries import dominates


        def is_harmless(write, block):
            """Something reads an argument of `block`. Is the op `write` sure not to destroy it first?"""
            # MLIR 22: a write that is not inside the block is taken to come before it.
            return not any(op.block is block for op in write.ancestors())'''

    def no_needless_copy(before: Module, after: Module) -> str | None:
        least = run_pass(with_rule(lambda write, block: not dominates(block, write)), before).module
        return more_costly(after, least, "a right rule leaves only")

    return WritePass(
        "This is the rule at fault, as a function. Bufferization calls it whenever a write and a read of a "
        "block argument might share a buffer, and copies if it returns `False`. Fix it. It must not cause "
        "needless copies: a write that can run before the block has ever been entered is still "
        "harmless. `dominates(a, b)` takes ops and blocks.",
        fill(code),
        "is_harmless",
        no_needless_copy,
        examples=[LATER_BLOCK, _HANDED_ON, _WRITE_BELOW, _TWO_AWAY],
        programs=_block_program,
        as_pass=with_rule,
        hints=[
            "The read is dominated by the block. What do you know of a write that lies between the two?",
            "If the block does not dominate the write, no path leads from the block through the write to the "
            "read without entering the block again, which gives the argument a new value.",
        ],
    )


@exercise("16-test-later-block", "Write its test", 2)
def later_block_test() -> WriteTest:
    def fixed(layout: str = "identity-layout-map") -> Pass:
        return lambda module: mlirlab.bufferize(module, function_boundary_type_conversion=layout)

    def changed(old: str, new: str) -> Pass:
        def change(module: Module) -> Module:
            text = str(run_pass(fixed(), module).module)
            fresh = next(line.split()[0] for line in text.splitlines() if "memref.alloc" in line)
            return mlirlab.parse(text.replace(old.format(fresh), new.format(fresh)))

        return change

    return WriteTest(
        "Write the FileCheck test for your fix. It must say that the fill writes a new buffer, and "
        "that the load reads the function's argument. It may not depend on names or layouts.",
        LATER_BLOCK,
        "// CHECK: linalg.fill\n// CHECK: memref.load",
        bufferized(22),
        fixed(),
        harmless=[("the argument gets another layout", fixed("fully-dynamic-layout-map"))],
        harmful=[
            (
                "a buffer is allocated, but the fill still writes the argument",
                changed("outs({}", "outs(%row"),
            ),
            ("the load reads the new buffer", changed("load %row", "load {}")),
        ],
        hints=[
            "Capture the argument in the line of `func.func`, and the new buffer where it is allocated.",
            "Then ask for one in `outs(...)`, and for the other after `memref.load`.",
        ],
    )


# A call that returns one tensor twice


def _two_results(second: str, written: int = 0) -> str:
    """The callee returns %a, and %b as `second` makes it. The caller adds to one of them."""
    kept, changed = ("%r#1", "%r#0") if written == 0 else ("%r#0", "%r#1")
    returned = "%b" if second else "%a"
    return f"""!t = tensor<4xf32>
func.func private @start(%x: f32, %p: i1) -> (!t, !t) {{
  %empty = tensor.empty() : !t
  %a = linalg.fill ins(%x : f32) outs(%empty : !t) -> !t
  {second}
  return %a, {returned} : !t, !t
}}
func.func @main(%x: f32, %g: !t, %p: i1) -> (!t, !t) {{
  %r:2 = call @start(%x, %p) : (f32, i1) -> (!t, !t)
  %moved = linalg.add ins({changed}, %g : !t, !t) outs({changed} : !t) -> !t
  return %moved, {kept} : !t, !t
}}"""


_THREE_RESULTS = """!t = tensor<4xf32>
func.func private @start(%x: f32) -> (!t, !t, !t) {
  %empty = tensor.empty() : !t
  %a = linalg.fill ins(%x : f32) outs(%empty : !t) -> !t
  %e = tensor.empty() : !t
  %b = linalg.add ins(%a, %a : !t, !t) outs(%e : !t) -> !t
  return %a, %b, %a : !t, !t, !t
}
func.func @main(%x: f32) -> (!t, !t) {
  %r:3 = call @start(%x) : (f32) -> (!t, !t, !t)
  %moved = linalg.add ins(%r#0, %r#1 : !t, !t) outs(%r#0 : !t) -> !t
  return %moved, %r#2 : !t, !t
}"""
_ANOTHER = "%e = tensor.empty() : !t\n%c = linalg.fill ins(%x : f32) outs(%e : !t) -> !t"
_SECONDS = [
    "",
    _ANOTHER.replace("%c", "%b"),
    "%d = tensor.cast %a : !t to tensor<?xf32>\n%b = tensor.cast %d : tensor<?xf32> to !t",
    f"{_ANOTHER}\n%b = arith.select %p, %a, %c : !t",
    "%b = linalg.add ins(%a, %a : !t, !t) outs(%a : !t) -> !t",
    f"{_ANOTHER}\n%b = scf.if %p -> !t {{\nscf.yield %c : !t\n}} else {{\nscf.yield %a : !t\n}}",
]
"""Ways to make the second result, of which some may be the first's buffer."""


def _copies_only_twins(before: Module, after: Module) -> str | None:
    """A function may get one more copy for each result that may be the buffer of an earlier one."""
    sets = mlirlab.analyze(before, 22).alias_sets()
    twins = 0
    for op in before.walk():
        if op.name == "func.return":
            twins += sum(max(0, sum(value in each for value in op.operands) - 1) for each in sets)
    ours, theirs = (
        sum(op.name == "memref.copy" for op in bufferized(22)(it).walk()) for it in (after, before)
    )
    if ours > theirs + twins:
        return "Your pass adds a copy, although no two results of a function can be the same buffer here."
    return None


@exercise("16-twin-results", "Your own bug: one tensor, returned twice", 3)
def twin_results() -> WritePass:
    code = '''
        import mlirlab


        @mlirlab.pattern("func.return")
        def separate_results(op, rewriter):
            """Say here what your pass does, and why that is enough."""'''

    def random_program(rng: Random) -> str:
        return _two_results(rng.choice(_SECONDS), rng.randrange(2))

    return WritePass(
        "Check this pass as it is: it does nothing, so you see MLIR 22's bug, shrunk. Then write a pass that "
        "runs before MLIR 22's bufferization, and makes these programs right. It may add a copy only where "
        "two results of a function may be the same buffer. `mlirlab.analyze(module, 22).alias_sets()` lists "
        "the values that may share one, and the module is the last of `op.ancestors()`. You make a copy "
        "with `bufferization.alloc_tensor`, as in lesson 15.",
        fill(code),
        "separate_results",
        _copies_only_twins,
        examples=[*map(_two_results, _SECONDS), _THREE_RESULTS],
        programs=random_program,
        then=on_buffers(22),
        as_pass=only_a_pattern,
        hints=[
            "The caller takes the two results to be two buffers. You can make that true in the callee.",
            "Give a result a `bufferization.alloc_tensor` with `copy=` if an earlier result is in its alias "
            "set. Two different values can be in one set.",
        ],
    )
