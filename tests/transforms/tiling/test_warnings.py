"""Where MLIR 22 silently makes a wrong program, release 22 does too, and warns. The default does not."""

import pytest

import mlirlab
from mlirlab.releases import SWITCHES
from mlirlab.tools.random_programs.chains import generic, script, transform
from support.tiling import answer, ask, square, wiring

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
    return module, mlirlab.apply_script(module, 22), mlirlab.parse(theirs.stdout)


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


FIXED_BY = {
    "an output does not depend on it": "refuse_racing_tiles",
    "may not be all of the tensor": "fuse_only_covered",
    "as if it were the first": "respect_tile_offsets",
    "ignores the strides": "respect_strides",
    "reads the shared output too": "respect_shared_readers",
    "touches memory": "respect_effects",
    "first destination": "start_from_own_destination",
    "though other iterations write there": "slice_own_tiles_only",
}
UNPACK = [
    "%packed = tensor.expand_shape %A [[0, 1], [2]] output_shape [3, 2, 6] : !m into tensor<3x2x6xf32>",
    "%p = linalg.unpack %packed inner_dims_pos = [0] inner_tiles = [6] into %flat {first}",
    "  : tensor<3x2x6xf32> -> tensor<18x2xf32>",
    "%r = scf.forall (%i) in (2) shared_outs(%o = %C) -> !m {",
    "%s = tensor.extract_slice %p[%i, 0] [6, 2] [1, 1] : tensor<18x2xf32> to tensor<6x2xf32>",
    "%at = affine.apply affine_map<(i) -> (i * 2)>(%i)",
    "scf.forall.in_parallel {",
    "tensor.parallel_insert_slice %s into %o[0, %at] [6, 2] [1, 1] : tensor<6x2xf32> into !m } } {last}",
]
EVERY_OTHER = [
    "%e = tensor.empty() : tensor<3x6xf32>",
    "%half = "
    + generic(["%A"], ["%e"], ["i * 2, j", "i, j"], "pp", "linalg.yield %e0 : f32", "?", "last")
    .replace("%A : ?", "%A : !m")
    .replace("?", "tensor<3x6xf32>"),
    "%r = tensor.insert_slice %half into %C[0, 0] [3, 6] [1, 1] : tensor<3x6xf32> into !m",
]
FAULTS = [(switch, *CASES[message]) for message, switch in FIXED_BY.items()] + [
    (
        "fuse_outside_reductions",
        [FILL, "%r = linalg.matmul {last} ins(%A, %B : !m, !m) outs(%p : !m) -> !m"],
        [tile("fuse tile_sizes [0, 0, 4]")],
    ),
    (
        "respect_tile_offsets",
        ["%flat = tensor.empty() : tensor<18x2xf32>", *UNPACK],
        [INTO.replace("%loop", "%last")],
    ),
    ("clamp_empty_tiles", EVERY_OTHER, [tile("tile_using_forall num_threads [5]")]),
]


def outcome(module, rules):
    try:
        made = mlirlab.apply_script(module, rules).module
    except mlirlab.Error as error:
        return "refused" if error.line and "release=22" in error.message else str(error)
    return "right" if mlirlab.check(module, made, inputs=2).ok else "wrong"


@pytest.mark.parametrize(("switch", "lines", "transforms"), FAULTS, ids=[row[0] for row in FAULTS])
def test_one_switch_fixes_each_fault_and_no_other_does(switch, lines, transforms):
    module = mlirlab.parse(f"{square(*lines)}\n{script(*FIND, *transforms)}")
    fixed = "refused" if switch.startswith("refuse") else "right"
    assert outcome(module, None) == outcome(module, mlirlab.release(22).but(**{switch: True})) == fixed
    others = {name: name != switch for name in SWITCHES}
    assert outcome(module, 22) == outcome(module, mlirlab.release(22).but(**others)) == "wrong"


def test_a_producer_that_stays_outside_is_named_in_a_warning_a_step_and_the_evidence():
    module = mlirlab.parse(square(FILL, "%r = linalg.matmul ins(%A, %B : !m, !m) outs(%p : !m) -> !m"))
    result = mlirlab.fuse(module, "%r", [2, 2, 2])
    (warning,) = result.warnings
    assert warning.span.line == 5
    assert "is not fused, because it would run again" in warning.message
    assert "Leave linalg.fill (%p) outside the loop" in [step.title for step in result.steps]
    assert [op.parent.name for op in result.evidence.unfused] == ["func.func"]


def test_a_script_goes_on_with_a_producer_that_stayed_outside():
    lines, transforms = CASES["ignores the strides"]
    lines = [
        "%z = linalg.fill {zeros} ins(%zero : f32) outs(%C : !m) -> !m",
        lines[0].replace("%C", "%z"),
        lines[1],
    ]
    more = [
        transform(["%again", "%rows"], "structured.tile_using_for %fused tile_sizes [2]"),
        transform(["%zeros"], "structured.match attributes {zeros} in %root"),
        transform(["%fill", "%same"], "structured.fuse_into_containing_op %zeros into %new", 2),
    ]
    module = mlirlab.parse(f"{square(*lines)}\n{script(*FIND, *transforms, *more)}")
    result = mlirlab.apply_script(module)
    assert [warning.span.line for warning in result.warnings] == [6, 5]
    assert mlirlab.check(module, result.module).ok


@pytest.mark.parametrize(
    ("index", "size"), [("i floordiv 2", 2), ("i floordiv 4", 2), ("i mod 3", 3), ("i mod 4", 1)]
)
def test_tiles_that_keep_to_a_divisor_are_those_of_mlir(index, size):
    module = mlirlab.parse(square(last([f"{index}, j", "i, j"])))
    ours = mlirlab.tile(module, "%r", [size])
    assert not ours.warnings
    assert str(ours.module) == str(mlirlab.tile(module, "%r", [size], release=22).module)
    assert mlirlab.check(module, ours.module).ok


def test_a_reduction_in_one_thread_is_no_race():
    module = mlirlab.parse(square("%r = linalg.matmul ins(%A, %B : !m, !m) outs(%C : !m) -> !m"))
    result = mlirlab.tile_forall(module, "%r", [2, 0, 6])
    assert not result.warnings
    assert mlirlab.check(module, result.module).ok


@pytest.mark.parametrize("type", ["tensor<4096x4096xf32>", "tensor<?x?xf32>"])
def test_a_fill_is_fused_into_many_threads_or_an_unknown_number(type):
    lines = FILL, "%r = linalg.matmul ins(%A, %B : !m, !m) outs(%p : !m) -> !m"
    threads = mlirlab.tile_forall(mlirlab.parse(square(*lines, type=type)), "%r", [16, 16]).module
    result = mlirlab.fuse_into(threads, "%p")
    assert not result.warnings
    assert [op.name for op in result.evidence.fused] == ["linalg.fill"]


@pytest.mark.parametrize(("counted", "fused"), [("%C", 1), ("%A", 0)])
def test_threads_that_count_the_rows_of_another_tensor_may_miss_some(counted, fused):
    row = "[%i, 0] [1, 6] [1, 1] :"
    lines = [
        FILL,
        f"%n = tensor.dim {counted}, %c0 : !m",
        "%r = scf.forall (%i) in (%n) shared_outs(%o = %p) -> !m {",
        f"%s = tensor.extract_slice %o{row} !m to tensor<1x6xf32>",
        "scf.forall.in_parallel {",
        f"tensor.parallel_insert_slice %s into %o{row} tensor<1x6xf32> into !m }} }}",
    ]
    result = mlirlab.fuse_into(mlirlab.parse(square(*lines, type="tensor<?x6xf32>")), "%p")
    assert len(result.evidence.fused) == fused


def test_a_transpose_of_a_buffer_into_itself_keeps_its_order():
    op = generic(["%A"], ["%A"], ["j, i", "i, j"], "pp", ADD, "memref<6x6xf32>", "last").rpartition(" -> ")[0]
    module = mlirlab.parse(f"func.func @main(%A: memref<6x6xf32>) {{\n{op}\nreturn }}")
    assert mlirlab.check(module, mlirlab.tile(module, "linalg.generic", [2]).module).ok
    assert not mlirlab.check(module, mlirlab.tile(module, "linalg.generic", [0, 2], release=22).module).ok
    with pytest.raises(mlirlab.Error, match=r"2:1: .* while it writes others.*release=22"):
        mlirlab.tile(module, "linalg.generic", [0, 2])


@pytest.mark.parametrize("threads", [4, 6])
@pytest.mark.parametrize(
    "op",
    [
        "%r = linalg.pack %plain padding_value(%zero : f32) BLOCKS into %packed : !plain -> !packed",
        "%r = linalg.unpack %packed BLOCKS into %plain : !packed -> !plain",
    ],
)
def test_idle_threads_pack_and_unpack_nothing(op, threads, tool):
    result = op.rpartition(" ")[2]
    module = mlirlab.parse(f"""!plain = tensor<7xf32>  !packed = tensor<2x4xf32>
      func.func @main(%plain: !plain, %packed: !packed, %zero: f32) -> {result} {{
        {op.replace("BLOCKS", "inner_dims_pos = [0] inner_tiles = [4]")}
        return %r : {result}
      }}""")
    tiled = mlirlab.tile_forall(module, "%r", threads=[threads]).module
    assert mlirlab.check(module, answer(tool("mlir-opt-22"), tiled), inputs=2).ok
