"""One-Shot analysis: which tensor operands can use their buffer in place, and which need a copy.

Read `conflicts.py` first. It asks `state.py` about the program, and `rules.py` about each pair of a read
and a write. `module_analysis.py` runs it over a module, and returns the records of `evidence.py`.
"""

from mlirlab.analysis.bufferization import conflicts
from mlirlab.analysis.bufferization.decisions import Conflict, Decision
from mlirlab.analysis.bufferization.evidence import Analysis, Clearance, Copy
from mlirlab.analysis.bufferization.module_analysis import analyze
from mlirlab.interfaces.options import Options

decide = conflicts  # the first release's lessons show `decide.decide`

__all__ = ["Analysis", "Clearance", "Conflict", "Copy", "Decision", "Options", "analyze"]
