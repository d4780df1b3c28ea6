"""The manual's complete examples run, and what they assert holds."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    "README.md",
    *(
        f"book/manual/{name}.md"
        for name in ("adding-an-op", "bufferization", "python-api", "writing-a-pass", "teaching")
    ),
]


@pytest.mark.parametrize("page", PAGES)
def test_the_python_of_a_page_runs(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(blocks)], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr


def test_the_readme_lists_every_lesson_and_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    paths = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("book/manual/*.md")]
    assert [path.name for path in paths if f"({path.relative_to(ROOT).as_posix()})" not in readme] == []
