"""Each command with its default options, on files of your own."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.explaining import command
from benchmarks.measuring import milliseconds

PATIENCE = 30
"""Seconds."""
COMMANDS = (
    "opt FILE",
    "explain FILE",
    "explain FILE --json",
    "fix FILE",
    "draw FILE -o SVG",
    "run FILE",
    "check FILE FILE",
    "bisect FILE LOG",
)
XDSL = ("xdsl-opt", "--allow-unregistered-dialect", "--disable-verify")


def table(paths: Sequence[Path]) -> Iterator[str]:
    """Each time comes with its ratio to xDSL's, which reads and prints the generic form of the same file."""
    names = [
        " ".join(word for word in words.split() if word.islower() and word != "-o") for words in COMMANDS
    ]
    yield f"| File | xDSL | {' | '.join(f'`{name}`' for name in names)} |"
    yield "|---" * (len(names) + 2) + "|"
    for path in paths:
        for file in sorted(path.rglob("*.mlir")) if path.is_dir() else [path]:
            with tempfile.TemporaryDirectory() as folder:
                yield f"| {file.stem} | {' | '.join(_cells(file, Path(folder)))} |"


def _cells(file: Path, folder: Path) -> Iterator[str]:
    generic, log = folder / "generic.mlir", folder / "log.txt"
    command("mlirlab", "opt", file, "--mlir-print-op-generic", "-o", generic)()
    log.write_text(f"// -----// IR Dump After CSE (cse) //----- //\n{generic.read_text('utf-8')}", "utf-8")
    yardstick, problem = _timed(*XDSL, generic)
    yield problem or f"{yardstick:.1f} s"
    places = {"FILE": file, "LOG": log, "SVG": folder / "picture.svg"}
    for words in COMMANDS:
        seconds, remark = _timed("mlirlab", *(places.get(word, word) for word in words.split()))
        yield f"{seconds:.1f} s ({remark or problem or f'{seconds / yardstick:.2f}'})"


def _timed(name: str, *arguments: object) -> tuple[float, str]:
    """Seconds, and what went wrong."""
    words, problems = [Path(sys.executable).with_name(name), *map(str, arguments)], []

    def work() -> None:
        try:
            if status := subprocess.run(words, capture_output=True, timeout=PATIENCE, check=False).returncode:
                problems.append(f"exit status {status}")
        except subprocess.TimeoutExpired:
            problems.append("stopped")

    return milliseconds(work) / 1000, "".join(problems)
