"""What a pass may ask of an op. This layer imports no dialect, analysis or pass.

`ods.py` declares ops, and `ops.py` has the commonest questions. Then there is a file for each larger one:
`subsets.py`, `bufferizable.py`, `tiling.py`, `value_bounds.py`, `folding.py` and the folder `semantics/`.
`shapes.py`, `layouts.py` and `functions.py` hold what several dialects have in common.
"""
