"""Transform scripts mean the same to us and to real MLIR."""

import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.tools.random_programs.chains import script, transform
from support.tiling import MATMUL, answer, ask, square, wiring

TIDY = "--cse", "--canonicalize", "--cse", "--canonicalize"
CHAIN = square(
    "%c4 = arith.constant {size} 4 : index",
    "%z = linalg.fill ins(%zero : f32) outs(%C : !m) -> !m",
    "%mm = linalg.matmul ins(%A, %B : !m, !m) outs(%z : !m) -> !m",
    "%r = linalg.matmul ins(%mm, %B : !m, !m) outs(%A : !m) -> !m",
)
PACKING = """
func.func @main(%t: tensor<7x10xf32>, %p: tensor<3x4x2x4xf32>, %pad: f32)
    -> (tensor<3x4x2x4xf32>, tensor<7x10xf32>) {
  %packed = linalg.pack %t padding_value(%pad : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1]
      inner_tiles = [2, 4] into %p : tensor<7x10xf32> -> tensor<3x4x2x4xf32>
  %plain = linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [0, 1]
      inner_tiles = [2, 4] into %t : tensor<3x4x2x4xf32> -> tensor<7x10xf32>
  return %packed, %plain : tensor<3x4x2x4xf32>, tensor<7x10xf32>
}"""
WINOGRAD = """
func.func @main(%x: tensor<2x10x10x3xf32>, %t: tensor<6x6x2x2x2x3xf32>) -> tensor<6x6x2x2x2x3xf32> {
  %r = linalg.winograd_input_transform fmr(F_4_3) ins(%x : tensor<2x10x10x3xf32>)
      outs(%t : tensor<6x6x2x2x2x3xf32>) -> tensor<6x6x2x2x2x3xf32>
  return %r : tensor<6x6x2x2x2x3xf32>
}"""


def match(name, handle="%op"):
    return transform([handle], f'structured.match ops{{["{name}"]}} in %root')


def tiling(text, loops, operands=1):
    return transform(["%tiled", *(f"%loop{n}" for n in range(loops))], f"structured.{text}", operands)


SPLIT = [
    match("linalg.matmul", "%both"),
    transform(["%first", "%op"], "split_handle %both"),
    transform(["%size"], "structured.match attributes {size} in %root"),
]
SCRIPTS = {
    "for": (CHAIN, *SPLIT, tiling("tile_using_for %op tile_sizes [4, 0, 5] interchange = [2, 1, 0]", 2)),
    "size from a handle": (CHAIN, *SPLIT, tiling("tile_using_for %op tile_sizes [%size, 2]", 2, 2)),
    "several ops": (CHAIN, match("linalg.matmul"), tiling("tile_using_for %op tile_sizes [4, 2]", 2)),
    "threads": (CHAIN, *SPLIT, tiling("tile_using_forall %op num_threads [4, 2]", 1)),
    "packed sizes": (CHAIN, *SPLIT, tiling("tile_using_forall %op tile_sizes *(%size)", 1, 2)),
    "mapping": (CHAIN, *SPLIT, tiling("tile_using_forall %op tile_sizes [4] (mapping = [#gpu.block<x>])", 1)),
    "fuse": (CHAIN, *SPLIT, tiling("fuse %op tile_sizes [4, 2] interchange [1, 0]", 2)),
    "fuse under threads": (CHAIN, *SPLIT, tiling("fuse %op tile_sizes [4, 2] {use_forall}", 1)),
    "fuse into": (
        CHAIN,
        *SPLIT,
        tiling("tile_using_forall %op tile_sizes [4]", 1),
        transform(["%fused", "%loop"], "structured.fuse_into_containing_op %first into %loop0", 2),
    ),
    "pack": (PACKING, match("linalg.pack"), tiling("tile_using_for %op tile_sizes [2, 3]", 2)),
    "unpack blocks": (PACKING, match("linalg.unpack"), tiling("tile_using_for %op tile_sizes [4, 4]", 2)),
    "unpack across blocks": (
        PACKING,
        match("linalg.unpack"),
        tiling("tile_using_for %op tile_sizes [3, 5]", 2),
    ),
    "winograd": (
        WINOGRAD,
        match("linalg.winograd_input_transform"),
        tiling("tile_using_for %op tile_sizes [0, 0, 1, 1]", 2),
    ),
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_gives_the_loops_that_real_mlir_gives(name, tool):
    program, *lines = SCRIPTS[name]
    text, real = f"{program}\n{script(*lines)}", tool("mlir-opt-22")
    module = mlirlab.parse(text)
    ours = mlirlab.apply_script(module, 22)
    theirs = answer(real, text, "--transform-interpreter", *TIDY)
    assert wiring(answer(real, ours.module, *TIDY)) == wiring(theirs) != wiring(module)
    assert not ours.warnings
    assert program is WINOGRAD or mlirlab.check(module, ours.module, inputs=2).ok


MATCH = match("linalg.matmul")
REFUSED = {
    "too many tiles": [MATCH, tiling("tile_using_for %op tile_sizes [1, 1, 1, 1]", 4)],
    "number of `loops` results": [MATCH, tiling("tile_using_for %op tile_sizes [2, 2]", 1)],
    "found duplicate interchange value: 1": [
        MATCH,
        tiling("fuse %op tile_sizes [2, 2] interchange [1, 1]", 2),
    ],
    "interchange length exceeds": [MATCH, tiling("fuse %op tile_sizes [2, 2] interchange [2, 1, 0]", 2)],
    "values to be in range": [MATCH, tiling("fuse %op tile_sizes [2, 2] interchange [0, 5]", 2)],
    "TilingInterface": [match("func.return"), tiling("tile_using_for %op tile_sizes [2]", 1)],
    "expected to contain 2 payloads": [MATCH, transform(["%a", "%b"], "split_handle %op")],
    "invalidated": [
        MATCH,
        tiling("tile_using_for %op tile_sizes [2]", 1),
        transform(["%again", "%inner"], "structured.tile_using_for %op tile_sizes [0, 2]"),
    ],
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_real_mlir_refuses_is_refused_in_its_words(message, tool):
    text = f"{MATMUL}\n{script(*REFUSED[message])}"
    assert message in ask(tool("mlir-opt-22"), text, "--transform-interpreter").stderr
    with pytest.raises(mlirlab.Error, match=message) as raised:
        mlirlab.apply_script(mlirlab.parse(text))
    assert raised.value.line > 1


@pytest.mark.parametrize(
    "bad",
    ["tile_using_for %tiled tile_sizes [-2]", "tile_using_for %tiled tile_sizes [2] interchange = [0, 0]"],
)
def test_a_script_that_fails_halfway_writes_nothing(bad, tmp_path, capsys):
    lines = (
        MATCH,
        tiling("tile_using_for %op tile_sizes [2]", 1),
        transform(["%a", "%b"], f"structured.{bad}"),
    )
    path = tmp_path / "own.mlir"
    path.write_text(text := f"{MATMUL}\n{script(*lines)}", encoding="utf-8")
    assert main(["opt", str(path), "--transform-interpreter", "-o", str(path)]) == 1
    assert "own.mlir:3:3: error" in capsys.readouterr().err
    assert path.read_text(encoding="utf-8") == text


def test_a_file_without_a_script_is_refused():
    with pytest.raises(mlirlab.Error, match="__transform_main"):
        mlirlab.apply_script(mlirlab.parse(MATMUL))


@pytest.mark.parametrize(("release", "right"), [(15, False), (22, True)])
def test_opt_applies_the_rule_of_a_release(release, right, tmp_path, capsys):
    program = square("%r = linalg.matmul ins(%A, %C : !m, !m) outs(%C : !m) -> !m")
    path = tmp_path / "in.mlir"
    path.write_text(f"{program}\n{script(MATCH, tiling('tile_using_for %op tile_sizes [3]', 1))}", "utf-8")
    assert main(["opt", str(path), "--transform-interpreter", f"--mlir-release={release}"]) == 0
    printed = capsys.readouterr()
    assert mlirlab.check(mlirlab.parse(program), mlirlab.parse(printed.out)).ok == right
    assert ("warning" not in printed.err) == right
