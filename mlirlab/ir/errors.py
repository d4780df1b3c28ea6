"""An error that keeps its program, so that it can be drawn."""

from mlirlab.ir.core import Module
from mlirlab.ir.location import Error


class DominanceError(Error):
    """A value is used where its definition may not have run."""

    module: Module | None = None
    """The refused program. Its ops are well formed, so it can be printed and drawn, but not run."""
