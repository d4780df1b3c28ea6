"""A dominance error is drawn, with its reason, wherever a program can be given."""

import graphlib
import html
import random
import re

import pytest
from IPython.core.interactiveshell import InteractiveShell

import mlirlab
from mlirlab.cli.main import main
from mlirlab.diagrams.index import Index
from mlirlab.ir import Block
from mlirlab_widgets import ControlFlow, Explorer, Passes, Scene, Verifier, magic
from support.lessons import run_lesson

DEFINE, USE = "%v = arith.addi %x, %x : index", "%u = arith.muli %x, %v : index"
LOOP = "scf.for %i = %x to %x step %x"
UNDOMINATED = "operand #1 does not dominate this use: "


def function(*lines):
    return "\n".join(["func.func @main(%x: index, %c: i1) {", *lines, "return", "}"])


AROUND = function(
    "cf.cond_br %c, ^yes, ^no", "^yes:", DEFINE, "cf.br ^end", "^no:", "cf.br ^end", "^end:", USE
)
FILLER = [f"%f{number} = arith.subi %x, %x : index" for number in range(30)]
ERRORS = {
    "path": (
        AROUND,
        UNDOMINATED + "%v is defined in ^yes, but the path entry -> ^no -> ^end reaches the use",
    ),
    "later": (function(*FILLER[:15], USE, *FILLER[15:], DEFINE), UNDOMINATED + "%v is defined by a later op"),
    "later, from a loop": (function(LOOP, "{", USE, "}", DEFINE), "%v is defined by a later op"),
    "itself": (function(USE.replace("%u", "%v")), UNDOMINATED + "%v is a result of this op itself"),
    "own loop": (
        function(f"%v = {LOOP} iter_args(%a = %x) -> index {{", USE, "scf.yield %u : index }"),
        "%v is a result of the 'scf.for' that this op is inside",
    ),
    "entry": (function(USE, "cf.br ^next", "^next:", DEFINE), "but the use is in the entry block"),
    "dead block": (function("cf.br ^end", "^dead:", DEFINE, "cf.br ^end", "^end:", USE), "defined in ^dead"),
    "argument": (
        function("cf.cond_br %c, ^a(%x : index), ^b", "^a(%v: index):", "cf.br ^b", "^b:", USE),
        "the path entry -> ^b",
    ),
    "later region": (function(USE, LOOP, "{", DEFINE, "}"), "%v is defined inside a region"),
    "ended region": (function(LOOP, "{", DEFINE, "}", USE), "use of undeclared SSA value name '%v'"),
    "other branch": (function("scf.if %c {", DEFINE, "} else {", USE, "}"), "in a region that has ended"),
    "own region": (function("scf.for %i = %x to %v step %x {", DEFINE, "}"), "use of undeclared"),
    "own region, as an output": (
        function(
            "scf.forall (%i) in (2) shared_outs(%o = %v) -> tensor<2xf32> {",
            "%v = tensor.empty() : tensor<2xf32>",
            "scf.forall.in_parallel {} }",
        ),
        "%v is defined inside this op",
    ),
}


@pytest.mark.parametrize("size", [1, 32])
@pytest.mark.parametrize("kind", ERRORS)
def test_each_kind_has_its_reason_its_definition_and_its_use(kind, size):
    text, reason = ERRORS[kind]
    diagram = mlirlab.draw(text, "dominance", size=size)
    assert reason in str(diagram.error)
    assert str(diagram.error) in repr(diagram)
    assert re.search(r">◆ \(?%v\b", diagram.dot)
    assert re.search(r">✗ (?:[^<]|</td></tr><tr><td align=.left.>    )*%v\b", diagram.dot)
    with pytest.raises(mlirlab.Error, match=re.escape(reason)):
        mlirlab.parse(text)


def test_a_program_with_a_second_kind_of_error_is_refused():
    broken = ERRORS["ended region"][0].replace("return", '"arith.addi"() : () -> ()\nreturn')
    with pytest.raises(mlirlab.Error, match="use of undeclared"):
        mlirlab.draw(broken, "dominance")


def random_jumps(rng, loops, defines=None, uses=None):
    lines = ["cf.br ^b0"]
    for here in range(40):
        ahead = [min(40, here + rng.randint(1, 4)) for _ in range(2)]
        if loops and rng.random() < 0.12:
            ahead[0] = max(0, here - rng.randint(0, 6))
        lines += [f"^b{here}:", DEFINE * (here == defines), USE * (here == uses)]
        lines += [f"{LOOP} {{}}" * (rng.random() < 0.1), f"cf.cond_br %c, ^b{ahead[0]}, ^b{ahead[1]}"]
    return function(*lines, "^b40:")


def arrows_of(diagram, module):
    """The blocks of each node, and each arrow with whether it is red."""
    parts = Index(module).parts
    blocks = {
        node: [parts[key] for key in keys if isinstance(parts[key], Block)]
        for node, keys in diagram.keys.items()
    }
    found = re.findall(r"(node\d+) -> (node\d+) (.*)", diagram.dot)
    return blocks, {(tail, head): "#b3123b" in look for tail, head, look in found}


def reached(start, successors):
    seen, waiting = set(), list(successors(start))
    while waiting:
        if (here := waiting.pop()) not in seen:
            seen.add(here)
            waiting += successors(here)
    return seen


@pytest.mark.parametrize("seed", range(40))
def test_folding_invents_no_cycle(seed):
    rng, loops = random.Random(seed), seed % 2
    module = mlirlab.parse(random_jumps(rng, loops))
    focus, size = f"^b{rng.randrange(40)}", rng.randint(1, 24)
    blocks, arrows = arrows_of(mlirlab.draw(module, "dominance", focus=focus, size=size, tree=False), module)
    assert [module.body.first.body] in blocks.values()
    assert sum(map(len, blocks.values())) == sum(len(op.blocks) for op in module.body.first.walk())
    for node, members in blocks.items():
        if node in reached(node, lambda here: [head for tail, head in arrows if tail == here]):
            assert all(block in reached(block, lambda here: here.successors) for block in members)
    if not loops:
        _, both_halves = arrows_of(mlirlab.draw(module, "dominance", focus=focus, size=size), module)
        sorter = graphlib.TopologicalSorter()
        for tail, head in both_halves:
            sorter.add(head, tail)
        assert list(sorter.static_order())


def test_the_red_path_is_a_real_one_that_avoids_the_definition_and_is_not_folded():
    refused = 0
    for seed in range(30):
        rng = random.Random(seed)
        defines, uses = rng.sample(range(40), 2)
        diagram = mlirlab.draw(random_jumps(rng, True, defines, uses), "dominance", size=4, tree=False)
        if diagram.error:
            refused += 1
            blocks, arrows = arrows_of(diagram, diagram.error.module)
            red = {(*blocks[tail],): blocks[head] for (tail, head), is_red in arrows.items() if is_red}
            here = diagram.error.module.body.first.body
            while red:
                (after,) = red.pop((here,))
                assert after in here.successors
                assert after.name != f"b{defines}"
                here = after
            assert here.name == f"b{uses}"
    assert refused > 15


def test_the_command_draws_then_prints_the_error_and_fails(tmp_path, capsys, monkeypatch):
    (tmp_path / "in.mlir").write_text(AROUND)
    command = ["draw", str(tmp_path / "in.mlir"), "-o", str(tmp_path / "out.svg")]
    assert main(command) == 1
    assert "--view dominance draws this error" in capsys.readouterr().err
    assert not (tmp_path / "out.svg").exists()
    assert main([*command, "--view", "dominance"]) == 1
    assert f"in.mlir:9:1: error: {UNDOMINATED}" in capsys.readouterr().err
    assert "✗ %u = arith.muli %x, %v" in (tmp_path / "out.svg").read_text()
    monkeypatch.setattr(mlirlab.limits, "diagram_size", 2)
    assert main([*command, "--view", "dominance"]) == 1
    assert re.search("(?s)does not dominate.*could not be drawn", capsys.readouterr().err)


@pytest.mark.parametrize("widget", [Verifier, Explorer, ControlFlow, Scene])
def test_a_widget_shows_the_picture_and_the_error(widget):
    frame = widget(AROUND).at()
    assert UNDOMINATED in repr(frame)
    assert "✗ %u = arith.muli %x, %v" in "".join(panel.html for panel in frame.panel.walk())


def test_the_magic_shows_the_picture_and_raises(monkeypatch):
    shown, shell = [], InteractiveShell()
    monkeypatch.setattr("IPython.display.display", shown.append)
    magic.load_ipython_extension(shell)
    assert UNDOMINATED in str(shell.run_cell(f"%%mlir program\n{AROUND}").error_in_exec)
    assert "◆ %v = arith.addi" in shown[0].svg


@pytest.mark.parametrize("failed", ["", "Failed "])
def test_bisect_blames_the_pass_whose_output_is_invalid(failed):
    valid = function(DEFINE, USE)
    dumps = f"// -----// IR Dump After CSE (cse) //----- //\n{valid}\n"
    dumps += f"// -----// IR Dump After Sink {failed}(sink) //----- //\n{function(USE, DEFINE)}\n"
    found = mlirlab.bisect(mlirlab.parse(valid), dumps)
    assert found.headline() == "sink made the program invalid; it is pass 2 of 2"
    assert "%v is defined by a later op" in repr(found)
    assert "[✗] invalid" in repr(Passes(found))


def test_lesson_two_opens_on_the_error_and_a_block_can_be_taken_away():
    figure = run_lesson("02").widgets[0]
    assert "[✗] MLIR refuses" in repr(figure.at())
    for fix, value in ("compute it first", "%square"), ("pass it along", "%passed"):
        drawn = html.unescape("".join(panel.html for panel in figure.at(edit=fix).panel.walk()))
        assert f"✓ return {value}" in drawn
    assert {"without": "^middle"} in figure.at().panel.clicks()
    assert "`^use` and `^skip` cannot be reached" in repr(figure.at(without="^middle"))
    assert "still can" in repr(figure.at(without="^compute"))
    assert "`^use` and `^skip`" in repr(figure.at(edit="pass it along", without="^middle"))


def test_only_a_block_can_be_taken_away():
    with pytest.raises(mlirlab.Error, match="only a block"):
        mlirlab.draw(AROUND, "dominance", without="%v")
