"""The parts of the front end that no lesson's generic test is sure to reach, on an offline page."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import mlirlab
from mlirlab.diagrams.index import Index
from mlirlab_widgets import Explorer, Widget, page, panels
from support.browsing import WIDGET, act, exercise
from support.hostile import MARKUP, WIDGETS

pytestmark = pytest.mark.browser

PROGRAM = """func.func @main(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32  // </script><b>
  return %y : i32
}"""


class Counter(Widget):
    frame_limit = 4

    def frame(self, ui):
        number = int(ui.hidden("number", "0"))
        ui.button("More", {"number": number + 1})
        return panels.note(f"count {number}")


@pytest.fixture
def show(tab, tmp_path):
    def open_page(*parts):
        (tmp_path / "page.html").write_text(page("Test", *parts), encoding="utf-8")
        tab.page.goto((tmp_path / "page.html").as_uri())
        return tab.page.locator(WIDGET)

    yield open_page
    assert tab.complaints == []


def test_the_keyboard_points_and_clicks(show):
    widget = show(Explorer(PROGRAM))
    expect(widget.locator(".code")).to_contain_text("// </script><b>")
    for _ in range(4):  # the function, %x, the addition, %y
        widget.locator(".code").press("ArrowDown")
    expect(widget.locator(".node.lit")).to_contain_text("arith.addi")
    act(widget, lambda: widget.locator(".code").press("Enter"))
    expect(widget.locator(".note")).to_contain_text("%y : i32 is a result")
    expect(widget.locator(".code")).to_be_focused()


def test_what_needs_the_lab_says_so(show):
    widget = show(Explorer(PROGRAM))
    widget.get_by_role("button", name="Edit the IR").click()
    expect(widget.locator(".notice")).to_contain_text("mlirlab lab")

    widget = show(Counter())
    for _ in range(4):
        widget.get_by_role("button", name="More").click()
    expect(widget.locator(".note")).to_have_text("count 3")
    expect(widget.locator(".notice")).to_contain_text("mlirlab lab")


def test_a_covered_widget_waits_for_its_button(show):
    widget = show(Explorer(PROGRAM).covered())
    expect(widget.locator(".cover")).to_be_visible()
    expect(widget.locator(".code")).to_be_hidden()
    widget.locator(".cover").press("Enter")
    expect(widget.locator(".code")).to_be_visible()
    widget.page.keyboard.press("Tab")
    expect(widget.get_by_role("button", name="ops")).to_be_focused()


def test_markup_stays_text_in_every_widget(show):
    shown = show(*(make() for make in WIDGETS.values()))
    expect(shown).to_have_count(len(WIDGETS))
    for widget in shown.all():
        exercise(widget)
    expect(shown.last).to_contain_text(MARKUP)
    assert shown.page.locator("img").count() == 0


def test_a_heat_map_reads_out_the_element_under_the_pointer(show):
    widget = show(panels.grid(np.arange(800).reshape(2, 20, 20)))
    box = widget.locator(".heat").bounding_box()
    widget.locator(".heat").hover(position={"x": box["width"] * 3.5 / 20, "y": box["height"] * 22.5 / 40})
    expect(widget.locator("output")).to_have_text("[1, 2, 3] = 443")


def test_a_link_draws_a_line_and_lights_both_ends(show):
    index = Index(mlirlab.parse(PROGRAM))
    link = (index.keys[index.find("%x")], "b" + index.keys[index.find("%y")], "read")
    widget = show(panels.row(panels.listing(index), panels.listing(index, prefix="b"), links=[link]))
    expect(widget.locator(".link")).to_have_attribute("d", re.compile("^M"))
    width = "row => row.querySelector('.link').getBBox().width"  # in one step, as a resize redraws the line
    assert widget.locator(".linked").evaluate(width) > 40
    widget.locator(".t-value").first.hover()
    expect(widget.locator(".code").last.locator(".lit")).to_have_text(["%y", "%y"])


@pytest.mark.parametrize(("scheme", "ink"), [("light", "rgb(0, 0, 0)"), ("dark", "rgb(255, 255, 255)")])
def test_a_diagram_follows_the_pages_colours(tab, show, scheme, ink):
    tab.page.emulate_media(color_scheme=scheme)
    expect(show(Explorer(PROGRAM)).locator(".node text").first).to_have_css("fill", ink)
