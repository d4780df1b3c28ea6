"""Imports run one way, wherever in a file they stand, and reading a file waits for no heavy library."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import mlirlab
import mlirlab_widgets

LAYERS = [
    ["bounds", "former", "ir"],
    ["releases", "syntax"],
    ["interfaces"],
    ["dialects"],
    ["analysis", "runtime"],
    ["parsing"],
    ["transforms"],
    ["diagrams", "real"],
    ["bisection", "explanation"],
    ["mlirlab_widgets", "classroom", "cli"],
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}
ONE_IDEA = [
    ["mlirlab.ir.core", "mlirlab.ir.values", "mlirlab.ir.definition"],  # ops have values, and values have ops
    ["mlirlab.syntax.printer", "mlirlab.syntax.forms"],  # an op's form prints its regions, which hold ops
    ["mlirlab.runtime.interpreter", "mlirlab.runtime.machine"],  # the same for running them
]
"""Files that name each other's types. Each group counts as one file."""


def modules():
    for package in (mlirlab, mlirlab_widgets):
        root = Path(package.__file__).parent
        for path in root.rglob("*.py"):
            yield (
                ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__"),
                path,
            )


MODULES = dict(modules())


def imports(path):
    """All of them: under `if TYPE_CHECKING` and inside functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


IMPORTS = {name: set(imports(path)) & set(MODULES) for name, path in MODULES.items() if name != "mlirlab"}


def height(module):
    """The package `mlirlab` itself offers everything up to the explanation."""
    return HEIGHT["explanation" if module == "mlirlab" else module.removeprefix("mlirlab.").partition(".")[0]]


def test_no_package_imports_one_above_it():
    assert [
        (name, other) for name in IMPORTS for other in IMPORTS[name] if height(other) > height(name)
    ] == []


def test_no_files_import_each_other_in_a_circle():
    leader = {name: group[0] for group in ONE_IDEA for name in group}
    sorter = graphlib.TopologicalSorter()
    for name, others in IMPORTS.items():
        own = leader.get(name, name)
        sorter.add(own, *{leader.get(other, other) for other in others} - {own})
    assert "mlirlab.ir.core" in sorter.static_order()  # which raises an error that names the circle


def test_opt_starts_without_numpy_or_graphviz():
    script = "import sys, mlirlab.cli.main as cli; cli.main(['opt']); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], input="", capture_output=True, text=True, check=True
    )
    assert {"lark"} == {"lark", "numpy", "graphviz", "IPython"} & set(done.stdout.split())
