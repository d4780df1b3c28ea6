"""The cell magics `%%mlir` and `%%answer`."""

import keyword
import sys
from typing import Any

from mlirlab.diagrams.diagram import Diagram
from mlirlab.ir import Error, Module, Source
from mlirlab.runtime.progress import Progress
from mlirlab.syntax.pieces import pieces
from mlirlab.syntax.text import clean
from mlirlab.tools import real
from mlirlab.tools.check_pass.verdict import PassVerdict
from mlirlab_widgets.core.programs import sources, useful_piece
from mlirlab_widgets.core.progress_line import ProgressLine
from mlirlab_widgets.panels import column, picture, problem
from mlirlab_widgets.views.exercise import answer
from mlirlab_widgets.views.explorer import Explorer
from mlirlab_widgets.views.parts.verdicts import pass_panel

FLAGS = ("--real", "--cell-lines")
FIRST_LINE = "// The lines have the same numbers as in the cell.\n"


def read_cell(cell: str, with_mlir_opt: bool = False, cell_lines: bool = False) -> tuple[Module, str, int]:
    """The program under `%%mlir`, the label of its piece, and the number of pieces."""
    if cell_lines:
        cell = FIRST_LINE + cell
    found = pieces(Source(clean(cell), "<cell>", 1 if cell_lines else 2))  # line 1 is the magic itself
    piece = found[list(sources(cell)).index(useful_piece(cell))]
    return real.read(piece.source, real.require() if with_mlir_opt else None), piece.label, len(found)


def load_ipython_extension(shell: Any) -> None:
    """Add `%%mlir` and `%%answer` to an IPython shell. `%load_ext mlirlab_widgets` calls this."""

    def mlir(line: str, cell: str) -> Explorer | None:
        """Read the cell as MLIR. `%%mlir NAME` keeps the module as NAME; plain `%%mlir` explores it.

        With `--real`, an installed `mlir-opt` reads the ops that mlirlab does not know.
        With `--cell-lines`, widgets count this first line too, so that their numbers are the cell's.
        """
        name = " ".join(word for word in line.split() if word not in FLAGS)
        if name and (not name.isidentifier() or keyword.iskeyword(name)):
            raise Error(f"%%mlir takes one Python name to keep the module under, or nothing, not '{name}'")
        shell.user_ns.pop(name, None)  # if the cell is refused, no widget may go on with the old program
        module, label, count = read_cell(cell, "--real" in line.split(), "--cell-lines" in line.split())
        if not name:
            return Explorer(module)
        if count > 1:
            print(f"The cell has {count} pieces, and {name} is '{label}'. Widgets let you choose another.")
        shell.user_ns[name] = module
        return None

    shell.register_magic_function(mlir, "cell")
    shell.register_magic_function(answer, "cell")


def _as_panel(diagram: Diagram) -> str:
    """A diagram on its own gets the zoom, the scroll cue and the downloads that it has in a widget."""
    return column(picture(diagram), problem(str(diagram.error)) if diagram.error else None)._repr_html_()


def _as_scene(verdict: PassVerdict) -> str:
    return pass_panel(verdict)._repr_html_()


def register_if_in_notebook() -> None:
    ipython = sys.modules.get("IPython")  # a script should not pay for importing it
    if ipython and (shell := ipython.get_ipython()):
        load_ipython_extension(shell)
        shell.display_formatter.formatters["text/html"].for_type(Diagram, _as_panel)
        shell.display_formatter.formatters["text/html"].for_type(PassVerdict, _as_scene)
        Progress.listener = ProgressLine()
