"""The clean-ups simplify as real MLIR does, and never change a result."""

from collections import Counter

import pytest

import mlirlab
from mlirlab.tools.random_programs.tensors import tensor_program
from mlirlab.transforms.cleanup import drop_unit_dimensions
from support.tiling import answer, named


def scalar(*lines):
    body = "\n".join([*(f"%c{n} = arith.constant {n} : index" for n in range(4)), *lines])
    return f"func.func @main(%x: index, %m: memref<index>) -> index {{\n{body}\nreturn %r : index }}"


def threads(piece, body, insert, count="(2)"):
    return f"""
    func.func @main(%piece: {piece}, %t: tensor<2x3xf32>) -> tensor<2x3xf32> {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r = scf.forall (%i) in {count} shared_outs(%o = %t) -> tensor<2x3xf32> {{
        {body}
        scf.forall.in_parallel {{ tensor.parallel_insert_slice {insert} into tensor<2x3xf32> }}
      }} {{mapping = [#gpu.thread<x>]}}
      return %r : tensor<2x3xf32>
    }}"""


def census(module):
    return Counter(op.name for op in module.walk())


LOAD, STORE = "memref.load %m[] : memref<index>", "memref.store %x, %m[] : memref<index>"
SUM = "%r = arith.muli %a, %b : index"
CSE = {
    "equal": scalar("%a = arith.addi %x, %c1 : index", "%b = arith.addi %c1, %x : index", SUM),
    "not commutative": scalar("%a = arith.subi %x, %c1 : index", "%b = arith.subi %c1, %x : index", SUM),
    "two loads": scalar(f"%a = {LOAD}", f"%b = {LOAD}", SUM),
    "a store in between": scalar(f"%a = {LOAD}", STORE, f"%b = {LOAD}", SUM),
    "only from a dominator": scalar(
        "%c = arith.cmpi eq, %x, %c1 : index",
        "%a = scf.if %c -> index { %s = arith.addi %x, %x : index  scf.yield %s : index }",
        "else { %s = arith.addi %x, %x : index  scf.yield %s : index }",
        "%b = arith.addi %x, %x : index",
        SUM,
    ),
}
FOLDS = {
    "constants": scalar("%a = arith.addi %c1, %c2 : index", "%b = arith.muli %a, %c3 : index", SUM),
    "neutral": scalar("%a = arith.addi %x, %c0 : index", "%b = arith.muli %c1, %x : index", SUM),
    "dead code": scalar(
        f"%a = {LOAD}", "%b = arith.addi %a, %a : index", STORE, "%r = arith.muli %x, %x : index"
    ),
    "affine chain": scalar(
        "%a = affine.apply affine_map<(i) -> (2 * i)>(%x)",
        "%r = affine.apply affine_map<(i, j) -> (i + j)>(%a, %c3)",
    ),
    "affine minimum": scalar("%r = affine.min affine_map<(i) -> (2, 5 - i)>(%c1)"),
    "one iteration": scalar(
        "%r = scf.for %i = %c2 to %c3 step %c1 iter_args(%a = %x) -> index {",
        "%b = arith.muli %a, %i : index  scf.yield %b : index }",
    ),
    "constant indices": threads(
        "tensor<1x3xf32>", "", "%piece into %o[%i, %c0] [1, 3] [%c1, %c1] : tensor<1x3xf32>"
    ),
    "cast": threads(
        "tensor<1x3xf32>",
        "%vague = tensor.cast %piece : tensor<1x3xf32> to tensor<?x3xf32>",
        "%vague into %o[%i, %c0] [%c1, 3] [%c1, %c1] : tensor<?x3xf32>",
    ),
    "whole insert": threads(
        "tensor<2x3xf32>", "", "%piece into %o[%c0, %c0] [2, 3] [%c1, %c1] : tensor<2x3xf32>", count="(1)"
    ),
}


@pytest.mark.parametrize(
    ("name", "flag"), [*((n, "cse") for n in CSE), *((n, "canonicalize") for n in FOLDS)]
)
def test_the_same_ops_remain_as_in_real_mlir(name, flag, tool):
    module = mlirlab.parse((CSE | FOLDS)[name])
    ours = getattr(mlirlab, flag)(module)
    assert census(ours.module) == census(answer(tool("mlir-opt-22"), module, f"--{flag}"))
    assert mlirlab.check(module, answer(tool("mlir-opt-22"), ours.module), inputs=3).ok
    assert ours.steps[-1].after == str(ours.module)


@pytest.mark.parametrize("name", ["constant indices", "cast"])
def test_a_parallel_insert_takes_in_constants_and_casts(name):
    folded = str(mlirlab.canonicalize(mlirlab.parse(FOLDS[name])).module)
    assert "%piece into %o[%i, 0] [1, 3] [1, 1] : tensor<1x3xf32> into" in folded


def test_a_parallel_insert_of_the_whole_tensor_must_stay():
    assert named(
        mlirlab.canonicalize(mlirlab.parse(FOLDS["whole insert"])).module, "tensor.parallel_insert_slice"
    )
    ordinary = """func.func @main(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xf32> {
      %r = tensor.insert_slice %a into %b[0] [3] [1] : tensor<3xf32> into tensor<3xf32>
      return %r : tensor<3xf32> }"""
    assert "return %a" in str(mlirlab.canonicalize(mlirlab.parse(ordinary)).module)


@pytest.mark.parametrize(("size", "left"), [(1, "tensor<f32>"), (3, "tensor<3xf32>")])
def test_unit_dimensions_are_dropped_outside_the_terminator(size, left, tool):
    piece = f"tensor<1x{size}xf32>"
    module = mlirlab.parse(threads(piece, "", f"%piece into %o[%i, 0] [1, {size}] [1, 1] : {piece}"))
    ours = answer(tool("mlir-opt-22"), drop_unit_dimensions(module).module)
    for dropped in (ours, answer(tool("mlir-opt-22"), module, "--linalg-fold-unit-extent-dims")):
        (insert,) = named(dropped, "tensor.parallel_insert_slice")
        assert str(insert.operands[0].type) == left
    assert mlirlab.check(module, ours, inputs=2).ok


def test_a_division_by_zero_is_left_for_the_run():
    module = mlirlab.parse(scalar("%r = arith.divsi %c1, %c0 : index"))
    assert named(mlirlab.canonicalize(module).module, "arith.divsi")


@pytest.mark.parametrize("seed", range(25))
def test_random_programs_keep_their_results(seed):
    module = mlirlab.parse(tensor_program(seed))
    cleaned = mlirlab.cse(mlirlab.canonicalize(module).module).module
    assert mlirlab.check(module, mlirlab.parse(str(cleaned)), inputs=2).ok


@pytest.mark.parametrize("op", ["apply", "min", "max"])
@pytest.mark.parametrize("formula", ["d mod (s - s)", "d floordiv (s - 3)", "d ceildiv (s - 4)"])
def test_a_division_that_has_no_value_is_left_as_it_is(op, formula):
    module = mlirlab.parse(scalar(f"%r = affine.{op} affine_map<(d)[s] -> ({formula})>(%c2)[%c3]"))
    assert census(mlirlab.canonicalize(module).module)["affine.apply"] == 1
