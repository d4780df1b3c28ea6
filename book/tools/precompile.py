"""Runs in Pyodide when the book is built, and does there once what each reader's browser would have to do.

It packs `/build/packages` with bytecode and the parser's tables, and adds bytecode to the standard library.
"""

import gzip
import importlib.util
import json
import py_compile
import shutil
import site
import sys
import zipfile
from pathlib import Path

BUILD = Path("/build")
PACKAGES = Path(site.getsitepackages()[0])
RECIPE = "from mlirlab_widgets import Explorer\nExplorer('func.func @main() { return }')"
"""What this imports gets bytecode, and it leaves the parser's tables in mlirlab's cache."""
IMPORTED_LATER = ["numpy.random", "numpy.ma", "pygments.lexers.python"]


def bytecode(source: Path, name: str) -> bytes:
    """Unchecked, because unpacking gives the sources new dates."""
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(str(source), "/tmp/compiled", name, doraise=True, invalidation_mode=unchecked)
    return Path("/tmp/compiled").read_bytes()


def pack_packages(used: set[str], tables: list[Path]) -> None:
    """Our own sources stay, since lessons show them. For the others, bytecode takes the source's place.

    The format is gzip, of a line of JSON with each file's name and size, and then of the files. A browser
    unpacks that while Pyodide starts, and Python would need a second more for a zip file.
    """
    files: dict[str, bytes] = {}
    for path in sorted(filter(Path.is_file, [*PACKAGES.rglob("*"), *tables])):
        name = str(path)
        if path.suffix == ".py" and path.relative_to(PACKAGES).parts[0].startswith("mlirlab"):
            files[name] = path.read_bytes()
            files[importlib.util.cache_from_source(name)] = bytecode(path, name)
        elif path.suffix == ".py" and name in used:
            files[f"{name}c"] = bytecode(path, name)
        else:
            files[name] = path.read_bytes()
    listing = json.dumps([[name, len(contents)] for name, contents in files.items()])
    (BUILD / "packages.bin").write_bytes(gzip.compress(b"".join([f"{listing}\n".encode(), *files.values()])))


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
    for name in IMPORTED_LATER:
        importlib.import_module(name)
    importlib.import_module("mlirlab.classroom.exercises.catalog").catalog()
    importlib.import_module("mlirlab_widgets.core.browser").frame(RECIPE, "{}")
    tables = list(importlib.import_module("platformdirs").user_cache_path("mlirlab").iterdir())
    used = {str(getattr(module, "__file__", "")) for module in list(sys.modules.values())}
    pack_packages(used, tables)
    pack_standard_library(used)


if __name__ == "__main__":
    main()
