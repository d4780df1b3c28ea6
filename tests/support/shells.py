"""Running cells in a new process that has imported IPython, but nothing of mlirlab."""

import multiprocessing
import os
import sys

from IPython.core.interactiveshell import InteractiveShell

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["IPython.core.interactiveshell", "ipywidgets", "numpy", "lark"])


def run_in_new_shell(cells, folder):
    """The process's exit status. What a failing cell prints goes to this process's output."""
    process = PROCESSES.Process(target=_run, args=(cells, folder))
    process.start()
    process.join()
    return process.exitcode


def _run(cells, folder):
    assert "mlirlab" not in sys.modules
    os.chdir(folder)
    shell = InteractiveShell.instance()
    for cell in cells:
        shell.run_cell(cell).raise_error()
