"""The names that the editor offers, and its guess at a text's language, against what the library knows."""

import re
from importlib.resources import files

import pytest

import mlirlab
from solutions import SOLUTIONS, solve
from support.browsing import Tab, serving

pytestmark = pytest.mark.browser

NESTED = """func.func @other(%elsewhere: i32) { return }
func.func @main(%t: tensor<4xi32>, %n: index, %c: i1) -> i32 {
  %zero = arith.constant 0 : i32  // not %this {
  %pair:2 = scf.for %i = %n to %n step %n iter_args(%a = %zero,
      %b = %zero) -> (i32, i32) {
    %x = scf.if %c -> i32 {
      %inner = tensor.extract %t[%i] {note = "%nor {"} : tensor<4xi32>
      scf.yield %inner : i32
    } else {
      scf.yield %b : i32
    }
    scf.yield %x, %a : i32, i32
  }
  cf.br ^next(%pair#1 : i32)
^next(%given: i32):
  return %given : i32
}"""
OUTSIDE = ["%zero", "%c", "%n", "%t"]


@pytest.fixture(scope="module")
def call(browser):
    """Calls a function of one of the editor's modules, once for each list of arguments."""
    tab = Tab(browser)
    script = """async ([file, name, calls]) => {
        const module = await import(file);
        return calls.map((values) => module[name](...values));
    }"""
    with serving(files("mlirlab_widgets") / "labextensions" / "mlirlab" / "editor") as address:
        tab.page.goto(address)
        yield lambda file, name, *calls: tab.page.evaluate(script, [address + file, name, list(calls)])
    tab.close()


def is_mlir(text):
    try:
        return any(op.name == "func.func" for op in mlirlab.parse(text).walk())
    except mlirlab.Error:
        return False


@pytest.mark.parametrize(
    ("end", "names"),
    [
        ("} else {\n      scf.yield %", ["%b", "%a", "%i", *OUTSIDE]),
        ("scf.yield %x, %", ["%x", "%b", "%a", "%i", *OUTSIDE]),
        ("^next(%", ["%pair#1", "%pair#0", *OUTSIDE]),
        ("  return %", ["%given", "%pair#1", "%pair#0", *OUTSIDE]),
        ("%inner = tensor.ex", ["tensor.extract", "tensor.extract_slice"]),
        ("%zero = arith.constant 0 : i", []),
        ("// not %t", []),
        ('"%n', []),
        ("  %z", []),
    ],
)
def test_only_names_that_fit_the_place_are_offered(call, end, names):
    assert is_mlir(NESTED)
    ops = ["tensor.extract", "tensor.extract_slice", "tensor.insert", "scf.if"]
    (offer,) = call("names.js", "completions", [NESTED[: NESTED.index(end) + len(end)], ops])
    assert offer["names"] == names


def test_each_operand_of_each_solution_is_offered_where_it_is_used(call):
    uses = []
    for text in filter(is_mlir, map(solve, SOLUTIONS)):
        for op in mlirlab.parse(text).walk():
            head = text[op.span.start :].partition("\n")[0] if op.span else ""
            for use in re.finditer(r"%[\w#]+", head):
                if use[0] in map(repr, op.operands):
                    uses.append((text[: op.span.start + use.start() + 1], use[0]))
    assert len(uses) > 200
    offers = call("names.js", "completions", *([before, []] for before, _ in uses))
    assert [use for use, offer in zip(uses, offers, strict=True) if use[1] not in offer["names"]] == []


def test_a_solution_looks_like_mlir_if_it_is(call):
    texts = list(map(solve, SOLUTIONS))
    guesses = call("mlir.js", "looksLikeMlir", *([text] for text in texts))
    for text, guess in zip(texts, guesses, strict=True):
        assert guess == (is_mlir(text) or text.startswith("//")), text
