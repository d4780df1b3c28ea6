"""Runs in Pyodide when the book is built, and does there once what each reader's browser would have to do.

It packs `/build/packages` with bytecode and the parser's tables, and adds bytecode to the standard library.
"""

import importlib.util
import py_compile
import shutil
import site
import sys
import zipfile
from pathlib import Path

BUILD = Path("/build")
PACKAGES = Path(site.getsitepackages()[0])


def bytecode(source: Path, name: str) -> bytes:
    """Unchecked, because unpacking gives the sources new dates."""
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(str(source), "/tmp/compiled", name, doraise=True, invalidation_mode=unchecked)
    return Path("/tmp/compiled").read_bytes()


def pack_packages(used: set[str]) -> None:
    tables = Path.home().glob(".cache/mlirlab/*")
    with zipfile.ZipFile(BUILD / "packages.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted([*PACKAGES.rglob("*"), *tables]):
            if path.is_file():
                archive.write(path)
            is_ours = path.is_relative_to(PACKAGES / "mlirlab") and path.suffix == ".py"
            if is_ours or (str(path) in used and path.suffix == ".py"):
                cached = importlib.util.cache_from_source(str(path))
                archive.writestr(cached.lstrip("/"), bytecode(path, str(path)))


def pack_standard_library(used: set[str]) -> None:
    original = next(entry for entry in sys.path if entry.endswith(".zip"))
    shutil.copyfile(original, BUILD / "python_stdlib.zip")
    with zipfile.ZipFile(BUILD / "python_stdlib.zip", "a", zipfile.ZIP_DEFLATED) as archive:
        for name in archive.namelist():
            if f"{original}/{name}" in used and name.endswith(".py"):
                source = Path(archive.extract(name, "/tmp/library"))
                archive.writestr(f"{name}c", bytecode(source, f"{original}/{name}"))


def main() -> None:
    shutil.copytree(BUILD / "packages", PACKAGES, dirs_exist_ok=True)
    importlib.invalidate_caches()
    for name in ("mlirlab_widgets.core.browser", "numpy.random", "pygments.lexers.python", "graphviz"):
        importlib.import_module(name)
    importlib.import_module("mlirlab.classroom.catalog").catalog()
    importlib.import_module("mlirlab").parse("")
    used = {str(getattr(module, "__file__", "")) for module in list(sys.modules.values())}
    pack_packages(used)
    pack_standard_library(used)


if __name__ == "__main__":
    main()
