"""Outside programs that some tests need: a skip without them, and a failure in CI."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

CHROMIUM_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "chrome")
"""The first is Chromium without its window's own pages, and opens a tab in a third of the time."""
PACKAGES = {"FileCheck-22": "llvm-22-tools", "WebKitWebDriver": "webkit2gtk-driver", "xvfb-run": "xvfb"}


def unavailable(what, how):
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        pytest.fail(f"{what} is missing, and CI must run every test: {how}", pytrace=False)
    pytest.skip(f"{what} is missing: {how}")


def find(name):
    """The path of `chromium`, or of a tool of real MLIR such as `mlir-opt-22`."""
    if name.startswith("iree-"):
        names, how = [str(Path(sys.executable).with_name(name)), name], "`pip install iree-base-compiler`"
    elif name == "chromium":
        names = [os.environ.get("CHROMIUM", ""), *CHROMIUM_NAMES]
        how = "`apt install chromium-headless-shell` on Debian, or set CHROMIUM to Chromium or Chrome"
    else:
        names = [name]
        release = re.search(r"-(\d+)$", name)
        package = PACKAGES.get(name, f"mlir-{release[1]}-tools" if release else name)
        how = f"`apt install {package}` on Debian"
    return next(filter(None, map(shutil.which, names)), None) or unavailable(name, how)
