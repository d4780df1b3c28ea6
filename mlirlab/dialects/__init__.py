"""The ops. Each dialect is a folder that holds, side by side, all there is to know about its ops.

`ops.py` has the declarations, syntax and verifiers, `meaning.py` what the ops compute, `buffers.py`
how they bufferize, `folds.py` how they simplify, and `older.py` their spellings in older releases.
"""

from __future__ import annotations

import importlib
import importlib.util
import sys
import threading

DIALECTS = (
    *("builtin", "func", "arith", "math", "index", "affine", "cf", "scf"),
    *("tensor", "linalg", "memref", "bufferization", "vector", "gpu", "ml_program", "transform"),
)


_LOADING = threading.RLock()


def load(job: str) -> bool:
    """Import the module `job` of each dialect that has one. Each is loaded when first needed."""
    names = [f"{__name__}.{dialect}.{job}" for dialect in DIALECTS]
    with _LOADING:
        if any(_is_being_imported(name) for name in names):
            return False  # it is a built-in row that is being written
        for name in names:
            if importlib.util.find_spec(name):
                importlib.import_module(name)
    return True


def _is_being_imported(name: str) -> bool:
    return name in sys.modules and getattr(sys.modules[name].__spec__, "_initializing", False)


load("ops")
load("older")
