"""A Sphinx extension that colours code as the widgets do, and keeps tables legible."""

from __future__ import annotations

import html
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from mlirlab_widgets.panels.highlight import tokens_by_line

LANGUAGES = {"mlir": "mlir", "python": "python", "ipython3": "python"}


def colour_code(_app: Sphinx, document: nodes.document, _name: str) -> None:
    for block in list(document.findall(nodes.literal_block)):
        text = block.astext()
        language = "mlir" if text.startswith("%%mlir") else LANGUAGES.get(block.get("language"))
        if language is None:
            continue
        lines = []
        for tokens in tokens_by_line(text, language):
            lines.append(
                "".join(f'<span class="t-{kind}">{html.escape(word)}</span>' for _, kind, word in tokens)
            )
        listing = "\n".join(lines)
        block.replace_self(nodes.raw("", f'<div class="highlight"><pre>{listing}</pre></div>', format="html"))


def mark_table_cells(_app: Sphinx, document: nodes.document) -> None:
    """CSS cannot tell a sentence, which needs some width, from a name, which should not be broken."""
    for cell in document.findall(nodes.entry):
        cell["classes"].append("sentence" if len(cell.astext()) > 32 else "brief")


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-resolved", colour_code)
    app.connect("doctree-read", mark_table_cells)
    return {"parallel_read_safe": True}
