"""Every command, when a standard stream is full, closed, or a pipe that no one reads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")

MAIN = "import sys; from mlirlab.cli.main import main; sys.exit(main())"
COMMANDS = ["opt p", "draw p", "explain p", "check p p", "class list", "lab --copy-only", "--help"]


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "p").write_text("func.func @main(%x: i32) -> i32 { return %x : i32 }")
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}

    def run(words, stdout=subprocess.PIPE):
        command = ["sh", "-c", f'exec "$0" -c "$1" {words}', sys.executable, MAIN]
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=environment,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_output_that_is_lost_is_a_failure_with_no_traceback(shell, command):
    failure = 2 if command.startswith("check") else 1  # from check, 1 would claim a counterexample
    full = shell(f"{command} >/dev/full")
    assert (full.returncode, full.stderr) == (
        failure,
        "error: cannot write the output: No space left on device\n",
    )
    reader, writer = os.pipe()
    os.close(reader)
    unread = shell(command, writer)
    os.close(writer)
    assert (unread.returncode, unread.stderr) == (failure, "")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("opt p >&-", 1, "error: cannot write the output: Bad file descriptor\n"),
        ("opt <&-", 1, "error: cannot read '<stdin>': Bad file descriptor\n"),
        ("opt p -o /dev/full", 1, "error: cannot write '/dev/full': No space left on device\n"),
        ("opt p -o copy >&-", 0, ""),
        ("draw p 2>&-", 0, ""),
        ("opt nothing 2>/dev/full", 1, ""),
    ],
)
def test_a_stream_matters_only_when_it_is_used(shell, words, status, message):
    done = shell(words)
    assert (done.returncode, done.stderr) == (status, message)


def test_reading_a_small_file_reserves_little_memory(tmp_path):
    (tmp_path / "p").write_text("func.func @main() { return }")
    command = ["sh", "-c", 'ulimit -v 500000; exec "$0" -c "$1" opt p', sys.executable, MAIN]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
