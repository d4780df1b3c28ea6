"""Reading and printing, against xDSL."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser

import mlirlab
from benchmarks import programs
from benchmarks.measuring import Ratio, race


def xdsl_context() -> Context:
    context = Context()
    for name, load in get_all_dialects().items():
        context.register_dialect(name, load)
    return context


def xdsl_parse(context: Context, text: str) -> ModuleOp:
    module = Parser(context, text).parse_module()
    module.verify()
    return module


def measure() -> Iterator[Ratio]:
    scripts = Path(sys.executable).parent
    command = partial(subprocess.run, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "lesson.mlir")).write_text(programs.mixed(20), encoding="utf-8")
        yield race(
            "Start, parse, verify and print 24 ops, against `xdsl-opt`",
            lambda: command([scripts / "mlirlab", "opt", path]),
            lambda: command([scripts / "xdsl-opt", path]),
            target=0.6,
            rounds=9,
        )
    text, context = programs.mixed(10_000), xdsl_context()
    what = "Parse and verify 10,000 ops, against xDSL"
    yield race(what, lambda: mlirlab.parse(text), lambda: xdsl_parse(context, text), target=1, rounds=3)
