"""A log of dumps gives the whole program at each pass. Real MLIR, stopped at that pass, is the judge."""

import subprocess

import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.ir import Source
from mlirlab.syntax.pieces import given_to, pieces

PROGRAM = """memref.global "private" constant @table : memref<2xf32> = dense<1.0>
func.func private @outside(f32)
func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> (tensor<4xf32>, tensor<4xf32>, memref<2xf32>) {
  %table = memref.get_global @table : memref<2xf32>
  %j = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)
  %a = tensor.insert %x into %t[%j] : tensor<4xf32>
  return %a, %t, %table : tensor<4xf32>, tensor<4xf32>, memref<2xf32>
}
func.func @"g h"(%x: f32) -> f32 {
  %a = arith.addf %x, %x : f32
  %b = arith.addf %x, %x : f32
  %c = arith.mulf %a, %b : f32
  cf.br ^next
^next:
  return %c : f32
}
"""


@pytest.fixture
def log(mlir_opt):
    """Both streams, as `2>&1` gives them."""

    def run(pipeline, *flags, program=PROGRAM):
        command = [mlir_opt().path, f"--pass-pipeline=builtin.module({pipeline})", "--mlir-disable-threading"]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run([*command, *flags], input=program, check=True, **options).stdout

    return run


@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"]])
@pytest.mark.parametrize("first", ["symbol-privatize{exclude=f,outside},", ""])
def test_each_piece_is_the_program_after_its_pass(log, first, flags):
    text = log(f"{first}func.func(cse,canonicalize,cse),symbol-dce", "--mlir-print-ir-after-all", *flags)
    found = pieces(Source(text))[-4:]
    assert [piece.flag for piece in found] == ["cse", "canonicalize", "cse", "symbol-dce"]
    pipelines = ["cse)", "cse,canonicalize)", "cse,canonicalize,cse)", "cse,canonicalize,cse),symbol-dce"]
    for piece, pipeline in zip(found, pipelines, strict=True):
        module = mlirlab.parse(piece.source)
        assert log("", program=str(module)) == log(f"{first}func.func({pipeline}")
        for op in module.body.ops:
            assert op.name in text.splitlines()[op.span.line - 1]
            assert op.span.line in piece.lines


def test_passes_keep_their_order_when_a_function_skips_one(log):
    text = log("func.func(cse,canonicalize)", "--mlir-print-ir-after-all", "--mlir-print-ir-after-change")
    assert [piece.label for piece in pieces(Source(text))] == ["1: after cse", "2: after canonicalize"]


@pytest.mark.parametrize("when", ["before", "after"])
def test_explain_finds_the_copy_in_a_function_that_was_not_dumped_last(log, tmp_path, capfd, when):
    text = log("func.func(canonicalize),one-shot-bufferize", f"--mlir-print-ir-{when}-all")
    assert given_to("one-shot-bufferize", pieces(Source(text))).when == when
    (path := tmp_path / "log.txt").write_text(text)
    assert main(["explain", str(path)]) == 0
    line = int(capfd.readouterr().out.partition("is copied for tensor.insert on line ")[2].split(".")[0])
    assert "tensor.insert" in text.splitlines()[line - 1]


def test_pieces_between_markers_have_names_and_lines():
    text = "// see @b\nfunc.func private @a()\n// -----\n// nothing\n// -----\n\nfunc.func private @a()"
    found = [(piece.label, list(piece.lines)) for piece in pieces(Source(text))]
    assert found == [("1: @a", [1, 2]), ("2: @a", [6, 7])]


@pytest.mark.parametrize("text", ["", "\n", "// -----", "// -----// IR Dump After CSE (cse) //----- //"])
def test_a_file_with_no_program_is_one_empty_piece(text):
    (piece,) = pieces(Source(text))
    assert not mlirlab.parse(piece.source).body.ops
