"""The taught rules, against the releases that had them."""

import numpy as np
import pytest

import mlirlab
from mlirlab.interfaces.options import Options
from support.corpus import FILES, case

PRIVATE = {"scratch-is-read": {16, 22}, "scratch-is-only-written": {22}}
CASES = [(name, release) for name in PRIVATE for release in (15, 16, 22)]
UNREAD_OUTPUT = """
func.func @main(%t: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, tensor<4xf32>) {
  %c4 = arith.constant 4 : index
  %r = scf.forall (%i) in (%c4) shared_outs(%o = %t) -> tensor<4xf32> {
    scf.forall.in_parallel {}
  }
  return %r, %t : tensor<4xf32>, tensor<4xf32>
}"""


@pytest.mark.parametrize("spelling", [15, 16, 22])
@pytest.mark.parametrize(("name", "release"), CASES)
def test_scratch_is_private_or_races_and_is_warned_of(name, release, spelling):
    result = mlirlab.bufferize(case(f"{name}.{spelling}"), release)
    private = release in PRIVATE[name]
    assert [copy.value.name for copy in result.evidence.copies] == ["scratch"] * private
    assert bool(mlirlab.races(result.module, "main", np.ones(1), np.ones(4))) != private
    assert bool(result.warnings) != private


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize(("name", "release"), CASES)
def test_the_real_release_decides_the_same(name, release, threads, mlir_opt):
    text = FILES[f"analysis/cases/{name}.{release}.mlir"].read_text()
    module = mlirlab.parse(
        text.replace("in (4)", f"in ({threads})").replace("constant 4", f"constant {threads}")
    )
    ours = {d.use: d.in_place for d in mlirlab.analyze(module, release).decisions}
    assert mlir_opt(release).decisions(module, Options()) == ours


@pytest.mark.parametrize(("release", "copied"), [(16, False), (22, True)])
def test_whether_an_unread_shared_output_counts_as_read(release, copied, mlir_opt):
    module = mlirlab.parse(UNREAD_OUTPUT)
    (copy,) = mlirlab.analyze(module, release).copies
    real = mlir_opt(release).bufferize(module, Options())
    assert copy.keeps_contents == any(op.name == "memref.copy" for op in real.walk()) == copied


def test_a_private_buffer_that_is_not_read_is_not_filled():
    assert not mlirlab.analyze(case("scratch-is-only-written.22")).copies[0].keeps_contents


def test_the_second_rule_has_an_option(mlir_opt):
    module, options = case("scratch-is-only-written.22"), {"check_parallel_regions": False}
    assert not mlirlab.analyze(module, 22, **options).copies
    assert mlirlab.analyze(module, **options).copies  # with no release named, nothing allows a race
    assert all(mlir_opt().decisions(module, Options(**options)).values())


def test_22_still_shares_a_buffer_that_nothing_reads_and_we_warn(mlir_opt):
    module = mlirlab.parse("""func.func @main(%t: tensor<4xindex>) {
      scf.forall (%i) in (2) {
        %dead = linalg.fill ins(%i : index) outs(%t : tensor<4xindex>) -> tensor<4xindex>
      }
      return }""")
    result = mlirlab.bufferize(module, 22)
    assert mlirlab.races(result.module, "main", np.zeros(4))
    assert "nothing reads it" in result.warnings[0].message
    assert mlirlab.races(mlir_opt().bufferize(module, Options()), "main", np.zeros(4))


def test_with_implicit_destinations_the_fix_would_hit_those_too():
    analysis = mlirlab.analyze(case("scratch-is-read.15"), mlirlab.release(15).but(repetitive_threads=True))
    assert {copy.value.name for copy in analysis.copies} == {"scratch", "out"}
