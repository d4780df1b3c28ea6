import re
from pathlib import Path

import numpy as np
import pytest
from bs4 import BeautifulSoup

import mlirlab
from mlirlab.diagrams.index import Index
from mlirlab_widgets import Explorer, Widget, page, panels
from mlirlab_widgets.core.embed import record
from mlirlab_widgets.core.programs import text_of
from mlirlab_widgets.panels import Mark

PROGRAM = """// doubles
func.func @main(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
"""


class Triangle(Widget):
    """The second slider's range depends on the first."""

    def frame(self, ui):
        size = ui.slider("size", "Size", range(1, 4))
        return panels.note(f"{ui.slider('at', 'At', range(size))} of {size}")


def soup(panel):
    return BeautifulSoup("".join(inner.html for inner in panel.walk()), "html.parser")


def test_a_recording_holds_each_reachable_frame_once():
    recording = record(Triangle())
    assert recording.complete
    texts = sorted(repr(frame.panel) for frame in recording.frames)
    assert texts == ["0 of 1", "0 of 2", "0 of 3", "1 of 2", "1 of 3", "2 of 3"]
    shrunk = recording.frames[recording.leads_to['{"at": "2", "size": "2"}']]
    assert repr(shrunk.panel) == "0 of 2"


def test_a_recording_stops_at_the_limit_and_says_so():
    widget = Triangle()
    widget.frame_limit = 3
    assert len(record(widget).frames) == 3
    assert 'data-complete="false"' in widget.html()


def test_a_bad_program_gives_a_frame_with_its_error_and_an_editor():
    data = Explorer(PROGRAM).at(source=PROGRAM.replace("addi", "adi")).data()
    assert data["error"]["line"] == 3
    message, editor = data["root"]["children"][0]["children"]
    assert "arith.adi" in message
    assert '<span class="number cited">3<' in editor["children"][0]


def test_a_fault_in_a_learners_code_still_gets_an_answer():
    class Faulty(Widget):
        def frame(self, ui):
            return panels.note(str(1 // ui.choice("n", "N", [1, 0])))

    live, sent = Faulty().live(), []
    live._channel.send = sent.append
    live._answer(None, {"id": 1, "state": {"n": "0"}}, [])
    assert "ZeroDivisionError" in sent[0]["frame"]["error"]["html"]


def test_the_text_to_edit_is_the_authors_until_the_module_changes():
    module = mlirlab.parse(PROGRAM)
    assert text_of(module) == PROGRAM
    module.body.first.body.first.name = "arith.muli"
    assert "arith.muli" in text_of(module)


@pytest.mark.parametrize("written", [False, True])
def test_a_listing_marks_one_operand_and_keys_the_rest(written):
    index = Index(mlirlab.parse(PROGRAM))
    add = index.module.body.first.body.first
    shown = soup(panels.listing(index, marks={add.use(1): "read"}, written=written))
    (line,) = shown.select(f".line[data-keys='{index.keys[add]}']")
    operands = line.select(f"[data-keys~='{index.keys[add.operands[0]]}']")
    assert ["read" in operand["class"] for operand in operands] == [False, True]
    assert ("// doubles" in shown.text) == written


def test_a_long_listing_shows_what_is_near_its_marks():
    shown = soup(panels.code("\n".join(f"line {n}" for n in range(1, 1001)), marks={500: "wrong"}))
    assert [gap.text for gap in shown.select(".gap")] == ["⋯ 493 more lines", "⋯ 494 more lines"]


def test_a_diff_marks_the_changed_word():
    shown = soup(panels.diff(PROGRAM, PROGRAM.replace("addi", "muli")))
    assert [word.text for word in shown.select(".text .wrong, .text .good")] == ["arith.addi", "arith.muli"]


def test_a_diff_passes_over_lines_that_only_leave_a_region():
    before = "scf.execute_region {\n  %x = arith.constant 1 : i32\n  scf.yield\n}"
    shown = panels.diff(before, "%x = arith.constant 1 : i32")
    assert repr(shown).splitlines() == ["− scf.execute_region {", "− scf.yield", "− }"]


def test_a_diff_gives_a_new_op_its_own_closing_brace():
    before = "module {\n  func.func @f() {\n  }\n}"
    after = "module {\n  func.func @f() {\n  }\n  gpu.module @m {\n  }\n}"
    assert [line.text for line in soup(panels.diff(before, after)).select(".line.good .number")] == ["4", "5"]


def test_a_diff_leaves_the_brace_of_a_renamed_op_alone():
    shown = panels.diff("a.old {\n  a.body\n}", "a.new {\n  a.body\n}")
    assert repr(shown).splitlines() == ["− a.old {", "+ a.new {"]


def test_grids_of_any_rank_with_unwritten_elements():
    values = np.ma.masked_equal(np.arange(8).reshape(2, 2, 2), 3)
    assert repr(panels.grid(values, marks=[Mark(np.s_[1, 0], "wrong")])) == "0 1\n2 ?\n4[✗] 5[✗]\n6 7"
    assert repr(panels.grid(np.float32(0.5))) == "0.5"
    assert "no elements" in repr(panels.grid(np.zeros((0, 3))))


def test_a_large_grid_is_a_heat_map_with_outlined_marks():
    heat = panels.grid(np.arange(400).reshape(20, 20), marks=[Mark(np.s_[2:4, 5:8], "wrong")])
    assert repr(heat) == "20×20 elements from 0 to 399; 6 marked ✗"
    assert soup(heat).select_one(".edge")["d"] == "M5 2h3M5 4h3M5 2v2M8 2v2"


def test_markup_in_any_text_stays_text():
    text = '</script><img src=x>"\\'
    module = mlirlab.parse(f'func.func @"</script><img src=x>"() {{ return }} // {text}')
    shown = panels.column(
        panels.note(text),
        panels.chip(text, keys=[text], click={text: text}),
        panels.table([text], [[text]], title=text),
        panels.lanes({text: [panels.chip(text)]}),
        panels.grid([1], labels={(0,): text}, marks=[Mark(0, key=text)]),
        panels.problem(mlirlab.Error(f"{text}\n{text}")),
        panels.diff("", text),
        Explorer(module).at().panel,
    )
    assert not soup(shown).select("img")
    assert {text: text} in shown.clicks()
    whole = BeautifulSoup(page(text, text, shown), "html.parser")
    assert (len(whole.select("script")), len(whole.select("img"))) == (1, 0)


def test_the_manuals_example_works():
    manual = (Path(__file__).parents[2] / "book/manual/writing-a-lesson.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    assert "`%y` has 1 uses." in repr(names["Users"](PROGRAM).at(value="%y"))
