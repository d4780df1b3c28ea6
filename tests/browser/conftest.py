import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import browsing

ROOT = Path(__file__).parents[2]
collect_ignore = ["stored"]  # notebooks as users saved them, which are no lessons


@pytest.fixture(scope="module")
def browser(tool):
    # A tab's Python lives for seconds, in which optimizing its WebAssembly costs more than it saves.
    with browsing.chromium(tool("chromium"), "--js-flags=--liftoff-only") as started:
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
    output = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        output = output.parent  # all workers share one book
    with (output / "book.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (output / "built").exists():
            subprocess.run(
                [sys.executable, "-m", "book.tools.build", "--output", output], cwd=ROOT, check=True
            )
            (output / "built").touch()
    return output / "_build" / "html"


@pytest.fixture(scope="module")
def address(site):
    with browsing.serving(site) as served:
        yield served


@pytest.fixture
def with_python(site, tool):
    tool("npm")
    assert (site / "python").is_dir()
