import pytest
from playwright.sync_api import expect

from mlirlab.cli.main import main
from support.browsing import WIDGET, act
from support.corpus import FILES

pytestmark = pytest.mark.browser
HOSTILE = "</script><img src=x onerror=alert(1)> \\\\N <b>&"


def test_the_page_answers_why_and_what_if_with_no_network(tab, tmp_path):
    text = FILES["analysis/cases/yield-is-another-buffer.mlir"].read_text()
    text = text.replace("%start: tensor<4xf32>", "%start: tensor<4xf32> {bufferization.writable = true}")
    source, page = tmp_path / "a&b's.mlir", tmp_path / "report.html"
    source.write_text(text.replace("@main", f'@"{HOSTILE}"') + f"// {HOSTILE}")
    assert main(["explain", str(source), "-o", str(page)]) == 0
    tab.page.goto(page.as_uri())
    timeline = tab.page.locator(WIDGET).first
    expect(timeline).to_contain_text("leaves 1 copy")
    picture = timeline.locator(".picture svg")
    width = picture.bounding_box()["width"]
    timeline.get_by_label("Zoom in").click()
    assert picture.bounding_box()["width"] > 1.2 * width
    act(timeline, timeline.get_by_label("After fix").click)
    expect(timeline).to_contain_text("no copy and no allocation")
    widget = tab.page.locator(WIDGET).last
    widget.scroll_into_view_if_needed()
    act(widget, widget.get_by_role("button", name="is copied").click)
    expect(widget).to_contain_text("would overwrite %t")
    act(widget, widget.get_by_label("Force it in place").click)
    expect(widget).to_contain_text("differs in 3 of 4 elements")
    expect(widget).to_contain_text(HOSTILE)
    widget.locator(".scene input[type=range]").press("End")
    expect(widget.locator(".scene .cell.spoiled")).to_have_count(3)
    act(widget, widget.get_by_label("Try this fix").click)
    expect(widget).to_contain_text("Move the read up")
    assert tab.page.locator("img").count() == 0
    assert not tab.complaints
