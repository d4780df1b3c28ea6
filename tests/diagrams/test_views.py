import random
import re
from xml.etree import ElementTree

import pytest

import mlirlab
from mlirlab.diagrams.index import Index
from mlirlab.diagrams.layout import lay_out
from mlirlab.drawing import VIEWS

SVG = "{http://www.w3.org/2000/svg}"
LOOP = """
func.func @main(%t: tensor<4xi32>, %x: i32, %n: index) -> tensor<4xi32> {
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c1 to %n step %c1 iter_args(%acc = %t) -> tensor<4xi32> {
    %next = tensor.insert %x into %acc[%i] : tensor<4xi32>
    scf.yield %next : tensor<4xi32>
  }
  return %r : tensor<4xi32>
}"""
DIAMOND = """
func.func @main(%c: i1) {
  cf.cond_br %c, ^left, ^right
^left:
  %x = arith.constant 1 : i32
  cf.br ^below
^below:
  cf.br ^join
^right:
  cf.br ^join
^join:
  return
^dead:
  cf.br ^join
}"""


def groups(diagram, kind):
    return [
        group
        for group in ElementTree.fromstring(diagram.svg).iter(f"{SVG}g")
        if kind in group.get("class", "").split()
    ]


def words(element):
    return " ".join(text.text for text in element.iter(f"{SVG}text"))


def tangle(size, seed=0):
    """One block in which each op uses two values from anywhere above it."""
    rng = random.Random(seed)
    lines = [f"%v{n} = arith.addi %v{rng.randrange(n)}, %v{rng.randrange(n)} : i32" for n in range(1, size)]
    return mlirlab.parse("func.func @main(%v0: i32) {\n" + "\n".join(lines) + "\nreturn\n}")


def ladder(size):
    blocks = [f"^b{n}:\n cf.cond_br %c, ^b{n + 1}, ^b{max(0, n - 7)}" for n in range(size)]
    return mlirlab.parse(
        "func.func @main(%c: i1) {\ncf.br ^b0\n" + "\n".join(blocks) + f"\n^b{size}:\nreturn\n}}"
    )


def test_each_operand_is_an_arrow_with_its_role():
    module = mlirlab.parse(LOOP)
    index = Index(module)
    arrows = {
        key: words(edge)
        for edge in groups(mlirlab.draw(module), "edge")
        for key in edge.get("data-keys").split()
    }
    insert = next(op for op in module.walk() if op.name == "tensor.insert")
    assert [arrows[index.keys[use]].strip() for use in insert.uses()] == ["scalar", "dest", "indices"]
    assert all(index.keys[use] in arrows for op in module.walk() for use in op.uses())


def test_a_region_is_a_box_around_its_ops():
    function, loop = re.split(r"subgraph \w+", mlirlab.draw(mlirlab.parse(LOOP)).dot)[1:]
    inside, after = loop.split("\n\t\t}\n")
    assert "%c1 = 1" in function
    assert "tensor.insert" in inside
    assert "func.return" in after


def test_the_dominator_tree_and_where_a_value_may_be_used():
    diagram = mlirlab.draw(mlirlab.parse(DIAMOND), "dominance", focus="%x")
    assert "@main entry immediately dominates ^left, ^right, ^join." in diagram.description
    assert "^dead is unreachable." in diagram.description
    labels = {words(node) for node in groups(diagram, "node")}
    assert {"^left ◆ %x = arith.constant ✓ cf.br", "^below ✓ cf.br", "^join ✗ func.return"} <= labels


@pytest.mark.parametrize("focus", [None, "%v1", "%v100", "%v199"])
def test_a_large_function_is_folded_around_its_focus(focus):
    module = tangle(200)
    diagram = mlirlab.draw(module, focus=focus)
    nodes = groups(diagram, "node")
    assert len(nodes) <= 36
    assert len(groups(diagram, "edge")) <= 64
    drawn = {key for node in nodes for key in node.get("data-keys").split()}
    assert drawn >= {Index(module).keys[op] for op in module.body.first.body.ops[::20]}
    assert focus is None or any(f"{focus} : i32" in words(node) for node in nodes)


@pytest.mark.parametrize("focus", [None, "^b100", "^b200"])
def test_many_blocks_are_folded_around_the_focus(focus):
    nodes = groups(mlirlab.draw(ladder(200), "dominance", focus=focus), "node")
    assert len(nodes) <= 36
    assert any((focus or "@main entry") in words(node) for node in nodes)
    assert any("⊞" in words(node) for node in nodes)


@pytest.mark.parametrize("view", ["ops", "dominance"])
def test_odd_names_stay_text(view):
    module = mlirlab.parse(r'func.func @"</svg><b>&\"\\N\01"() { "a.<i>\\G"() : () -> ()  return }')
    text = words(ElementTree.fromstring(mlirlab.draw(module, view).svg))
    assert '@</svg><b>&"\\N' in text
    assert "a.<i>\\G" in text


@pytest.mark.parametrize("view", ["ops", "dominance"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "func.func private @f(i32)",
        "module @a { module @b {} }",
        '%x = "a.b"() ({}, {^bb0:}) : () -> i32\n"a.c"(%x) : (i32) -> ()',
        '"a.graph"() ({ %x = "a.b"(%x) : (i32) -> i32 }) : () -> ()',
        DIAMOND,
    ],
)
def test_unusual_programs_can_be_drawn_at_any_size_and_focus(view, text):
    module = mlirlab.parse(text)
    for focus in [None, *list(Index(module).keys)[::2]]:
        for size in (1, 40):
            diagram = mlirlab.draw(module, view, focus=focus, size=size)
            assert ElementTree.fromstring(diagram.svg).get("aria-label") == diagram.description


def test_a_picture_is_laid_out_once(capfd):
    first = mlirlab.draw(mlirlab.parse(LOOP)).svg
    layouts = lay_out.cache_info().misses
    assert mlirlab.draw(mlirlab.parse(LOOP)).svg == first
    assert lay_out.cache_info().misses == layouts
    assert capfd.readouterr().err == ""


def test_in_a_page_it_takes_the_text_colour_and_brings_no_ids():
    shown = mlirlab.draw(mlirlab.parse(LOOP))._repr_html_()
    assert all('fill="currentColor"' in tag for tag in re.findall(r"<text[^>]*>", shown))
    assert " id=" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"view": "flow"}, f"the views are {', '.join(VIEWS)}"),
        ({"focus": "%missing"}, "has no '%missing'"),
        ({"focus": 99}, "no op on line 99"),
        ({"size": 0}, "at least 1"),
        ({"colour": "red"}, "unexpected keyword argument 'colour'"),
    ],
)
def test_a_bad_request_is_refused(arguments, message):
    with pytest.raises(mlirlab.Error, match=message):
        mlirlab.draw(mlirlab.parse(LOOP), **arguments)


def test_the_size_limit(monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "diagram_size", 50)
    with pytest.raises(mlirlab.Error, match="limits.diagram_size"):
        mlirlab.draw(tangle(60), size=100)
