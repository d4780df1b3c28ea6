import pytest

import mlirlab


def refusal(text):
    with pytest.raises(mlirlab.Error) as raised:
        mlirlab.parse(text, "f.mlir")
    return raised.value


def in_function(line):
    return f"func.func @f(%x: i32, %t: tensor<4xf32>) {{\n  {line}\n  return\n}}"


@pytest.mark.parametrize(
    ("line", "column", "words"),
    [
        ("%y = arith.addi %x, %z : i32", 23, "undeclared SSA value"),
        ("%x = arith.addi %x, %x : i32", 3, "redefinition"),
        ("%y = arith.addi %x, %x : i64", 19, "expects different type"),
        ("%y = arith.addi %x %x : i32", 22, "expected ','"),
        ("%y = arith.addf %x, %x : i32", 3, "must be floating-point"),
        ("%y = arith.addi %y, %x : i32", 3, "does not dominate"),
        ("%y = arith.constant 300 : i8", 23, "out of range"),
        ("%y = tensor.extract %t[] : tensor<4xf32>", 3, "incorrect number of indices"),
        ("%y = arith.adi %x, %x : i32", 8, "the nearest known op is 'arith.addi'"),
        ("%y = shape.add %x, %x : i32", 8, "mlir-opt --mlir-print-op-generic"),
        ("%y = torch.aten.relu %x : i32", 8, "iree-opt FILE --torchdynamo"),
        ("“toy.op”() : () -> ()", 3, "LEFT DOUBLE QUOTATION MARK"),
        ("%y =\u00a0arith.addi %x, %x : i32", 7, "NO-BREAK SPACE"),
        ("cf.br ^nowhere", 9, "undefined block"),
    ],
)
def test_an_error_has_its_place_and_cause(line, column, words):
    error = refusal(in_function(line))
    assert (error.line, error.column) == (2, column)
    first, shown, caret = str(error).split("\n")[:3]
    assert first.startswith(f"f.mlir:2:{column}: error: ")
    assert (shown, caret) == (f"  {line}", " " * (column - 1) + "^")
    assert words.lower() in str(error).lower()


def test_a_function_is_isolated():
    text = "%c = arith.constant 1 : i32\nfunc.func @f() -> i32 { return %c : i32 }"
    assert "defined outside the region" in str(refusal(text))


@pytest.mark.parametrize(
    ("limit", "text"),
    [
        ("nesting", '"a.b"() ({' * 5000),
        ("nesting", '"a.b"() {x = ' + "[" * 5000),
        ("file_size", " " * 100_001),
    ],
    ids=["regions", "brackets", "size"],
)
def test_past_a_limit_comes_a_refusal_that_says_how_to_raise_it(limit, text, monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "file_size", 100_000)
    assert f"mlirlab.limits.{limit}" in str(refusal(text))


def test_a_limit_can_be_changed(monkeypatch):
    text = '"a.b"() ({' * 5 + "}) : () -> ()" * 5
    mlirlab.parse(text)
    monkeypatch.setattr(mlirlab.limits, "nesting", 3)
    assert "the limit is 3" in str(refusal(text))


def test_an_empty_reduce_must_end_its_block():
    loop = "scf.parallel (%i) = (%c) to (%c) step (%c) { scf.reduce %y = arith.addi %x, %x : i32 }"
    assert "must be the last operation" in str(refusal(in_function(f"%c = arith.constant 1 : index {loop}")))


def test_a_dim_is_a_symbol_if_the_size_that_it_asks_for_is_one():
    text = """func.func @f(%n: index) {
      %axis = arith.constant AXIS : index
      affine.for %i = 0 to %n {
        %m = memref.alloc(%n, %i) : memref<?x?xf32>
        %size = memref.dim %m, %axis : memref<?x?xf32>
        affine.for %j = 0 to %size {}
      }
      return }"""
    mlirlab.parse(text.replace("AXIS", "0"))
    assert "cannot be used as a symbol" in str(refusal(text.replace("AXIS", "1")))
