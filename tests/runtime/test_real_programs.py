"""What real programs need: threads that reduce, the host's GPU ops, printing and missing weights."""

import re

import numpy as np
import pytest

import mlirlab
from mlirlab.cli.main import main
from support.runner import output_of

HISTOGRAM = """
func.func @main(%bins: memref<1xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  affine.parallel (%i) = (0) to (4) {
    %old = memref.atomic_rmw addi %x, %bins[%c0] : (i32, memref<1xi32>) -> i32
    // more
  }
  return
}"""


def test_atomics_race_only_with_plain_accesses():
    bins = np.zeros(1, np.int32)
    assert mlirlab.races(mlirlab.parse(HISTOGRAM), "main", bins, 2) == []
    peeks = mlirlab.parse(HISTOGRAM.replace("// more", "%now = affine.load %bins[0] : memref<1xi32>"))
    (race,) = mlirlab.races(peeks, "main", bins, 2)
    assert {op.name for op in race.ops} == {"memref.atomic_rmw", "affine.load"}


def test_a_reduction_that_depends_on_order_shows_under_another_schedule():
    module = mlirlab.parse("""func.func @main(%c0: index, %c1: index, %n: index) -> index {
      %last = scf.parallel (%i) = (%c0) to (%n) step (%c1) init (%c0) -> index {
        scf.reduce(%i : index) {
        ^bb0(%a: index, %b: index):
          scf.reduce.return %b : index
        }
      }
      return %last : index
    }""")
    assert [mlirlab.run(module, "main", 0, 1, 4, schedule=s)[0] for s in (None, "reverse")] == [3, 0]


def test_two_views_of_the_same_bytes_race():
    module = mlirlab.parse("""func.func @main(%bytes: memref<8xi8>, %x: i32, %step: index) {
      scf.forall (%i) in (2) {
        %start = arith.muli %i, %step : index
        %word = memref.view %bytes[%start][] : memref<8xi8> to memref<i32>
        memref.store %x, %word[] : memref<i32>
      }
      return
    }""")
    found = [mlirlab.races(module, "main", np.zeros(8, np.int8), 1, step) for step in (4, 2)]
    assert (found[0], found[1][0].elements) == ([], [(2,), (3,)])


@pytest.mark.parametrize(
    "reduction",
    ["mul %x {}", "%x { ^bb0(%a: f32, %b: f32): %r = arith.mulf %a, %b : f32  gpu.yield %r : f32 }"],
)
def test_a_host_with_its_own_memory(reduction, capsys):
    module = mlirlab.parse(f"""func.func @main(%in: memref<2x3xf32>, %c1: index, %c2: index, %c3: index) {{
      %any = memref.cast %in : memref<2x3xf32> to memref<*xf32>
      gpu.host_register %any : memref<*xf32>
      %device, %made = gpu.alloc async () : memref<2x3xf32>
      %copied = gpu.memcpy async [%made] %device, %in : memref<2x3xf32>, memref<2x3xf32>
      gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
                 threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {{
        %x = memref.load %device[%bx, %tx] : memref<2x3xf32>
        %all = gpu.all_reduce {reduction} : (f32) -> f32
        gpu.printf "%lld:%.1f " %bx, %all : index, f32
        memref.store %all, %device[%bx, %tx] : memref<2x3xf32>
        gpu.terminator
      }}
      gpu.memcpy %in, %device : memref<2x3xf32>, memref<2x3xf32>
      gpu.dealloc %device : memref<2x3xf32>
      return
    }}""")
    rows = np.arange(1, 7, dtype=np.float32).reshape(2, 3)
    mlirlab.run(mlirlab.outline(module).module, "main", rows, 1, 2, 3)
    assert rows.tolist() == [[6] * 3, [120] * 3]
    assert sorted(capsys.readouterr().out.split()) == ["0:6.0"] * 3 + ["1:120.0"] * 3


@pytest.mark.parametrize(
    ("mode", "expected"),
    {
        "to_nearest_even": [2048, 2052, -2048, np.inf],
        "to_nearest_away": [2050, 2052, -2048, np.inf],
        "toward_zero": [2048, 2050, -2048, 65504],
        "downward": [2048, 2050, -2050, 65504],
        "upward": [2050, 2052, -2048, np.inf],
    }.items(),
)
def test_rounding_modes(mode, expected):
    module = mlirlab.parse(f"""func.func @main(%x: tensor<4xf32>) -> tensor<4xf16> {{
      %r = arith.truncf %x {mode} : tensor<4xf32> to tensor<4xf16>
      return %r : tensor<4xf16>
    }}""")
    assert mlirlab.run(module, "main", [2049, 2051, -2048.5, 1e6])[0].tolist() == expected


def test_the_runners_helpers_print_as_they_do_there(capsys):
    text = """
    func.func private @printMemrefF32(tensor<*xf32>)
    func.func private @printI64(i64)
    func.func private @printNewline()
    func.func private @rtclock() -> f64
    func.func @main() {
      %time = call @rtclock() : () -> f64
      %t = arith.constant dense<[[[1.0, 2.5], [3.0, 4.0]], [[5.0, 6.0], [7.0, 1.0e9]]]> : tensor<2x2x2xf32>
      %any = tensor.cast %t : tensor<2x2x2xf32> to tensor<*xf32>
      call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
      %n = arith.constant -3 : i64
      call @printI64(%n) : (i64) -> ()
      call @printNewline() : () -> ()
      return
    }"""
    real = re.sub(r"(base@ = \w+|offset = \d+|strides = \[.*?\]) ", "", output_of(text, "main"))
    for module in (mlirlab.parse(text), mlirlab.bufferize(mlirlab.parse(text)).module):
        mlirlab.run(module, "main")
        assert capsys.readouterr().out == real


ELIDED = """func.func @main(%x: tensor<?xf32>, %i: index) -> (tensor<2xf32>, f32) {
  %w = arith.constant dense_resource<__elided__> : tensor<2xf32>
  %y = tensor.extract %x[%i] : tensor<?xf32>
  return %w, %y : tensor<2xf32>, f32
}"""


def test_missing_bytes_are_never_made_up_in_silence(tmp_path, capsys):
    with pytest.raises(mlirlab.Error, match="not in the file"):
        mlirlab.run(mlirlab.parse(ELIDED), "main", [1.0], 0)
    (path := tmp_path / "model.mlir").write_text(ELIDED)
    assert main(["run", str(path)]) == 0
    notes = capsys.readouterr().err
    assert "lacks the bytes of 1 constant" in notes
    assert "made-up numbers for %x, %i" in notes


def test_the_command_takes_and_saves_arrays(tmp_path, capsys):
    (path := tmp_path / "model.mlir").write_text(ELIDED)
    np.savez(tmp_path / "given.npz", in0=[5.0, 7.0], out0=[0.0])
    assert main(["run", str(path), str(tmp_path / "given.npz"), "1", "-o", str(tmp_path / "out.npz")]) == 0
    assert np.load(tmp_path / "out.npz")["out1"] == 7
    assert main(["run", str(path), str(path)]) == 1
    assert "neither a number nor a .npy" in capsys.readouterr().err


def test_a_front_ends_op_gets_a_command_that_works(mlir_opt):
    text = """func.func @main(%a: tensor<2xf32>) -> tensor<2xf32> {
      %r = tosa.add %a, %a : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
      return %r : tensor<2xf32>
    }"""
    with pytest.raises(mlirlab.Error) as refusal:
        mlirlab.parse(text)
    flag = re.search(r"--pass-pipeline=\S+", str(refusal.value))[0].replace("'", "")
    lowered = mlirlab.parse(mlir_opt().run(mlirlab.ir.Source(text), flag))
    assert mlirlab.run(lowered, "main", [1, 2])[0].tolist() == [2, 4]


def test_check_makes_up_the_same_bytes_on_both_sides():
    module = mlirlab.parse(ELIDED)
    verdict = mlirlab.check(module, mlirlab.bufferize(module).module)
    assert verdict.ok
    assert "made-up" in repr(verdict)


def test_check_leaves_out_a_script_that_it_cannot_read(tmp_path):
    script = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
        transform.structured.vectorize %root vector_sizes [4] : !transform.any_op
        transform.yield
      }
    }"""
    (path := tmp_path / "after.mlir").write_text(f"{ELIDED}\n{script}")
    assert main(["check", str(path), str(path)]) == 0
