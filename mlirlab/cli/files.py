"""Reading and writing the files named on the command line."""

import mmap
import os
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from mlirlab.ir import Error, LimitError, Source
from mlirlab.ir.limits import limits
from mlirlab.syntax.text import decode

CHUNK = 1 << 20


def read_source(path: str | Path) -> Source:
    """The text of a file however it was saved; `-` is standard input."""
    name = "<stdin>" if str(path) == "-" else str(path)
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file:
            return Source(_text_of(file, name), name)
    except OSError as problem:
        raise Error(f"cannot read '{name}': {problem.strerror}") from None


def _text_of(file: BinaryIO, name: str) -> str:
    """A file tells its size before it is read. A pipe is read until it ends or has given too much."""
    too_long = LimitError(f"'{name}' is too long: {limits.describe('file_size')}")
    size = 0 if name == "<stdin>" else os.fstat(file.fileno()).st_size
    if size > limits.file_size:
        raise too_long
    if size > CHUNK:
        with suppress(OSError), mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return decode(data, name)  # this spares a copy of a model's weights
    chunks, total = [], 0
    while chunk := file.read(CHUNK):
        chunks.append(chunk)
        total += len(chunk)
        if total > limits.file_size:
            raise too_long
    return decode(b"".join(chunks), name)


def read_arrays(path: str) -> list[Any]:
    """Of a `.npz` file, the arrays in order, but for results: `out`, and `out0`, `out1`... of `run -o`."""
    import zipfile  # reading a program should not wait for these

    import numpy as np

    try:
        loaded = np.load(path)
        if isinstance(loaded, np.ndarray):
            return [loaded]
        with loaded:
            return [loaded[name] for name in loaded if not re.fullmatch(r"out\d*", name)]
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise Error(f"'{path}' is neither a number nor a .npy or .npz file of numbers") from None


def write_output(path: str | Path | None, content: str | bytes) -> None:
    """Replace a file in one step, so that a failure leaves it as it was; `-` is standard output."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    if path is None or str(path) == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    try:
        if Path(path).exists() and not Path(path).is_file():
            Path(path).write_bytes(data)  # a device or a pipe cannot be replaced
        else:
            _replace(Path(path).resolve(), data)
    except OSError as problem:
        raise Error(f"cannot write '{path}': {problem.strerror}") from None


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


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
