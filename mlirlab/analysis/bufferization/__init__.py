"""One-Shot analysis: which tensor operands can use their buffer in place, and which need a copy.

Read `conflicts.py` first. It asks `state.py` about the program, and `rules.py` about each pair of a read
and a write. `module_analysis.py` runs it over a module, and returns the records of `evidence.py`.
"""
