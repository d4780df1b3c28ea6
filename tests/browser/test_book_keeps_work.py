"""No work of a reader is lost in the book. The lesson here is made by the test, and served as the book's are.

The files in `stored/` were made with release 20d1b7b, so never rewrite them.
"""

import base64
import html
import json
import random
from functools import partial
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from book.tools.recipes import ELEMENT, answer_recipe
from mlirlab.classroom.admin.sheets import cells_of, new_cell, notebook_of
from mlirlab.classroom.exercises.catalog import find
from mlirlab_widgets import frontend
from mlirlab_widgets.core.browser import revive
from mlirlab_widgets.core.embed import fragment
from solutions import solve
from support.browsing import WIDGET, act, edit

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("with_python")]

STORED = Path(__file__).parent / "stored"
RELEASED = json.loads((STORED / "20d1b7b.json").read_bytes())
LESSON = "lessons/01-reading-mlir"
PREDICT, REPAIR, PYTHON = EXERCISES = "01-old-values", "01-running-sum", "02-dominates"
PROGRAM = "func.func @main(%x: i32) -> i32 {\n  return %x : i32\n}\n"
ENDLESS = "import itertools\nsum(itertools.repeat(0))"
RECIPES = {
    "cell-topics": "from mlirlab_widgets import *\n"
    f"Examples({{name: Example(name, '// ' + name + '\\n' + {PROGRAM!r}) for name in ('one', 'two')}})",
    **{f"answer-{id}": answer_recipe(id) for id in EXERCISES},
}
SHARED_FILL = """!m = tensor<4x4xf32>
func.func @main(%a: !m, %b: !m) -> (!m, !m) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !m
  %mine = linalg.fill ins(%zero : f32) outs(%empty : !m) -> !m
  %ab = linalg.matmul ins(%a, %b : !m, !m) outs(%mine : !m) -> !m
  %ba = linalg.matmul ins(%b, %a : !m, !m) outs(%mine : !m) -> !m
  return %ab, %ba : !m, !m
}
"""


@pytest.fixture(scope="module")
def files():
    """The lesson's page and notebook, and a map that has only this lesson."""
    widgets = []
    for cell, recipe in RECIPES.items():
        ours = f'data-cell="{cell}" data-recipe="{html.escape(recipe)}" '
        widgets.append(fragment(revive(recipe)).replace(ELEMENT, ELEMENT + ours))
    cells = [new_cell("title", "# Lesson"), new_cell("cell-topics", RECIPES["cell-topics"], code=True)]
    cells += [cells_of(find(id))[1] for id in EXERCISES]
    answers = " ".join(f"answer-{id}" for id in EXERCISES)
    start = '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">'
    start += '<script src="/courses/mlirlab/_static/book.js"></script><article><h1>Title</h1>'
    return {
        f"{LESSON}.html": f'{start}<p class="lab-hint"></p>{"".join(widgets)}</article>{frontend.script()}',
        f"_sources/{LESSON}.ipynb": notebook_of(cells),
        "lesson-map.html": f'{start}<p class="solved" data-lesson="01-reading-mlir" data-cells="{answers}">',
    }


@pytest.fixture
def page(tab, address, files):
    for name, text in files.items():
        tab.context.route(
            address + name, lambda route, _, text=text: route.fulfill(body=text, content_type="text/html")
        )
    tab.page.on("dialog", lambda dialog: dialog.accept())
    tab.page.goto(f"{address}{LESSON}.html")
    expect(tab.page.locator(WIDGET)).to_have_count(len(RECIPES))
    yield tab.page
    assert tab.complaints == []


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def exercise(page, id):
    return page.locator(f"[data-cell=answer-{id}] {WIDGET}")


def check(widget, text):
    widget.get_by_role("textbox").fill(text)
    act(widget, button(widget, "Check").click)


def bring_back(widget, words):
    widget.locator(".history").evaluate("list => list.open = true")
    act(widget, button(widget.locator(".earlier", has_text=words), "Bring it back").click)


def download(place, name, path):
    pressed = button(place, name)
    with pressed.page.expect_download() as arrived:
        pressed.click()
    arrived.value.save_as(path)
    return path.read_text(encoding="utf-8")


def load(page, file):
    page.locator(".your-work input[type=file]").set_input_files(file)


def entries(page):
    return page.evaluate("Object.entries(localStorage).filter(([key]) => key.startsWith('mlirlab'))")


def test_the_edit_of_each_topic_can_be_brought_back(page):
    widget = page.locator(WIDGET).first
    act(widget, widget.locator(".chip", has_text="one").click)
    edit(widget, lambda text: f"{text}// first edit")
    act(widget, widget.locator(".chip", has_text="two").click)
    widget.get_by_role("textbox").fill(f"{PROGRAM}// second edit")
    expect(widget.locator(".card.behind")).to_have_count(0)
    act(widget, widget.locator(".chip", has_text="two").click)
    page.reload()
    expect(widget.locator(".history summary")).to_have_text("Your earlier texts (2)")
    bring_back(widget, "first edit")
    expect(widget.locator(".body")).to_contain_text("first edit")
    expect(widget.locator(".chip.focus")).to_contain_text("one")
    bring_back(widget, "second edit")
    expect(widget.locator(".chip.focus")).to_contain_text("two")
    button(widget.locator(".earlier", has_text="first edit"), "Delete").click()
    assert "first edit" not in str(entries(page))
    assert "second edit" in str(entries(page))


def test_two_tabs_keep_each_others_work_and_download_it(tab, page, tmp_path):
    other = tab.context.new_page()
    other.goto(page.url)
    expect(other.locator(WIDGET)).to_have_count(len(RECIPES))
    exercise(other, PREDICT).get_by_role("textbox").fill("only in the other tab")
    exercise(other, REPAIR).get_by_role("textbox").fill("typed first")
    expect(page.locator(".only-copy").last).to_be_visible()
    assert "only in the other tab" in download(page, "Download my work", tmp_path / "mine.ipynb")
    expect(page.locator(".only-copy").last).to_be_hidden()
    exercise(page, REPAIR).get_by_role("textbox").fill("typed second")
    expect(exercise(page, REPAIR).locator(".earlier")).to_contain_text("typed first")
    saved = download(page, "Download my work", tmp_path / "mine.ipynb")
    assert "typed first" in saved
    assert "typed second" in saved
    nbformat.validate(nbformat.reads(saved, 4))


def test_hints_in_an_older_tab_leave_an_exercise_solved(tab, page, address):
    older = tab.context.new_page()
    older.goto(page.url)
    expect(older.locator(WIDGET)).to_have_count(len(RECIPES))
    check(exercise(page, REPAIR), solve(REPAIR))
    widget = exercise(older, REPAIR)
    for name in "Give me a hint", "Another hint":
        act(widget, button(widget, name).click)
    older.goto(f"{address}lesson-map.html")
    expect(older.locator(".solved")).to_contain_text("You have solved 1 of 3.")
    page.reload()
    expect(exercise(page, REPAIR).get_by_role("textbox")).to_have_js_property("value", solve(REPAIR))
    expect(exercise(page, REPAIR)).to_contain_text("Right.")
    expect(exercise(page, REPAIR)).to_contain_text("Hint 2.")
    exercise(page, REPAIR).get_by_role("textbox").fill("no longer right")
    page.goto(f"{address}lesson-map.html")
    expect(page.locator(".solved")).to_contain_text("1 answer has not been checked yet.")


@pytest.mark.parametrize("source", ["%%answer 04-swap\nmine", "# A lesson with no exercises"])
def test_another_lessons_notebook_is_refused(page, tmp_path, source):
    kept = {"version": 2, "widgets": {"0": {"state": {}, "edits": {"source": "mine"}}}}
    (tmp_path / "other.ipynb").write_text(notebook_of([new_cell("title", source, True, mlirlab=kept)]))
    load(page, tmp_path / "other.ipynb")
    expect(page.locator(".your-work")).to_contain_text("is not a notebook of this lesson")
    assert entries(page) == []


def test_a_double_click_on_stop_stops(page):
    widget = exercise(page, PYTHON)
    widget.get_by_role("textbox").fill(ENDLESS)
    button(widget, "Check").dblclick()
    expect(widget.locator(".status")).to_contain_text("Computing")
    button(widget, "Stop").dblclick(delay=50)
    expect(widget).to_have_attribute("aria-busy", "false")
    expect(widget.locator(".status")).to_contain_text("Stopped")


@pytest.mark.parametrize("width", [1300, 420])
def test_typing_does_not_move_the_editor(tab, address, width):
    page, held = tab.page, []
    page.set_viewport_size({"width": width, "height": 900})
    tab.context.route("**/python/start.mjs", lambda route, _: held.append(route))
    page.goto(f"{address}lessons/02-dominance.html")
    program = page.locator(WIDGET, has=page.locator("button:visible", has_text="Edit the IR")).first
    program.get_by_role("button", name="Edit the IR").click()
    for widget in program, exercise(page, PYTHON):
        widget.scroll_into_view_if_needed()
        widget.locator(".cm-line").first.click()
        place = partial(
            widget.locator(".sheet").evaluate, "sheet => sheet.getBoundingClientRect().top + scrollY"
        )
        before = place()
        page.keyboard.type(" ")
        expect(button(widget, "Reset")).to_be_visible()
        expect(program.locator(".status")).to_be_visible()
        assert place() == pytest.approx(before, abs=1)


def test_the_browser_is_asked_to_keep_work_and_the_reader_to_download_it(page, address):
    page.evaluate("() => { navigator.storage.persist = async () => (window.wasAsked = true); }")
    expect(page.locator(".only-copy:visible")).to_have_count(0)
    exercise(page, PREDICT).get_by_role("textbox").fill("1")
    assert page.evaluate("window.wasAsked")
    expect(page.locator(".only-copy").last).to_contain_text("only in this browser")
    page.reload()
    expect(button(page, "Download it")).to_be_visible()
    page.goto(f"{address}lesson-map.html")
    expect(page.locator(".solved")).to_contain_text("have not downloaded")


def test_hints_stay_legible_and_right_answers_count_as_soon_as_they_are_loaded(tab, page, address, tmp_path):
    widget = exercise(page, REPAIR)
    act(widget, button(widget, "Give me a hint").click)
    check(widget, "nonsense")
    widget.get_by_role("textbox").fill("more nonsense")
    expect(widget.locator(".card.behind")).to_have_count(0)
    expect(widget.locator(".unchecked")).to_be_visible()
    for id in EXERCISES:
        check(exercise(page, id), solve(id))
    expect(widget).to_contain_text("Hint 1.")
    expect(widget.locator(".unchecked")).to_be_hidden()
    download(page, "Download my work", tmp_path / "mine.ipynb")
    button(page, "Reset this lesson").click()
    tab.context.route("**/python/start.mjs", lambda _: None)  # Python never arrives
    page.reload()
    load(page, tmp_path / "mine.ipynb")
    expect(page.locator(".your-work")).to_contain_text("is loaded")
    page.goto(f"{address}lesson-map.html")
    expect(page.locator(".solved")).to_have_text("✓ You have solved 3 of 3.")


def test_reset_ends_what_python_was_asked(tab, page):
    held = []
    tab.context.route("**/python/start.mjs", lambda route, _: held.append(route), times=1)
    old, endless = exercise(page, PREDICT), exercise(page, PYTHON)
    old.get_by_role("textbox").fill("the old answer")
    button(old, "Check").click()
    expect(old.locator(".status")).to_be_visible()
    button(page, "Reset this lesson").click()
    for route in held:
        route.continue_()
    endless.get_by_role("textbox").fill(ENDLESS)
    button(endless, "Check").click()
    expect(endless.locator(".status")).to_contain_text("Computing")
    assert "the old answer" not in str(entries(page))
    button(page, "Reset this lesson").click()
    expect(endless.get_by_role("textbox")).to_have_js_property("value", find(PYTHON).task().starter)
    check(old, solve(PREDICT))
    expect(old).to_contain_text("Right.")
    assert len(entries(page)) == 1


def test_loaded_python_waits_for_check(page, address, tmp_path):
    (tmp_path / "loop.ipynb").write_text(notebook_of([new_cell("a", f"%%answer {PYTHON}\n{ENDLESS}", True)]))
    widget = exercise(page, PYTHON)
    widget.get_by_role("textbox").fill("what I had before")
    load(page, tmp_path / "loop.ipynb")
    expect(widget.get_by_role("textbox")).to_have_js_property("value", ENDLESS)
    expect(widget).to_have_attribute("aria-busy", "false")
    expect(widget.locator(".earlier")).to_contain_text("what I had before")
    ((key, _),) = entries(page)
    as_20d1b7b = {"version": 1, "record": {"state": {"check": "yes"}, "edits": {"answer": ENDLESS}}}
    page.evaluate("([key, entry]) => localStorage.setItem(key, JSON.stringify(entry))", [key, as_20d1b7b])
    page.reload()
    expect(widget).to_have_attribute("aria-busy", "false")
    page.goto(f"{address}lesson-map.html")
    expect(page.locator(".solved")).to_contain_text("1 answer has not been checked yet.")


@pytest.mark.parametrize("way", ["storage", "notebook"])
def test_the_texts_of_widgets_that_are_gone_are_offered(page, tmp_path, way):
    def assert_all_is_there():
        for words in "// set aside", "// second try", "// another widget":
            expect(page.locator("article > .history")).to_contain_text(words)
        expect(exercise(page, REPAIR).get_by_role("textbox")).to_have_js_property("value", solve(REPAIR))

    if way == "storage":
        page.evaluate("entries => Object.assign(localStorage, entries) && null", RELEASED["storage"])
        page.reload()
    else:
        load(page, STORED / "20d1b7b.ipynb")
    assert_all_is_there()
    download(page, "Download my work", tmp_path / "mine.ipynb")
    button(page, "Reset this lesson").click()
    assert entries(page) == []
    expect(page.locator("article > .history")).to_be_hidden()
    load(page, tmp_path / "mine.ipynb")
    assert_all_is_there()


def test_the_map_offers_the_texts_of_a_lesson_that_is_gone(page, address):
    moved = {key.replace(LESSON, "lessons/gone"): entry for key, entry in RELEASED["storage"].items()}
    page.evaluate("entries => Object.assign(localStorage, entries) && null", moved)
    page.goto(f"{address}lesson-map.html")
    expect(page.locator(".history")).to_contain_text("// second try")


def test_your_own_ir_keeps_every_text_and_gives_the_fixed_program(tab, address, tmp_path):
    page, widget = tab.page, tab.page.locator(WIDGET)

    def choose(tool):
        act(widget, lambda: widget.get_by_label("Tool").select_option(tool))

    def open_file(name, text):
        load(page, {"name": name, "mimeType": "text/plain", "buffer": text.encode()})

    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{address}your-ir.html")
    edit(widget, lambda _: SHARED_FILL)
    act(widget, widget.get_by_label("After fix").click)
    button(widget, "Copy my text").click()
    expect(widget.locator(".notice")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == SHARED_FILL
    assert download(page, "Download my text", tmp_path / "mine.mlir") == SHARED_FILL
    button(widget, "Copy the result").click()
    page.wait_for_function("async (mine) => (await navigator.clipboard.readText()) !== mine", arg=SHARED_FILL)
    expect(widget.locator(".notice")).to_contain_text("Copied")
    fixed = page.evaluate("navigator.clipboard.readText()")
    assert fixed.count("linalg.fill") == 2
    assert download(page, "Download the result", tmp_path / "fixed.mlir") == fixed
    choose("fix")
    assert download(page, "Download the result", tmp_path / "fixed.mlir").count("linalg.fill") == 2

    choose("bisect")
    open_file("inputs.npz", "PK")
    expect(widget.locator(".notice")).to_contain_text("holds NumPy arrays")
    open_file("dumps.txt", f"// -----// IR Dump After CSE (cse) //----- //\n{SHARED_FILL}// my dumps")
    expect(widget.locator(".preview").last).to_contain_text("// my dumps")
    choose("run")
    choose("bisect")
    expect(widget.locator(".preview").last).to_contain_text("// my dumps")
    assert download(widget.locator(".control.text").last, "Download", tmp_path / "mine.mlir") == SHARED_FILL

    choose("diagrams")
    open_file("other.mlir", f"{PROGRAM}// from a file")
    expect(widget.locator(".preview").first).to_contain_text("from a file")
    page.evaluate("link => location.hash = link", RELEASED["link"])
    expect(widget.locator(".preview").first).to_contain_text("from a link")
    for words in "%mine = linalg.fill", "// my dumps", "// from a file":
        expect(widget.locator(".history")).to_contain_text(words)
    expect(widget.locator(".earlier")).to_have_count(3)

    widget.get_by_role("textbox").evaluate(
        "(field, text) => { field.value = text; }", base64.b64encode(random.randbytes(1_000_000)).decode()
    )
    button(page, "Copy a link").click()
    expect(page.locator(".your-work")).to_contain_text("too long for a link")
    assert tab.complaints == []
