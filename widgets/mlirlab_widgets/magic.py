"""The cell magics `%%mlir` and `%%answer`."""

from __future__ import annotations

import keyword
import sys
from typing import Any

import mlirlab
from mlirlab.ir import Error, Source
from mlirlab_widgets.views.exercise import answer
from mlirlab_widgets.views.explorer import Explorer


def load_ipython_extension(shell: Any) -> None:
    """Add `%%mlir` and `%%answer` to an IPython shell. `%load_ext mlirlab_widgets` calls this."""

    def mlir(line: str, cell: str) -> Explorer | None:
        """Read the cell as MLIR. `%%mlir NAME` keeps the module as NAME; plain `%%mlir` explores it."""
        name = line.strip()
        if name and (not name.isidentifier() or keyword.iskeyword(name)):
            raise Error(f"%%mlir takes one Python name to keep the module under, or nothing, not '{name}'")
        module = mlirlab.parse(Source(cell, "<cell>", first_line=2))  # line 1 is the magic itself
        if not name:
            return Explorer(module)
        shell.user_ns[name] = module
        return None

    shell.register_magic_function(mlir, "cell")
    shell.register_magic_function(answer, "cell")


def register_if_in_notebook() -> None:
    ipython = sys.modules.get("IPython")  # a script should not pay for importing it
    if ipython and (shell := ipython.get_ipython()):
        load_ipython_extension(shell)
