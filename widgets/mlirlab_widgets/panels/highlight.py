"""Colours for MLIR and Python text. It works on broken text too, so it does not use the real lexer."""

import json
import re
from collections.abc import Iterator
from importlib.resources import files

from pygments.lexers import PythonLexer
from pygments.token import Token

_PATTERNS = files("mlirlab_widgets") / "labextensions" / "mlirlab" / "editor" / "tokens.json"
MLIR: dict[str, str] = json.loads(_PATTERNS.read_text(encoding="utf-8"))
"""A pattern for each kind of token. The editor reads the same file, so they must suit JavaScript too."""

_MLIR = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in MLIR.items()) + r"|\s+|.")

PYTHON = {
    Token.Comment: "comment",
    Token.String.Doc: "comment",
    Token.String: "string",
    Token.Keyword: "op",
    Token.Operator.Word: "op",
    Token.Name.Function: "label",
    Token.Name.Decorator: "label",
    Token.Number: "number",
}
"""Our kind for each of Pygments' kinds. The first that fits is taken."""


def _tokens(text: str, language: str) -> Iterator[tuple[int, str, str]]:
    if language == "mlir":
        for match in _MLIR.finditer(text):
            yield match.start(), "" if match.lastgroup in (None, "word") else str(match.lastgroup), match[0]
    elif language == "python":
        for offset, kind, token in PythonLexer().get_tokens_unprocessed(text):
            yield offset, next((ours for theirs, ours in PYTHON.items() if kind in theirs), ""), token
    else:
        yield 0, "", text


def tokens_by_line(text: str, language: str) -> Iterator[list[tuple[int, str, str]]]:
    """For each line its tokens, as offset in `text`, kind and text. Plain ones have no kind."""
    line: list[tuple[int, str, str]] = []
    for offset, kind, token in _tokens(text, language):
        for number, piece in enumerate(token.split("\n")):
            if number:
                yield line
                line = []
            if piece:
                line.append((offset, kind, piece))
            offset += len(piece) + 1
    if line:
        yield line
