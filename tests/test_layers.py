"""Imports run one way, and reading a file does not wait for the heavy libraries."""

import ast
import subprocess
import sys
from pathlib import Path

import mlirlab

LIBRARY = Path(mlirlab.__file__).parent
LAYERS = [
    ["bounds", "ir"],
    ["releases", "syntax"],
    ["dialects"],
    ["analysis", "runtime"],
    ["parsing"],
    ["transforms"],
    ["diagrams", "real"],
    ["explanation"],
    ["classroom", "cli"],
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}


def imported_packages(path):
    """At the top of the file, and so not those under `if TYPE_CHECKING`."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "mlirlab":
            names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
            yield from (name for name in names if name in HEIGHT)


def test_no_package_imports_one_above_it():
    upwards = [
        (path.relative_to(LIBRARY).as_posix(), other)
        for path in LIBRARY.rglob("*.py")
        if (package := path.relative_to(LIBRARY).parts[0].removesuffix(".py")) != "__init__"
        for other in imported_packages(path)
        if HEIGHT[other] > HEIGHT[package]
    ]
    assert upwards == []


def test_opt_starts_without_numpy_or_graphviz():
    script = "import sys, mlirlab.cli.main as cli; cli.main(['opt']); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], input="", capture_output=True, text=True, check=True
    )
    assert {"lark"} == {"lark", "numpy", "graphviz", "IPython"} & set(done.stdout.split())
