"""One reader's visit to each page of the built book: a first look, each widget, and then an edit."""

import re

import pytest
from playwright.sync_api import expect

from support.browsing import WIDGET, act, edit, exercise
from support.lessons import PAGES

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_with_no_kernel_and_no_network(tab, address, name, request):
    page, asked, is_lesson = tab.page, [], name.startswith("lessons/")
    tab.context.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 1366, "height": 900})
    page.goto(address + name)
    expect(page.locator(f"{WIDGET} .card")).to_have_count(page.locator("mlirlab-frames").count())
    if is_lesson and int(name.removeprefix("lessons/")[:2]) < 13:  # the later ones have tasks all along
        assert_exercises_come_within_nine_screens(page)
    assert not [url for url in asked if re.search(r"pyodide|packages", url)]

    widgets = page.locator(WIDGET).all()
    assert widgets or not name.startswith(("lessons/", "index"))
    for widget in widgets:
        exercise(widget)
    pictures = page.locator(f"{WIDGET} :is(.picture svg, .heat)")
    assert all(pictures.evaluate_all("all => all.map(each => each.ariaLabel)"))
    assert_it_fits_a_phone(page)
    assert tab.complaints == []

    if is_lesson:
        request.getfixturevalue("with_python")
        page.set_viewport_size({"width": 1366, "height": 900})
        assert_a_program_can_be_edited(page, name)
        assert tab.complaints == []


def assert_exercises_come_within_nine_screens(page):
    assert page.locator("#exercises, #recap, #your-work").first.bounding_box()["y"] <= 9 * 900


def assert_it_fits_a_phone(page):
    page.set_viewport_size({"width": 380, "height": 760})
    page.wait_for_function("innerWidth === 380 && document.getAnimations().length === 0")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def assert_a_program_can_be_edited(page, name):
    editable = page.locator(WIDGET, has=page.locator("button", has_text="Edit the IR"))
    assert editable.count() or name in ("lessons/00-why.html", "lessons/12-testing.html")
    for widget in editable.all()[:1]:
        edit(widget, lambda text: f"no.such_op\n{text}")
        expect(widget.locator(".problem", has_text="no.such_op").first).to_be_visible()
        act(widget, widget.get_by_role("button", name="Reset", exact=True).click)
        expect(widget.locator(".problem", has_text="no.such_op")).to_have_count(0)


def test_a_request_to_any_other_host_is_blocked_and_noted(tab, address):
    by_name = address.replace("127.0.0.1", "localhost")  # the same server, so it would answer
    tab.page.goto(f"{address}glossary.html")
    assert not tab.page.evaluate(
        "url => fetch(url, {mode: 'no-cors'}).then(() => true, () => false)", by_name
    )
    assert f"outside request: {by_name}" in tab.complaints
