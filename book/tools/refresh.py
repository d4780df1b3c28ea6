"""Runs lessons and stores their outputs as plain text, which the tests compare, and the opening figure."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from mlirlab.classroom.course import lessons
from mlirlab_widgets.views.scene import WITH_PICTURE

KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
HIDING_TAGS = {"remove-input", "hide-input"}
ANIMATED, ANIMATION = "03-shared-outputs", Path(__file__).parents[1] / "_static" / "scene.svg"


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, kernel_name="python3", record_timing=False, store_widget_state=False).execute()
    notebook.metadata.kernelspec = KERNEL
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    has_figure = False
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        has_figure |= keep_only_text(cell, but_a_picture=not has_figure)
        if HIDING_TAGS & set(cell.metadata.get("tags", ())):  # what the book hides, JupyterLab folds
            cell.metadata.jupyter = {"source_hidden": True}
    nbformat.write(notebook, path)


def keep_only_text(cell: Any, but_a_picture: bool) -> bool:
    """Whether a picture was kept. The first of a lesson is, so that a viewer such as GitHub's shows it."""
    kinds = ["text/plain", "image/svg+xml"] if but_a_picture else ["text/plain"]
    shown = [output for output in cell.outputs if "data" in output]
    for output in shown:
        output.data, output.metadata = {kind: output.data[kind] for kind in kinds if kind in output.data}, {}
    return any("image/svg+xml" in output.data for output in shown)


def draw_for_readme() -> None:
    """The opening figure of a lesson, as an animation."""
    notebook = nbformat.read(next(path for path in lessons() if path.stem == ANIMATED), as_version=4)
    del notebook.cells[[cell.id for cell in notebook.cells].index("figure") + 1 :]
    notebook.cells.append(nbformat.v4.new_code_cell("print(_.svg(animated=True))"))
    NotebookClient(notebook, kernel_name="python3").execute()
    ANIMATION.write_text("".join(output.text for output in notebook.cells[-1].outputs), encoding="utf-8")


def main(arguments: list[str]) -> None:
    os.environ[WITH_PICTURE] = "1"
    for path in map(Path, arguments) if arguments else lessons():
        try:
            refresh(path)
        except CellExecutionError as failure:
            sys.exit(f"{path} is unchanged, because a cell failed.\n{failure}")
        print(f"refreshed {path.name}")
    if not arguments:
        draw_for_readme()


if __name__ == "__main__":
    main(sys.argv[1:])
