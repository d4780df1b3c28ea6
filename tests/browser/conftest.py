import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support import browsing

ROOT = Path(__file__).parents[2]
SUB_PATH = "/courses/mlirlab/"


@pytest.fixture(scope="module")
def browser(tool):
    with browsing.chromium(tool("chromium")) as started:
        yield started


@pytest.fixture
def tab(browser):
    opened = browsing.Tab(browser)
    yield opened
    opened.close()


@pytest.fixture(scope="session")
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
