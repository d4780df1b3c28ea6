"""What `run` does with arguments, undefined behaviour, unwritten elements, limits and new ops."""

# ruff: noqa: E501

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import mlirlab
from mlirlab.interfaces.semantics.protocol import MEANING
from mlirlab.ir.limits import limits
from mlirlab.runtime import meaning, progress, races, run


def program(body, parameters="", result=None):
    """The body starts on line 2, and may use a few constants. `%r` is returned."""
    constants = " ".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 4))
    end = f"return %r : {result}" if result else "return"
    return mlirlab.parse(
        f"func.func @main({parameters}) -> ({result or ''}) {{ {constants}\n{body}\n{end} }}"
    )


FAULTS = {
    "%x = arith.divsi %c4, %c0 : index": "divides by zero",
    "%x = arith.remui %c4, %c0 : index": "divides by zero",
    "%a = arith.constant -128 : i8 %b = arith.constant -1 : i8 %x = arith.divsi %a, %b : i8": "smallest 8-bit",
    "%x = affine.apply affine_map<()[s0] -> (4 mod s0)>()[%c0]": "divides by zero or less",
    "%x = tensor.extract %t[%c4] : tensor<?xf32>": r"out of bounds: element \[4\] of 4",
    "%x = tensor.extract_slice %t[1] [%c4] [1] : tensor<?xf32> to tensor<?xf32>": "indices 1 to 4",
    "%x = tensor.insert_slice %t into %t[0] [%c1] [1] : tensor<?xf32> into tensor<?xf32>": "source is 4, where 1",
    "%x = tensor.cast %t : tensor<?xf32> to tensor<5xf32>": "where 5 is needed",
    "%x = tensor.dim %t, %c4 : tensor<?xf32>": "dimension 4",
    "%n = arith.subi %c0, %c1 : index %x = tensor.empty(%n) : tensor<?xf32>": "negative size",
    "%e = tensor.empty(%c1) : tensor<?xf32> %x = arith.addf %t, %e : tensor<?xf32>": "operand 1 is 1",
    "%e = tensor.empty(%c1) : tensor<?xf32> %x = linalg.copy ins(%e : tensor<?xf32>) outs(%t : tensor<?xf32>) -> tensor<?xf32>": "disagree on the size",
    "%m = memref.alloc() : memref<f32> memref.dealloc %m : memref<f32> %x = memref.load %m[] : memref<f32>": "after it was freed",
    "%m = memref.alloc() : memref<f32> memref.dealloc %m : memref<f32> memref.dealloc %m : memref<f32>": "after it was freed",
    "%m = memref.alloca() : memref<f32> memref.dealloc %m : memref<f32>": "not on the heap",
    "%s = arith.subi %c1, %c1 : index scf.for %i = %c0 to %c4 step %s { }": "step must be positive",
    "%x = tensor.empty() : tensor<100000x100000xf32>": r"limits\.tensor_size",
    "scf.forall (%i, %j) in (100000, 100000) { }": r"limits\.threads",
    "func.call @main(%t) : (tensor<?xf32>) -> ()": r"limits\.call_depth",
    "%x = arith.constant 1 : i128": "cannot compute with i128",
    '"other.op"() : () -> ()': "has no meaning",
    "%e = tensor.empty() : tensor<i1> %x = tensor.extract %e[] : tensor<i1> scf.if %x { }": "'scf.if' op uses an element that was never",
}  # fmt: skip


@pytest.mark.parametrize("body", FAULTS)
def test_a_fault_is_an_error_at_its_op(body):
    with pytest.raises(mlirlab.Error, match=FAULTS[body]) as caught:
        run(program(body, "%t: tensor<?xf32>"), "main", np.ones(4))
    assert caught.value.line == 2


def test_an_endless_loop_ends(monkeypatch):
    monkeypatch.setattr(limits, "steps", 10_000)
    for body in (
        "cf.br ^a ^a: cf.br ^a ^b:",
        "%n = arith.constant 1000000000000 : index scf.for %i = %c0 to %n step %c1 {}",
    ):
        with pytest.raises(mlirlab.Error, match=r"limits\.steps"):
            run(program(body), "main")


def test_a_loop_that_cannot_finish_is_refused_before_it_starts():
    body = "%n = arith.constant 9223372036854775807 : index scf.for %i = %c0 to %n step %c1 {}"
    with pytest.raises(mlirlab.Error, match="has 9,223,372,036,854,775,807 iterations"):
        run(program(body), "main")


def test_long_work_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    run(program(""), "main")
    assert "running @main: 4 steps" in capsys.readouterr().err


def test_progress_leaves_nothing_in_a_notebook():
    cell = nbformat.v4.new_code_cell(
        "import mlirlab, mlirlab.runtime.progress\nmlirlab.runtime.progress.QUIET_SECONDS = 0\n"
        "_ = mlirlab.run(mlirlab.parse('func.func @main() { return }'), 'main')"
    )
    assert NotebookClient(nbformat.v4.new_notebook(cells=[cell])).execute().cells[0].outputs == []


HALF_WRITTEN = """%e = tensor.empty() : tensor<4xf32>
%h = tensor.insert_slice %t into %e[0] [2] [1] : tensor<2xf32> into tensor<4xf32>
%moved = linalg.copy ins(%h : tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
%sum = linalg.add ins(%moved, %moved : tensor<4xf32>, tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32>
%square = arith.mulf %sum, %sum : tensor<4xf32>
%r = tensor.extract_slice SOURCE [2] [1] : tensor<4xf32> to tensor<2xf32>"""


@pytest.mark.parametrize("reference", [False, True])
def test_unwritten_elements_matter_only_if_a_result_depends_on_them(reference):
    def result(source):
        module = program(HALF_WRITTEN.replace("SOURCE", source), "%t: tensor<2xf32>", "tensor<2xf32>")
        return run(module, "main", [1, 2], reference=reference)[0]

    assert result("%square[0]").tolist() == [4, 16]
    assert result("%moved[1]").tolist() == [2, None]
    with pytest.raises(mlirlab.Error, match=r"never written; element \[1\] of result 0") as caught:
        result("%square[1]")
    assert (caught.value.line, caught.value.notes[-1].span.line) == (5, 2)
    assert "'linalg.add'" in caught.value.message


@pytest.mark.parametrize("size", [2, 20])
def test_an_unwritten_input_spoils_an_output_that_was_written(size):
    m = f"tensor<{size}x{size}xf32>"
    body = f"%e = tensor.empty() : {m}\n%r = linalg.matmul ins(%e, %t : {m}, {m}) outs(%t : {m}) -> {m}"
    with pytest.raises(mlirlab.Error, match="never written"):
        run(program(body, f"%t: {m}", m), "main", np.ones((size, size), "f"))


def test_poison_is_harmless_until_it_is_chosen():
    module = program("%p = arith.shli %x, %x : i8\n%r = arith.select %c, %p, %x : i8", "%x: i8, %c: i1", "i8")
    assert run(module, "main", 9, False) == (9,)
    with pytest.raises(mlirlab.Error, match="shifts by 8 bits or more, which gives poison"):
        run(module, "main", 9, True)


@pytest.mark.parametrize(
    "maps", ["(i, k) (k, j) (i, j)", "(k, i) (j, k) (j, i)", "(i, k) (k, j) (i)", "(i, k) (j, k) ()"]
)
@pytest.mark.parametrize("combine", ["addf", "maximumf", "subf"])
def test_large_reductions_equal_the_reference(maps, combine):
    results = maps.replace(") (", ")|(").split("|")
    shapes = [[{"i": 11, "j": 13, "k": 29}[c] for c in result if c.isalpha()] for result in results]
    a, b, c = (f"tensor<{''.join(f'{size}x' for size in shape)}f32>" for shape in shapes)
    body = f"""%r = linalg.generic {{iterator_types = ["parallel", "parallel", "reduction"],
        indexing_maps = [{", ".join(f"affine_map<(i, j, k) -> {result}>" for result in results)}]}}
        ins(%a, %b : {a}, {b}) outs(%c : {c}) {{
      ^bb0(%x: f32, %y: f32, %z: f32):
        %p = arith.mulf %x, %y : f32
        %s = arith.{combine} %p, %z : f32
        linalg.yield %s : f32
      }} -> {c}"""
    module, rng = program(body, f"%a: {a}, %b: {b}, %c: {c}", c), np.random.default_rng(0)
    arguments = [rng.integers(-9, 9, shape) for shape in shapes]
    np.testing.assert_array_equal(
        run(module, "main", *arguments), run(module, "main", *arguments, reference=True)
    )


STORE = "memref.store %x, %a[%c0] : memref<2xf32>\n%r = memref.load %b[%c0] : memref<2xf32>"


def test_memref_arguments_change_in_place_and_may_alias():
    module, whole = program(STORE, "%a: memref<2xf32>, %b: memref<2xf32>, %x: f32", "f32"), np.zeros(4)
    assert run(module, "main", whole[::2], whole[1::2], 0.5) == (0,)
    assert run(module, "main", whole[2:], whole[2:], 7) == (7,)
    assert whole.tolist() == [0.5, 0, 7, 0]
    with pytest.raises(mlirlab.Error, match="partly overlaps"):
        run(module, "main", whole[:2], whole[1:3], 1)
    with pytest.raises(mlirlab.Error, match="cannot hold"):
        run(module, "main", np.zeros(2, int), np.zeros(2), 0.5)


def test_an_argument_with_a_layout():
    type = "memref<2x?xf32, strided<[?, 3], offset: 5>>"
    array = np.zeros((2, 3), np.float32)
    run(program(f"memref.store %x, %m[%c1, %c1] : {type}", f"%m: {type}, %x: f32"), "main", array, 2)
    assert array.tolist() == [[0, 0, 0], [0, 2, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mian", [1, 2]], "no function @mian.*@main"),
        (["main"], "takes 1 arguments"),
        (["main", [1, 2, 3]], "an array of 3"),
        (["main", [0.5, 1]], "whole numbers"),
        (["main", [1, 300]], "fit in 8 bits"),
        (["main", ["a", "b"]], "needs numbers"),
        (["main", [1, [2]]], "different lengths"),
        ([[1, 2]], "name comes before"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(mlirlab.Error, match=message):
        run(program("", "%t: tensor<2xi8>"), *arguments)


@pytest.fixture
def own_meanings(monkeypatch):
    monkeypatch.setattr(MEANING, "table", dict(MEANING.table))


def test_a_learner_gives_an_op_a_meaning(own_meanings):
    module = program(
        '%r = "toy.scale"(%t) {by = 3} : (tensor<2xf32>) -> tensor<2xf32>',
        "%t: tensor<2xf32>",
        "tensor<2xf32>",
    )
    meaning("toy.scale")(lambda op, t: t * op.attrs["by"].value)
    assert run(module, "main", [1, 2])[0].tolist() == [3, 6]
    meaning("toy.scale")(lambda op, t: t[:1])
    with pytest.raises(mlirlab.Error, match="an array of 1"):
        run(module, "main", [1, 2])
    meaning("toy.scale")(lambda op, t: t[5])
    with pytest.raises(mlirlab.Error, match="raised IndexError"):
        run(module, "main", [1, 2])


def test_a_learners_op_on_a_memref_can_race(own_meanings):
    @meaning("toy.bump")
    def bump(op, memory):
        memory[1] += 1

    module = program('scf.forall (%i) in (2) { "toy.bump"(%m) : (memref<2xf32>) -> () }', "%m: memref<2xf32>")
    assert {race.element for race in races(module, "main", np.zeros(2))} == {(1,)}


def test_an_interrupted_run_changes_nothing(own_meanings):
    @meaning("toy.interrupt")
    def interrupt(op):
        raise KeyboardInterrupt

    array = np.zeros(2, np.float32)
    module = program(
        f'{STORE}\n"toy.interrupt"() : () -> ()', "%a: memref<2xf32>, %b: memref<2xf32>, %x: f32"
    )
    with pytest.raises(KeyboardInterrupt):
        run(module, "main", array, array, 1)
    assert not array.any()


def test_the_elementwise_ops_of_mlir_15():
    type = "tensor<2xf32>"
    body = f"""%e = linalg.elemwise_unary {{fun = #linalg.unary_fn<abs>}} ins(%t : {type}) outs(%t : {type}) -> {type}
      %r = linalg.elemwise_binary {{fun = #linalg.binary_fn<mul>}} ins(%e, %t : {type}, {type}) outs(%t : {type}) -> {type}"""
    assert run(program(body, f"%t: {type}", type), "main", [-2, 3])[0].tolist() == [-4, 9]
