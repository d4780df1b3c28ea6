"""Text as people save and paste it: encodings and line ends."""

from __future__ import annotations

import contextlib
import re
from typing import TYPE_CHECKING

from mlirlab.ir import Error

if TYPE_CHECKING:
    from mmap import mmap

ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def decode(data: bytes | mmap, name: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark, or else Windows-1252."""
    if data[:4] == b"ML\xefR":
        raise Error(f"'{name}' is MLIR bytecode; turn it into text with mlir-opt first")
    with contextlib.suppress(UnicodeDecodeError):  # a guess would be slow on a model's weights
        if "\0" not in (plain := str(data, "ascii")):
            return clean(plain)
    import charset_normalizer

    text = charset_normalizer.from_bytes(bytes(data), cp_isolation=ENCODINGS, threshold=1).best()
    if text is None:
        raise Error(f"'{name}' is not text in UTF-8, UTF-16, UTF-32 or Windows-1252")
    return clean(str(text))


def clean(text: str) -> str:
    """Without a byte order mark or a terminal's colour codes, and with one kind of line end."""
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    if "\r" in text:
        text = re.sub(r"\r+\n|\r", "\n", text)
    return text.lstrip("\ufeff")
