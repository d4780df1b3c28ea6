"""What the commands must say where MLIR refuses, where an argument is lost, and where work is left out."""

import json
import subprocess

import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.runtime import progress
from mlirlab_widgets import Passes
from mlirlab_widgets.views.workbench import Workbench


@pytest.fixture
def command(tmp_path, capfd):
    """Each word with a line break in it is the text of a file."""

    def run(*words, status=0):
        arguments = []
        for number, word in enumerate(words):
            path = tmp_path / f"{number}.mlir"
            path.write_text(word)
            arguments.append(str(path) if "\n" in word else word)
        got, said = main(arguments), capfd.readouterr()
        assert got == status, said
        return said

    return run


@pytest.mark.parametrize("op", ["arith.mulf %x, %x", "math.exp %x"])
def test_arithmetic_on_tensors_is_refused(op, command, mlir_opt):
    text = f"!t = tensor<4xf32>\nfunc.func @main(%x: !t) -> !t {{ %y = {op} : !t\n return %y : !t }}"
    out = command("explain", text).out
    assert out.startswith('MLIR refuses this program ("op was not bufferized")')
    assert "leaves" not in out
    assert json.loads(command("explain", text, "--json").out)["refused"]
    assert "--convert-elementwise-to-linalg" in command("fix", text, status=1).err
    mlir_opt()
    out = command("explain", text, "--real").out
    assert "mlir-opt 22 says: op was not bufferized" in out
    assert "After --convert-elementwise-to-linalg, mlir-opt 22 leaves 0 copies" in out


def test_an_allocation_in_a_kernel_counts_for_each_thread():
    module = mlirlab.parse("""func.func @main(%m: memref<4xf32>) {
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      scf.for %i = %c1 to %c3 step %c1 {
        gpu.launch blocks(%a, %b, %c) in (%d = %c3, %e = %c1, %f = %c1)
            threads(%g, %h, %j) in (%k = %c3, %l = %c3, %n = %c1) {
          %own = memref.alloc() : memref<4xf32>
          memref.copy %own, %m : memref<4xf32> to memref<4xf32>
          gpu.terminator } }
      return }""")
    for program in (module, mlirlab.outline(module).module):
        assert mlirlab.account(program).allocated.bytes == 2 * 27 * 16


INSERT = """func.func @main(%kept: tensor<4xi32>, %lost: tensor<4xi32>, %i: index) -> tensor<4xi32> {
  %x = tensor.extract %kept[%i] : tensor<4xi32>
  %r = tensor.insert %x into %lost[%i] : tensor<4xi32>
  return %r : tensor<4xi32>
}"""


def test_the_overwritten_arguments_are_listed(command):
    out = " ".join(command("explain", INSERT).out.split())
    assert "buffer for the argument %lost of @main." in out
    assert "{bufferization.writable = false}. With that mark: copies 0 → 1" in out
    data = json.loads(command("explain", INSERT, "--json").out)
    assert data["overwritten_arguments"] == [{"function": "main", "number": 1, "name": "%lost"}]
    assert "overwrites" not in command("explain", INSERT, "--options=bufferize-function-boundaries=0").out


def scripted(step):
    return f"""!h = !transform.any_op
!t = tensor<8xf32>
func.func @main(%x: tensor<6xf32>, %out: !t, %zero: f32) -> !t {{
  %wide = tensor.pad %x low[1] high[1] {{ ^bb0(%i: index): tensor.yield %zero : f32 }} : tensor<6xf32> to !t
  %r = linalg.exp ins(%wide : !t) outs(%out : !t) -> !t
  return %r : !t
}}
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: !h {{transform.readonly}}) {{
    %op = transform.structured.match ops{{["linalg.exp"]}} in %root : (!h) -> !h
    {step}
    transform.yield
  }}
}}"""


FUSING = scripted("%tiled, %loop = transform.structured.fuse %op tile_sizes [4] : (!h) -> (!h, !h)")
UNKNOWN = scripted(
    """%pad = transform.structured.match ops{["tensor.pad"]} in %root : (!h) -> !h
    %new = transform.structured.rewrite_in_destination_passing_style %pad : (!h) -> !h"""
)


def test_a_script_is_not_ignored_in_silence(command):
    for text in (FUSING, UNKNOWN):
        assert "--transform-interpreter" in command("explain", text).out
        assert json.loads(command("explain", text, "--json").out)["unapplied_script"]
    assert "miscompile" not in command("explain", FUSING).out
    out, err = command("explain", FUSING, "--transform-interpreter")
    assert "was not applied" not in out
    assert "'tensor.pad' is not fused" in err
    assert "--real" in command("explain", UNKNOWN, "--transform-interpreter", status=1).err


def test_real_mlir_runs_a_script_that_we_cannot_read(command, mlir_opt):
    mlir_opt()
    data = json.loads(command("explain", UNKNOWN, "--transform-interpreter", "--real", "--json").out)
    assert [(copy["op"], copy["line"]) for copy in data["copies"]] == [("tensor.insert_slice", 4)]
    assert "After it has run the transform script" in command("explain", UNKNOWN, "--real").out


def test_fix_keeps_a_script_that_it_cannot_read(command, mlir_opt):
    fixed = command("fix", UNKNOWN).out
    assert "tensor.insert_slice" in mlir_opt().run(mlirlab.ir.Source(fixed), "--transform-interpreter")
    assert "transform.structured.fuse" in command("fix", FUSING).out


def doubling(length):
    adds = [f"%x{n + 1} = linalg.add ins(%x{n}, %x{n} : !t, !t) outs(%e : !t) -> !t" for n in range(length)]
    last = f"%r = linalg.exp ins(%x{length} : !t) outs(%e : !t) -> !t\n return %r : !t }}"
    return mlirlab.parse(
        "\n".join(["!t = tensor<8xf32>\nfunc.func @main(%x0: !t, %e: !t) -> !t {", *adds, last])
    )


def test_fusion_stops_before_its_tiles_grow_out_of_bounds(monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "fused_tiles", 8)
    assert len(mlirlab.fuse(doubling(4), "linalg.exp", [4]).evidence.fused) == 15
    with pytest.raises(mlirlab.Error, match="too many fused tiles"):
        mlirlab.fuse(doubling(60), "linalg.exp", [4])


KERNEL = """gpu.module @kernels {
  gpu.func @swap(%data: memref<2xindex>) kernel {
    %c1 = arith.constant 1 : index
    %me = gpu.thread_id x
    %other = arith.subi %c1, %me : index
    %x = memref.load %data[%other] : memref<2xindex>
    gpu.barrier
    memref.store %x, %data[%me] : memref<2xindex>
    gpu.return
  }
}"""


def test_a_kernel_with_no_launch_is_run_on_the_given_sizes(command):
    racy = KERNEL.replace("gpu.barrier", "")
    assert "--block" in command("check", KERNEL, racy, status=2).err
    assert "race" in command("check", KERNEL, racy, "--block", "2", status=1).out
    assert "%data afterwards" in command("run", KERNEL, "--block", "2,1").out
    assert "positive" in command("run", KERNEL, "--block", "0", status=1).err
    known = KERNEL.replace("kernel {", "kernel attributes {known_block_size = array<i32: 2, 1, 1>} {")
    assert mlirlab.check(mlirlab.parse(known), mlirlab.parse(known))
    with_host = mlirlab.parse(KERNEL + "\nfunc.func @main() { return }")
    assert "nothing launches the kernel @swap" in repr(mlirlab.check(with_host, with_host))


def test_a_long_check_says_so_at_once_and_shows_its_progress(command, monkeypatch):
    text = """func.func @main(%x: index) -> index {
      %r = affine.for %i = 0 to 1000 iter_args(%a = %x) -> index {
        %s = affine.for %j = 0 to 1000 iter_args(%b = %a) -> index {
          %c = arith.addi %b, %j : index
          affine.yield %c : index }
        affine.yield %s : index }
      return %r : index }"""
    monkeypatch.setattr(mlirlab.limits, "steps", 20_000)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    first, second, *_ = command("check", text, text, status=2).err.splitlines()
    assert "With --real" in first
    assert "steps so far" in second


def test_a_file_over_the_limit_is_refused_by_its_size(tmp_path, capfd):
    with (tmp_path / "huge.mlir").open("wb") as file:
        file.truncate(mlirlab.limits.file_size + 1)
    assert main(["explain", str(tmp_path / "huge.mlir")]) == 1
    assert "is too long: the limit is" in capfd.readouterr().err


# bisect

ITSELF = """func.func @main(%x: f32) -> tensor<2xf32> {
  %empty = tensor.empty() : tensor<2xf32>
  %full = linalg.fill ins(%x : f32) outs(%empty : tensor<2xf32>) -> tensor<2xf32>
  %r = tensor.insert_slice %full into %empty[0] [2] [1] : tensor<2xf32> into tensor<2xf32>
  return %r : tensor<2xf32>
}"""


def test_a_pass_that_breaks_dominance_is_shown_with_its_diff_and_picture(tool):
    words = [tool("mlir-opt-16"), "--cse", "--eliminate-empty-tensors", "--mlir-print-ir-after-all"]
    log = subprocess.run(words, input=ITSELF, capture_output=True, text=True, check=False).stderr
    found = mlirlab.bisect(mlirlab.parse(ITSELF), log)
    assert repr(found).startswith("eliminate-empty-tensors made the program invalid")
    assert "does not dominate" in repr(found)
    assert any(line.startswith("+") and "tensor.extract_slice" in line for line in repr(found).splitlines())
    assert "<svg" in str(Passes(found).at().panel.data())


def arithmetic(op, generic=False):
    text = f"func.func @main(%x: i32) -> i32 {{\n  %y = arith.{op} %x, %x : i32\n  return %y : i32\n}}"
    return mlirlab.syntax.print_op(mlirlab.parse(text), generic)


def log_of(**dumps):
    return "".join(
        f"// -----// IR Dump After P ({flag}) //----- //\n{text}\n" for flag, text in dumps.items()
    )


@pytest.mark.parametrize("failed", ["", " Failed"])
def test_a_pass_that_breaks_another_rule_is_blamed_too(failed):
    broken = arithmetic("addi", generic=True).replace("(i32) -> i32", "(i32) -> i64")
    log = log_of(first=arithmetic("addi"), second=broken).replace("P (second)", f"P{failed} (second)")
    said = repr(mlirlab.bisect(mlirlab.parse(arithmetic("addi")), log))
    assert said.startswith("second made the program invalid")
    assert len([line for line in said.splitlines() if line.startswith("+ ")]) == 1


def test_a_log_alone_is_compared_with_its_own_start(command):
    log = log_of(first=arithmetic("addi"), second=arithmetic("addi"), third=arithmetic("muli"))
    bench = Workbench({"one": arithmetic("subi")})
    for where in ("source", "dumps"):
        assert "third changed what the program means" in repr(bench.at(tool="bisect", **{where: log}))
    assert command("bisect", log, log, status=1).out.startswith("third changed")
    harmless = log_of(first=arithmetic("addi"), second=arithmetic("addi"))
    assert "first (pass 1) could not be checked" in command("bisect", harmless, harmless, status=2).out
