"""The newest MLIR, as IREE packages it, and the commands that our errors give for front ends' dialects."""

import re
import shlex
import subprocess

import numpy as np
import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.syntax import print_op
from mlirlab.syntax.parser import LOWERINGS
from mlirlab_widgets import Explorer

PROPERTIES = """memref.global "private" constant @g : memref<2xf32> = dense<1.0> {alignment = 64}
func.func @f(%m: memref<4xf32>, %i: index, %t: tensor<4xf32>) {
  %a = memref.alloca() {alignment = 16, my.note} : memref<4xf32>
  %x = memref.load %m[%i] {nontemporal = true, alignment = 4} : memref<4xf32>
  memref.store %x, %m[%i] {nontemporal = true} : memref<4xf32>
  %v = vector.load %m[%i] {alignment = 4} : memref<4xf32>, vector<2xf32>
  vector.store %v, %m[%i] {alignment = 4, nontemporal = true} : memref<4xf32>, vector<2xf32>
  %b = bufferization.alloc_tensor() {memory_space = 1} : tensor<4xf32>
  %e = linalg.elementwise kind=#linalg.elementwise_kind<exp> ins(%t : tensor<4xf32>) outs(%b : tensor<4xf32>)
    -> tensor<4xf32>
  return
}"""
COPIES = """func.func @main(%t: tensor<4xi32>, %x: i32, %i: index) -> (tensor<4xi32>, i32) {
  %u = tensor.insert %x into %t[%i] : tensor<4xi32>
  %y = tensor.extract %t[%i] : tensor<4xi32>
  return %u, %y : tensor<4xi32>, i32
}"""
FRONT_ENDS = {
    "tosa": """func.func @main(%x: tensor<2xi32>) -> tensor<2xi8> {
      %by = "tosa.const"() <{values = dense<1073741824> : tensor<1xi32>}> : () -> tensor<1xi32>
      %shift = "tosa.const"() <{values = dense<29> : tensor<1xi8>}> : () -> tensor<1xi8>
      %in = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
      %out = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
      %r = tosa.rescale %x, %by, %shift, %in, %out {scale32 = true, rounding_mode = SINGLE_ROUND,
          per_channel = false, input_unsigned = false, output_unsigned = false}
        : (tensor<2xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<2xi8>
      return %r : tensor<2xi8>
    }""",
    "stablehlo": """func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %r:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, tensor<2xi32> cond {
        %more = stablehlo.compare LT, %i, %one : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %j = stablehlo.add %i, %one : tensor<i32>
        %z = stablehlo.add %y, %y : tensor<2xi32>
        stablehlo.return %j, %z : tensor<i32>, tensor<2xi32>
      }
      return %r#1 : tensor<2xi32>
    }""",
    "torch": """!t = !torch.vtensor<[1,1,1,2],f32>
    !w = !torch.vtensor<[1,1,1,1],f32>
    !list = !torch.list<int>
    func.func @main(%x: !t) -> !t {
      %w = torch.vtensor.literal(dense<2.0> : tensor<1x1x1x1xf32>) : !w
      %none = torch.constant.none
      %0 = torch.constant.int 0
      %1 = torch.constant.int 1
      %zeros = torch.prim.ListConstruct %0, %0 : (!torch.int, !torch.int) -> !list
      %ones = torch.prim.ListConstruct %1, %1 : (!torch.int, !torch.int) -> !list
      %r = torch.aten.conv2d %x, %w, %none, %ones, %zeros, %ones, %1
        : !t, !w, !torch.none, !list, !list, !list, !torch.int -> !t
      return %r : !t
    }""",
    "onnx": """!t = !torch.vtensor<[2],f32>
    func.func @main(%x: !t) -> !t attributes {torch.onnx_meta.opset_version = 17 : si64} {
      %r = torch.operator "onnx.Add"(%x, %x) : (!t, !t) -> !t
      return %r : !t
    }""",
}
"""Each doubles its argument."""


@pytest.fixture
def iree_opt(tool):
    return lambda text, *flags: subprocess.run(
        [tool("iree-opt"), *flags], input=text, capture_output=True, text=True, check=True
    )


def test_properties_that_have_left_the_dictionary_are_read(iree_opt):
    ours = mlirlab.parse(PROPERTIES)
    theirs = mlirlab.parse(iree_opt(print_op(ours, generic=True)).stdout)
    assert [op.attrs for op in theirs.walk()] == [op.attrs for op in ours.walk()]


def test_its_logs_are_read_and_a_late_one_is_pointed_out(iree_opt, tmp_path, capsys, tool, monkeypatch):
    passes = "--cse", "--one-shot-bufferize=bufferize-function-boundaries", "--canonicalize"
    log = iree_opt(COPIES, "--mlir-print-ir-after-all", *passes).stderr
    found = mlirlab.bisect(mlirlab.parse(COPIES), log)
    assert [result.flag for result in found.passes] == ["cse", "one-shot-bufferize", "canonicalize"]
    assert found.is_cleared
    (path := tmp_path / "log.txt").write_text(log)
    monkeypatch.setenv("MLIR_OPT", tool("iree-opt"))
    assert main(["explain", "--real", str(path)]) == 0
    said = capsys.readouterr()
    assert "tensor.insert" in said.out
    assert "mlir-opt 24 itself leaves 1 copy" in said.out
    assert not said.err
    path.write_text(log[log.index("// -----// IR Dump After OneShot") :])
    assert main(["explain", str(path)]) == 0
    assert "starts after bufferization" in capsys.readouterr().err
    assert "--mlir-print-ir-before=one-shot-bufferize" in repr(Explorer(path.read_text()).at())


@pytest.mark.parametrize("dialect", LOWERINGS)
def test_the_command_that_an_error_gives_works(dialect, tool):
    with pytest.raises(mlirlab.Error) as refusal:
        mlirlab.parse(FRONT_ENDS[dialect])
    name, _, *flags = shlex.split(re.search("this command does that: (.*)", str(refusal.value))[1])
    program = tool("mlir-opt-22" if name == "mlir-opt" else name)
    done = subprocess.run(
        [program, *flags], input=FRONT_ENDS[dialect], capture_output=True, text=True, check=True
    )
    given = np.reshape([3, 5], (1, 1, 1, 2) if dialect == "torch" else 2)
    assert mlirlab.run(mlirlab.parse(done.stdout), "main", given)[0].ravel().tolist() == [6, 10]


def test_a_file_that_was_lowered_already_is_not_sent_round_again():
    with pytest.raises(mlirlab.Error, match="running it again may not help") as refusal:
        mlirlab.parse(PROPERTIES.replace("  return", "  %r = tosa.scatter %t"))
    assert "this command" not in str(refusal.value)
