"""The programs that MLIR 22 miscompiles: right by default, by each switch alone, and after `fix`."""

import pytest

import mlirlab
from mlirlab.cli.main import main
from mlirlab.interfaces.options import Options
from mlirlab.releases import SWITCHES
from support.corpus import FILES
from support.differential import OPTIONS

FIXED_BY = {
    "another-block": "see_later_blocks",
    "beside-its-slice": "isolate_threads",
    "crossed-inserts": "see_crossed_inserts",
    "neighbour": "isolate_threads",
    "one-row-written": "keep_unwritten_elements",
    "partly-written": "keep_unwritten_elements",
    "returned-constant": "see_constant_results",
    "scratch-of-parallel": "see_plain_loops",
    "shared-output-in-a-branch": "copy_for_parallel_inserts",
    "twin-arguments": "see_twin_arguments",
    "twin-results": "see_twin_results",
    "undefined-init": "isolate_threads",
    "unread-scratch": "privatize_unread",
    "unseen-loop": "see_branch_loops",
    "while-yields-an-outsider": "copy_yielded_slices",
    "write-in-a-body": "see_plain_loops",
    "yielded-constant": "see_constant_results",
    "yielded-slice": "copy_yielded_slices",
    "yielded-twice": "see_twin_results",
}


def program(name):
    return mlirlab.parse(FILES[f"analysis/hazards/{name}.mlir"].read_text())


def test_every_hazard_has_a_switch():
    assert {FILES[name].stem for name in FILES if name.startswith("analysis/hazards")} == FIXED_BY.keys()


@pytest.mark.parametrize("name", FIXED_BY)
def test_it_is_right_by_default_and_by_its_switch_alone(name):
    module, switch = program(name), FIXED_BY[name]
    for release in None, mlirlab.release(22).but(**{switch: True}):
        result = mlirlab.bufferize(module, release, **OPTIONS)
        assert (result.warnings, mlirlab.check(module, result.module).ok) == ((), True)
    if name not in ("shared-output-in-a-branch", "beside-its-slice"):  # a second switch helps there too
        assert mlirlab.bufferize(module, mlirlab.release().but(**{switch: False}), **OPTIONS).warnings


@pytest.mark.parametrize("name", FIXED_BY)
def test_real_mlir_gets_it_right_after_fix(name, mlir_opt):
    module = program(name)
    result = mlirlab.fix(module, **OPTIONS)
    assert result.evidence.unrepaired == []
    assert "MLIR can no longer miscompile the program" in repr(result.evidence)
    assert mlirlab.check(module, mlir_opt().bufferize(result.module, Options(**OPTIONS))).ok


@pytest.mark.parametrize("maker", ["tensor.from_elements %x, %x", "tensor.splat %x"])
def test_a_tensor_of_scalars_is_made_in_the_loop_and_not_copied(maker, mlir_opt):
    module = mlirlab.parse(f"""func.func @main(%x: i32, %y: i32, %out: memref<2xi32>) {{
      %c0 = arith.constant 0 : index
      %t = {maker} : tensor<2xi32>
      affine.for %i = 0 to 2 {{
        %new = tensor.insert %y into %t[%i] : tensor<2xi32>
        %first = tensor.extract %new[%c0] : tensor<2xi32>
        memref.store %first, %out[%i] : memref<2xi32>
      }}
      return
    }}""")
    before, after = (
        mlir_opt().bufferize(it, Options(**OPTIONS)) for it in (module, mlirlab.fix(module).module)
    )
    assert (mlirlab.check(module, before).ok, mlirlab.check(module, after).ok) == (False, True)
    assert "memref.copy" not in str(after)


TIME_STEPS = """!t = tensor<4xf32>
func.func @main(%t: !t) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %end = scf.for %step = %c0 to %c3 step %c1 iter_args(%now = %t) -> !t {
    %next = scf.forall (%i) in (4) shared_outs(%o = %now) -> !t {
      %j = affine.apply affine_map<(i) -> ((i + 1) mod 4)>(%i)
      %piece = tensor.extract_slice %o[%j] [1] [1] : !t to tensor<1xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %piece into %o[%i] [1] [1] : tensor<1xf32> into !t
      }
    }
    scf.yield %next : !t
  }
  return %end : !t
}"""


def test_a_copy_of_ours_does_not_get_the_loop_around_it_refused(mlir_opt):
    module = mlirlab.parse(TIME_STEPS)
    result = mlirlab.bufferize(module)
    assert mlirlab.check(module, result.module).ok
    assert result.steps[0].title == "Let tensor.extract_slice use %now"
    assert mlirlab.check(module, mlir_opt().bufferize(mlirlab.fix(module).module, Options())).ok


@pytest.mark.parametrize("options", [{"copy_before_write": True}, {"analysis_heuristic": "top-down"}])
@pytest.mark.parametrize("name", ["crossed-inserts", "neighbour", "partly-written"])
def test_no_option_makes_it_wrong(name, options):
    assert mlirlab.check(program(name), mlirlab.bufferize(program(name), **options).module).ok


def test_a_thread_may_read_an_element_of_its_own_slice():
    text = FILES["analysis/hazards/neighbour.mlir"].read_text().replace("%o[%j]", "%o[%i]")
    assert mlirlab.analyze(mlirlab.parse(text)).copies == ()
    assert mlirlab.bufferize(mlirlab.parse(text), 22).warnings == ()


def test_a_recursive_function_may_return_a_constant_twice():
    module = mlirlab.parse("""!t = tensor<2xf32>
    func.func private @pair(%again: i1) -> (!t, !t) {
      %false = arith.constant false
      %r:2 = scf.if %again -> (!t, !t) {
        %inner:2 = func.call @pair(%false) : (i1) -> (!t, !t)
        scf.yield %inner#0, %inner#1 : !t, !t
      } else {
        %ones = arith.constant dense<1.0> : !t
        scf.yield %ones, %ones : !t, !t
      }
      return %r#0, %r#1 : !t, !t
    }
    func.func @main(%p: i1, %x: f32) -> (!t, !t) {
      %a, %b = call @pair(%p) : (i1) -> (!t, !t)
      %filled = linalg.fill ins(%x : f32) outs(%a : !t) -> !t
      return %filled, %b : !t, !t
    }""")
    assert not mlirlab.check(module, mlirlab.bufferize(module, 22).module).ok
    assert mlirlab.check(module, mlirlab.bufferize(module).module).ok


def test_a_read_far_from_the_write_in_an_unseen_loop_is_found():
    between = "\n".join(f"%n{k} = tensor.extract %new[%i] : !t" for k in range(40))
    module = mlirlab.parse(
        f"""!t = tensor<4xf32>
    func.func @main(%t: !t, %x: f32, %out: memref<4xf32>) {{
      %c0 = arith.constant 0 : index
      affine.for %i = 0 to 4 {{
        %old = tensor.extract %t[%c0] : !t
        memref.store %old, %out[%i] : memref<4xf32>
        %new = linalg.fill ins(%x : f32) outs(%t : !t) -> !t
        {between}
        %spoiled = linalg.fill ins(%x : f32) outs(%t : !t) -> !t
      }}
      return }}"""
    )
    assert len(mlirlab.bufferize(module, 22).warnings) == 2
    assert mlirlab.check(module, mlirlab.bufferize(module).module).ok


MUST_BE_IN_PLACE = """!t = tensor<4xf32>
func.func @main(%t: !t, %u: !t) -> (!t, !t) {
  cf.br ^next
^next:
  %moved = bufferization.materialize_in_destination %u in %t : (!t, !t) -> !t
  return %moved, %t : !t, !t
}"""


def test_a_request_that_is_itself_wrong_is_refused_and_fix_fails(tmp_path, capfd):
    with pytest.raises(mlirlab.Error, match=r"(?s)cannot avoid RaW conflict.*--mlir-release=22"):
        mlirlab.bufferize(mlirlab.parse(MUST_BE_IN_PLACE))
    (path := tmp_path / "in.mlir").write_text(MUST_BE_IN_PLACE)
    assert main(["fix", str(path)]) == 1
    assert "MLIR may still miscompile the program" in capfd.readouterr().err


@pytest.mark.parametrize("output", ["out.txt", "out.html"])
def test_explain_opens_with_the_fault(output, tmp_path):
    assert (
        main(["explain", str(FILES["analysis/hazards/twin-results.mlir"]), "-o", str(tmp_path / output)]) == 0
    )
    text = (tmp_path / output).read_text()
    assert (
        text.index("MLIR 22 may miscompile") < text.index("repairs it") < text.index("Bufferization leaves")
    )


def test_an_unknown_switch_is_named():
    with pytest.raises(mlirlab.Error, match=f"no switch 'see_all'; it has {SWITCHES[0]}"):
        mlirlab.release(22).but(see_all=True)
