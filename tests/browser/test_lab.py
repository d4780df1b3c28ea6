"""The lessons and the widgets in real JupyterLab. A new notebook is covered without a new test."""

import nbformat
import pytest
from playwright.sync_api import expect

from mlirlab.classroom.course import lessons
from support.browsing import WIDGET, act, exercise
from support.lab import run_all, running_lab, shut_down_kernel

pytestmark = pytest.mark.browser

PROGRAM = """func.func @main(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def server(browser, home):
    with running_lab(home) as facts:
        yield facts


@pytest.fixture
def scratch(tab, server, home, request):
    """Runs some cells as a notebook of their own."""

    def run(*sources):
        cells = [nbformat.v4.new_code_cell(source) for source in ("from mlirlab_widgets import *", *sources)]
        kernel = {"name": "python3", "display_name": "Python 3"}
        name = f"{request.node.name}.ipynb"
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), home / "lessons" / name
        )
        run_all(tab.page, server, name)
        return tab.page.locator(WIDGET).first

    yield run
    shut_down_kernel(tab.page)


def test_the_lab_listens_on_loopback_and_wants_its_token(tab, server):
    assert server["hostname"] == "127.0.0.1"
    address = f"{server['url']}api/contents"
    assert tab.context.request.get(address).status == 403
    assert tab.context.request.get(f"{address}?token={server['token']}").ok


@pytest.mark.parametrize("lesson", lessons(), ids=lambda path: path.stem)
def test_a_lesson_runs_and_each_widget_reacts(tab, server, lesson):
    outputs = run_all(tab.page, server, lesson.name)
    stored = [output for cell in nbformat.read(lesson, 4).cells for output in cell.get("outputs", ())]
    errors = [[each["evalue"] for each in group if "evalue" in each] for group in (outputs, stored)]
    assert errors[0] == errors[1]
    widgets = tab.page.locator(WIDGET).all()
    assert widgets
    for widget in widgets:
        exercise(widget)
    assert [complaint for complaint in tab.complaints if not complaint.startswith("console")] == []
    shut_down_kernel(tab.page)


def test_an_edit_redraws_and_an_error_keeps_the_last_picture(scratch):
    widget = scratch(f"%%mlir\n{PROGRAM}")
    widget.get_by_role("button", name="Edit the IR").click()
    editor = widget.locator("textarea")
    editor.fill(PROGRAM.replace("addi", "muli"))
    expect(widget.locator(".picture")).to_contain_text("arith.muli")

    editor.fill(PROGRAM.replace("%x, %x", "%x, %typo"))
    expect(widget.locator(".problem")).to_contain_text("<program>:2:23: error:")
    expect(widget.locator(".backdrop .wrong")).to_have_text("2")
    expect(widget.locator(".picture")).to_contain_text("arith.muli")
    act(widget, widget.get_by_role("button", name="dominance").click)
    expect(editor).to_have_value(PROGRAM.replace("%x, %x", "%x, %typo"))

    widget.get_by_role("button", name="Reset").click()
    expect(widget.locator(".problem")).to_have_count(0)
    editor.press("Control+End")
    editor.press_sequentially("// add a cell", delay=40)  # these letters are JupyterLab's shortcuts too
    expect(editor).to_have_value(PROGRAM + "// add a cell")
    editor.press("Escape")
    expect(widget.locator(".code")).to_contain_text("// add a cell")


def test_hovering_never_calls_the_kernel(tab, scratch):
    sent = []
    tab.page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(str(frame))))
    widget = scratch(f"%%mlir\n{PROGRAM}")
    sent.clear()
    widget.locator(".line", has_text="arith.addi").locator(".t-op").hover()
    expect(widget.locator(".node.lit")).to_contain_text("arith.addi")
    widget.locator(".node", has_text="func.return").hover()
    expect(widget.locator(".line.lit")).to_contain_text("return")
    act(widget, widget.locator(".t-value", has_text="%y").first.click)
    assert sum("comm_msg" in frame for frame in sent) == 1  # the click


def test_an_error_in_a_cell_shows_its_place_and_no_traceback(tab, scratch):
    scratch(f"%%mlir broken\n{PROGRAM.replace('%x, %x', '%x, %typo')}")
    shown = tab.page.locator(".jp-OutputArea-output").inner_text().splitlines()
    assert shown[0].startswith("<cell>:3:23: error:")
    assert shown[1:3] == ["  %y = arith.addi %x, %typo : i32", " " * 22 + "^"]
