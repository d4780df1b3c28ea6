"""Puts together the Python that the book's pages run, from pinned packages of npm and PyPI."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mlirlab.classroom.exercises import tiny

ROOT = Path(__file__).resolve().parents[2]
NPM = ROOT / "node_modules"
SCRIPTS = ROOT / "book" / "browser"
WIDGET_FILES = ROOT / "widgets" / "mlirlab_widgets" / "static"
SHARED_SCRIPTS = ["diagram.js", "dom.js", "download.js", "history.js", "keeping.js"]
"""The page's scripts import these from the widgets, so that both keep texts and save diagrams in one way."""
FOR_THE_BUILD = ["prepare.mjs", "codemirror.mjs"]

FOR_PYODIDE = ["--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14", "--only-binary=:all:"]
NUMPY = "numpy==2.6.0"
"""The first that PyPI has for Pyodide. The other versions are those of constraints.txt."""
PURE = [
    "charset-normalizer",
    "filecheck",
    "graphviz",
    "lark",
    "lazy-loader",
    "packaging",
    "platformdirs",
    "pygments",
]
UNUSED = [
    *("numpy/**/tests", "numpy/**/*.pyi", "numpy/**/*.a", "numpy/**/*_tests.*", "numpy/f2py"),
    *(
        "*.dist-info/sboms",
        "*.dist-info/RECORD",
        "numpy/_core/include",
        "numpy/_core/_simd.*",
        "pygments/lexers/[!_]*.py",
        "pygments/lexers/_*_builtins.py",
    ),
]
"""No reader should have to download these."""
LEXERS = ["python.py"]
LARGE = ["pyodide.asm.wasm", "python_stdlib.zip", "packages.bin"]
"""A page shows how much of these it has downloaded."""


def is_available() -> bool:
    return bool(shutil.which("node")) and all((NPM / name).is_dir() for name in ("pyodide", "esbuild"))


def pip(*arguments: str | Path) -> None:
    """pip, for Pyodide's platform. It would choose dependencies for this machine, so callers name them."""
    quiet = ["--quiet", "--disable-pip-version-check", "--no-deps"]
    subprocess.run([sys.executable, "-m", "pip", *arguments, *quiet, *FOR_PYODIDE], cwd=ROOT, check=True)


def install(folder: Path, *requirements: str) -> None:
    pip("install", "--no-compile", "--ignore-requires-python", "--target", folder, *requirements)
    shutil.rmtree(folder / "bin", ignore_errors=True)


def bundle_editor(output: Path) -> set[str]:
    """Write the editor and CodeMirror as one script, and return the names of the npm packages in it."""
    options = {"entryPoints": [str(SCRIPTS / "codemirror.mjs")], "outfile": str(output), "format": "esm"}
    flags = dict.fromkeys(["bundle", "minify", "metafile"], True)
    script = "console.log(JSON.stringify(require('esbuild').buildSync(JSON.parse(process.argv[1])).metafile))"
    printed = subprocess.check_output(["node", "-e", script, json.dumps(options | flags)], cwd=ROOT)
    (bundle,) = json.loads(printed)["outputs"].values()
    used = [path for path, part in bundle["inputs"].items() if part["bytesInOutput"]]
    return {match[1] for path in used if (match := re.search(r"node_modules/((?:@[^/]+/)?[^/]+)", path))}


def build_runtime(output: Path) -> None:
    shutil.copytree(SCRIPTS, output, ignore=shutil.ignore_patterns(*FOR_THE_BUILD), dirs_exist_ok=True)
    bundle_editor(output / "codemirror.js")
    for name in SHARED_SCRIPTS:
        shutil.copyfile(WIDGET_FILES / name, output / name)
    for name in ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "pyodide-lock.json"):
        shutil.copyfile(NPM / "pyodide" / name, output / name)
    shutil.copyfile(NPM / "@viz-js" / "viz" / "dist" / "viz.js", output / "viz.js")
    with tempfile.TemporaryDirectory() as scratch:
        _gather(Path(scratch) / "packages")
        subprocess.run(
            ["node", SCRIPTS / "prepare.mjs", ROOT / "book/tools/precompile.py", scratch], check=True
        )
        for name in ("python_stdlib.zip", "packages.bin"):
            shutil.copyfile(Path(scratch) / name, output / name)
    sizes = {name: (output / name).stat().st_size for name in LARGE}
    (output / "sizes.json").write_text(json.dumps(sizes), encoding="utf-8")


def _gather(packages: Path) -> None:
    install(packages, NUMPY)
    install(packages, "--constraint=constraints.txt", *PURE)
    for pattern in UNUSED:
        for path in list(packages.glob(pattern)):
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name not in LEXERS:
                path.unlink()
    for source in (ROOT / "mlirlab", ROOT / "widgets" / "mlirlab_widgets"):
        shutil.copytree(source, packages / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    (packages / "mlirlab" / "lessons").mkdir()  # one lesson's tasks run the compiler that its cells define
    shutil.copy(ROOT / "notebooks" / tiny.LESSON, packages / "mlirlab" / "lessons")
