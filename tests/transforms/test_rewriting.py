"""Patterns, the rewriter and the driver, and what a learner is told about each mistake."""

import inspect
import pickle

import numpy as np
import pytest

import mlirlab
from mlirlab import queries
from mlirlab.ir import I32, Source
from mlirlab.ir.errors import DominanceError
from mlirlab.transforms.rewriting import run_pass
from mlirlab_widgets import CheckLines, Passes, Scene, Stepper
from support.passes import hoist, lower_for, strip_mine
from support.shells import run_in_new_shell

LOOP = """
func.func @main(%a: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%sum = %x) -> i32 {
    %twice = arith.addi %x, %x : i32
    %v = memref.load %a[%i] : memref<4xi32>
    %p = arith.muli %v, %twice : i32
    %more = arith.subi %sum, %p : i32
    scf.yield %more : i32
  }
  return %r : i32
}"""


def named(module, name):
    return next(op for op in module.walk() if op.name == name)


def applied(name, function, text=LOOP):
    """The function is applied once, to the first op of that name."""
    done = []

    def slip(op, rewriter):
        if not done:
            done.append(op)
            function(op, rewriter)

    return mlirlab.rewrite(mlirlab.parse(text), mlirlab.pattern(name)(slip))


def test_each_application_is_a_step_and_the_original_stays():
    module = mlirlab.parse(LOOP)
    before, result = str(module), mlirlab.rewrite(module, hoist)
    (step,) = result.steps
    assert (step.title, step.change) == ("hoist", "moved `%twice = arith.addi`")
    assert step.reason == inspect.getdoc(hoist.function)
    assert (step.before, step.after, str(module)) == (before, str(result.module), before)
    assert named(result.module, "arith.addi").parent.name == "func.func"


def test_what_a_pattern_returns_is_ignored_and_so_is_a_change_that_changes_nothing():
    def busy(op, rewriter):
        rewriter.erase_op(rewriter.constant(1, I32).owner)
        rewriter.move_before(op, op.next)
        rewriter.set_operand(op, "lhs", op.operands[0])
        rewriter.set_attribute(op, "absent", None)
        return True

    assert mlirlab.rewrite(mlirlab.parse(LOOP), mlirlab.pattern("arith.muli")(busy)).steps == ()


@pytest.mark.parametrize("size", [3, 3000])
def test_a_change_makes_an_earlier_op_match(size):
    @mlirlab.pattern("arith.addi")
    def unused(op, rewriter):
        if not op.result.uses:
            rewriter.erase_op(op)

    lines = [f"%v{n + 1} = arith.addi %v{n}, %v{n} : i32" for n in range(size)]
    module = mlirlab.parse("\n".join(["func.func @f(%v0: i32) {", *lines, "return }"]))
    assert "addi" not in str(mlirlab.rewrite(module, unused).module)


def test_a_change_without_the_rewriter_counts_too():
    assert len(applied("arith.muli", lambda op, _: op.attrs.update(mark="x")).steps) == 1
    result = applied("arith.muli", lambda op, _: op.parent.attrs.update(mark="x"))
    assert result.steps[-1].after == str(result.module)


@pytest.mark.parametrize("a_pattern", [lower_for, strip_mine])
def test_blocks_and_regions_are_built_as_real_mlir_wants_them(a_pattern, mlir_opt):
    module = mlirlab.parse(LOOP)
    after = mlirlab.rewrite(module, a_pattern).module
    theirs = mlirlab.parse(mlir_opt().run(Source(str(after))))
    assert str(after) != str(module)
    assert mlirlab.check(module, theirs).ok


def test_text_takes_values_and_its_names_clash_with_none():
    def square(op, rewriter):
        text = "%v = arith.addi %y, %y : i32\n%twice = arith.subi %v, %y : i32"
        rewriter.replace_op(op, rewriter.create_from_text(text, y=op.operands[0]))

    after = applied("arith.muli", square).module
    assert str(mlirlab.parse(str(after))) == str(after)
    assert mlirlab.run(after, "main", np.array([1, 2, 3, 4], np.int32), 10) == (4,)


def no_terminator(op, rewriter):
    branch = rewriter.create("scf.if", [], condition=rewriter.constant(1, mlirlab.ir.I1))
    rewriter.create_block(branch.regions[0])
    rewriter.constant(1, I32)


def use_after_erase(op, rewriter):
    new = rewriter.constant(1, I32)
    rewriter.erase_op(new.owner)
    rewriter.replace_op(op, new)


MISTAKES = [
    (lambda op, r: r.erase_op(op), "its result %p is still used"),
    (
        lambda op, r: r.replace_op(op, r.index(1)),
        "has the type i32, and cannot be replaced by a value of type index",
    ),
    (lambda op, r: r.replace_op(op, []), "has 1 result, so it cannot be replaced by 0 values"),
    (lambda op, r: r.replace_op(op, op), "would be erased with it"),
    (lambda op, r: r.replace_op(op, 3), r"rewriter.constant\(number, type\) makes one"),
    (lambda op, r: r.replace_op(op, r.create("arith.addi", lhs=op, rhs=op)), "its own result"),
    (lambda op, r: r.create("arith.add", lhs=op, rhs=op), "did you mean 'arith.add[if]'"),
    (lambda op, r: r.create("arith.addi", left=op, rhs=op), "no operand called 'left'; it has lhs, rhs"),
    (lambda op, r: r.create("arith.addi", lhs=op.operands[0]), "needs the operand 'rhs'"),
    (lambda op, r: r.create("arith.addi", lhs=op.operands[0], rhs=r.index(1)), "to have type 'i32'"),
    (lambda op, r: r.create("arith.extsi", **{"in": op.operands[0]}), "needs its result types"),
    (lambda op, r: r.create("arith.cmpi", attrs={"predicate": "<"}, lhs=op, rhs=op), "is one of eq, ne"),
    (
        lambda op, r: r.create_from_text("arith.addi %x, %y : i32", x=op.operands[0]),
        "undeclared SSA value name '%y'",
    ),
    (lambda op, r: r.constant(1.5, I32), "a number and a scalar type that fit"),
    (lambda op, r: r.constant(2**40, I32), "does not fit in the type i32"),
    (lambda op, r: r.move_before(op.parent, op), "cannot be moved into itself"),
    (lambda op, r: r.move_before(op, op.operands[0]), "expected an op, not the Result"),
    (lambda op, r: r.move_after(op, op.block.terminator), "no terminator"),
    (lambda op, r: r.set_operand(op, 2, op.operands[0]), r"its operands are 0 \(lhs\), 1 \(rhs\)"),
    (lambda op, r: r.erase_op(op.block.terminator), "no terminator"),
    (lambda op, r: r.inline_block_before(op.block, op.parent), "2 arguments, which cannot be inlined with 0"),
    (lambda op, r: r.erase_argument(op.block.arguments[0]), "still uses it"),
    (lambda op, r: r.split_block(op.block, op), "0 or 1 blocks"),
    (lambda op, r: op.block.ops.remove(op), "block.ops can be read, but not changed"),
    (lambda op, r: op.operands.__setitem__(0, op.operands[1]), "rewriter.set_operand"),
    (lambda op, r: setattr(op, "operands", op.operands[::-1]), "another list of operands"),
    (lambda op, r: op.erase(), "an op that has been erased"),
    (lambda op, r: op.operand("left"), "it has lhs, rhs"),
    (lambda op, r: op.operands[5], "IndexError"),
    (lambda op, r: r.create("arith.addi", op.result, op.result), r"given by name: lhs=\.\.\., rhs="),
    (lambda op, r: r.replace_op(op, r.constant(1, "i8")), "by a value of type i8"),
    (lambda op, r: queries.effects(op.result), "expected an op"),
    (no_terminator, "no terminator"),
    (use_after_erase, "has been erased"),
]


@pytest.mark.parametrize(("slip", "said"), MISTAKES)
def test_a_mistake_is_an_error_that_names_the_pattern_and_the_op(slip, said):
    with pytest.raises(mlirlab.Error, match=said):
        applied("arith.muli", slip)

    def again(op, rewriter):
        if "seen" not in op.attrs:
            rewriter.set_attribute(op, "seen", True)
            slip(op, rewriter)

    with pytest.raises(mlirlab.Error, match=r"the pattern 'again'.* applied to `%p = arith\.muli`"):
        mlirlab.rewrite(mlirlab.parse(LOOP), mlirlab.pattern("arith.muli")(again))


@mlirlab.pattern("arith.addi", "arith.muli")
def hoist_anything(op, rewriter):
    if op.parent.name == "scf.for":
        rewriter.move_before(op, op.parent)


def test_the_step_that_breaks_dominance_is_found():
    with pytest.raises(DominanceError, match="applied to `%p = arith.muli`: operand #0") as caught:
        mlirlab.rewrite(mlirlab.parse(LOOP), hoist_anything)
    assert "in step 2, it moved" in str(caught.value)
    assert "<svg" in mlirlab.draw(caught.value.module, "dominance").svg


def broken():
    module = mlirlab.parse(LOOP)
    loop = named(module, "scf.for")
    loop.block.insert(named(module, "arith.muli"), loop)
    return module


@pytest.mark.parametrize(
    "call",
    [
        *(
            getattr(mlirlab, name)
            for name in ("verify", "bufferize", "analyze", "account", "fix", "cse", "outline")
        ),
        *(mlirlab.canonicalize, mlirlab.capture, mlirlab.draw),
        lambda module: mlirlab.draw(module, "scene"),
        lambda module: mlirlab.run(module, "main", [1, 2, 3, 4], 1),
        lambda module: mlirlab.races(module, "main", [1, 2, 3, 4], 1),
        lambda module: mlirlab.runtime.trace(module, "main", [1, 2, 3, 4], 1),
        lambda module: mlirlab.check(mlirlab.parse(LOOP), module),
        lambda module: mlirlab.check_pass(hoist, module),
        lambda module: mlirlab.rewrite(module, hoist),
    ],
)
def test_a_public_call_refuses_invalid_ir(call):
    with pytest.raises(mlirlab.Error, match="does not dominate"):
        call(broken())


def test_public_functions_and_modules_can_still_be_pickled():
    assert pickle.loads(pickle.dumps(mlirlab.bufferize)) is mlirlab.bufferize
    assert pickle.loads(pickle.dumps(mlirlab.ir.Op("a.b").operands)) == []


def swapping(old, new):
    @mlirlab.pattern(old)
    def swap(op, rewriter):
        rewriter.replace_op(op, rewriter.create(new, lhs=op.operands[0], rhs=op.operands[1]))

    return swap


def wrap(op, rewriter):
    region = rewriter.create("scf.execute_region", [op.result.type])
    rewriter.create_block(region.regions[0])
    rewriter.create("scf.yield", results=rewriter.clone(op))
    rewriter.replace_op(op, region)


def double(op, rewriter):
    rewriter.clone(op)


@pytest.mark.parametrize(
    "patterns",
    [
        [swapping("arith.addi", "arith.xori"), swapping("arith.xori", "arith.addi")],
        [mlirlab.pattern("arith.addi")(wrap)],
        [mlirlab.pattern("scf.for")(double)],
    ],
)
def test_endless_patterns_are_stopped(patterns, monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "rewrites", 2000)
    with pytest.raises(mlirlab.Error, match="never stop"):
        mlirlab.rewrite(mlirlab.parse(LOOP), *patterns)


def test_a_pattern_that_could_never_apply_is_refused():
    with pytest.raises(mlirlab.Error, match=r"did you mean 'memref\.load'"):
        mlirlab.pattern("memref.lod")
    with pytest.raises(mlirlab.Error, match=r"write @mlirlab\.pattern\("):
        mlirlab.pattern(double)
    with pytest.raises(mlirlab.Error, match="double is no pattern"):
        mlirlab.rewrite(mlirlab.parse(LOOP), double)
    with pytest.raises(mlirlab.Error, match="two parameters"):
        mlirlab.pattern("arith.addi")(lambda op: None)
    assert mlirlab.pattern("my.op")(double).op_names == ("my.op",)


def in_place(module):
    """It moves the addition."""
    loop = named(module, "scf.for")
    loop.block.insert(named(module, "arith.addi"), loop)
    return module


@pytest.mark.parametrize("a_pass", [hoist, in_place, lambda module: mlirlab.rewrite(module, hoist)])
def test_each_widget_takes_any_pass(a_pass):
    checks = "// CHECK: arith.addi\n// CHECK: scf.for"
    widgets = Stepper(LOOP, a_pass), Scene(LOOP, versions={"mine": a_pass}), Passes(LOOP, a_pass, mlirlab.cse)
    frames = [widget.at() for widget in (*widgets, CheckLines(LOOP, checks, lambda module: module, a_pass))]
    assert [frame.error for frame in frames] == [None] * 4
    for frame, said in zip(
        frames, ["1 of 1", "as it should be", "no difference", "The test passes"], strict=True
    ):
        assert said in repr(frame) + "".join(panel.html for panel in frame.panel.walk())


@pytest.mark.parametrize(
    ("a_pass", "said"),
    [
        (lambda module: None, "returned nothing"),
        (lambda module: broken(), "dominate"),
        (lambda module: 1 / 0, "Zero"),
    ],
)
def test_a_pass_that_gives_no_valid_module_is_an_error(a_pass, said):
    with pytest.raises(mlirlab.Error, match=said):
        run_pass(a_pass, mlirlab.parse(LOOP))
    assert said in str(Stepper(LOOP, a_pass).at().error)


QUESTIONS = """
func.func @main(%a: memref<4xi32>, %b: memref<4xi32>, %t: tensor<4xi32>, %x: i32, %i: index) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %two = arith.constant 2 : i32
  %minus = arith.constant -1 : i32
  %new = memref.alloc() : memref<4xi32>
  %view = memref.subview %new[0] [4] [1] : memref<4xi32> to memref<4xi32>
  %safe0 = arith.divsi %x, %two : i32
  %safe1 = memref.load %a[%c1] : memref<4xi32>
  %safe2 = tensor.insert %x into %t[%c1] : tensor<4xi32>
  %safe3 = affine.apply affine_map<(i) -> (i mod 2)>(%i)
  %safe4 = tensor.extract_slice %t[1] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %trap0 = arith.divsi %x, %x : i32
  %trap1 = arith.divsi %x, %minus : i32
  %trap2 = memref.load %a[%c4] : memref<4xi32>
  %trap3 = tensor.extract %t[%i] : tensor<4xi32>
  %trap4 = affine.apply affine_map<(i)[s] -> (i mod s)>(%c1)[%i]
  %trap5 = tensor.extract_slice %t[%i] [2] [1] : tensor<4xi32> to tensor<2xi32>
  %trap6 = "my.op"() : () -> i32
  %trap7 = scf.execute_region -> i32 { %q = arith.remui %x, %x : i32  scf.yield %q : i32 }
  return
}"""


def test_the_questions_of_a_pass():
    module = mlirlab.parse(QUESTIONS)
    values = {value.name: value for op in module.walk() for value in op.defined_values()}
    asked = {name: queries.may_trap(values[name].owner) for name in values if name[:4] in ("safe", "trap")}
    assert asked == {name: name.startswith("trap") for name in asked}
    pairs = [("a", "b"), ("new", "view"), ("a", "view")]
    assert [queries.may_alias(values[a], values[b]) for a, b in pairs] == [True, True, False]
    assert [queries.constant_value(values[name]) for name in ("minus", "x")] == [-1, None]
    assert queries.slice_of(values["safe4"].owner) == ([1], [2], [1])
    assert queries.values_from_outside(values["trap7"].owner) == [values["x"]]
    assert queries.can_use(values["x"], values["q"].owner)
    assert not queries.can_use(values["q"], values["safe0"].owner)
    assert (queries.loop_of(module), queries.indexing_maps(module)) == (None, None)


def test_a_notebook_draws_the_dominance_error_of_a_pattern(tmp_path):
    cells = [
        "import mlirlab\nshown = []",
        "get_ipython().display_pub.publish = lambda data, **_: shown.append(data)",
        f"module = mlirlab.parse({LOOP!r})\n{inspect.getsource(hoist_anything.function)}",
        "get_ipython().run_cell('mlirlab.rewrite(module, hoist_anything)')",
        "assert '<svg' in str(shown)",
    ]
    assert run_in_new_shell(cells, tmp_path) == 0


FORK = """func.func @f(%p: i1) {
  cf.cond_br %p, ^left, ^end
^left:
  cf.cond_br %p, ^end, ^end
^end:
  return
}"""


def test_a_block_knows_its_predecessors_after_a_rewrite_and_in_a_copy():
    @mlirlab.pattern("cf.cond_br")
    def same_both_ways(op, rewriter):
        yes, no = op.successors
        if yes is no:
            rewriter.create("cf.br", successors=[yes])
            rewriter.erase_op(op)

    def predecessors(module):
        blocks = module.body.ops[0].regions[0].blocks
        return [[blocks.index(other) for other in block.predecessors] for block in blocks]

    module = mlirlab.parse(FORK)
    rewritten = mlirlab.rewrite(module, same_both_ways).module
    assert predecessors(module) == predecessors(module.clone()) == [[], [0], [0, 1, 1]]
    assert predecessors(rewritten) == [[], [0], [0, 1]]


def test_the_successors_of_a_branch_cannot_be_changed_behind_the_rewriters_back():
    branch = next(op for op in mlirlab.parse(FORK).walk() if op.successors)
    with pytest.raises(mlirlab.Error, match="op.successors can be read, but not changed"):
        branch.successors[0] = branch.successors[1]
