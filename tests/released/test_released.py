"""Learners keep the lessons that they once copied. Each JSON file here has the code cells of one release."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from mlirlab.dialects.bufferizable import Behaviour

PAGES = {
    f"{path.stem}-{name}": cells
    for path in Path(__file__).parent.glob("*.json")
    for name, cells in json.loads(path.read_text(encoding="utf-8")).items()
}
RUN = """
import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in json.load(sys.stdin):
    shell.run_cell(cell).raise_error()
"""


@pytest.mark.parametrize("page", PAGES)
def test_a_released_page_still_runs(page, tmp_path):
    command = [sys.executable, "-X", "utf8", "-c", RUN]
    done = subprocess.run(
        command,
        input=json.dumps(PAGES[page]),
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == 0, done.stderr[-2000:]


def test_a_method_can_be_overridden_under_its_former_name():
    class Loop(Behaviour):
        def repeats(self, op, facts):
            return not super().repeats(op, facts)

    assert Loop().is_repetitive_region(None, None)
