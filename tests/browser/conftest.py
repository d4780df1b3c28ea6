import pytest

from support import browsing


@pytest.fixture(scope="module")
def browser(tool):
    with browsing.chromium(tool("chromium")) as started:
        yield started


@pytest.fixture
def tab(browser):
    opened = browsing.Tab(browser)
    yield opened
    opened.close()
