"""Where MLIR 22 silently makes a wrong program, we make the same one, and say why it is wrong."""

import pytest

import mlirlab
from support.chains import generic, script, transform
from support.tiling import ask, square, wiring

ADD = "%s = arith.addf %e0, %e1 : f32 linalg.yield %s : f32"
FILL = "%p = linalg.fill {first} ins(%zero : f32) outs(%C : !m) -> !m"
FIND = [
    transform([f"%{mark}"], f"structured.match attributes {{{mark}}} in %root") for mark in ("first", "last")
]
INTO = transform(["%fused", "%new"], "structured.fuse_into_containing_op %first into %loop", 2)


def last(maps, iterators="pp", source="%A", out="%C"):
    return "%r = " + generic([source], [out], maps, iterators, ADD, "!m", "last")


def tile(how):
    return transform(["%tiled", "%loop"], "structured." + how.replace(" ", " %last ", 1))


def threads(init, body):
    """Two threads, each of which inserts `%s` into every other row."""
    return (
        f"%r = scf.forall (%i) in (2) shared_outs(%o = {init}) -> !m {{ {body} scf.forall.in_parallel {{ "
        "tensor.parallel_insert_slice %s into %o[%i, 0] [3, 6] [2, 1] : tensor<3x6xf32> into !m } } {last}"
    )


TWO = "%q, %p = " + generic(
    ["%A"], ["%B", "%C"], ["i, j"] * 3, "pp", ADD.replace("%s : f32", "%s, %e2 : f32, f32"), "!m", "first"
)
CASES = {
    "an output does not depend on it": (
        [last(["i, j", "i, 0"])],
        [tile("tile_using_forall tile_sizes [0, 2]")],
    ),
    "may not be all of the tensor": (
        [FILL, last(["i, j", "i, i"], "pr", out="%p")],
        [tile("fuse tile_sizes [2]")],
    ),
    "as if it were the first": ([last(["i floordiv 2, j", "i, j"])], [tile("tile_using_for tile_sizes [3]")]),
    "ignores the strides": (
        [
            "%p = " + generic(["%A"], ["%C"], ["i, j"] * 2, "pp", ADD, "!m", "first"),
            threads("%B", "%s = tensor.extract_slice %p[%i, 0] [3, 6] [2, 1] : !m to tensor<3x6xf32>"),
        ],
        [INTO.replace("%loop", "%last")],
    ),
    "reads the shared output too": (
        [
            FILL,
            "%r = scf.forall (%i) in (1) shared_outs(%o = %p) -> !m {",
            "%x = tensor.extract %o[%c0, %c0] : !m",
            "%s = tensor.extract_slice %o[0, 0] [6, 6] [1, 1] : !m to !m",
            "%t = tensor.insert %x into %s[%i, %i] : !m",
            "scf.forall.in_parallel {",
            "tensor.parallel_insert_slice %t into %o[0, 0] [6, 6] [1, 1] : !m into !m }",
            "} {last}",
        ],
        [INTO.replace("%loop", "%last")],
    ),
    "touches memory": (
        [
            "%m = memref.alloc() : memref<6x6xf32>",
            "linalg.fill ins(%zero : f32) outs(%m : memref<6x6xf32>)",
            "%c1 = arith.constant 1 : index  %c2 = arith.constant 2 : index  %one = arith.constant 1.0 : f32",
            "%p = memref.load %m[%c0, %c0] {first} : memref<6x6xf32>",
            "%r = scf.for %i = %c0 to %c2 step %c1 iter_args(%t = %C) -> !m {",
            "%u = tensor.insert %p into %t[%i, %i] : !m",
            "memref.store %one, %m[%c0, %c0] : memref<6x6xf32>  scf.yield %u : !m } {last}",
        ],
        [INTO.replace("%loop", "%last")],
    ),
    "first destination": (
        [TWO, last(["i, j"] * 2, out="%p")],
        [tile("tile_using_forall tile_sizes [2]"), INTO],
    ),
    "though other iterations write there": (
        [
            "%p = " + generic(["%A"], ["%C"], ["i, j"] * 2, "pp", ADD, "!m", "first"),
            last(["j, i", "i, j"], source="%p"),
        ],
        [tile("tile_using_for tile_sizes [2]"), INTO],
    ),
}


def both(lines, transforms, tool):
    text = f"{square(*lines)}\n{script(*FIND, *transforms)}"
    module, theirs = mlirlab.parse(text), ask(tool("mlir-opt-22"), text, "--transform-interpreter")
    assert (theirs.returncode, theirs.stderr) == (0, "")
    return module, mlirlab.apply_script(module), mlirlab.parse(theirs.stdout)


@pytest.mark.parametrize("message", CASES)
def test_a_silent_miscompile_of_mlir_gets_a_warning(message, tool):
    module, ours, theirs = both(*CASES[message], tool)
    assert any(message in warning.message for warning in ours.warnings)
    assert [op for op in wiring(ours.module) if op[1]] == [op for op in wiring(theirs) if op[1]]
    assert not mlirlab.check(module, theirs).ok
    assert not mlirlab.check(module, ours.module).ok


def test_a_dimension_with_a_constant_index_is_taken_whole(tool):
    module, ours, theirs = both(
        [FILL, last(["i, j", "i, 0"], "pr", out="%p")], [tile("fuse tile_sizes [2]")], tool
    )
    assert not ours.warnings
    assert mlirlab.check(module, ours.module).ok
    assert mlirlab.check(module, theirs).ok
