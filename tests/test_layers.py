"""Imports run one way, wherever in a file they stand, and reading a file waits for no heavy library."""

import ast
import graphlib
import shutil
import subprocess
import sys
from pathlib import Path

import mlirlab
import mlirlab_widgets

LAYERS = [
    ["ir"],
    ["releases", "syntax"],
    ["interfaces"],
    ["dialects"],
    ["analysis", "runtime"],
    ["parsing", "queries"],
    ["transforms"],
    ["diagrams"],
    ["scene"],
    ["tools"],
    ["drawing"],
    ["mlirlab_widgets", "classroom", "cli"],
]
HEIGHT = {package: height for height, layer in enumerate(LAYERS) for package in layer}
ONE_IDEA = [
    ["mlirlab.ir.core", "mlirlab.ir.values", "mlirlab.ir.definition"],  # ops have values, and values have ops
    ["mlirlab.syntax.printer", "mlirlab.syntax.forms"],  # an op's form prints its regions, which hold ops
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
IMPORTS["mlirlab.ir.core"].remove("mlirlab.syntax.printer")  # `str(op)` prints the op
IMPORTS["mlirlab.ir.errors"].remove("mlirlab.diagrams.dominance")  # a notebook draws a dominance error


def height(module):
    """The package `mlirlab` itself offers everything up to the tools."""
    return HEIGHT["drawing" if module == "mlirlab" else module.removeprefix("mlirlab.").partition(".")[0]]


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


CORE_ALONE = """
import sys, mlirlab
assert mlirlab.__file__.startswith(sys.argv[1])
loop, tiles, launch = (mlirlab.parse(open(name).read()) for name in sys.argv[2:])
assert "shared_outs" in str(mlirlab.capture(loop).module)
assert "memref" in str(mlirlab.bufferize(loop).module)
assert mlirlab.fuse(tiles, "%r", [2]).evidence.rewired
assert "gpu.func" in str(mlirlab.outline(launch).module)
for view in "ops", "dominance", "aliasing":
    assert "<svg" in mlirlab.draw(tiles, view).svg
"""
PROGRAMS = [
    """func.func @main(%t: tensor<4xi32>, %one: tensor<1xi32>, %n: index) -> tensor<4xi32> {
      %r = scf.foreach_thread (%i) in (%n) -> (tensor<4xi32>) {
        scf.foreach_thread.perform_concurrently {
          tensor.parallel_insert_slice %one into %t[%i] [1] [1] : tensor<1xi32> into tensor<4xi32>
        }
      }
      return %r : tensor<4xi32>
    }""",
    """func.func @main(%t: tensor<4xf32>, %u: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
      %f = linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
      %r = linalg.exp ins(%u : tensor<4xf32>) outs(%f : tensor<4xf32>) -> tensor<4xf32>
      return %r : tensor<4xf32>
    }""",
    """func.func @main(%n: index) {
      gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n)
                 threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {
        gpu.terminator
      }
      return
    }""",
]


def test_the_core_works_without_the_tools_and_the_classroom(tmp_path):
    absent = shutil.ignore_patterns("tools", "classroom", "cli")
    shutil.copytree(Path(mlirlab.__file__).parent, tmp_path / "mlirlab", ignore=absent)
    files = [tmp_path / f"{number}.mlir" for number in range(len(PROGRAMS))]
    for file, program in zip(files, PROGRAMS, strict=True):
        file.write_text(program)
    subprocess.run([sys.executable, "-c", CORE_ALONE, tmp_path, *files], cwd=tmp_path, check=True)
