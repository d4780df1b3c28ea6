"""A Sphinx extension that colours MLIR, in code blocks and in `%%mlir` cells, and keeps tables legible."""

from __future__ import annotations

from typing import Any, ClassVar

from docutils import nodes
from pygments.lexer import RegexLexer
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
            (r"%%mlir.*", Comment),
            *((rule, _TOKENS[kind]) for kind, rule in MLIR.items()),
            (r"\s+|.", Text),
        ]
    }


def mark_mlir_cells(_app: Sphinx, document: nodes.document) -> None:
    for block in document.findall(nodes.literal_block):
        if block.astext().startswith("%%mlir"):
            block["language"] = "mlir"


def mark_table_cells(_app: Sphinx, document: nodes.document) -> None:
    """CSS cannot tell a sentence, which needs some width, from a name, which should not be broken."""
    for cell in document.findall(nodes.entry):
        cell["classes"].append("sentence" if len(cell.astext()) > 32 else "brief")


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_lexer("mlir", MlirLexer)
    app.connect("doctree-read", mark_mlir_cells)
    app.connect("doctree-read", mark_table_cells)
    return {"parallel_read_safe": True}
