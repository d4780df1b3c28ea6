"""One-Shot analysis: which tensor operands can use their buffer in place, and which need a copy.

Read `decide.py` first. It asks `facts.py` about the program and `rules.py` about each pair of a read and
a write, keeps its alias sets in `buffers.py`, and returns the records of `evidence.py`.
"""

from mlirlab.analysis.bufferization.decide import analyze
from mlirlab.analysis.bufferization.evidence import Analysis, Clearance, Conflict, Copy, Decision
from mlirlab.analysis.bufferization.options import Options

__all__ = ["Analysis", "Clearance", "Conflict", "Copy", "Decision", "Options", "analyze"]
