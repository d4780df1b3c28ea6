"""The ops. Each dialect is a folder that holds, side by side, all there is to know about its ops.

`ops.py` has the declarations, syntax and verifiers, `meaning.py` what the ops compute, `buffers.py`
how they bufferize, `folds.py` how they simplify, and `older.py` their spellings in MLIR 15 and 16.
"""

from __future__ import annotations

import importlib
import importlib.util
import threading

DIALECTS = (
    *("builtin", "func", "arith", "math", "affine", "cf", "scf"),
    *("tensor", "linalg", "memref", "bufferization", "vector", "gpu", "transform"),
)


_LOADING = threading.RLock()
_started: set[str] = set()


def load(job: str) -> None:
    """Import the module `job` of each dialect that has one. Each is loaded when first needed."""
    with _LOADING:
        if job in _started:
            return
        _started.add(job)
        for dialect in DIALECTS:
            if importlib.util.find_spec(name := f"{__name__}.{dialect}.{job}"):
                importlib.import_module(name)


load("ops")
load("older")
