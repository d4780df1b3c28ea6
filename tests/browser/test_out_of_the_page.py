"""Diagrams that are too large for their box, saved as files, printed, and exported by nbconvert."""

import struct
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import nbformat
import pytest
from playwright.sync_api import expect

from mlirlab.classroom.course import lessons
from mlirlab.diagrams.graph import Graph, Line
from mlirlab_widgets import page, panels
from mlirlab_widgets.core.widget import Figure
from support.browsing import WIDGET

pytestmark = pytest.mark.browser

A4 = {"width": 688, "height": 1000}
"""In pixels, inside the margins."""
CUT_OFF = """all => all.filter(box => box.checkVisibility() && box.clientWidth > 1).filter(box => {
    const scrolls = getComputedStyle(box).overflowX !== "visible";
    const hides = box.scrollWidth > box.clientWidth + 2 || box.scrollHeight > box.clientHeight + 2;
    return (scrolls && hides) || box.getBoundingClientRect().right > innerWidth + 2;
}).map(box => `${box.tagName}.${box.className}: ${box.textContent.slice(0, 60)}`)"""
BOXES = (
    ".scrolls, .picture svg, .problem, textarea, .cm-scroller, table, pre, .pst-scrollable-table-container"
)


def large_diagram():
    graph = Graph()
    for _ in range(8):
        for tail, head in pairwise([graph.node([Line(f"<b>step {number}</b>")]) for number in range(12)]):
            graph.edge(tail, head)
    return panels.picture(graph.finish("Long chains, side by side."))


@pytest.fixture
def show(tab, tmp_path):
    def open_page(widget):
        (tmp_path / "page.html").write_text(page("Test", widget), encoding="utf-8")
        tab.page.set_viewport_size(A4)
        tab.page.goto((tmp_path / "page.html").as_uri())
        return tab.page.locator(WIDGET)

    yield open_page
    assert tab.complaints == []


def test_a_diagram_says_where_it_goes_on_and_can_be_shown_whole(show):
    widget = show(Figure(large_diagram(), title="Chain"))
    picture, more = widget.locator(".picture"), widget.locator(".more")
    expect(more).to_have_text("More ↓→ Show all")
    picture.evaluate("box => box.scrollTo(1e5, 1e5)")
    expect(more).to_have_text("More ↑← Show all")
    assert picture.evaluate_all(CUT_OFF)
    more.click()
    assert picture.evaluate_all(CUT_OFF) == []
    more.click()
    expect(more).to_contain_text("Show all")


def test_a_diagram_is_saved_at_its_own_size_and_in_its_own_colours(tab, show):
    tab.page.emulate_media(color_scheme="dark")
    widget = show(Figure(large_diagram()))
    widget.get_by_label("Zoom out").click()
    saved = {}
    for kind in "SVG", "PNG":
        with tab.page.expect_download() as download:
            widget.get_by_role("button", name=kind).click()
        assert download.value.suggested_filename == f"diagram.{kind.lower()}"
        saved[kind] = download.value.path().read_bytes()
    svg = ElementTree.fromstring(saved["SVG"])
    assert "<b>step 11</b>" in "".join(svg.itertext()).replace("\xa0", " ")
    assert (svg.get("style"), svg.get("color")) == ("background:#fff", "#1f2328")
    assert saved["PNG"].startswith(b"\x89PNG")
    size = [2 * float(svg.get(side)) for side in ("width", "height")]
    assert struct.unpack(">II", saved["PNG"][16:24]) == pytest.approx(size, abs=2)


@pytest.mark.usefixtures("with_python")
def test_the_map_of_the_lessons_can_be_saved(tab, address):
    tab.page.goto(f"{address}lesson-map.html")
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="SVG").click()
    assert "Dominance" in "".join(ElementTree.parse(download.value.path()).getroot().itertext())


def test_the_route_to_the_gpu_is_whole(tab, address):
    tab.page.goto(f"{address}lessons/00-why.html")
    route = tab.page.locator(".picture", has_text="A GPU kernel")
    for width in 1400, 390:
        tab.page.set_viewport_size({"width": width, "height": 800})
        expect(route).to_be_visible()
        assert route.evaluate_all(CUT_OFF) == []


@pytest.mark.parametrize("lesson", [lesson.stem for lesson in lessons()])
def test_on_paper_a_lesson_is_open_and_nothing_is_cut_off(tab, address, lesson):
    tab.page.set_viewport_size(A4)
    tab.page.goto(f"{address}lessons/{lesson}.html")
    expect(tab.page.locator(WIDGET)).to_have_count(tab.page.locator("mlirlab-frames").count())
    tab.page.emulate_media(media="print")
    expect(tab.page.locator("h1:visible")).to_have_count(1)
    article = tab.page.locator("article.bd-article")
    folded = article.locator(f"{WIDGET} .card, section > details > :not(summary)")
    assert all(folded.evaluate_all("all => all.map(each => each.checkVisibility())"))
    assert article.locator(BOXES).evaluate_all(CUT_OFF) == []


def test_nbconvert_shows_each_figure_with_no_network(tab, tmp_path):
    lesson = lessons()[0]
    command = [
        sys.executable,
        "-m",
        "nbconvert",
        "--execute",
        "--to",
        "html",
        "--output-dir",
        tmp_path,
        lesson,
    ]
    subprocess.run(command, check=True, capture_output=True)
    exported = tmp_path / f"{lesson.stem}.html"
    assert "widget-view+json" not in exported.read_text(encoding="utf-8")
    tab.page.goto(exported.as_uri())
    cells = nbformat.read(lesson, 4).cells
    shown = [output for cell in cells for output in cell.get("outputs", ()) if "data" in output]
    expect(tab.page.locator(f"{WIDGET} .card:visible")).to_have_count(len(shown))
    expect(tab.page.locator(f"{WIDGET} .scene svg").first).to_be_visible()
    expect(tab.page.locator(".picture")).to_contain_text("A GPU kernel")
