"""`bisect` on the dumps of real pipelines."""

import subprocess

import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab_widgets import Passes
from mlirlab_widgets.core.embed import record
from support.corpus import FILES

BUFFERIZE = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"
AROUND = "func.func(strip-debuginfo),symbol-dce,reconcile-unrealized-casts,{},func.func(cse),canonicalize"
SHIFT = """func.func @main(%m: memref<8x8xi32>) {
  affine.for %i = 1 to 8 {
    affine.for %j = 0 to 7 {
      %above = affine.load %m[%i - 1, %j + 1] : memref<8x8xi32>
      affine.store %above, %m[%i, %j] : memref<8x8xi32>
    }
  }
  return
}"""
CALLS = """memref.global "private" constant @three : memref<i32> = dense<3>
func.func private @unused(i32)
func.func @scale(%x: i32) -> i32 {
  %m = memref.get_global @three : memref<i32>
  %c = memref.load %m[] : memref<i32>
  %y = arith.muli %x, %c : i32
  return %y : i32
}
func.func @main(%t: tensor<4xi32>, %x: i32, %i: index) -> (tensor<4xi32>, tensor<4xi32>) {
  %y = call @scale(%x) : (i32) -> i32
  %u = tensor.insert %y into %t[%i] : tensor<4xi32>
  return %u, %t : tensor<4xi32>, tensor<4xi32>
}"""


@pytest.fixture
def dumps(tool):
    def run(text, pipeline, flag="--mlir-print-ir-after-all"):
        command = [tool("mlir-opt-22"), flag, f"--pass-pipeline=builtin.module({pipeline})"]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stderr

    return run


@pytest.fixture
def command(tmp_path, capsys):
    def run(text, log, *flags):
        (tmp_path / "in.mlir").write_text(text)
        (tmp_path / "log.txt").write_text(log)
        status = main(["bisect", str(tmp_path / "in.mlir"), str(tmp_path / "log.txt"), *flags])
        printed = capsys.readouterr()
        return status, printed.out or printed.err

    return run


def by_hand(*versions):
    return "".join(f"// -----// IR Dump After P ({flag}) //----- //\n{text}\n\n" for flag, text in versions)


def adding(line="arith.addi %x, %x"):
    return f"func.func @f(%x: i32) -> i32 {{\n  %y = {line} : i32\n  return %y : i32\n}}"


@pytest.mark.parametrize("name", [name for name in FILES if name.startswith("analysis/hazards")])
def test_each_fault_of_bufferization_is_laid_at_its_door(name, dumps, command):
    text = FILES[name].read_text()
    status, said = command(text, dumps(text, AROUND.format(BUFFERIZE)))
    assert (status, said.splitlines()[0]) == (
        1,
        "one-shot-bufferize changed what the program means; it is pass 4 of 6",
    )


def test_a_fault_of_a_pass_on_functions(dumps, command):
    status, said = command(SHIFT, dumps(SHIFT, AROUND.format("func.func(affine-loop-tile{tile-sizes=2,2})")))
    assert status == 1
    assert said.startswith("affine-loop-tile changed")
    assert "expected" in said
    assert "+++ after affine-loop-tile" in said


def test_an_op_that_reads_its_output_fused_into_a_reduction(dumps, command):
    text = """!m = tensor<2x2xf32>
    #same = affine_map<(i, j) -> (i, j)>
    func.func @main(%a: !m, %b: !m, %c: !m, %d: !m) -> !m {
      %sum = linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel", "parallel"]}
          ins(%a : !m) outs(%b : !m) {
      ^bb0(%x: f32, %old: f32):
        %new = arith.addf %x, %old : f32
        linalg.yield %new : f32
      } -> !m
      %r = linalg.matmul ins(%sum, %c : !m, !m) outs(%d : !m) -> !m
      return %r : !m
    }"""
    pipeline = AROUND.format("linalg-generalize-named-ops,linalg-fuse-elementwise-ops")
    status, said = command(text, dumps(text, pipeline))
    assert (status, said.split()[0]) == (1, "linalg-fuse-elementwise-ops")


def test_a_fill_fused_under_a_reduction(dumps, command):
    text = """!m = tensor<?x?xf32>
    func.func @main(%a: !m, %b: !m, %c: !m) -> !m {
      %zero = arith.constant 0.0 : f32
      %f = linalg.fill ins(%zero : f32) outs(%c : !m) -> !m
      %r = linalg.matmul ins(%a, %b : !m, !m) outs(%f : !m) -> !m
      return %r : !m
    }
    module attributes {transform.with_named_sequence} {
      transform.named_sequence @__transform_main(%all: !transform.any_op) {
        %op = transform.structured.match ops{["linalg.matmul"]} in %all
          : (!transform.any_op) -> !transform.any_op
        %tile, %loops:3 = transform.structured.fuse %op tile_sizes [64, 64, 256]
          : (!transform.any_op)
          -> (!transform.any_op, !transform.any_op, !transform.any_op, !transform.any_op)
        transform.yield
      }
    }"""
    status, said = command(text, dumps(text, AROUND.format("transform-interpreter")))
    assert (status, said.split()[0]) == (1, "transform-interpreter")


@pytest.mark.parametrize("flag", ["--mlir-print-ir-after-all", "--mlir-print-ir-after=cse"])
def test_a_sound_pipeline_is_cleared_and_single_functions_are_completed(flag, dumps, command):
    status, said = command(
        CALLS, dumps(CALLS, AROUND.format(BUFFERIZE).replace("strip-debuginfo", "cse"), flag)
    )
    assert (status, said.partition(" (")[0]) == (0, "no difference after any pass")


def test_passes_after_a_change_of_signature_are_still_judged():
    wider, wrong = (adding(line).replace("i32", "i64") for line in ("arith.addi %x, %x", "arith.muli %x, %x"))
    found = mlirlab.bisect(mlirlab.parse(adding()), by_hand(("a", wider), ("b", wider), ("c", wrong)))
    assert [result.flag for result in found.suspects] == ["c"]
    assert "skipped a (pass 1)" in repr(found)
    assert not mlirlab.bisect(mlirlab.parse(adding()), by_hand(("a", wider), ("b", wider))).is_cleared


@pytest.mark.parametrize("unknown", ["new.op %x", '"new.op"(%x) : (i32) -> i32 //'])
def test_a_dump_that_cannot_be_read_or_run_is_never_cleared(unknown, command):
    fine, odd, wrong = ("a", adding()), ("b", adding(unknown)), ("c", adding("arith.muli %x, %x"))
    status, said = command(adding(), by_hand(fine, odd, wrong))
    assert (status, said.splitlines()[0].rpartition(": ")[2]) == (1, "b (pass 2), c (pass 3)")
    status, said = command(adding(), by_hand(fine, odd))
    assert status == 2
    assert "skipped b (pass 2)" in said
    assert "--real" in said
    assert command(adding(), by_hand(odd, fine))[0] == 0
    assert command(adding(), by_hand(odd))[0] == 2


def test_a_fault_that_a_later_pass_undoes_is_found(command):
    status, said = command(adding(), by_hand(("a", adding("arith.subi %x, %x")), ("b", adding())))
    assert (status, said.split()[0]) == (1, "a")


def test_elided_constants_get_no_pass_blamed(dumps, command):
    text = """func.func @main() -> tensor<3xi32> {
      %w = arith.constant dense<[4, 5, 6]> : tensor<3xi32>
      return %w : tensor<3xi32>
    }"""
    log = dumps(text, "cse").replace("dense<[4, 5, 6]>", "dense_resource<__elided__>")
    status, said = command(text, log)
    assert status == 2
    assert "lacks the bytes" in said


def test_a_log_of_what_each_pass_was_given_with_reports_in_it(tool, command):
    flags = "--mlir-print-ir-before-all", "--mlir-timing", "--mlir-pass-statistics", "--cse", "--sccp"
    done = subprocess.run(
        [tool("mlir-opt-22"), *flags], input=adding(), capture_output=True, text=True, check=True
    )
    assert command(adding(), done.stderr)[0] == 2
    assert command(adding(), done.stderr + done.stdout)[0] == 0
    assert command(adding(), done.stderr + done.stdout.replace("addi", "muli"))[1].startswith("sccp changed")
    head, mark, last = done.stderr.rpartition("IR Dump")
    assert command(adding(), head + mark + last.replace("addi", "muli"))[1].startswith("cse changed")


def test_a_diff_leaves_out_lines_that_were_only_renumbered():
    def chain(first, last="addi"):
        ops = [f"%v{n + 1} = arith.{('muli', 'xori', 'subi')[n % 3]} %v{n}, %v0 : i32" for n in range(30)]
        lines = [first, *ops, f"%r = arith.{last} %v30, %v0 : i32", "return %r : i32"]
        return "func.func @f(%v0: i32) -> i32 {\n" + "\n".join(lines) + "\n}"

    found = mlirlab.bisect(
        mlirlab.parse(chain("%c = arith.constant 7 : i32")), by_hand(("a", chain("", "ori")))
    )
    for text in (repr(found), repr(Passes(found).at())):
        assert len([line for line in text.splitlines() if line.startswith(("- ", "− ", "+ "))]) == 3


def test_a_file_with_no_dumps_is_refused(command):
    status, said = command(adding(), adding())
    assert status == 2
    assert "--mlir-print-ir-after-all" in said


def test_the_widget_and_the_page_show_each_pass(dumps, command, tmp_path):
    log = dumps(CALLS, AROUND.format(BUFFERIZE))
    frames = record(Passes(mlirlab.bisect(mlirlab.parse(CALLS), log))).frames
    assert len(frames) == 6
    assert "one-shot-bufferize` | [✓] no difference | 1 | 1" in repr(frames[0])
    assert any("+ memref.copy" in repr(frame) for frame in frames)
    assert command(CALLS, log, "-o", str(tmp_path / "page.html"))[0] == 0
    assert "mlirlab-frames" in (tmp_path / "page.html").read_text()
