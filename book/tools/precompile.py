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
    """Our own sources stay, since lessons show them. For the others, bytecode takes the source's place."""
    tables = Path.home().glob(".cache/mlirlab/*")
    with zipfile.ZipFile(BUILD / "packages.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for path in sorted(filter(Path.is_file, [*PACKAGES.rglob("*"), *tables])):
            name = str(path).lstrip("/")
            if path.suffix == ".py" and path.is_relative_to(PACKAGES / "mlirlab"):
                archive.write(path)
                archive.writestr(importlib.util.cache_from_source(name), bytecode(path, str(path)))
            elif path.suffix == ".py" and str(path) in used:
                archive.writestr(f"{name}c", bytecode(path, str(path)))
            else:
                archive.write(path)


def pack_standard_library(used: set[str]) -> None:
    place = next(entry for entry in sys.path if entry.endswith(".zip"))
    with (
        zipfile.ZipFile(place) as original,
        zipfile.ZipFile(BUILD / "python_stdlib.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive,
    ):
        for name in original.namelist():
            if name.endswith(".py") and f"{place}/{name}" in used:
                source = Path(original.extract(name, "/tmp/library"))
                archive.writestr(f"{name}c", bytecode(source, f"{place}/{name}"))
            else:
                archive.writestr(name, original.read(name))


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
