"""A real JupyterLab, started the way a learner starts it."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

from playwright.sync_api import expect

NOTEBOOK = "window.jupyterapp?.shell.currentWidget"
FOR_TESTS = ["@jupyter/nbgrader", "@jupyter-notebook/lab-extension", "@jupyterlite/pyodide-kernel-extension"]
"""Extensions that come with the tests' own packages. A learner's lab has none of them."""
NBGRADER = ["formgrader", "validate_assignment", "assignment_list", "course_list"]
FOR_TESTS_IN_SERVER = ["notebook", *(f"nbgrader.server_extensions.{name}" for name in NBGRADER)]


@contextmanager
def running_lab(home):
    """Runs `mlirlab lab` on `home/lessons` with settings of its own, and gives the server's facts."""
    settings = home / "config" / "labconfig"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "default_setting_overrides.json").write_text(
        json.dumps(
            {
                "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
                "@jupyterlab/apputils-extension:notification": {
                    "fetchNews": "false",
                    "checkForUpdates": False,
                },
            }
        )
    )
    (settings / "page_config.json").write_text(
        json.dumps({"disabledExtensions": dict.fromkeys(FOR_TESTS, True)})
    )
    lab = {"expose_app_in_browser": True, "extension_manager": "readonly", "news_url": None}
    (home / "config" / "jupyter_lab_config.json").write_text(json.dumps({"LabApp": lab}))
    extensions = {"jpserver_extensions": dict.fromkeys(FOR_TESTS_IN_SERVER, False)}
    (home / "config" / "jupyter_server_config.json").write_text(json.dumps({"ServerApp": extensions}))
    folders = {"JUPYTER_CONFIG_DIR": "config", "JUPYTER_RUNTIME_DIR": "runtime", "JUPYTER_DATA_DIR": "data"}
    environment = os.environ | {name: str(home / folder) for name, folder in folders.items()}
    command = [
        sys.executable,
        "-c",
        "import mlirlab.cli.main as cli; cli.main()",
        "lab",
        str(home / "lessons"),
    ]
    with (home / "lab.log").open("wb") as log:
        server = subprocess.Popen(
            [*command, "--no-browser", "--port=0"],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            yield _wait_for(server, home)
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(20)
            server.kill()  # a request that was under way can leave Jupyter with a thread that never ends
            server.wait()


def _wait_for(server, home):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        time.sleep(0.2)
        for path in (home / "runtime").glob("jpserver-*.json"):
            if path.stat().st_size:
                return json.loads(path.read_text())
    raise AssertionError(f"JupyterLab did not start:\n{(home / 'lab.log').read_text()}")


def open_notebook(page, server, name):
    stem = name.removesuffix(".ipynb")
    page.goto(f"{server['url']}lab/workspaces/{stem}/tree/{name}?reset&token={server['token']}")
    wait_for_kernel(page, name)


def open_in_same_lab(page, server, name):
    """Loading JupyterLab takes longer than most tests, so a page that has it keeps it."""
    if page.evaluate("!window.jupyterapp"):
        open_notebook(page, server, name)
    else:
        page.evaluate("path => jupyterapp.commands.execute('docmanager:open', {path}).then(() => null)", name)
        wait_for_kernel(page, name)


def wait_for_kernel(page, name):
    page.wait_for_function(f"name => {NOTEBOOK}?.context?.path.endsWith(name)", arg=name, polling=50)
    page.wait_for_function(f"{NOTEBOOK}?.sessionContext?.session?.kernel?.status === 'idle'", polling=50)
    page.evaluate("jupyterapp.restored")


def run_all(page, server, name):
    open_notebook(page, server, name)
    return run_all_cells(page)


def run_all_cells(page):
    """Choose Run All, and wait until the last cell is done."""
    page.evaluate("jupyterapp.commands.execute('notebook:clear-all-cell-outputs')")
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
    outputs = page.evaluate(f"{NOTEBOOK}.model.toJSON().cells.flatMap(cell => cell.outputs ?? [])")
    views = sum("application/vnd.jupyter.widget-view+json" in output.get("data", {}) for output in outputs)
    page.wait_for_function(f"document.querySelectorAll('.mlirlab-widget').length >= {views}", polling=50)
    expect(page.locator(".jp-InputPrompt", has_text="*")).to_have_count(0)
    return outputs


def close_notebook(page):
    """The kernel ends last, or else each widget would be drawn once more, asleep."""
    page.evaluate(f"{NOTEBOOK}?.dispose()")
    page.evaluate("window.jupyterapp?.serviceManager.sessions.shutdownAll()")


def run_cell(page, start, more="", instead=None):
    """Run the first cell whose text starts like this, after adding `more` to it or to the text `instead`."""
    page.evaluate(
        """([start, more, instead]) => {
            const notebook = jupyterapp.shell.currentWidget.content;
            const cells = notebook.widgets.map(cell => cell.model.sharedModel.getSource());
            notebook.activeCellIndex = cells.findIndex(source => source.startsWith(start));
            const text = instead ?? cells[notebook.activeCellIndex];
            notebook.activeCell.model.sharedModel.source = text + more;
            return jupyterapp.commands.execute('notebook:run-cell').then(() => null);
        }""",
        [start, more, instead],
    )


def save_with_keys(page):
    with page.expect_response(
        lambda reply: reply.request.method == "PUT" and ".ipynb" in reply.url and "/contents/" in reply.url
    ):
        page.keyboard.press("Control+s")
