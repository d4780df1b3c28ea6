"""A Sphinx extension that colours MLIR and the cells of our magics, and keeps tables legible."""

from __future__ import annotations

from typing import Any, ClassVar

from docutils import nodes
from pygments.lexer import RegexLexer, using
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, Number, String, Text
from sphinx.application import Sphinx

from mlirlab_widgets.panels.highlight import MLIR

_TOKENS = {
    "comment": Comment,
    "string": String,
    "value": Name.Builtin,
    "label": Name.Function,
    "type": Text,
    "op": Keyword,
    "number": Number,
    "arrow": Text,
    "word": Text,
}


class MlirLexer(RegexLexer):  # type: ignore[misc]
    """The same rules as in the widgets."""

    tokens: ClassVar = {
        "root": [
            (r"%%\w+.*", Comment),
            *((rule, _TOKENS[kind]) for kind, rule in MLIR.items()),
            (r"\s+|.", Text),
        ]
    }


class AnswerLexer(RegexLexer):  # type: ignore[misc]
    """Python under the line of a cell magic."""

    tokens: ClassVar = {"root": [(r"%%\w+.*", Comment), (r"(?s:.+)", using(PythonLexer))]}


def mark_magic_cells(_app: Sphinx, document: nodes.document) -> None:
    for block in document.findall(nodes.literal_block):
        text = block.astext()
        if text.startswith(("%%mlir", "%%answer")):
            block["language"] = "mlir" if text.startswith("%%mlir") or "func.func" in text else "answer"
            block["force"] = True  # an answer that is still to be written need not be Python


def mark_table_cells(_app: Sphinx, document: nodes.document) -> None:
    """CSS cannot tell a sentence, which needs some width, from a name, which should not be broken."""
    for cell in document.findall(nodes.entry):
        cell["classes"].append("sentence" if len(cell.astext()) > 32 else "brief")


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_lexer("mlir", MlirLexer)
    app.add_lexer("answer", AnswerLexer)
    app.connect("doctree-read", mark_magic_cells)
    app.connect("doctree-read", mark_table_cells)
    return {"parallel_read_safe": True}
