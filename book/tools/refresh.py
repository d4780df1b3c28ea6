"""Runs lessons and stores their outputs as plain text, which is what the tests compare."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from mlirlab.classroom.course import lessons

KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
HIDING_TAGS = {"remove-input", "hide-input"}


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, kernel_name="python3", record_timing=False, store_widget_state=False).execute()
    notebook.metadata.kernelspec = KERNEL
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        keep_only_text(cell)
        if HIDING_TAGS & set(cell.metadata.get("tags", ())):  # what the book hides, JupyterLab folds
            cell.metadata.jupyter = {"source_hidden": True}
    nbformat.write(notebook, path)


def keep_only_text(cell: Any) -> None:
    for output in cell.outputs:
        if "data" in output:
            output.data, output.metadata = {"text/plain": output.data.get("text/plain", "")}, {}


def main(arguments: list[str]) -> None:
    for path in map(Path, arguments) if arguments else lessons():
        try:
            refresh(path)
        except CellExecutionError as failure:
            sys.exit(f"{path} is unchanged, because a cell failed.\n{failure}")
        print(f"refreshed {path.name}")


if __name__ == "__main__":
    main(sys.argv[1:])
