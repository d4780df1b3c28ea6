"""The lessons and the widgets in real JupyterLab. A new notebook is covered without a new test."""

import re

import nbformat
import pytest
from playwright.sync_api import expect

from mlirlab.classroom.course import lessons
from mlirlab_widgets.core.programs import text_of
from solutions import solve
from support.browsing import WIDGET, Tab, act, exercise
from support.lab import (
    NOTEBOOK,
    close_notebook,
    open_in_same_lab,
    open_notebook,
    run_all,
    run_all_cells,
    run_cell,
    running_lab,
    save_with_keys,
    wait_for_kernel,
)
from support.lessons import run_lesson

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


@pytest.fixture(scope="module")
def shared_tab(browser):
    opened = Tab(browser)
    yield opened
    opened.close()


@pytest.fixture
def tab(browser, server, shared_tab, request):
    """The tests take turns in one tab, but for those that change how it loads."""
    chosen = Tab(browser) if request.node.get_closest_marker("own_tab") else shared_tab
    chosen.complaints.clear()
    yield chosen
    close_notebook(chosen.page)
    if chosen is not shared_tab:
        chosen.close()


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
        open_in_same_lab(tab.page, server, name)
        run_all_cells(tab.page)
        return tab.page.locator(WIDGET).first

    return run


@pytest.mark.own_tab
def test_the_lab_listens_on_loopback_and_wants_its_token(tab, server):
    assert server["hostname"] == "127.0.0.1"
    address = f"{server['url']}api/contents"
    assert tab.context.request.get(address).status == 403
    assert tab.context.request.get(f"{address}?token={server['token']}").ok


@pytest.mark.parametrize("lesson", lessons(), ids=lambda path: path.stem)
def test_a_lesson_runs_and_each_widget_reacts(tab, server, home, lesson):
    open_in_same_lab(tab.page, server, lesson.name)
    outputs = run_all_cells(tab.page)
    stored = [output for cell in nbformat.read(lesson, 4).cells for output in cell.get("outputs", ())]
    errors = [[each["evalue"] for each in group if "evalue" in each] for group in (outputs, stored)]
    assert errors[0] == errors[1]
    widgets = tab.page.locator(WIDGET).all()
    assert widgets
    for widget in widgets:
        exercise(widget)
    assert [complaint for complaint in tab.complaints if not complaint.startswith("console")] == []
    save_with_keys(tab.page)
    saved = (home / "lessons" / lesson.name).read_text(encoding="utf-8")
    assert len(saved.encode()) < 2_000_000
    assert "widget-view" not in saved


def test_an_edit_redraws_and_an_error_keeps_the_last_picture(scratch):
    widget = scratch(f"%%mlir\n{PROGRAM}")
    widget.get_by_role("button", name="Edit the IR").click()
    editor = widget.get_by_role("textbox")
    editor.fill(PROGRAM.replace("addi", "muli"))
    expect(widget.locator(".picture")).to_contain_text("arith.muli")

    editor.fill(PROGRAM.replace("%x, %x", "%x, %typo"))
    expect(widget.locator(".problem")).to_contain_text("<program>:2:23: error:")
    expect(widget.locator(".cm-line.wrong")).to_contain_text("%y = arith.addi")
    expect(widget.locator(".cm-line .error")).to_have_text("%typo")
    expect(widget.locator(".picture")).to_contain_text("arith.muli")
    act(widget, widget.get_by_role("button", name="dominance").click)
    expect(editor).to_have_js_property("value", PROGRAM.replace("%x, %x", "%x, %typo"))

    widget.get_by_role("button", name="Reset").click()
    expect(widget.locator(".problem")).to_have_count(0)
    editor.press("Control+End")
    editor.press_sequentially("// add a cell", delay=40)  # these letters are JupyterLab's shortcuts too
    expect(editor).to_have_js_property("value", PROGRAM + "// add a cell")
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


def test_a_diagram_on_its_own_can_be_downloaded(tab, scratch):
    shown = scratch(f"import mlirlab\nmlirlab.draw(mlirlab.parse({PROGRAM!r}))")
    with tab.page.expect_download() as download:
        shown.get_by_role("button", name="SVG").click()
    assert "arith.addi" in download.value.path().read_text(encoding="utf-8")


def edit(widget, text):
    widget.get_by_role("button", name="Edit the IR").click()
    widget.get_by_role("textbox").fill(text)


def lesson_program(prefix, name):
    return text_of(getattr(run_lesson(prefix), name))


@pytest.mark.own_tab
def test_a_widget_answers_however_late_it_starts(tab, scratch):
    tab.page.add_init_script("""const create = URL.createObjectURL;
        URL.createObjectURL = (blob) => create(blob.type !== "text/javascript" ? blob : new Blob(
            ["await new Promise((resolve) => setTimeout(resolve, 2500));", blob], { type: blob.type }));""")
    widget = scratch(f"%%mlir\n{PROGRAM}")
    act(widget, widget.get_by_role("button", name="dominance").click)


def test_quick_clicks_add_up(tab, scratch):
    program = lesson_program("05", "only_written")
    widget = scratch(f"ScheduleExplorer({program!r})", "%%answer 01-running-sum\nno idea")
    act(widget, widget.get_by_role("button", name="by hand").click)
    widget.get_by_role("button", name="Advance thread 0").evaluate("it => { it.click(); it.click(); }")
    widget.get_by_role("button", name="Advance thread 1").click()
    expect(widget.locator(".player")).to_contain_text("step 3 of 3")
    verdict = tab.page.locator(WIDGET).last
    verdict.get_by_role("button", name="Give me a hint").evaluate("it => { it.click(); it.click(); }")
    expect(verdict).to_contain_text("Hint 2.")


def test_no_verdict_stands_beside_a_refused_draft(scratch):
    program = lesson_program("08", "reverse")
    widget = scratch(f"MemoryView({program!r})")
    verdict = widget.get_by_text("There is no race")
    expect(verdict).to_be_visible()
    edit(widget, program.replace("gpu.barrier", "gpu.barier"))
    expect(widget.locator(".problem")).to_be_visible()
    expect(verdict).to_be_hidden()
    act(widget, widget.get_by_role("button", name="backwards").click)
    expect(widget.locator(".problem")).to_be_visible()
    expect(verdict).to_be_hidden()
    widget.get_by_role("textbox").press("Escape")
    expect(widget.locator(".line:has(.cited)")).to_contain_text("gpu.barier")
    expect(verdict).to_have_count(0)
    act(widget, widget.get_by_role("button", name="Reset").click)
    expect(verdict).to_be_visible()
    expect(widget.get_by_role("button", name="backwards")).to_have_attribute("aria-pressed", "true")


def test_a_removed_barrier_stays_removed_when_its_line_moves(scratch):
    program = lesson_program("08", "reverse")
    widget = scratch(f"MemoryView({program!r})")
    barrier = widget.locator("[data-name=removed] button").last
    line = int(barrier.inner_text().split()[1])
    act(widget, barrier.click)
    edit(widget, f"// one\n// two\n{program}// three")
    expect(widget.locator("[data-name=removed] [aria-pressed=true]")).to_have_text(f"line {line + 2}")
    expect(widget.get_by_text("Race").first).to_be_visible()


def test_an_edit_is_set_aside_when_the_cell_gives_another_program(tab, scratch):
    widget = scratch(f"%%mlir\n{PROGRAM}")
    edit(widget, PROGRAM.replace("addi", "muli"))
    expect(widget.locator(".picture")).to_contain_text("arith.muli")
    cell = "jupyterapp.shell.currentWidget.model.cells.get(1).sharedModel"
    tab.page.evaluate(f"text => {cell}.setSource(text)", f"%%mlir\n{PROGRAM.replace('addi', 'subi')}")
    run_cell(tab.page, "%%mlir")
    expect(widget.locator(".picture")).to_contain_text("arith.subi")
    widget.get_by_role("button", name="Bring back my edit").click()
    expect(widget.locator(".picture")).to_contain_text("arith.muli")
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    widget.get_by_role("button", name="Copy").click()
    expect(widget.locator(".notice")).to_contain_text("Copied")
    assert tab.page.evaluate("navigator.clipboard.readText()") == PROGRAM.replace("addi", "muli")


def test_a_refused_cell_leaves_no_old_program_to_go_on_with(tab, scratch):
    scratch(f"%%mlir mine\n{PROGRAM}", "Runner(mine)")
    run_cell(tab.page, "%%mlir", more="nonsense")
    outputs = run_all_cells(tab.page)
    assert [output["output_type"] for output in outputs] == ["error"]
    run_cell(tab.page, "Runner")
    expect(tab.page.get_by_text("name 'mine' is not defined")).to_be_visible()
    expect(tab.page.locator(WIDGET)).to_have_count(0)


def test_undo_works_in_an_editor_and_each_edit_is_kept(tab, scratch):
    widget = scratch(f"%%mlir\n{PROGRAM}")
    widget.get_by_role("button", name="Edit the IR").click()
    editor = widget.get_by_role("textbox")
    editor.press("/")
    editor.press("Control+z")
    expect(editor).to_have_js_property("value", PROGRAM)
    editor.press("Control+Shift+z")
    expect(editor).to_have_js_property("value", f"/{PROGRAM}")
    for op in "muli", "subi":
        editor.fill(PROGRAM.replace("addi", op))
        act(widget, widget.get_by_role("button", name="Reset").click)
    run_all_cells(tab.page)
    widget.get_by_text("Your earlier texts (2)").click()
    widget.locator(".earlier", has_text="muli").get_by_role("button", name="Bring it back").click()
    expect(widget.locator(".picture")).to_contain_text("arith.muli")


def test_the_metadata_of_version_1_opens_whole(tab, scratch):
    widget = scratch(f"%%mlir\n{PROGRAM}")
    texts = {"edits": {"source": PROGRAM.replace("addi", "muli")}, "aside": {"source": "// set aside"}}
    metadata = {"version": 1, "widgets": {"0": {"state": {}, **texts}}}
    tab.page.evaluate(f"data => {NOTEBOOK}.model.cells.get(1).setMetadata('mlirlab', data)", metadata)
    run_all_cells(tab.page)
    expect(widget.locator(".picture")).to_contain_text("arith.muli")
    expect(widget.locator(".earlier")).to_contain_text("// set aside")


def test_a_right_answer_keeps_the_hints_that_were_taken(tab, scratch):
    first_line = "%%answer 01-old-values\n"
    widget = scratch(f"{first_line}no idea")
    act(widget, widget.get_by_role("button", name="Give me a hint").click)
    run_cell(tab.page, "%%answer", instead=first_line + solve("01-old-values"))
    expect(widget).to_contain_text("Right.")
    expect(widget).to_contain_text("Hint 1.")


@pytest.mark.own_tab
def test_a_saved_picture_stays_until_its_widget_has_arrived(tab, scratch, request):
    held = []

    def hold_back_requests_for_widgets(socket):
        kernel = socket.connect_to_server()

        def send(message):
            if held is not None and "request_state" in str(message):
                held.append((kernel, message))
            else:
                kernel.send(message)

        socket.on_message(send)

    widget = scratch(f"%%mlir\n{PROGRAM}")
    widget.click(position={"x": 5, "y": 5})
    save_with_keys(tab.page)
    tab.page.route_web_socket(re.compile("/api/kernels/"), hold_back_requests_for_widgets)
    tab.page.reload()
    wait_for_kernel(tab.page, f"{request.node.name}.ipynb")
    tab.page.evaluate(f"{NOTEBOOK}.sessionContext.session.kernel.requestKernelInfo().then(() => null)")
    expect(widget.locator(".notice")).to_contain_text("last seen")
    requests, held = held, None
    for kernel, message in requests:
        kernel.send(message)
    expect(widget.locator(".notice")).to_be_empty()
    act(widget, widget.get_by_role("button", name="dominance").click)


@pytest.mark.own_tab
def test_a_learner_stops_the_lab_and_carries_on(tab, tmp_path):
    name, page = "01-reading-mlir.ipynb", tab.page
    explorer = page.locator(WIDGET, has=page.locator(".heading", has_text="Explorer")).first
    verdict = page.locator(WIDGET, has=page.locator(".heading", has_text="Exercise")).first
    mine = PROGRAM.replace("addi", "xori")
    with running_lab(tmp_path) as server:
        run_all(page, server, name)
        count = page.locator(WIDGET).count()
        act(verdict, verdict.get_by_role("button", name="Give me a hint").click)
        run_cell(page, "%%answer", more="\n1 2 3")
        expect(verdict).to_contain_text("Not yet")
        expect(verdict).to_contain_text("Hint 1.")
        edit(explorer, mine)
        save_with_keys(page)  # at once, and with the focus in the editor
        open_notebook(page, server, name)  # a reload, with the kernel still there
        expect(explorer.locator(".picture")).to_contain_text("arith.xori")
        expect(explorer.locator(".notice")).to_be_empty()
        act(explorer, explorer.get_by_role("button", name="dominance").click)
        save_with_keys(page)
        page.goto("about:blank")
    with running_lab(tmp_path) as server:
        open_notebook(page, server, name)
        expect(page.locator(WIDGET)).to_have_count(count)
        expect(explorer.locator(".picture")).to_contain_text("arith.xori")
        expect(explorer.locator(".notice")).to_contain_text("Run All Cells")
        expect(page.get_by_text("Error displaying widget")).to_have_count(0)
        run_cell(page, "%%answer")
        expect(verdict.locator(".notice")).to_be_empty()
        expect(verdict).to_contain_text("Hint 1.")
        run_all(page, server, name)
        expect(explorer.locator(".picture")).to_contain_text("arith.xori")
        explorer.get_by_role("button", name="Reset").click()
        expect(explorer.locator(".picture")).not_to_contain_text("arith.xori")
        explorer.get_by_role("button", name="Bring back my edit").click()
        expect(explorer.locator(".picture")).to_contain_text("arith.xori")
        page.goto("about:blank")


def test_the_editor_completes_names_and_matches_brackets(tab, scratch):
    widget = scratch(f"%%mlir\n{PROGRAM}")
    widget.get_by_role("button", name="Edit the IR").click()
    expect(widget.locator(".cm-content .t-op")).to_have_text(["func.func", "arith.addi", "return"])
    editor, keys = widget.get_by_role("textbox"), tab.page.keyboard
    offered = widget.get_by_role("listbox").get_by_role("option")
    keys.press("End")
    expect(widget.locator(".cm-matchingBracket")).to_have_text(["{", "}"])
    keys.press("ArrowDown")
    keys.press("End")
    keys.type("\n%z = mul")
    expect(offered.first).to_have_text("arith.mulf")
    offered.get_by_text("arith.muli", exact=True).click()
    keys.type(" %")
    expect(offered).to_have_text(["%y", "%x"])
    keys.press("Tab")
    keys.type(", %")
    for key in "ArrowDown", "ArrowDown", "Enter":
        keys.press(key)
    keys.type(" : i32")
    expect(editor).to_have_js_property(
        "value", PROGRAM.replace("  ret", "  %z = arith.muli %y, %x : i32\n  ret")
    )
    expect(widget.locator(".picture")).to_contain_text("arith.muli")
    keys.type("\nari")
    expect(offered.first).to_be_visible()
    keys.press("Escape")
    expect(offered).to_have_count(0)
    expect(editor).to_be_focused()
    keys.press("Escape")
    expect(editor).to_have_count(0)


def test_a_cell_is_highlighted_as_mlir_only_while_it_holds_mlir(tab, scratch):
    python = "%%answer 02-dominates\n# func.func\ndef dominates(graph, a, b):\n    return a"
    scratch(f"%%mlir mine\n{PROGRAM}", f"%%answer 01-running-sum\n{PROGRAM}", python)
    cells = tab.page.locator(".jp-Notebook:visible .jp-InputArea .cm-content")
    for cell, language in zip(cells.all(), ["python", "mlir", "mlir", "python"], strict=True):
        expect(cell).to_have_attribute("data-language", language)
    expect(cells.nth(1).get_by_text("arith.addi", exact=True)).to_have_css("font-weight", "700")
    cells.nth(1).click()
    for key in "Control+Home", "Delete":
        tab.page.keyboard.press(key)
    expect(cells.nth(1)).to_have_attribute("data-language", "python")
    tab.page.keyboard.type("%")
    expect(cells.nth(1)).to_have_attribute("data-language", "mlir")
