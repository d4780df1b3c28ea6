import pytest

import mlirlab
from mlirlab.interfaces.options import Options
from mlirlab.ir import Source, is_tensor
from support.corpus import FILES, case
from support.differential import compare_costs
from support.lessons import run_lesson

UNKNOWN = """func.func @main(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
  %u = "toy.scramble"(%t) : (tensor<4xf32>) -> tensor<4xf32>
  %v = tensor.insert %x into %u[%i] : tensor<4xf32>
  return %v : tensor<4xf32>
}"""
OPTIONS = [
    {},
    {"copy_before_write": True},
    {"bufferize_function_boundaries": False},
    {"function_boundary_type_conversion": "identity-layout-map"},
    {"function_boundary_type_conversion": "fully-dynamic-layout-map"},
    {"bufferize_function_boundaries": False, "unknown_type_conversion": "identity-layout-map"},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_each_option_gives_what_real_mlir_gives(options, mlir_opt):
    for module in (case("elementwise-in-a-loop"), case("scratch-is-read.22"), run_lesson("10").mine):
        ours, real = (
            mlirlab.bufferize(module, **options).module,
            mlir_opt().bufferize(module, Options(**options)),
        )
        assert ours.body.last.attrs["function_type"] == real.body.last.attrs["function_type"]
        assert compare_costs(mlirlab.account(module, **options), mlir_opt()) is None
        assert mlirlab.check(module, mlirlab.parse(mlir_opt().run(Source(str(ours))))).ok


@pytest.mark.parametrize("name", ["linalg", "vectors"])
def test_the_interpreter_s_programs_keep_their_results(name):
    module = mlirlab.parse(FILES[f"runtime/programs/{name}.mlir"].read_text())
    buffers = mlirlab.bufferize(module, allow_return_allocs_from_loops=True).module
    assert not any(is_tensor(value.type) for op in buffers.walk() for value in op.results)
    assert mlirlab.check(module, mlirlab.parse(str(buffers)), inputs=2).ok


def test_copies_are_a_step_of_their_own_on_tensors():
    module = case("scratch-is-read.22")
    text, result = str(module), mlirlab.bufferize(module)
    copying, rewriting = result.steps
    assert "bufferization.alloc_tensor() copy(%scratch)" in copying.after
    assert not mlirlab.analyze(mlirlab.parse(copying.after)).copies
    assert (copying.before, rewriting.after) == (text, str(result.module))
    assert str(module) == text


def test_an_unknown_op_is_named_or_treated_with_care():
    module = mlirlab.parse(UNKNOWN)
    with pytest.raises(mlirlab.Error, match="'toy.scramble' op was not bufferized") as raised:
        mlirlab.bufferize(module)
    assert raised.value.line == 2
    result = mlirlab.bufferize(module, allow_unknown_ops=True)
    assert [copy.value.name for copy in result.evidence.copies] == ["u"]


def test_an_unknown_option_is_named():
    with pytest.raises(mlirlab.Error, match="no option 'go-fast'"):
        mlirlab.bufferize(mlirlab.parse(UNKNOWN), go_fast=True)


def test_forcing_a_needed_copy_in_place_shows_the_wrong_elements():
    analysis = mlirlab.analyze(case("yield-is-another-buffer"))
    found = mlirlab.what_if(analysis, analysis.copies[0].use).verdict.counterexample
    assert (found.kind, found.output) == ("difference", "result 0")
    assert (0,) not in found.elements


def test_forcing_a_cautious_copy_says_so():
    analysis = mlirlab.analyze(run_lesson("04").elsewhere)
    assert "Other inputs might need the copy" in repr(mlirlab.what_if(analysis, analysis.copies[0].use))


def test_forcing_a_write_into_a_constant_is_caught():
    module = mlirlab.parse(
        UNKNOWN.replace('"toy.scramble"(%t) : (tensor<4xf32>) ->', "arith.constant dense<1.0> :")
    )
    analysis = mlirlab.analyze(module)
    assert not mlirlab.what_if(analysis, analysis.copies[0].use).verdict.ok


@pytest.mark.parametrize(("name", "copies"), [("half", 0), ("moved", 1)])
def test_a_slice_is_copied_back_only_if_it_was_computed_elsewhere(name, copies):
    account = mlirlab.account(getattr(run_lesson("04"), name))
    assert [item.origin.name for item in account.copies] == ["tensor.insert_slice"] * copies


@pytest.mark.parametrize("threads", ["%none", "%two", "%n"])
def test_in_mlir_16_a_loop_that_may_not_run_reads_its_shared_output(mlir_opt, threads):
    text = f"""func.func @main(%s: tensor<4xf32>, %n: index) -> (tensor<4xf32>, tensor<4xf32>) {{
      %none = arith.constant 0 : index
      %two = arith.constant 2 : index
      %r = scf.foreach_thread (%i) in ({threads}) shared_outs(%o = %s) -> tensor<4xf32> {{
        scf.foreach_thread.perform_concurrently {{}}
      }}
      return %r, %s : tensor<4xf32>, tensor<4xf32>
    }}"""
    flag = "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs"
    theirs = mlir_opt(16).run(Source(text), flag)
    (copy,) = mlirlab.analyze(mlirlab.parse(text), 16).copies
    assert copy.keeps_contents == ("memref.copy" in theirs) == (threads != "%two")
