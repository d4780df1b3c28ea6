"""Text as people save and paste it: encodings, line ends, and files that hold several programs."""

from __future__ import annotations

import codecs
import re

from mlirlab.ir import Error, Source, Span

SPLIT_MARKER = "// -----"
_SPLIT = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_DUMP = re.compile(r"^// -----// IR Dump .*$", re.MULTILINE)
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark; anything else is read as Windows-1252."""
    if data.startswith(b"ML\xefR"):
        raise Error(f"'{name}' is MLIR bytecode; turn it into text with mlir-opt first")
    encoding = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and len(data) > 1 and (data[0] == 0) != (data[1] == 0):
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        return clean(data.decode(encoding))
    except UnicodeDecodeError:
        return clean(data.decode("cp1252" if encoding == "utf-8" else encoding, "replace"))


def clean(text: str) -> str:
    """Without a byte order mark or a terminal's colour codes, and with one kind of line end."""
    return re.sub(r"\r+\n|\r", "\n", re.sub(r"\x1b\[[\d;]*m", "", text).lstrip("\ufeff"))


def split(source: Source, dumps: bool = True) -> list[Source]:
    """The programs in a file, cut at `// -----` lines and at the headers of `--mlir-print-ir-after-all`."""
    text = source.text
    cuts = sorted(
        match.span() for pattern in (_SPLIT, _DUMP)[: 1 + dumps] for match in pattern.finditer(text)
    )
    pieces, start, line = [], 0, source.first_line
    for end, resume in [*cuts, (len(text), len(text))]:
        pieces.append(Source(text[start:end], source.name, line))
        line += text.count("\n", start, end)
        start = resume
    return pieces[1:] if dumps and _DUMP.match(text.lstrip()) else pieces


def programs(source: Source, input_of: str | None = None) -> list[Source]:
    """Each piece between `// -----` lines. Of the dumps around several passes there is only one.

    That is the last, or the one that the pass called `input_of` was given.
    """
    pieces = [piece for piece in split(source) if not is_blank(piece)] or [source]
    if not has_dumps(source):
        return pieces
    for header in (header for header in _DUMP.finditer(source.text) if input_of and input_of in header[0]):
        line = Span(source, *header.span()).line + ("Dump Before" in header[0])
        pieces = [piece for piece in pieces if piece.first_line < line] or pieces
    return pieces[-1:]


def has_dumps(source: Source) -> bool:
    return bool(_DUMP.search(source.text))


def is_blank(source: Source) -> bool:
    return not re.sub(r"//.*", "", source.text).strip()
