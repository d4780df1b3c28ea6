"""`check` finds real differences, and only those."""

import subprocess

import numpy as np
import pytest

import mlirlab
from mlirlab.runtime import run
from mlirlab.tools.check import check
from support import mutants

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
    assert str(verdict) == f"no difference in {verdict.runs} runs"
    assert verdict.runs >= 10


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
    assert "the result changes if thread 2 writes before thread 0" in str(found)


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


def scalars(type, *lines):
    body = "\n".join(f"{line} : {type}" for line in lines)
    return f"func.func @main(%x: {type}, %y: {type}) -> {type} {{\n{body}\nreturn %r : {type} }}"


def constant(value):
    return f"%c = arith.constant {value}"


TELLING = {
    "a constant's neighbour": (
        "i16",
        [constant(900), "%r = arith.minsi %x, %c"],
        [constant(901), "%r = arith.minsi %x, %c"],
    ),
    "the ends of a type": (
        "i64",
        ["%s = arith.addi %x, %y", "%p = arith.cmpi sgt, %s, %x", "%r = arith.select %p, %x, %y"],
        [constant(0), "%p = arith.cmpi sgt, %y, %c", "%r = arith.select %p, %x, %y"],
    ),
    "a sum at a threshold": tuple(
        ["i32"]
        + [
            [
                constant(7777),
                "%s = arith.addi %x, %x",
                "%t = arith.addi %s, %y",
                f"%p = arith.cmpi {predicate}, %t, %c",
                "%r = arith.select %p, %x, %s",
            ]
            for predicate in ("sge", "sgt")
        ]
    ),
    "NaN": ("f32", ["%r = arith.minimumf %x, %y"], ["%r = arith.minnumf %x, %y"]),
    "the sign of zero": ("f32", ["%r = arith.negf %x"], [constant(0.0), "%r = arith.subf %c, %x"]),
    "tiny numbers": (
        "f64",
        [constant("1.0e-30"), "%r = arith.mulf %x, %c"],
        [constant("3.0e-30"), "%r = arith.mulf %x, %c"],
    ),
    "an overflow on ordinary inputs": (
        "f32",
        ["%d = arith.subf %x, %y", "%r = math.exp %d"],
        ["%a = math.exp %x", "%b = math.exp %y", "%r = arith.divf %a, %b"],
    ),
}
HARMLESS = {
    "another order": (
        ["%s = arith.addf %x, %y", "%t = arith.subf %s, %x", "%r = arith.mulf %t, %x"],
        ["%s = arith.subf %y, %x", "%t = arith.addf %s, %x", "%r = arith.mulf %x, %t"],
    ),
    "multiplying out": (
        ["%s = arith.addf %x, %y", "%r = arith.mulf %s, %x"],
        ["%a = arith.mulf %x, %x", "%b = arith.mulf %y, %x", "%r = arith.addf %a, %b"],
    ),
    "doubling": (["%r = arith.addf %x, %x"], [constant(2.0), "%r = arith.mulf %x, %c"]),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", TELLING)
def test_a_difference_at_an_edge_is_found_the_same_way_each_time(name, seed):
    type, first, second = TELLING[name]
    verdicts = [compare(scalars(type, *first), scalars(type, *second), seed=seed) for _ in range(2)]
    assert not verdicts[0].ok
    assert repr(verdicts[0]) == repr(verdicts[1])


@pytest.mark.parametrize("type", ["f16", "bf16", "f32", "f64"])
@pytest.mark.parametrize("name", HARMLESS)
def test_rounding_is_no_difference_even_at_the_edges(name, type):
    first, second = HARMLESS[name]
    for seed in range(3):
        assert compare(scalars(type, *first), scalars(type, *second), seed=seed).ok


def test_one_size_grows_past_a_large_tile_and_the_counterexample_is_the_smallest():
    filled = MATMUL.replace("outs(%c", "outs(%z").replace(
        "  %r =",
        "%zero = arith.constant 0.0 : f32\n%z = linalg.fill ins(%zero : f32) outs(%c : !m) -> !m\n%r =",
    )
    module = mlirlab.parse(filled)
    found = check(module, mlirlab.fuse(module, "%r", [32, 32, 500], release=22).module).counterexample
    assert [argument.shape for argument in found.arguments] == [(1, 501), (501, 1), (1, 1)]


@pytest.mark.parametrize("seed", range(10))
def test_equal_indices_are_always_tried(seed):
    text = """func.func @f(%t: tensor<100xf32>, %i: index, %j: index, %x: f32) -> f32 {
      %u = tensor.insert %x into %t[%i] : tensor<100xf32>
      %r = tensor.extract %u[%j] : tensor<100xf32>
      return %r : f32
    }"""
    assert not compare(text, text.replace("%u[", "%t["), seed=seed).ok


def test_a_global_that_only_the_second_program_writes():
    text = """memref.global @g : memref<i32> = dense<0>
    func.func @main(%x: i32) { %m = memref.get_global @g : memref<i32>
      memref.store %x, %m[] : memref<i32>
      return }"""
    idle = "memref.global @g : memref<i32> = dense<0>\nfunc.func @main(%x: i32) { return }"
    assert compare(idle, text).counterexample.output == compare(text, idle).counterexample.output == "@g"


def test_no_difference_says_what_was_not_exercised():
    text = """func.func @main(%a: memref<i32>, %b: memref<i32>, %n: index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %few = arith.minsi %n, %c1 : index
      scf.for %i = %c0 to %few step %c1 {
        %never = arith.cmpi sgt, %i, %n : index
        scf.if %never {
          memref.copy %a, %b : memref<i32> to memref<i32>
        }
      }
      return
    }"""
    said = repr(compare(text, f"// -----// IR Dump After CSE (cse) //----- //\nmodule {{\n{text}\n}}"))
    assert "first program, scf.for on line 5 never ran twice" in said
    assert "first program, the branch of scf.if on line 7 to line 8 was never taken" in said
    assert "aliased arguments" in said
    assert "the second program is dump '1: after cse'" in said


@pytest.mark.parametrize(
    "options", [{"inputs": 2.5}, {"inputs": 0}, {"seed": "a"}, {"seed": None}, {"function": 1}]
)
def test_wrong_arguments_are_our_error(options):
    with pytest.raises(mlirlab.Error):
        compare(MATMUL, MATMUL, **options)


@pytest.mark.parametrize("kind", mutants.KINDS)
def test_mutants_are_caught_and_correct_transformations_pass(kind, tool):
    counts, faults = mutants.trial(kind, 2, tool("mlir-opt-22"), thorough=kind is mutants.scalar)
    assert faults == []
    assert counts["correct"] >= 3
    assert counts["caught"] >= 1


def test_the_words_of_an_assertion_do_not_make_it_a_limit():
    program = """func.func @main(%x: i32) -> i32 {
      %f = arith.constant HOLDS
      cf.assert %f, "cannot compute with this input"
      return %x : i32
    }"""
    before, after = (mlirlab.parse(program.replace("HOLDS", holds)) for holds in ("true", "false"))
    assert check(before, after).counterexample.kind == "error"


@pytest.mark.parametrize("seed", [0, 21, 24, 29])
def test_equal_indices_are_tried_where_the_smallest_are_out_of_bounds(seed):
    text = """func.func @f(%t: tensor<100xf32>, %i: index, %j: index, %x: f32) -> f32 {
      %c3 = arith.constant 3 : index
      %k = arith.subi %i, %c3 : index
      %l = arith.subi %j, %c3 : index
      %u = tensor.insert %x into %t[%k] : tensor<100xf32>
      %r = tensor.extract %u[%l] : tensor<100xf32>
      return %r : f32
    }"""
    assert not compare(text, text.replace("%u[", "%t["), seed=seed).ok
