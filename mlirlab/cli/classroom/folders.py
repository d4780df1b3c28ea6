"""Writing into a teacher's folder without losing anything."""

from __future__ import annotations

import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from mlirlab.cli.files import write_output


def write_new(folder: Path, files: Mapping[Path, str | bytes]) -> int:
    """Write those that are not there yet, and count them."""
    missing = [path for path in files if not os.path.lexists(folder / path)]
    for path in missing:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_output(folder / path, files[path])
    return len(missing)


def write_with_backup(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() != content:
        backups = (path.with_name(f"{path.name}.{number}.bak") for number in count(1))
        backup = next(each for each in backups if not each.exists())
        write_output(backup, path.read_bytes())
        print(f"The earlier {path.name} is kept as {backup}.")
    write_output(path, content)
