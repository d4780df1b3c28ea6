"""`explain` and `fix`, as commands and on growing programs."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mlirlab
from benchmarks import programs
from benchmarks.measuring import Ratio, Work, race
from mlirlab.tools import explanation, real


def command(name: str, *arguments: object) -> Work:
    words = [Path(sys.executable).with_name(name), *map(str, arguments)]
    return partial(subprocess.run, words, check=True, capture_output=True)


def explain(text: str) -> list[str]:
    return list(explanation.explain(mlirlab.account(mlirlab.parse(text))))


def weights() -> Iterator[Ratio]:
    if not (mlir_opt := real.find()):
        return
    for inline, where in ((False, "resources"), (True, "`dense` constants")):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model.mlir")).write_text(programs.with_weights(45, 512, inline), "utf-8")
            flags = "--one-shot-bufferize=bufferize-function-boundaries", "-o", str(Path(folder, "out.mlir"))
            theirs = partial(subprocess.run, [mlir_opt.path, str(path), *flags], check=True)
            what = f"`explain` with 94 MB of weights in {where}, against `mlir-opt` bufferizing"
            yield race(what, command("mlirlab", "explain", path), theirs, target=4, rounds=2)


def measure() -> Iterator[Ratio]:
    yield from weights()
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.mlir")).write_text(programs.model(364), encoding="utf-8")
        text, page = command("mlirlab", "explain", path), Path(folder, "report.html")
        what = "`explain` with no advice on 8,000 ops, against `xdsl-opt` reading and printing them"
        alone = command("mlirlab", "explain", path, "--top", 0)
        yield race(what, alone, command("xdsl-opt", path), target=0.7, rounds=2)
        yield race("The same with its advice, against the account alone", text, alone, target=2, rounds=2)
        what = "Its HTML report, against the text"
        yield race(what, command("mlirlab", "explain", path, "-o", page), text, target=2, rounds=2)
        yield race(
            "`fix` on it, against `explain`", command("mlirlab", "fix", path), text, target=4, rounds=2
        )
    for name, write, size in (
        ("copies", programs.conflicts, 1_600),
        ("functions", programs.functions, 320),
        ("blocks", programs.blocks, 520),
        ("blocks, which hand a tensor on", programs.handed_on, 300),
    ):
        large, small = (partial(explain, write(amount)) for amount in (10 * size, size))
        yield race(f"`explain` with ten times the {name}", large, small, target=15, rounds=1)
    for name, write, size in (("copies", programs.conflicts, 1_200), ("layers", programs.model, 55)):
        large, small = (partial(mlirlab.fix, mlirlab.parse(write(amount))) for amount in (10 * size, size))
        yield race(f"`fix` with ten times the {name}", large, small, target=15, rounds=1)
