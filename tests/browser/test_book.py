"""The built book as a whole, under a sub-path, with outside requests blocked."""

import re
from functools import cache, partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

import mlirlab
import mlirlab_widgets
from book.tools.terms import taught_in
from mlirlab.classroom.course import lessons
from mlirlab.cli.main import COMMANDS
from mlirlab.ir import DEFINITIONS
from support.browsing import WIDGET, act
from support.lessons import PAGES

ROOT = Path(__file__).parents[2]


@cache
def soup(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


@pytest.mark.browser
def test_a_link_opens_a_figure_at_its_version_and_step(tab, site):
    address = (site / "lessons" / "03-shared-outputs.html").as_uri()
    tab.page.goto(f"{address}#figure=figure&version=2&step=3")
    widget = tab.page.locator(WIDGET).first
    expect(widget.locator(".caption")).to_contain_text("Thread 1 reads 2")
    expect(widget.locator(".note.good")).to_be_visible()
    widget.get_by_role("slider").press("ArrowRight")
    widget.get_by_role("button", name="Link to this step").click()
    expect(tab.page).to_have_url(f"{address}#figure=figure&version=2&step=4")


@pytest.mark.browser
def test_the_front_page_shows_a_bug_and_its_fix_on_one_screen(tab, site):
    tab.page.set_viewport_size({"width": 1280, "height": 720})
    tab.page.goto((site / "index.html").as_uri())  # and straight from the disk
    widget = tab.page.locator(WIDGET)
    for part in (tab.page.get_by_role("link", name="Start"), *widget.locator(".scene svg, .caption").all()):
        expect(part).to_be_in_viewport(ratio=1)
    expect(widget.locator(".caption")).to_contain_text("expects 10")
    act(widget, widget.get_by_role("button", name="copied").click)
    expect(widget.locator(".note.good")).to_contain_text("11")
    assert tab.page.evaluate("[...document.fonts].some(font => font.status === 'loaded')") == (
        (site / "python").is_dir()
    )
    assert (tab.page.evaluate("scrollY"), tab.complaints) == (0, [])


@pytest.mark.browser
def test_a_tall_widget_keeps_its_controls_in_sight(tab, address):
    tab.page.goto(f"{address}lessons/06-tiling.html")
    widget = tab.page.locator(WIDGET, has_text="Tile size").first
    widget.get_by_text("The tiled program", exact=True).click()
    widget.evaluate("host => scrollBy({top: host.getBoundingClientRect().top - 200, behavior: 'instant'})")
    toolbar = widget.locator(".toolbar")
    assert toolbar.bounding_box()["y"] == pytest.approx(widget.bounding_box()["y"], abs=2)
    widget.evaluate("host => host.scrollIntoView({block: 'end', behavior: 'instant'})")
    assert widget.bounding_box()["y"] < 0
    expect(toolbar).to_be_in_viewport(ratio=1)


@pytest.mark.browser
@pytest.mark.parametrize("width", [360, 720, 1300])
def test_all_of_the_map_can_be_read(tab, address, width):
    tab.page.set_viewport_size({"width": width, "height": 760})
    tab.page.goto(f"{address}lesson-map.html")
    labels = tab.page.locator(".lesson-map:visible text").evaluate_all(
        """all => all.map(text => [
            text.getAttribute("font-size") * text.getScreenCTM().a, text.getBoundingClientRect().right
        ])"""
    )
    assert min(pixels for pixels, _ in labels) >= 13
    assert max(right for _, right in labels) <= width


@pytest.mark.browser
def test_a_lesson_works_by_keyboard_alone(tab, address):
    def tab_to(target):
        for _ in range(200):
            tab.page.keyboard.press("Tab")
            if target.evaluate("element => element.matches(':focus')"):
                return
        raise AssertionError(f"the Tab key never reaches {target}")

    tab.page.goto(f"{address}lessons/05-privatization.html")
    scene, question, explorer = (tab.page.locator(WIDGET).nth(number) for number in range(3))
    for widget, target, key, outcome in [
        (scene, scene.get_by_role("button", name="private"), "Enter", "as it should be"),
        (question, question.get_by_role("button").last, "Enter", "Not quite"),
        (explorer, explorer.get_by_label("Privatize"), "Space", "no race"),
    ]:
        tab_to(target)
        act(widget, partial(tab.page.keyboard.press, key))
        expect(widget).to_contain_text(outcome)
        expect(target).to_be_focused()
    covered = tab.page.locator(WIDGET, has_text="The threads take turns")
    tab_to(covered.locator(".cover"))
    tab.page.keyboard.press("Enter")
    expect(covered.get_by_role("button", name="Play")).to_be_visible()


@pytest.mark.browser
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pictures_and_widgets_stand_out_from_the_page(tab, address, scheme):
    def is_light(element, style):
        colour = element.first.evaluate(f"element => getComputedStyle(element).{style}")
        return sum(map(float, re.findall(r"[\d.]+", colour)[:3])) > 384

    tab.page.emulate_media(color_scheme=scheme)
    tab.page.goto(f"{address}lessons/05-privatization.html")
    assert is_light(tab.page.locator("body"), "backgroundColor") == (scheme == "light")
    for selector in (f"{WIDGET} .t-op", f"{WIDGET} .node text", ".highlight .t-op"):
        style = "fill" if selector.endswith("text") else "color"
        assert is_light(tab.page.locator(selector), style) == (scheme == "dark"), selector


@pytest.mark.browser
def test_search_finds_terms_ops_flags_and_functions(tab, address):
    for words, page in {
        "dominator": "lessons/02-dominance",
        "iter_args": "lessons/07-iter-args",
        "gpu.launch": "lessons/08-attributions",
        "arith.maxsi": "manual/supported-ops",
        "repetitive region": "glossary",
        "--split-input-file": "manual/commands",
        "tile_forall": "manual/python-api",
        "why is this tensor copied?": "lessons/04-aliasing",
    }.items():
        tab.page.goto(f"{address}search.html")
        tab.page.locator("main input[name=q]").fill(words)
        tab.page.keyboard.press("Enter")
        expect(tab.page.locator("#search-results .search-summary")).to_contain_text(
            re.compile("finished|match")
        )
        assert tab.page.locator(f"#search-results a[href^='{page}']").count(), words
        expect(tab.page.locator("#search-results .context").first).to_be_visible()
        assert ".pdf" not in tab.page.locator("#search-results").inner_text()
        if page == "glossary":
            hit = tab.page.locator("#search-results li:has(a[href*='#term-repetitive']) .context")
            expect(hit.first).to_contain_text(re.compile(r"region: \w+ \w+ \w+"))
    assert tab.complaints == []


@pytest.mark.browser
@pytest.mark.parametrize("term", ["race", "privatization", "transform script", "mapping", "in place"])
def test_search_finds_the_section_that_teaches_a_term_first_and_quotes_no_widget(tab, address, site, term):
    lesson, anchor = taught_in()[term]
    tab.page.goto(f"{address}search.html?q={term}")
    first = tab.page.locator("#search-results li").first
    expect(first.locator(".context")).to_contain_text(re.compile(r"\w+ \w+ \w+"))
    page, _, found = first.locator("a").get_attribute("href").partition("#")
    assert (page, found) == (f"lessons/{lesson}.html", anchor.lstrip("0123456789-"))
    text = tab.page.evaluate("html => Search.htmlToText(html, '')", (site / page).read_text("utf-8"))
    widgets = [widget.text.strip() for widget in soup(site / page).select("mlirlab-frames[data-cell]")]
    assert widgets
    assert [widget for widget in widgets if widget in text] == []


def test_nothing_comes_from_another_host(site):
    """The browser tests see only what a page asks for while they look."""
    for path in site.rglob("*.html"):
        if "_static" not in path.parts:
            addresses = [tag.get("src") or tag["href"] for tag in soup(path).select("[src], link[href]")]
            assert [each for each in addresses if urlsplit(each).netloc] == [], path.name
    for path in site.rglob("*.css"):
        assert not re.search(r"""(url\(|@import\s*)["']?(https?:)?//""", path.read_text("utf-8")), path.name


def test_the_generated_pages_are_complete(site):
    def texts(name, selector):
        return {tag.text.rstrip("#") for tag in soup(site / name).select(f"article {selector}")}

    public = {*mlirlab.__all__, *mlirlab_widgets.__all__, *mlirlab_widgets.panels.__all__} - {"panels"}
    assert public <= texts("manual/python-api.html", "h3")
    assert " at 0x" not in soup(site / "manual/python-api.html").text
    assert {f"mlirlab {name}" for name in COMMANDS} <= texts("manual/commands.html", "h2")
    assert {"--one-shot-bufferize", "--mlir-release 15|16|22"} <= texts("manual/commands.html", "td")
    mlirlab.parse("")  # loads the dialects
    listed = texts("manual/supported-ops.html", "td:first-child")
    assert {"scf.forall", "gpu.launch"} <= listed <= DEFINITIONS.keys()
    for links in (".wide svg a", ".narrow svg a", "dt a"):
        mapped = [link["href"] for link in soup(site / "lesson-map.html").select(f"article {links}")]
        assert sorted(mapped) == [name for name in PAGES if name.startswith("lessons/")]


def test_the_notices_hold_the_licence_of_all_that_is_shipped(site):
    notices = soup(site / "notices.html")
    for link in notices.select("article td a.download"):
        assert len((site / link["href"]).read_text("utf-8")) > 1000
    assert len(notices.select("article td a.download")) == len(list((ROOT / "book" / "licences").iterdir()))
    assert [fold.summary.text for fold in notices.select("article details") if len(fold.pre.text) < 150] == []


def test_a_lesson_downloads_as_it_is_in_the_lab(site):
    for lesson in lessons():
        assert (site / "_sources" / "lessons" / lesson.name).read_bytes() == lesson.read_bytes()


def test_no_link_is_broken(site):
    pages = {site / name: soup(site / name) for name in PAGES}
    broken = []
    for path, page in pages.items():
        for link in (
            urlsplit(tag.get("href") or tag["src"]) for tag in page.select("a[href], link[href], [src]")
        ):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            anchor_missing = (
                link.fragment and target in pages and not pages[target].find(id=unquote(link.fragment))
            )
            if not link.scheme and (not target.exists() or anchor_missing):
                broken.append((path.name, link.geturl()))
    assert broken == []


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_small_and_whole_and_its_pictures_have_words(site, name):
    assert (site / name).stat().st_size < 3_000_000
    article = soup(site / name).select_one("article")
    assert all(picture.get("alt") or picture.get("aria-label") for picture in article.select("img, svg"))
    assert name == "your-ir.html" or not article.select("mlirlab-frames[data-complete=false]"), (
        "a widget has more states than its frame_limit"
    )
