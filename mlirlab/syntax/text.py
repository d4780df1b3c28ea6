"""Text as people save and paste it: encodings and line ends."""

from __future__ import annotations

import codecs
import re

from mlirlab.ir import Error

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
