import itertools
import random

import pytest

import mlirlab
from mlirlab.analysis.verifier import verify
from mlirlab.ir import I32, Builder, Dim, IntAttr
from mlirlab.tools.random_programs.tensors import tensor_program

TEXT = """
func.func @main(%x: i32) -> i32 {
  %twice = arith.addi %x, %x : i32
  return %twice : i32
}"""


def test_a_value_knows_each_of_its_uses():
    function = mlirlab.parse(TEXT).body.first
    (x,) = function.body.arguments
    assert [(use.op.name, use.role) for use in x.uses] == [("arith.addi", "lhs"), ("arith.addi", "rhs")]
    assert x.users == [function.body.first]


def test_the_builder_and_replacing_keep_use_lists_right():
    module = mlirlab.parse(TEXT)
    add = module.body.first.body.first
    builder, x = Builder.before(add), add.operands[0]
    product = builder.create("arith.muli", lhs=x, rhs=builder.constant(IntAttr(3, I32)), name="thrice")
    add.replace_with(product.results)
    verify(module)
    assert x.users == [product]
    assert mlirlab.run(module, "main", 5) == (15,)


def test_the_builder_names_a_mistake():
    builder = Builder(mlirlab.parse(TEXT).body)
    with pytest.raises(mlirlab.Error, match="no operand called 'left'"):
        builder.create("arith.addi", left=None)
    with pytest.raises(mlirlab.Error, match="there is no op"):
        builder.create("arith.plus")


@pytest.mark.parametrize("seed", range(5))
def test_a_clone_is_equal_and_shares_nothing(seed):
    module = mlirlab.parse(tensor_program(seed))
    copy, text = module.clone(), str(module)
    assert str(copy) == text
    assert all(copy.contains(value.owner) for op in copy.walk() for value in op.operands)
    copy.body.last.erase()
    assert str(module) == text


def test_names_and_places_are_the_user_s():
    add = mlirlab.parse(TEXT).body.first.body.first
    assert (add.result.name, add.span.line, add.span.column) == ("twice", 3, 3)
    assert [(use.span.column, use.span.text) for use in add.uses()] == [(23, "%x"), (27, "%x")]


def test_affine_expressions_simplify():
    assert str(Dim(0) * 2 + 0 + Dim(1) * 1) == "d0 * 2 + d1"


@pytest.mark.parametrize("seed", range(30))
def test_reading_an_affine_map_keeps_its_value(seed):
    rng = random.Random(seed)

    def expression(depth):
        if depth == 0:
            return rng.choice(["i", "j", str(rng.randint(0, 5))])
        operator = rng.choice(["+", "-", "*", "floordiv", "mod"])
        right = expression(depth - 1) if operator in "+-" else rng.randint(1, 4)
        return f"({expression(depth - 1)} {operator} {right})"

    text = expression(3)
    module = mlirlab.parse(f"""func.func @f(%i: index, %j: index) -> index {{
      %r = affine.apply affine_map<(i, j) -> ({text})>(%i, %j)
      return %r : index }}""")
    python = text.replace("floordiv", "//").replace("mod", "%")
    for i, j in itertools.product([-7, 0, 5], [-2, 9]):
        assert mlirlab.run(mlirlab.parse(str(module)), "f", i, j) == (eval(python, {"i": i, "j": j}),)
