"""The widgets on programs as learners bring them: in pieces, as dumps, dynamic, large or broken."""

import re
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from bs4 import BeautifulSoup

import mlirlab
import mlirlab_widgets as widgets
from mlirlab_widgets import ConflictInspector, Runner, ScheduleExplorer
from mlirlab_widgets.core.live import saved
from mlirlab_widgets.core.programs import text_of
from mlirlab_widgets.views.exercise import Answer
from support.lessons import run_lesson

PLAIN = """func.func @plain(%x: f32) -> f32 {
  return %x : f32
}
"""
COPIES = """func.func @copies(%t: tensor<4xf32>, %x: f32, %i: index) -> (tensor<4xf32>, tensor<4xf32>) {
  %a = tensor.insert %x into %t[%i] : tensor<4xf32>
  return %a, %t : tensor<4xf32>, tensor<4xf32>
}
"""
PIECES = f"{PLAIN}// -----\nbroken\n// -----\n{COPIES}"
VIEWS = [
    *(
        getattr(widgets, name)
        for name in ("ConflictInspector", "Destinations", "Explorer", "MemoryView", "Outlining")
    ),
    *(getattr(widgets, name) for name in ("Runner", "ScheduleExplorer", "Staging", "ThreadView", "TileView")),
    *(getattr(widgets, name) for name in ("Scene", "TwoForms", "Verifier", "WhatIf")),
    lambda program: widgets.Stepper(program, mlirlab.bufferize),
]


def soup(frame):
    return BeautifulSoup("".join(panel.html for panel in frame.panel.walk()), "html.parser")


def marked(frame):
    return {int(number.text): number.parent.text for number in soup(frame).select(".cited")}


def magic(line, cell):
    magics = {}
    shell = SimpleNamespace(user_ns={}, register_magic_function=lambda f, _: magics.update({f.__name__: f}))
    widgets.load_ipython_extension(shell)
    return magics["mlir"](line, cell) or shell.user_ns[line.split()[0]]


@pytest.mark.parametrize("view", VIEWS)
def test_every_widget_takes_pieces_calmly_and_marks_an_error_at_the_files_line(view):
    assert not soup(view(PIECES).at()).select(".problem")
    assert not soup(view(PIECES).at(piece="3: @copies")).select(".problem")
    frame = view(PIECES).at(piece="2: line 4")
    assert soup(frame).select(".problem")
    assert "broken" in marked(frame)[5]


def test_a_widget_starts_on_the_piece_that_it_can_say_something_about():
    frame = ConflictInspector(PIECES).at(decision="2 of 3")
    assert "Piece: 3: @copies" in repr(frame)
    assert "tensor.insert" in soup(frame).select_one(".line:has(.number:-soup-contains('8'))").text
    assert "Piece: 1: @plain" in repr(magic("", PIECES))


@pytest.mark.parametrize("view", VIEWS)
def test_every_widget_starts_on_the_piece_that_a_cell_has_named(view):
    assert "Piece: 1: @plain" in repr(view(magic("mine", PIECES)))


@pytest.mark.parametrize("given", [PIECES, PLAIN])
def test_the_piece_that_is_being_edited_stays_chosen(given):
    widget = ConflictInspector(given)
    state = widget.at(source=PIECES).state
    frame = widget.render(state | {"source": PIECES.replace("@copies", "@other").replace("%a, %t", "%typo")})
    assert "Piece: 3: @other" in repr(frame)
    assert frame.error.line == 9


def test_dumps_start_on_what_bufferization_got(tool):
    pipeline = (
        "--pass-pipeline=builtin.module(func.func(cse),one-shot-bufferize{bufferize-function-boundaries})"
    )
    command = [tool("mlir-opt-22"), "--mlir-disable-threading", "--mlir-print-ir-after-all", pipeline]
    log = subprocess.run(command, input=COPIES + PLAIN, capture_output=True, text=True, check=True).stderr
    for program in (log, log.replace("\n", "\r\n"), magic("mine", log)):
        assert re.search(r"Piece: 1: after cse.*is copied", repr(ConflictInspector(program)), re.DOTALL)


def test_the_runner_names_the_public_entry_and_offers_the_others():
    widget = Runner(COPIES + PLAIN.replace("func.func", "func.func private"))
    assert "runs `@copies`, with made-up inputs for `%t`, `%x`, `%i`" in repr(widget)
    assert "runs `@plain`" in repr(widget.at(function="@plain"))
    assert "no function `@other`" in repr(Runner(PLAIN, function="other"))


def test_a_given_argument_is_used_or_said_not_to_be():
    assert "returns:\n7\nThis runs `@plain`." in repr(Runner(PLAIN, 7))
    assert "A given argument is not used:** argument 0" in repr(Runner(PLAIN, np.ones(3)))


def test_a_memref_is_shown_before_and_after():
    widget = Runner(
        """func.func @f(%m: memref<2xi32>, %x: i32, %i: index) {
          memref.store %x, %m[%i] : memref<2xi32>
          return
        }""",
        [1, 2],
        9,
        1,
    )
    for frame in (widget.at(), widget.at()):
        assert re.search(r"before:\n1 2\n`%m` after:\n1 9\[", repr(frame))


def test_our_own_limit_is_no_failure_of_the_program(monkeypatch):
    monkeypatch.setattr(mlirlab.limits, "tensor_size", 3)
    inspector = ConflictInspector(COPIES)
    click = inspector.at().panel.clicks()[0]
    for frame in (Runner(COPIES).at(), inspector.at(**click | {"force": True})):
        assert "no fault of the program" in repr(frame)
        assert not soup(frame).select(".problem, .note.wrong")


def test_races_on_buffers_are_told_at_the_learners_lines():
    program = text_of(run_lesson("05").only_written)
    frame = ScheduleExplorer(f"// one\n// two\n{program}").at()
    assert "memref." not in "".join(note.text for note in soup(frame).select(".note"))
    assert frame.lines
    assert all(re.search(r"tensor\.|linalg\.", marked(frame)[line]) for line in frame.lines)


def test_an_answers_error_is_marked_in_its_text():
    frame = Answer("01-running-sum", PLAIN.replace("return %x", "return %typo")).at()
    assert "<cell>:3:" in repr(frame)
    assert "%typo" in marked(frame)[3]


def test_a_large_frame_is_saved_as_text_that_says_how_to_wake_it():
    noise = np.random.default_rng(0).random((10, 100, 100))
    shown = saved(widgets.Figure(*map(widgets.panels.grid, noise)).at())["text/html"]
    assert len(shown) < 20_000
    assert "Run All Cells" in shown


def test_the_metadata_for_colab_is_kept(monkeypatch):
    colab = {"application/vnd.jupyter.widget-view+json": {"colab": {}}}
    monkeypatch.setattr("anywidget._util.get_repr_metadata", lambda: colab)
    data, metadata = Runner(PLAIN)._repr_mimebundle_()
    assert colab.keys() <= data.keys() & metadata.keys()
    assert data["text/plain"] == repr(Runner(PLAIN))
