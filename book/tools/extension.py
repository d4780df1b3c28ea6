"""A Sphinx extension that colours code as the widgets do, keeps tables legible, and indexes terms."""

from __future__ import annotations

import html
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

from book.tools.terms import taught_in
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


def index_terms(app: Sphinx, document: nodes.document) -> None:
    """So that a search for a term of the glossary finds the section that teaches it."""
    sections = {section.get("slug"): section for section in document.findall(nodes.section)}
    for term, (lesson, anchor) in taught_in().items():
        if app.env.docname == f"lessons/{lesson}":
            section = sections[anchor]
            section += addnodes.index(entries=[("single", term, section["ids"][0], "main", None)])


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-resolved", colour_code)
    app.connect("doctree-read", mark_table_cells)
    app.connect("doctree-read", index_terms)
    return {"parallel_read_safe": True}
