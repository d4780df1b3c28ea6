"""Prints a Markdown table of all benchmarks, or of the groups named."""

import importlib
import os
import sys

GROUPS = ("reading", "running", "drawing", "explaining", "scaling")

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would spin, and count as processor time
if not set(sys.argv[1:]) <= set(GROUPS):
    sys.exit(f"the groups are {', '.join(GROUPS)}")
print("| Work | mlirlab | Against | Ratio | At most | Met |\n|---|---|---|---|---|---|")
for group in sys.argv[1:] or GROUPS:
    for ratio in importlib.import_module(f"benchmarks.{group}").measure():
        print(ratio, flush=True)
