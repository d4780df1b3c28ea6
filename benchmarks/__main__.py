"""Prints a Markdown table of the groups named, or of all that need no built book.

Given MLIR files or folders of them, it times each command on those.
"""

import compileall
import importlib
import os
import sys
from pathlib import Path

GROUPS = ("reading", "running", "drawing", "explaining", "rewriting", "scaling")
ON_REQUEST = ("book",)

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would spin, and count as processor time
for package in ("mlirlab", "widgets/mlirlab_widgets"):
    compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)  # as pip has done for xDSL
words = sys.argv[1:]
groups = [word for word in words if word in (*GROUPS, *ON_REQUEST)] if words else GROUPS
paths = [Path(word) for word in words if word not in groups]
if not all(path.exists() for path in paths):
    sys.exit(f"give files, folders, or some of these groups: {', '.join(GROUPS + ON_REQUEST)}")
if groups:
    print("| Work | mlirlab | Against | Ratio | Goal |\n|---|---|---|---|---|")
for group in groups:
    for ratio in importlib.import_module(f"benchmarks.{group}").measure():
        print(ratio, flush=True)
if paths:
    for row in importlib.import_module("benchmarks.files").table(paths):
        print(row, flush=True)
