"""Colours for MLIR and Python text. It works on broken text too, so it does not use the real lexer."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator

MLIR = {
    "comment": r"//.*",
    "string": r'"(?:[^"\\\n]|\\.)*"',
    "value": r"%[\w$.-]+(?:#\d+)?",
    "label": r"[\^@#!][\w$.-]+",
    "type": r"\b(?:(?:tensor|memref|vector)<(?:[^<>\n]|<[^<>\n]*>)*>|index\b|[su]?i\d+\b|b?f\d+\b)",
    "op": r"\b(?:[a-z_]\w*(?:\.\w+)+|return\b|module\b|call\b)",
    "number": r"\b(?:0x[0-9a-fA-F]+|\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)",
    "arrow": r"->",
    "word": r"\w+",
}

PYTHON = {
    "comment": r'#.*|"""[\s\S]*?"""',
    "string": r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'""",
    "op": rf"\b(?:{'|'.join(keyword.kwlist)})\b",
    "label": r"(?<=def )\w+|@[\w.]+",
    "number": r"\b\d+(?:\.\d*)?",
    "word": r"\w+",
}

LANGUAGES = {
    name: re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in rules.items()) + r"|\s+|.")
    for name, rules in {"mlir": MLIR, "python": PYTHON, "text": {"word": r"\w+"}}.items()
}


def tokens_by_line(text: str, language: str) -> Iterator[list[tuple[int, str, str]]]:
    """For each line its tokens, as offset in `text`, kind and text. Plain ones have no kind."""
    line: list[tuple[int, str, str]] = []
    for match in LANGUAGES[language].finditer(text):
        kind = "" if match.lastgroup in (None, "word") else str(match.lastgroup)
        offset = match.start()
        for number, piece in enumerate(match[0].split("\n")):
            if number:
                yield line
                line = []
            if piece:
                line.append((offset, kind, piece))
            offset += len(piece) + 1
    if line:
        yield line
