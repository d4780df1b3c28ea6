"""The account and the tried advice. Real MLIR judges each count."""

import itertools
import json

import pytest
from bs4 import BeautifulSoup

import mlirlab
from mlirlab.cli.main import main
from mlirlab.tools import explanation
from mlirlab.tools.account.lifetimes import Lifetimes
from mlirlab.tools.random_programs.tensors import tensor_program
from support.differential import AGREEMENTS, KINDS, compare_costs, compare_fixes, with_permission

T = "tensor<4xf32>"
HEAD = f"""!t = {T}
!m = memref<4xf32, strided<[?], offset: ?>>
func.func @main(%a: !t, %big: tensor<8xf32>, %x: f32, %i: index, %j: index)"""
SUM = "linalg.matvec ins(%w, {} : tensor<4x4xf32>, !t) outs({} : !t) -> !t"
WEIGHTS = "%w = tensor.splat %x : tensor<4x4xf32>"
FIXABLE = {
    "Give each op a fill of its own": f"""-> !t {{
      {WEIGHTS}
      %e = tensor.empty() : !t
      %init = linalg.fill ins(%x : f32) outs(%e : !t) -> !t
      %p = {SUM.format("%a", "%init")}
      %q = {SUM.format("%p", "%init")}
      return %q : !t }}""",
    "Fill an empty tensor in place of the constant": f"""-> !t {{
      {WEIGHTS}
      %init = arith.constant dense<2.0> : !t
      %p = {SUM.format("%a", "%init")}
      return %p : !t }}""",
    "Mark the to_buffer as read_only": """-> (f32, !t) {
      %m = bufferization.to_buffer %a : !t to !m
      %y = memref.load %m[%i] : !m
      return %y, %a : f32, !t }""",
    "Move the read up": """-> (!t, f32) {
      %new = tensor.insert %x into %a[%i] : !t
      %k = arith.minui %i, %j : index
      %old = tensor.extract %a[%k] : !t
      return %new, %old : !t, f32 }""",
    "Move the write down": """-> (!t, !t) {
      %new = tensor.insert %x into %a[%i] : !t
      vector.print %x : f32
      %m = memref.alloca() : memref<4xf32>
      bufferization.materialize_in_destination %a in writable %m : (!t, memref<4xf32>) -> ()
      return %new, %new : !t, !t }""",
    "Give the op a fresh destination": """-> (!t, !t) {
      %new = tensor.insert %x into %a[%i] : !t
      %exp = linalg.exp ins(%new : !t) outs(%a : !t) -> !t
      return %new, %exp : !t, !t }""",
    "Compute the slice where it is inserted": """-> tensor<8xf32> {
      %e = tensor.empty() : !t
      %exp = linalg.exp ins(%a : !t) outs(%e : !t) -> !t
      %all = tensor.insert_slice %exp into %big[2] [4] [1] : !t into tensor<8xf32>
      return %all : tensor<8xf32> }""",
    "Use the iteration's own slice of the output as scratch": """-> tensor<8xf32> {
      %all = scf.forall (%k) = (0) to (8) step (4) shared_outs(%out = %big) -> tensor<8xf32> {
        %mine = tensor.extract_slice %out[%k] [4] [1] : tensor<8xf32> to !t
        %e = tensor.empty() : !t
        %abs = linalg.abs ins(%a : !t) outs(%e : !t) -> !t
        %root = linalg.sqrt ins(%abs : !t) outs(%mine : !t) -> !t
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %root into %out[%k] [4] [1] : !t into tensor<8xf32>
        }
      }
      return %all : tensor<8xf32> }""",
}
TWO_WRITES = """-> (!t, !t) {
  %p = tensor.insert %x into %a[%i] : !t
  %q = tensor.insert %x into %a[%j] : !t
  return %p, %q : !t, !t }"""


def program(rest):
    return mlirlab.parse(HEAD + rest)


def explained(rest):
    return " ".join("\n".join(explanation.explain(mlirlab.account(program(rest)))).split())


@pytest.mark.parametrize("title", FIXABLE)
def test_each_rewrite_helps_in_real_mlir(title, mlir_opt):
    module = with_permission(program(FIXABLE[title]))
    result = mlirlab.fix(module)
    assert title in [step.title for step in result.steps]
    assert result.steps[-1].after == str(result.module)
    assert compare_costs(result.evidence.before, mlir_opt()) is None
    assert compare_costs(mlirlab.account(result.module), mlir_opt()) is None
    assert mlirlab.check(module, mlirlab.bufferize(result.module).module).ok
    assert title in explained(FIXABLE[title])


def test_where_nothing_helps_we_say_what_was_tried():
    assert (
        "none found. These were tried, and did not help: move the read up; move the write down"
        in explained(TWO_WRITES)
    )
    result = mlirlab.fix(program(TWO_WRITES))
    assert (result.steps, str(result.module)) == ((), str(program(TWO_WRITES)))


def test_the_what_if_lets_two_indices_meet():
    wide = HEAD.replace(T, "tensor<500xf32>") + FIXABLE["Move the read up"].replace(
        "arith.minui %i, %j", "arith.minui %j, %j"
    )
    analysis = mlirlab.analyze(mlirlab.parse(wide))
    assert not mlirlab.what_if(analysis, analysis.copies[0].use).verdict.ok


EVERY_KIND = """-> (tensor<?xf32>, tensor<12xf32>, !t) {
  %padded = tensor.pad %a low[%i] high[1] {
  ^bb0(%k: index):
    tensor.yield %x : f32
  } : !t to tensor<?xf32>
  %joined = tensor.concat dim(0) %a, %big : (!t, tensor<8xf32>) -> tensor<12xf32>
  %asked = bufferization.alloc_tensor() copy(%a) : !t
  scf.forall (%k, %l) in (3, %j) {
    %m = memref.alloc() : memref<5xi1>
    "my.use"(%m) : (memref<5xi1>) -> ()
  }
  return %padded, %joined, %asked : tensor<?xf32>, tensor<12xf32>, !t }"""


def test_the_data_has_every_kind(tmp_path, capfd, mlir_opt):
    assert compare_costs(mlirlab.account(program(EVERY_KIND)), mlir_opt()) is None
    (path := tmp_path / "in.mlir").write_text(HEAD + EVERY_KIND)
    assert main(["explain", str(path), "--json"]) == 0
    data = json.loads(capfd.readouterr().out)
    assert (data["version"], data["complete"]) == (1, True)
    assert [(entry["line"], entry["cause"], entry["bytes"]) for entry in data["copies"]] == [
        (4, "tensor.pad", 16),
        (8, "tensor.concat", 16),
        (8, "tensor.concat", 32),
        (9, "asked for by the program", 16),
    ]
    padded, *_, in_threads = data["allocations"]
    assert (padded["bytes"], padded["bytes_formula"]) == (None, "4 × (%i + 5)")
    assert (in_threads["bytes"], in_threads["times"], in_threads["times_formula"]) == (5, None, "3 × %j")


def test_an_unknown_op_makes_the_headline_say_so():
    text = explained('-> !t { %r = "my.op"(%a) : (!t) -> !t  return %r : !t }')
    assert text.startswith("Bufferization leaves no copy and no allocation. This is incomplete")


def test_a_loop_that_mlir_does_not_see(mlir_opt):
    module = program("""{
      affine.for %k = 0 to 2 {
        %c0 = arith.constant 0 : index
        %old = tensor.extract %a[%c0] : !t
        %new = tensor.insert %x into %a[%k] : !t
        %same = tensor.extract %new[%k] : !t
        vector.print %old : f32
        vector.print %same : f32
      }
      return }""")
    account = mlirlab.account(module)
    assert compare_costs(account, mlir_opt()) is None
    assert "does not see that the loop" in account.warnings[0].message
    assert not mlirlab.check(module, account.buffers).ok


def test_a_buffer_lives_until_its_last_use():
    account = mlirlab.account(program(FIXABLE["Give each op a fill of its own"]))
    lives = Lifetimes(account, account.buffers.body.ops[0])
    spans = [
        (repr(life.buffer), lives.ops[life.first].span.line, lives.ops[life.last].span.line)
        for life in lives.buffers
        if life.item
    ]
    assert spans == [("%w", 4, 8), ("%e", 5, 9), ("%init_copy", 7, 8)]
    assert lives.peak()[1].bytes == 64 + 16 + 16
    assert "peak: 96 bytes" in mlirlab.draw(account.analysis.module, "memory").svg


def test_the_command_keeps_names_and_weights(tmp_path, capfd):
    text = (HEAD + FIXABLE["Give each op a fill of its own"]).replace(
        WEIGHTS, "%w = arith.constant dense_resource<w> : tensor<4x4xf32>"
    )
    blob = '{-# dialect_resources: { builtin: { w: "0x04000000' + "0000803F" * 16 + '" } } #-}'
    (path := tmp_path / "in.mlir").write_text(text + blob)
    assert main(["fix", str(path)]) == 0
    out, err = capfd.readouterr()
    assert blob in out
    assert "%q = linalg.matvec ins(%w, %p" in out
    assert "copies 1 → 0" in err


@pytest.mark.parametrize("seed", range(12))
def test_random_programs_are_fixed_as_stated(seed, mlir_opt):
    assert compare_fixes(mlirlab.parse(KINDS["plain"](seed)[0]), mlir_opt()) in AGREEMENTS


def test_a_fill_that_comes_too_early_is_moved_down():
    module = program(f"""-> !t {{
      {WEIGHTS}
      %e = tensor.empty() : !t
      %first = linalg.fill ins(%x : f32) outs(%e : !t) -> !t
      %y = arith.negf %x : f32
      %second = linalg.fill ins(%y : f32) outs(%e : !t) -> !t
      %p = {SUM.format("%a", "%first")}
      %sum = linalg.add ins(%p, %a : !t, !t) outs(%a : !t) -> !t
      %q = {SUM.format("%sum", "%second")}
      return %q : !t }}""")
    result = mlirlab.fix(module)
    assert [step.title for step in result.steps] == ["Move the write down"]
    assert len(result.evidence.after.allocations) == len(result.evidence.before.allocations) - 1


def test_a_rewrite_passes_over_places_in_a_loop_that_it_has_removed():
    module = program("""-> !t {
      %unused = scf.for %k = %i to %j step %j iter_args(%t = %a) -> !t {
        %p = linalg.copy ins(%a : !t) outs(%t : !t) -> !t
        %q = linalg.add ins(%t, %p : !t, !t) outs(%a : !t) -> !t
        scf.yield %t : !t
      }
      return %a : !t }""")
    fixes = mlirlab.fix(module).evidence
    assert len(fixes.before.allocations) > len(fixes.after.allocations) == 0


@pytest.mark.parametrize("size", [2, 40])
@pytest.mark.parametrize("seed", range(8))
def test_the_timeline_draws_every_copy_and_no_label_over_another(seed, size):
    module = mlirlab.parse(tensor_program(seed))
    svg = BeautifulSoup(mlirlab.draw(module, "memory", size=size).svg, "html.parser")
    copies = [item for item in mlirlab.account(module).items if item.is_copy and item.function == "main"]
    assert len(svg.select(".edge polygon")) == len(copies)
    labels = [(float(text["x"]), float(text["y"]), 8 * len(text.text)) for text in svg.select("text")]
    for (x, y, width), (other_x, other_y, _) in itertools.permutations(labels, 2):
        assert abs(y - other_y) >= 13 or not x <= other_x < x + width


def test_the_timeline_names_what_is_alive_at_the_peak_as_the_program_does():
    diagram = mlirlab.draw(program(FIXABLE["Give each op a fill of its own"]), "memory")
    assert "Alive at the peak: %e, copy of %init, %w." in diagram.description
