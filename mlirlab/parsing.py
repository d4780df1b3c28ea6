"""From a user's text to a verified module."""

from mlirlab.analysis.verifier import verify
from mlirlab.ir import Error, Module, Source, Span
from mlirlab.ir.collector import collector_paused
from mlirlab.ir.errors import DominanceError
from mlirlab.syntax import read
from mlirlab.syntax.dumps import has_dumps
from mlirlab.syntax.pieces import programs
from mlirlab.syntax.text import clean, decode


def parse(text: str | bytes | Source, name: str = "<input>") -> Module:
    """Read and verify a program. `name` is what error messages call the text.

    Of several dumps from `--mlir-print-ir-after-all`, the last state of the program is read.
    """
    if isinstance(text, bytes):
        text = decode(text, name)
    if not isinstance(text, str | Source):
        raise Error(f"expected MLIR text, not a {type(text).__name__}")
    source = Source(clean(text), name) if isinstance(text, str) else text
    if has_dumps(source):
        source = programs(source)[0]
    try:
        with collector_paused():
            module = _read(source)
            verify(module)
    except RecursionError:
        raise Error("the program is nested too deeply for Python's stack", Span(source, 0, 0)) from None
    return module


def _read(source: Source) -> Module:
    """The reader's own dominance errors come before any verifying. Only well-formed ops can be drawn."""
    try:
        return read(source)
    except DominanceError as error:
        try:
            if error.module:
                verify(error.module)
        except Error as other:
            if not isinstance(other, DominanceError):
                error.module = None
        raise
