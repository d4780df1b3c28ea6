"""Every page of the built book, under a sub-path, with outside requests blocked."""

import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from mlirlab.cli.lab import lessons
from support.browsing import WIDGET, exercise

ROOT = Path(__file__).parents[2]
SUB_PATH = "/courses/mlirlab/"
WRITTEN = [*(ROOT / "book").glob("*.md"), *(ROOT / "book" / "manual").glob("*.md")]
PAGES = sorted(
    [page.relative_to(ROOT / "book").with_suffix(".html").as_posix() for page in WRITTEN]
    + [f"lessons/{lesson.stem}.html" for lesson in lessons()]
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The built book. MLIRLAB_BUILT_BOOK names one that has been built already."""
    if built := os.environ.get("MLIRLAB_BUILT_BOOK"):
        return Path(built).resolve()
    output = tmp_path_factory.mktemp("book")
    subprocess.run([sys.executable, "-m", "book.tools.build", "--output", output], cwd=ROOT, check=True)
    return output / "_build" / "html"


class UnderSubPath(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return super().translate_path(
            path.removeprefix(SUB_PATH[:-1]) if path.startswith(SUB_PATH) else "/nothing"
        )

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address(site):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(UnderSubPath, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        server.shutdown()


@pytest.mark.browser
@pytest.mark.parametrize("name", PAGES)
def test_a_page_works_with_no_kernel_and_no_network(tab, address, name):
    tab.page.goto(address + name)
    expect(tab.page.locator(WIDGET)).to_have_count(tab.page.locator("mlirlab-frames").count())
    widgets = tab.page.locator(WIDGET).all()
    assert widgets or not name.startswith(("lessons/", "index"))
    for widget in widgets:
        exercise(widget)
    tab.page.set_viewport_size({"width": 380, "height": 760})
    tab.page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
    assert tab.complaints == []


@pytest.mark.browser
def test_search_finds_a_lesson(tab, address):
    tab.page.goto(f"{address}search.html?q=dominator")
    expect(tab.page.locator("#search-results a[href*='dominance']").first).to_be_visible()
    assert tab.complaints == []


def test_no_link_is_broken(site):
    pages = {site / name: BeautifulSoup((site / name).read_bytes(), "html.parser") for name in PAGES}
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
    article = BeautifulSoup((site / name).read_bytes(), "html.parser").select_one("article")
    assert all(picture.get("alt") or picture.get("aria-label") for picture in article.select("img, svg"))
    assert not article.select("mlirlab-frames[data-complete=false]"), (
        "a widget has more states than its frame_limit"
    )
