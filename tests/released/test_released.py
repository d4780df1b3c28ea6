"""Learners keep the lessons that they once copied. Each JSON file here has the code cells of one release."""

import json
from pathlib import Path

import pytest

from mlirlab.dialects.bufferizable import Behaviour
from support.shells import run_in_new_shell

PAGES = {
    f"{path.stem}-{name}": cells
    for path in Path(__file__).parent.glob("*.json")
    for name, cells in json.loads(path.read_text(encoding="utf-8")).items()
}


@pytest.mark.parametrize("page", PAGES)
def test_a_released_page_still_runs(page, tmp_path):
    assert run_in_new_shell(PAGES[page], tmp_path) == 0


def test_a_method_can_be_overridden_under_its_former_name():
    class Loop(Behaviour):
        def repeats(self, op, facts):
            return not super().repeats(op, facts)

    assert Loop().is_repetitive_region(None, None)
