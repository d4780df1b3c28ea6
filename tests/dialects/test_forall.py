"""The rules of `scf.forall` and its shared outputs."""

import pytest

import mlirlab
from mlirlab.ir import Source

INSERT = "tensor.parallel_insert_slice %p into %o[%i] [1] [1] : tensor<1xi32> into tensor<4xi32>"
LOOP = f"""
func.func @f(%p: tensor<1xi32>, %t: tensor<4xi32>) {{
  %r = "scf.forall"(%t) <{{operandSegmentSizes = array<i32: 0, 0, 0, 1>, staticLowerBound = array<i64: 0>,
      staticUpperBound = array<i64: 4>, staticStep = array<i64: 1>}}> ({{
  ^body(%i: index, %o: tensor<4xi32>):
    scf.forall.in_parallel {{ {INSERT} }}
  }}) : (tensor<4xi32>) -> tensor<4xi32>
  return
}}"""
BROKEN = {
    "may only insert into an output block argument": {"into %o": "into %t"},
    "produces 2 results, but has only 1 outputs": {
        "%r =": "%r:2 =",
        "-> tensor<4xi32>": "-> (tensor<4xi32>, tensor<4xi32>)",
    },
    "region expects 1 arguments": {", %o: tensor<4xi32>": "", INSERT: ""},
    "expects 0-th block argument to be an index": {"%i: index": "%i: i32", INSERT: ""},
    "type mismatch between 0-th output and corresponding block argument": {
        "%o: tensor<4xi32>": "%o: tensor<8xi32>",
        INSERT: "",
    },
    "expected only ParallelCombiningOpInterface": {INSERT: "%c = arith.constant 0 : i32"},
    "mapping attribute size must match op rank": {"<{": "<{mapping = [#gpu.thread<x>, #gpu.thread<y>], "},
}


def changed(replacements):
    text = LOOP
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize("words", BROKEN)
def test_a_broken_rule_is_named(words):
    with pytest.raises(mlirlab.Error, match=words):
        mlirlab.parse(changed(BROKEN[words]))


@pytest.mark.parametrize("words", BROKEN)
def test_real_mlir_uses_the_same_words(words, mlir_opt):
    with pytest.raises(mlirlab.Error, match=words):
        mlir_opt().run(Source(changed(BROKEN[words])))


def test_a_result_has_the_type_of_its_output():
    with pytest.raises(mlirlab.Error, match="0-th output and corresponding result"):
        mlirlab.parse(changed({"-> tensor<4xi32>": "-> tensor<5xi32>"}))


@pytest.mark.parametrize("inserts", [0, 1, 2])
def test_an_output_takes_any_number_of_inserts(inserts):
    assert str(mlirlab.parse(changed({INSERT: f"{INSERT}\n" * inserts}))).count("parallel_insert") == inserts


def test_an_empty_terminator_is_implied_and_left_out():
    module = mlirlab.parse("func.func @f() { scf.forall (%i) in (2) {}\n return }")
    assert [op.name for op in module.walk()][2:4] == ["scf.forall", "scf.forall.in_parallel"]
    assert "in_parallel" not in str(module)


def test_a_loop_of_rank_0_has_one_thread():
    module = mlirlab.parse("""func.func @f(%p: tensor<i32>, %t: tensor<i32>) -> tensor<i32> {
      %r = scf.forall () in () shared_outs(%o = %t) -> tensor<i32> {
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %p into %o[] [] [] : tensor<i32> into tensor<i32>
        }
      }
      return %r : tensor<i32> }""")
    assert mlirlab.run(module, "f", 7, 0)[0] == 7
