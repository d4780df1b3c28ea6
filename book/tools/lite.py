"""Builds the JupyterLite site: the lab in a browser's tab, on the same Python as the book's pages."""

from __future__ import annotations

import hashlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat

from book.tools.runtime import NPM, ROOT, pip
from mlirlab.classroom.course import lessons

WITH_IPYTHON = [
    *("anywidget", "asttokens", "comm", "executing", "ipython-pygments-lexers", "ipywidgets", "jedi"),
    *("matplotlib-inline", "parso", "prompt-toolkit", "psygnal", "pure-eval", "pygments", "stack-data"),
    *("traitlets", "typing-extensions", "wcwidth"),
]
"""The kernel loads IPython as it starts, and these come with it. So no notebook has to install anything."""
MICROPIP = "micropip==0.11.1"
INSTALLED = Path(sys.prefix) / "share" / "jupyter" / "labextensions"
EXTENSIONS = [
    INSTALLED / "@jupyterlite" / "pyodide-kernel-extension",
    INSTALLED / "@jupyter-widgets" / "jupyterlab-manager",
    INSTALLED / "anywidget",
    ROOT / "widgets" / "mlirlab_widgets" / "labextensions" / "mlirlab",
]
KERNEL = {
    "pyodideUrl": "./../python/start.mjs",
    "disablePyPIFallback": True,
    "loadPyodideOptions": {"lockFileURL": "./wheels/pyodide-lock.json"},
}


def build_lite(output: Path) -> None:
    """`output` must lie beside the folder `python`."""
    build = {
        "apps": ["lab"],
        "contents": [lesson.name for lesson in lessons()],
        "federated_extensions": [str(folder) for folder in EXTENSIONS],
        "ignore_sys_prefix": True,
        "no_sourcemaps": True,
        "output_dir": str(output),
    }
    plugins = {"@jupyterlite/pyodide-kernel-extension:kernel": KERNEL}
    site = {
        "jupyter-config-data": {
            "appName": "mlirlab",
            "exposeAppInBrowser": True,
            "litePluginSettings": plugins,
        }
    }
    with tempfile.TemporaryDirectory() as folder:
        # Reading joins an output's lines, between which JupyterLite would put commas.
        for lesson in lessons():
            _write(Path(folder) / lesson.name, nbformat.read(lesson, as_version=4))
        _write(Path(folder) / "jupyter_lite_config.json", {"LiteBuildConfig": build})
        _write(Path(folder) / "jupyter-lite.json", site)
        command = [sys.executable, "-m", "jupyterlite_core", "build"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"JupyterLite could not be built.\n{done.stdout}{done.stderr}")
    _add_wheels(output / "wheels")


def _add_wheels(folder: Path) -> None:
    """Pyodide's own lock file names wheels that are only on its CDN, so this writes one for ours."""
    pip("download", "--dest", folder, "--constraint=constraints.txt", "ipython", MICROPIP, *WITH_IPYTHON)
    packages = {}
    for wheel in sorted(folder.glob("*.whl")):
        name, version = wheel.name.split("-")[:2]
        name = name.lower().replace("_", "-")
        packages[name] = {
            "name": name,
            "version": version,
            "file_name": wheel.name,
            "sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(),
            "depends": WITH_IPYTHON if name == "ipython" else [],
            "imports": [],
            "install_dir": "site",
            "package_type": "package",
            "unvendored_tests": False,
        }
    info = json.loads((NPM / "pyodide" / "pyodide-lock.json").read_bytes())["info"]
    _write(folder / "pyodide-lock.json", {"info": info, "packages": packages})


def _write(path: Path, data: object) -> None:
    path.write_text(json.dumps(data), encoding="utf-8")
