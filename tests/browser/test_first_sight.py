"""Each widget of the lessons as it starts, with its cover off, on a laptop's screen."""

import copy

import pytest
from playwright.sync_api import expect

from mlirlab.classroom.course import lessons
from mlirlab_widgets import page
from support.browsing import WIDGET
from support.lessons import run_lesson

pytestmark = pytest.mark.browser

SCREEN = {"width": 1366, "height": 900}
COLUMN = 950
"""About what the book and JupyterLab leave for a cell's output on that screen."""
TALL_SCENE = 500
"""A scene keeps the numbers of its arrays. What that makes it taller than this pushes its listing down."""
LABEL_SIZES = """labels => labels.filter(label => label.checkVisibility())
    .map(label => parseFloat(getComputedStyle(label).fontSize) * label.getScreenCTM().a)"""


@pytest.mark.parametrize("lesson", [lesson.stem for lesson in lessons()])
def test_a_widget_fits_the_screen_and_its_diagram_is_legible(tab, tmp_path, lesson):
    widgets = [copy.copy(widget) for widget in run_lesson(lesson[:2]).widgets]
    for widget in widgets:
        widget.frame_limit, widget._covered = 1, False
    (tmp_path / "page.html").write_text(page(lesson, *widgets), encoding="utf-8")
    tab.page.set_viewport_size(SCREEN)
    tab.page.goto((tmp_path / "page.html").as_uri())
    tab.page.add_style_tag(content=f"body {{ max-width: {COLUMN}px }}")
    expect(tab.page.locator(f"{WIDGET} .card")).to_have_count(len(widgets))
    for widget, shown in zip(widgets, tab.page.locator(WIDGET).all(), strict=True):
        heights = [scene.bounding_box()["height"] for scene in shown.locator(".scene > svg:visible").all()]
        allowed = SCREEN["height"] + max(0, max(heights, default=0) - TALL_SCENE)
        assert 0 < shown.bounding_box()["height"] <= allowed, widget.title
        assert max(heights, default=0) <= 0.8 * SCREEN["height"], widget.title
        sizes = shown.locator(".picture text").evaluate_all(LABEL_SIZES)
        assert all(round(size) >= 13 for size in sizes), widget.title
