"""Every file that came back, also from inside archives. An archive is read in memory, and never unpacked."""

import contextlib
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from mlirlab.classroom.admin import sheets
from mlirlab.classroom.admin.assignment import require_version
from mlirlab.classroom.admin.senders import Sender
from mlirlab.ir import Error
from mlirlab.syntax.text import clean, decode

LARGEST_FILE = 200_000_000
"""Bytes in a notebook, or in all that an archive inside an archive holds."""
LARGEST_ARCHIVE = 1_000_000_000
"""Bytes, unpacked."""
MOST_FILES = 20_000
DEEPEST = 3
"""Archives inside one another."""
HIDDEN = "it is hidden, as checkpoints are"

_MAGIC = re.compile(r"\s*%%answer[ \t]+(\S+)[ \t]*(\S*).*\n?")


class AnswerCell(NamedTuple):
    exercise: str
    text: str
    variant: str
    """What the cell claims. It is judged as the student's own variant all the same."""


class Origin(NamedTuple):
    """Of a notebook that the class's notebook wrote: what was typed, and a random mark that a copy keeps."""

    id: str
    name: str
    mark: str


@dataclass(eq=False)
class ReturnedFile:
    parts: tuple[str, ...]
    """Its path, through folders and archives."""
    stamp: tuple[int, ...] = ()
    """The time that the outermost archive states for it."""
    modified: float = 0
    cells: list[AnswerCell] = field(default_factory=list)
    origin: Origin | None = None
    was_run: bool = False
    has_new_cells: bool = False
    is_corrupt: bool = False
    outcome: str = ""
    """That it was graded, or why not."""
    sender: Sender | None = None
    owner: str = ""

    @property
    def name(self) -> str:
        return re.sub(r"[\x00-\x1f\x7f]", "?", "/".join(self.parts))


@dataclass
class _Room:
    size: int
    files: int = MOST_FILES

    def take(self, members: list[zipfile.ZipInfo]) -> None:
        size = sum(member.file_size for member in members)
        if size > self.size:
            raise Error(f"it unpacks to {size:,} bytes, and there is room for {self.size:,}")
        if len(members) > self.files:
            raise Error(f"it holds {len(members):,} files, and there is room for {self.files:,}")
        self.size -= size
        self.files -= len(members)


def files_in(path: Path, root: Path) -> Iterator[ReturnedFile]:
    """Those of a file or a folder, named from `root`."""
    for each in sorted(path.rglob("*")) if path.is_dir() else [path]:
        parts = each.relative_to(root).parts
        if each.is_file():
            status = each.stat()
            yield from _examine(ReturnedFile(parts, modified=status.st_mtime), status.st_size, each, 0, None)
        elif each.is_symlink() or not each.is_dir():
            yield ReturnedFile(parts, outcome="it is a link or a device, and no file")


def _examine(
    file: ReturnedFile, size: int, content: Path | Callable[[], bytes], depth: int, room: _Room | None
) -> Iterator[ReturnedFile]:
    name = file.parts[-1].lower()
    if any(part.startswith(("__MACOSX", ".")) and part not in (".", "..") for part in file.parts):
        file.outcome = HIDDEN
    elif not re.search(r"\.ipynb|\.(zip|json|txt)$|^[^.]*$", name):
        file.outcome = "it is no notebook and no zip archive"
    else:
        try:
            if name.endswith(".zip") and isinstance(content, Path):
                yield from _members(file, content, depth, room)
                return
            if size > LARGEST_FILE:
                raise Error(f"it is larger than {LARGEST_FILE:,} bytes")
            data = content.read_bytes() if isinstance(content, Path) else content()
            if name.endswith(".zip") or data.startswith(b"PK\x03\x04"):
                yield from _members(file, io.BytesIO(data), depth, room)
                return
            _read_notebook(file, data)
        except (Error, OSError) as problem:
            file.outcome = problem.message if isinstance(problem, Error) else f"it cannot be read: {problem}"
            file.is_corrupt = ".ipynb" in name or name.endswith(".zip")
            if file.is_corrupt and file.outcome == _NO_NOTEBOOK:
                file.outcome = "it is corrupt, and no Jupyter notebook"
    yield file


def _members(
    file: ReturnedFile, content: Path | io.BytesIO, depth: int, room: _Room | None
) -> Iterator[ReturnedFile]:
    """Each archive inside the outermost has room of its own, so that one student cannot use up another's."""
    if depth == DEEPEST:
        raise Error(f"it is an archive inside {DEEPEST} others")
    if room is None or depth == 1:
        room = _Room(LARGEST_FILE if depth else LARGEST_ARCHIVE)
    with _unzipping():
        archive = zipfile.ZipFile(content)
    with archive:
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        if not members:
            raise Error("it is an empty archive")
        room.take(members)
        for member in members:
            parts = re.split(r"[/\\]+", member.filename.strip("/\\"))
            inner = ReturnedFile((*file.parts, *parts), file.stamp or member.date_time, file.modified)
            yield from _examine(inner, member.file_size, partial(_unzip, archive, member), depth + 1, room)


def _unzip(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.flag_bits & 1:
        raise Error("it has a password")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile bounds only these
        raise Error("it is packed by another method than deflate")
    with _unzipping(), archive.open(member) as stream:
        return stream.read(member.file_size)


@contextlib.contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except Exception as problem:  # zipfile passes on the errors of zlib, struct and the codecs
        raise Error(f"it is corrupt, and cannot be unzipped: {problem}") from None


_NO_NOTEBOOK = "it is no Jupyter notebook"


def _read_notebook(file: ReturnedFile, data: bytes) -> None:
    """Only the text of the answer cells is kept, and nothing is run."""
    try:
        notebook = json.loads(decode(data, file.name))
        ours = notebook.get("metadata", {}).get("mlirlab", {})
        require_version(ours.get("sheet_version", sheets.VERSION), sheets.VERSION, "it")
        if "start_version" in ours:
            file.outcome = "it is start.ipynb, and not the notebook with the exercises, which that one writes"
        if isinstance(origin := ours.get("origin"), dict):
            file.origin = Origin(*(str(origin.get(name, ""))[:100] for name in Origin._fields))
        cells = [(str(cell.get("id")), clean("".join(cell.get("source", "")))) for cell in notebook["cells"]]
        file.was_run = any(cell.get("execution_count") or cell.get("outputs") for cell in notebook["cells"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Error(_NO_NOTEBOOK) from None
    for id, source in cells:
        if magic := _MAGIC.match(source):
            file.cells.append(AnswerCell(magic[1], source[magic.end() :], magic[2]))
        elif id.startswith("answer-"):  # its first line has been typed over
            file.cells.append(AnswerCell(id.removeprefix("answer-"), source, ""))
        elif source.strip() and not sheets.is_our_cell(id):
            file.has_new_cells = True
    if not any(sheets.is_our_cell(id) for id, _ in cells):  # some editors give every cell a new id
        file.has_new_cells = False
