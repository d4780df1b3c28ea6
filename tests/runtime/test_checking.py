"""`check` finds real differences, and only those."""

import subprocess

import numpy as np
import pytest

import mlirlab
from mlirlab.runtime import check, run

MATMUL = """
!m = tensor<?x?xf32>
func.func @main(%a: !m, %b: !m, %c: !m) -> !m {
  %r = linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m) -> !m
  return %r : !m
}"""
SUM = """
func.func @main(%t: tensor<3000xTYPE>, %start: TYPE) -> TYPE {
  %c1 = arith.constant 1 : index
  %first = arith.constant FIRST : index
  %end = arith.constant 3000 : index
  %r = scf.for %i = %first to %end step %c1 iter_args(%sum = %start) -> TYPE {
    %j = affine.apply affine_map<(i) -> (INDEX)>(%i)
    %x = tensor.extract %t[%j] : tensor<3000xTYPE>
    %more = arith.addf %sum, %x : TYPE
    scf.yield %more : TYPE
  }
  return %r : TYPE
}"""


def compare(before, after, **options):
    return check(mlirlab.parse(before), mlirlab.parse(after), **options)


def function(body, type="tensor<4xf32>"):
    return f"func.func @main(%t: {type}) -> {type} {{\n{body}\nreturn %r : {type} }}"


def test_dynamic_sizes_are_fitted_together():
    verdict = compare(MATMUL, MATMUL)
    assert verdict.ok
    assert str(verdict) == "no difference in 10 runs"


def test_a_counterexample_is_small_and_can_be_run():
    wrong = MATMUL.replace("ins(%a, %b", "ins(%b, %a")
    assert compare(MATMUL, wrong).counterexample.kind in ("error", "difference")
    wrong = MATMUL.replace("outs(%c", "outs(%z").replace(
        "  %r =",
        "%zero = arith.constant 0.0 : f32\n%z = linalg.fill ins(%zero : f32) outs(%c : !m) -> !m\n%r =",
    )
    found = compare(MATMUL, wrong).counterexample
    assert (found.kind, found.output, found.elements) == ("difference", "result 0", [(0, 0)])
    np.testing.assert_array_equal(run(mlirlab.parse(wrong), "main", *found.arguments)[0], found.actual)


def test_sizes_grow_past_the_numbers_in_the_program():
    body = """%c0 = arith.constant 0 : index
      %n = tensor.dim %t, %c0 : tensor<?xf32>
      %m = affine.min affine_map<()[n] -> (n, 100)>()[%n]
      %r = tensor.extract_slice %t[0] [SIZE] [1] : tensor<?xf32> to tensor<?xf32>"""
    whole, one_tile = (function(body.replace("SIZE", size), "tensor<?xf32>") for size in ("%n", "%m"))
    assert "but is 100" in str(compare(whole, one_tile))


@pytest.mark.parametrize("type", ["f16", "f32", "f64"])
def test_another_order_of_summing_passes_but_a_missing_term_does_not(type):
    def total(first, index):
        return SUM.replace("TYPE", type).replace("FIRST", first).replace("INDEX", index)

    assert compare(total("0", "i"), total("0", "2999 - i"), inputs=5).ok
    assert not compare(total("0", "i"), total("1", "2999 - i"), inputs=5).ok


def test_one_slightly_wrong_element_is_caught():
    body = """%c = arith.constant 777 : index
      %f = arith.constant 1.00001 : f32
      %x = tensor.extract %t[%c] : tensor<5000xf32>
      %y = arith.mulf %x, %f : f32
      %r = tensor.insert WHICH into %t[%c] : tensor<5000xf32>"""
    before, after = (function(body.replace("WHICH", which), "tensor<5000xf32>") for which in ("%x", "%y"))
    assert compare(before, after).counterexample.elements == [(777,)]


def test_an_explicit_loss_of_precision_is_caught():
    narrow = """%h = arith.truncf %t : tensor<4xf32> to tensor<4xf16>
      %w = arith.extf %h : tensor<4xf16> to tensor<4xf32>
      %r = arith.negf %w : tensor<4xf32>"""
    assert not compare(function("%r = arith.negf %t : tensor<4xf32>"), function(narrow)).ok


def test_undefined_elements_may_be_defined_but_not_the_other_way_round():
    defined = function("%r = arith.negf %t : tensor<4xf32>")
    undefined = function("%r = tensor.empty() : tensor<4xf32>")
    assert compare(defined, undefined).counterexample.kind == "undefined"
    assert "nothing defined to compare" in str(compare(undefined, defined))


def test_a_race_is_found_though_the_default_schedule_is_right():
    before = "func.func @main(%m: memref<index>) {\n%c = arith.constant 2 : index\nBODY\nreturn }"
    after = before.replace("BODY", "scf.forall (%i) in (3) { memref.store %i, %m[] : memref<index> }")
    found = compare(before.replace("BODY", "memref.store %c, %m[] : memref<index>"), after).counterexample
    assert (found.kind, found.race.element) == ("race", ())
    assert "the result changes when run" in str(found)


def test_a_bufferized_program_may_overwrite_its_arguments(tool):
    command = [tool("mlir-opt-22"), "--one-shot-bufferize=bufferize-function-boundaries"]
    bufferized = subprocess.run(command, input=MATMUL, capture_output=True, text=True, check=True).stdout
    assert compare(MATMUL, bufferized).ok
    assert not compare(MATMUL, bufferized.replace("return %arg2", "return %arg0")).ok
    assert not compare(MATMUL.replace("%c: !m", "%c: !m {bufferization.writable = false}"), bufferized).ok


def test_what_cannot_be_compared_is_an_error():
    with pytest.raises(mlirlab.Error, match="cannot be compared"):
        compare(MATMUL, function("%r = arith.negf %t : tensor<4xf32>"))
    failing = function("%zero = arith.constant 0 : i32\n%r = arith.divsi %t, %zero : i32", "i32")
    with pytest.raises(mlirlab.Error, match="fails on every input"):
        compare(failing, failing)
