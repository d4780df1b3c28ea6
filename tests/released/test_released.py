"""Learners keep the lessons that they once copied. The JSON file here has the last release's code cells."""

import json
from pathlib import Path

import pytest

from support.shells import run_in_new_shell

PAGES = {
    f"{path.stem}-{name}": cells
    for path in Path(__file__).parent.glob("*.json")
    for name, cells in json.loads(path.read_text(encoding="utf-8")).items()
}


@pytest.mark.parametrize("page", PAGES)
def test_a_released_page_still_runs(page, tmp_path):
    assert run_in_new_shell(PAGES[page], tmp_path) == 0
