"""Editing and answering in the built book, where Python runs in the browser."""

import gzip
import html
import json
import re
import string

import nbformat
import pytest
from playwright.sync_api import expect

from book.tools.recipes import answer_recipe
from mlirlab.classroom.exercises.catalog import find
from mlirlab_widgets.core.browser import frame
from solutions import SOLUTIONS, solve
from support.browsing import WIDGET, Tab, act, edit

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("with_python")]

PROGRAM = """func.func @mine(%t: tensor<5xi32>, %x: i32, %i: index) -> (tensor<5xi32>, tensor<5xi32>) {
  %changed = tensor.insert %x into %t[%i] : tensor<5xi32> // <img src=x onerror=alert(1)>
  return %t, %changed : tensor<5xi32>, tensor<5xi32>
}
"""
CALL = """async ([recipe, state]) => {
  const { callPython } = await import(new URL("python/python.js", location.href));
  return JSON.parse(await callPython("frame", [recipe, JSON.stringify(state)], () => {}).result);
}"""


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def exercise(page, id):
    return page.locator(f"[data-cell=answer-{id}] {WIDGET}")


def check(widget, text):
    widget.get_by_role("textbox").fill(text)
    act(widget, button(widget, "Check").click)


def recipes_in(page):
    return [html.unescape(each) for each in re.findall(r'data-recipe="([^"]*)"', page.read_text("utf-8"))]


def test_a_test_can_be_edited(tab, address):
    tab.page.goto(f"{address}lessons/12-testing.html")
    widget = tab.page.locator(WIDGET, has=tab.page.locator("button:visible", has_text="Edit the test")).last
    widget.get_by_role("button", name="Edit the test").click()
    verdict = widget.locator(".panel:visible", has_text="no.such_op")
    expect(verdict).to_have_count(0)
    widget.get_by_role("textbox").fill("// CHECK: no.such_op")
    expect(widget.locator(".card.behind")).to_have_count(0)
    expect(verdict.first).to_be_visible()


@pytest.mark.parametrize("kind", ["program", "answer"])
def test_every_printable_key_arrives_in_an_editor(kind, tab, address):
    tab.page.goto(f"{address}lessons/12-testing.html")
    if kind == "program":
        widget = tab.page.locator(
            WIDGET, has=tab.page.locator("button:visible", has_text="Edit the test")
        ).last
        widget.get_by_role("button", name="Edit the test").click()
    else:
        widget = tab.page.locator(f"[data-cell^=answer-] {WIDGET}").first
    editor, keys = (
        widget.get_by_role("textbox"),
        f"10//2 {string.ascii_letters}{string.digits}{string.punctuation}",
    )
    editor.click()
    tab.page.keyboard.press("Control+a")
    tab.page.keyboard.type(keys)
    expect(editor).to_have_js_property("value", keys)


def test_every_widget_is_made_again_as_it_was_recorded(tab, address, site):
    """So no recipe lacks a statement, and nothing depends on the 32 bits of NumPy's default integer."""

    def words(shown):
        without_pictures = re.sub(r"<svg.*?</svg>", "", json.dumps(shown["root"]))
        return shown["title"], re.sub(r"<[^>]*>", "", without_pictures)

    tab.page.goto(address)
    found = [recipe for page in sorted(site.glob("lessons/*.html")) for recipe in recipes_in(page)]
    editable = [recipe for recipe in found if not re.search(r"\n(Prediction|PageAnswer)\(.*$", recipe)]
    assert len(editable) > 40
    for recipe in editable:
        here = json.loads(frame(recipe, "{}"))
        assert words(tab.page.evaluate(CALL, [recipe, {}])) == words(here), recipe


def test_every_exercise_gets_the_same_verdicts_as_in_the_lab(tab, address):
    tab.page.goto(address)
    for id in SOLUTIONS:
        for text, is_right in (solve(id), True), (find(id).task().starter, False):
            shown = tab.page.evaluate(CALL, [answer_recipe(id), {"answer": text, "check": "yes"}])
            assert (shown.get("solved", False), shown.get("error")) == (is_right, None), id


def test_answers_outlast_a_reload_and_travel_as_a_notebook(tab, browser, address, tmp_path):
    page, typed = tab.page, ["03-result-order", "03-no-overlap", "03-own-elements"]
    page.goto(f"{address}lessons/03-shared-outputs.html")
    for id in typed:
        check(exercise(page, id), "1 + nonsense")
        expect(exercise(page, id)).to_contain_text("Not yet")
        check(exercise(page, id), solve(id))
        expect(exercise(page, id)).to_contain_text("Right.")
    choice = exercise(page, "03-which-move")
    for option in solve("03-which-move").split():
        act(choice, choice.get_by_role("button", name=option).click)
    act(choice, button(choice, "Check").click)
    edit(page.locator(WIDGET, has_text="Ask the verifier").first, lambda _: PROGRAM)

    def assert_all_is_there(page):
        for id in [*typed, "03-which-move"]:
            expect(exercise(page, id)).to_contain_text("Right.")
        verifier = page.locator(WIDGET, has_text="Ask the verifier").first
        expect(verifier.locator(".preview")).to_contain_text("%changed")  # the listing comes from Python

    page.reload()
    assert_all_is_there(page)
    with page.expect_download() as download:
        button(page, "Download my work").click()
    download.value.save_as(saved := tmp_path / "mine.ipynb")
    notebook = nbformat.read(saved, 4)
    nbformat.validate(notebook)
    assert f"%%answer 03-own-elements\n{solve('03-own-elements')}" in [cell.source for cell in notebook.cells]
    page.goto(f"{address}lesson-map.html")
    expect(page.locator(".solved[data-lesson^='03']")).to_contain_text("solved 4 of")

    other = Tab(browser)
    other.page.on("dialog", lambda dialog: dialog.accept())
    other.page.goto(f"{address}lessons/03-shared-outputs.html")
    other.page.locator(".your-work input").set_input_files(__file__)
    expect(other.page.locator(".your-work")).to_contain_text("is not a notebook")
    other.page.locator(".your-work input").set_input_files(saved)
    assert_all_is_there(other.page)
    button(other.page, "Reset this lesson").click()
    starter = find("03-own-elements").task().starter
    expect(exercise(other.page, "03-own-elements").get_by_role("textbox")).to_have_js_property(
        "value", starter
    )
    assert not other.page.evaluate("Object.keys(localStorage).filter((key) => key.startsWith('mlirlab'))")
    other.close()
    assert tab.complaints + other.complaints == []


def test_an_endless_loop_can_be_stopped_and_a_failed_download_tried_again(tab, address):
    tab.context.route("**/pyodide.asm.wasm", lambda route: route.abort(), times=1)
    tab.page.goto(f"{address}lessons/02-dominance.html")
    widget, endless = exercise(tab.page, "02-dominates"), "import itertools\nsum(itertools.repeat(0))"
    widget.get_by_role("textbox").fill(endless)
    button(widget, "Check").click()
    expect(widget.locator(".status")).to_contain_text("could not be loaded")
    button(widget, "Try again").click()
    expect(widget.locator(".status")).to_contain_text("Computing")
    button(widget, "Stop").click()
    expect(widget.locator(".status")).to_contain_text("Stopped")
    expect(widget.get_by_role("textbox")).to_have_js_property("value", endless)
    check(widget, f"print('hello')\n{solve('02-dominates')}")
    expect(widget).to_contain_text(re.compile(r"Right\..*printed.*hello", re.DOTALL))
    widget.get_by_role("textbox").fill(endless)
    record = tab.page.evaluate(
        "JSON.parse(Object.entries(localStorage).find(([key]) => /dominates/.test(key))[1])"
    )
    assert (record["record"]["edits"], record["record"]["state"]) == ({"answer": endless}, {})


def test_a_dropped_file_goes_through_every_tool_and_into_a_link(tab, browser, address, tmp_path):
    (file := tmp_path / "mine.mlir").write_text(PROGRAM, encoding="utf-16")
    tab.page.goto(f"{address}your-ir.html")
    widget = tab.page.locator(WIDGET)
    tab.page.locator(".your-work input").set_input_files(file)
    expect(widget).to_contain_text("1 copy (20 bytes)")
    for tool, words in {"diagrams": "%changed", "run": "@mine", "bisect": "Give the dumps"}.items():
        act(widget, lambda tool=tool: widget.get_by_label("Tool").select_option(tool))
        expect(widget.locator(".body")).to_contain_text(words)
    button(widget, "✎ Edit the dumps").click()
    broken = PROGRAM.replace("return %t,", "return %changed,")
    widget.get_by_role("textbox").fill(f"// -----// IR Dump After CSE (cse) //----- //\n{broken}")
    expect(widget).to_contain_text("first to differ")
    button(tab.page, "Copy a link").click()
    link = tab.page.get_by_label("The link").input_value()

    other = Tab(browser)
    other.page.goto(link[:-20])
    expect(other.page.locator(".your-work")).to_contain_text("cut short")
    other.page.goto(link)
    expect(other.page.locator(WIDGET)).to_contain_text("first to differ")
    expect(other.page.locator(WIDGET)).to_contain_text("<img src=x")
    other.close()
    assert tab.complaints + other.complaints == []


def test_what_a_browser_cannot_do_is_said(tab, address, site):
    tab.page.add_init_script(
        "Storage.prototype.setItem = (key) => { if (key.startsWith('mlirlab')) throw Error(); }"
    )
    tab.page.goto(f"{address}lessons/10-playground.html")
    runner, inspector = tab.page.locator(WIDGET, has_text="Run it"), tab.page.locator(WIDGET).first
    edit(runner, lambda _: PROGRAM.replace("i32", "bf16"))
    expect(runner).to_contain_text("bf16 in a browser")
    expect(tab.page.locator(".not-stored")).to_contain_text("does not store")
    edit(inspector, lambda _: PROGRAM)
    act(inspector, inspector.get_by_label("Ask mlir-opt").click)
    expect(inspector).to_contain_text("cannot run mlir-opt")

    tab.page.goto((site / "index.html").as_uri())
    tab.page.get_by_role("button", name="Edit the IR").click()
    expect(tab.page.locator(WIDGET)).to_contain_text("opened from the disk")
    tab.page.add_init_script("delete window.WebAssembly")
    tab.page.goto(address)
    tab.page.get_by_role("button", name="Edit the IR").click()
    expect(tab.page.locator(WIDGET)).to_contain_text("needs WebAssembly")


def test_work_from_a_later_edition_is_left_alone(tab, address):
    key, later = "mlirlab:/courses/mlirlab/lessons/01-reading-mlir#answer-01-old-values", '{"version":3}'
    tab.page.goto(address)
    tab.page.evaluate("([key, value]) => localStorage.setItem(key, value)", [key, later])
    tab.page.goto(f"{address}lessons/01-reading-mlir.html")
    exercise(tab.page, "01-old-values").get_by_role("textbox").fill("1")
    expect(tab.page.locator(".not-stored")).to_contain_text("cannot read")
    assert tab.page.evaluate("(key) => localStorage.getItem(key)", key) == later


def test_the_first_edit_downloads_little(site):
    assert sum(len(gzip.compress(path.read_bytes(), 6)) for path in (site / "python").iterdir()) <= 15_000_000


def test_an_edit_neither_builds_the_parsers_tables_nor_compiles_a_package(tab, address):
    recipe = """
import lark.parsers.lalr_analysis as lalr, importlib.machinery as machinery
def refuse(*arguments): raise AssertionError(arguments[-1])
lalr.LALR_Analyzer.compute_lalr = machinery.SourceFileLoader.source_to_code = refuse
from mlirlab_widgets import Runner
Runner("func.func @main() { return }")"""
    tab.page.goto(address)
    assert tab.page.evaluate(CALL, [recipe, {"source": PROGRAM}]).get("error") is None


def test_an_answer_is_highlighted_checked_with_keys_and_underlined(tab, address):
    fetched = []
    tab.page.on("request", lambda request: "codemirror" in request.url and fetched.append(request.url))
    tab.page.goto(f"{address}lessons/02-dominance.html")
    python, mlir = exercise(tab.page, "02-dominates"), exercise(tab.page, "02-pass-it-along")
    expect(python.locator("textarea")).to_be_attached()
    assert fetched == []
    python.get_by_role("textbox").click()
    expect(python.locator(".cm-content .t-op").first).to_have_text("def")
    expect(python.get_by_role("textbox")).to_be_focused()

    mlir.locator(".sheet").scroll_into_view_if_needed()
    mlir.locator(".cm-content").fill(
        'func.func @main() {\n  "a.b"() {face = "🙂"} : () -> () return %nothing : i32\n}'
    )
    act(mlir, lambda: tab.page.keyboard.press("Shift+Enter"))
    expect(mlir.locator(".cm-line .error")).to_have_text("%nothing")
    expect(mlir.locator(".cm-line")).to_have_count(3)
    tab.page.keyboard.type(" ")
    expect(mlir.locator(".cm-line .error")).to_have_count(0)
    assert len(fetched) == 1
    assert tab.complaints == []


def test_the_text_area_stays_if_codemirror_cannot_be_loaded(tab, address):
    tab.context.route("**/codemirror.js", lambda route: route.abort())
    tab.page.goto(f"{address}lessons/02-dominance.html")
    editor = exercise(tab.page, "02-dominates").locator("textarea")
    with tab.page.expect_event("requestfailed"):
        editor.click()
    editor.fill("  a")
    tab.page.keyboard.type("\nb")
    expect(editor).to_have_value("  a\n  b")
