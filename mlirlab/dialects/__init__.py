"""The ops. Each dialect is a folder that holds, side by side, all there is to know about its ops.

`ops.py` has the declarations, syntax and verifiers, `meaning.py` what the ops compute, `buffers.py`
how they bufferize, `folds.py` how they simplify, and `older.py` their spellings in older releases.
The interpreter loads the meanings, the analysis the buffers and the clean-ups the folds, so that reading
a file waits for none of them.
"""

import importlib
import importlib.util
from typing import Any

from mlirlab.ir import Interface

DIALECTS = (
    *("builtin", "func", "arith", "math", "index", "affine", "cf", "scf"),
    *("tensor", "linalg", "memref", "bufferization", "vector", "gpu", "ml_program", "transform"),
)


def load(job: str, table: Interface[Any] | None = None) -> None:
    """Import the module `job` of each dialect that has one. What a learner has put in `table` stays."""
    yours = dict(table.table) if table else {}
    for dialect in DIALECTS:
        if importlib.util.find_spec(name := f"{__name__}.{dialect}.{job}"):
            importlib.import_module(name)
    if table:
        table.table.update(yours)


load("ops")
load("older")
