"""CI's container runs as root, in folders that belong to another user."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent.parent / ".ci" / "own-folders"
RUNNER = 1001

pytestmark = pytest.mark.skipif(
    not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a folder to another user"
)


@pytest.mark.parametrize(
    ("program", "words", "complaint"),
    [("git", "status", "dubious ownership"), ("firefox-esr", "--headless --help", "as root")],
)
def test_a_program_that_refuses_such_folders_runs(tmp_path, tool, program, words, complaint):
    home, checkout = tmp_path / "home", tmp_path / "checkout"
    home.mkdir()
    subprocess.run([tool("git"), "init", "--quiet", checkout], check=True)
    for path in home, checkout, checkout / ".git":
        os.chown(path, RUNNER, RUNNER)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(tmp_path)}

    def run(first):
        command = ["bash", "-euc", f'{first}; "$1" {words}', SCRIPT, tool(program)]
        return subprocess.run(
            command, cwd=checkout, env=environment, capture_output=True, text=True, check=False
        )

    assert complaint in run("true").stderr
    done = run('source "$0"')
    assert (done.returncode, complaint in done.stderr) == (0, False)
    assert list(home.iterdir()) == []
