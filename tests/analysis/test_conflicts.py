"""Each decision keeps its reason."""

from dataclasses import replace

import pytest

import mlirlab
from mlirlab.analysis.bufferization.places import places
from mlirlab.analysis.bufferization.rules import RULES
from mlirlab.tools.random_programs.tensors import tensor_program
from support.corpus import case

T, HALF = "tensor<4xf32>", "tensor<2xf32>"
READ, WRITE = f"%old = tensor.extract %t[%i] : {T}", f"%new = tensor.insert %x into %t[%i] : {T}"


def function(*lines, attribute=""):
    header = f"func.func @main(%t: {T}{attribute}, %x: f32, %i: index, %p: i1) {{"
    return mlirlab.parse("\n".join([header, *lines, "return }"]))


def test_a_conflict_names_its_definition_write_read_and_rule():
    analysis = mlirlab.analyze(function(WRITE, READ))
    (copy,) = analysis.copies
    conflict = analysis.by_use[copy.use].conflict
    assert (repr(conflict.definition), conflict.write.op.span.line, conflict.read.op.span.line) == (
        "%t",
        2,
        3,
    )
    assert conflict.rule == "read after write"
    assert copy.keeps_contents


def test_a_read_that_needs_the_write_is_not_told_to_move():
    analysis = mlirlab.analyze(
        function(WRITE, f"%s = linalg.add ins(%t, %new : {T}, {T}) outs(%new : {T}) -> {T}")
    )
    assert analysis.copies
    assert not mlirlab.fix(analysis.module).steps


CLEARED = {
    "read comes first": [READ, WRITE],
    "exclusive branches": [f"scf.if %p {{ {WRITE} }} else {{ {READ} }}"],
    "element-wise": [f"%new = linalg.exp ins(%t : {T}) outs(%t : {T}) -> {T}"],
    "undefined contents": [f"%e = tensor.empty() : {T}", WRITE.replace("%t", "%e"), READ.replace("%t", "%e")],
    "write precedes definition": [WRITE, READ.replace("%t", "%new")],
    "matching slices": [
        f"%s = tensor.extract_slice %t[1] [2] [1] : {T} to {HALF}",
        f"%new = linalg.fill ins(%x : f32) outs(%s : {HALF}) -> {HALF}",
        f"%r = tensor.insert_slice %new into %t[1] [2] [1] : {HALF} into {T}",
    ],
}


@pytest.mark.parametrize("rule", CLEARED)
def test_a_safe_write_names_the_rule_that_cleared_it(rule):
    module = function(*CLEARED[rule])
    analysis = mlirlab.analyze(module)
    writes = [d.use for d in analysis.decisions if analysis.state.writes(d.use)]
    assert not analysis.copies
    assert rule in analysis.why(writes[-1])
    if rule != "undefined contents":  # with no definition, no write can come after one
        assert mlirlab.analyze(module, rules=[other for other in RULES if other.name != rule]).copies


def test_a_read_only_argument_is_not_written():
    analysis = mlirlab.analyze(function(WRITE, attribute=" {bufferization.writable = false}"))
    assert analysis.decisions[0].conflict.rule == "not writable"


def test_in_a_loop_the_order_of_the_text_says_nothing():
    analysis = mlirlab.analyze(function(f"scf.for %n = %i to %i step %i {{ {READ} {WRITE} }}"))
    assert analysis.decisions[0].conflict.rule == "read after write in a repetitive region"


@pytest.mark.parametrize(("threads", "copies"), [("(1)", 0), ("(1, 1)", 0), ("(1, 2)", 1), ("(%i)", 1)])
@pytest.mark.parametrize("release", [16, 22])
def test_only_a_loop_of_one_thread_is_not_repetitive(threads, copies, release):
    counters = "(%a, %b)" if "," in threads else "(%a)"
    module = function(f"scf.forall {counters} in {threads} {{ {READ} {WRITE} }}")
    assert len(mlirlab.analyze(module, release).copies) == copies


def test_element_wise_access_does_not_help_across_rounds():
    module = case("elementwise-in-a-loop")
    result = mlirlab.bufferize(module)
    assert [copy.use.op.result.name for copy in result.evidence.copies] == ["ones"]
    assert mlirlab.check(module, result.module).ok


def test_a_yield_of_another_buffer_gets_its_cause_and_the_ways_out():
    with pytest.raises(mlirlab.Error, match="not equivalent to the corresponding iter bbArg") as raised:
        mlirlab.bufferize(case("yield-is-another-buffer"))
    cause, earlier, option = (note.message for note in raised.value.notes)
    assert raised.value.line == 12
    assert "tensor.extract on line 11 still reads" in cause
    assert "read earlier" in earlier
    assert "allow-return-allocs-from-loops" in option


@pytest.mark.parametrize("seed", range(20))
def test_the_shortcuts_change_no_decision(seed):
    module = mlirlab.parse(tensor_program(seed))
    quick, plain = (mlirlab.analyze(module, rules=rules).decisions for rules in (RULES, list(RULES)))
    assert [d.in_place for d in quick] == [d.in_place for d in plain]


@pytest.mark.parametrize("seed", range(20))
def test_each_alias_set_lies_in_one_place(seed):
    analysis = mlirlab.analyze(mlirlab.parse(tensor_program(seed)))
    found = places(analysis, [d.use for d in analysis.decisions if d.in_place])
    home = {value: place for place in found for value in place.walk()}
    assert len(home) == sum(len(list(place.walk())) for place in found)
    assert all(len({home[value] for value in values}) == 1 for values in analysis.alias_sets())


def test_an_equal_list_of_rules_is_as_quick_as_the_usual_one():
    def pairs_tried(rules):
        tried = []
        counter = replace(RULES[0], applies=lambda *pair: tried.append(pair))
        mlirlab.analyze(module, rules=[counter, *rules])
        return len(tried)

    steps = "".join(
        f"%x{n} = tensor.extract %t{n}[%i] : !t\n%t{n + 1} = tensor.insert %x{n} into %t{n}[%i] : !t\n"
        for n in range(30)
    )
    module = mlirlab.parse(
        f"!t = tensor<4xi32>\nfunc.func @f(%t0: !t, %i: index) -> !t {{ {steps} return %t30 : !t }}"
    )
    assert pairs_tried(list(RULES)) * 5 < pairs_tried(RULES[1:])
