"""Prints a Markdown table of the groups named, or of all that need no built book."""

import compileall
import importlib
import os
import sys
from pathlib import Path

GROUPS = ("reading", "running", "drawing", "explaining", "scaling")
ON_REQUEST = ("book",)

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would spin, and count as processor time
for package in ("mlirlab", "widgets/mlirlab_widgets"):
    compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)  # as pip has done for xDSL
if not set(sys.argv[1:]) <= {*GROUPS, *ON_REQUEST}:
    sys.exit(f"the groups are {', '.join(GROUPS + ON_REQUEST)}")
print("| Work | mlirlab | Against | Ratio | Goal |\n|---|---|---|---|---|")
for group in sys.argv[1:] or GROUPS:
    for ratio in importlib.import_module(f"benchmarks.{group}").measure():
        print(ratio, flush=True)
