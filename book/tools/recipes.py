"""For each widget of a page, the Python that makes it again in a reader's browser.

A recipe holds only those statements of the page that the widget depends on, so an edit waits for no others.
"""

from __future__ import annotations

import ast
import html
import symtable
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

ELEMENT = "<mlirlab-frames "


@dataclass(frozen=True)
class Statement:
    text: str
    reads: set[str]
    writes: set[str]


def answer_recipe(id: str) -> str:
    return f"from mlirlab_widgets.views.page_answer import PageAnswer\nPageAnswer({id!r})"


def as_python(cell: str) -> str:
    if not cell.startswith("%%mlir"):
        return cell
    line, _, text = cell.removeprefix("%%mlir").partition("\n")
    name = line.replace("--cell-lines", "").strip()
    read = f"read_cell({text!r}, cell_lines={'--cell-lines' in line})[0]"
    last = f"{name} = {read}" if name else f"Explorer({read})"
    return f"from mlirlab_widgets.magic import Explorer, read_cell\n{last}"


def statement(node: ast.stmt) -> Statement:
    text = ast.unparse(node)
    scope = symtable.symtable(text, "<cell>", "exec")
    writes = {each.get_name() for each in scope.get_symbols() if each.is_assigned() or each.is_imported()}
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        writes |= set(_changed(node))
    return Statement(text, set(_globals_read(scope)), writes)


def _globals_read(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in scope.get_symbols() if each.is_global() and each.is_referenced())
    for inner in scope.get_children():
        yield from _globals_read(inner)


def _changed(node: ast.stmt) -> Iterator[str]:
    """The `x` of `x[i] = 1`, `x.a = 1` and `x.append(1)`. A test sees to it that no lesson needs more."""
    for inner in ast.walk(node):
        target: ast.expr
        if isinstance(inner, ast.Subscript | ast.Attribute) and isinstance(inner.ctx, ast.Store):
            target = inner
        elif isinstance(inner, ast.Expr) and isinstance(inner.value, ast.Call):
            target = inner.value.func
        else:
            continue
        if not isinstance(target, ast.Name):
            while isinstance(target, ast.Subscript | ast.Attribute):
                target = target.value
            if isinstance(target, ast.Name):
                yield target.id


def recipe(earlier: list[Statement], last: Statement) -> str:
    needed: set[str] = set()
    reads = last.reads
    while not reads <= needed:
        needed |= reads
        reads = {name for each in earlier if each.writes & needed for name in each.reads}
    return "\n".join([*(each.text for each in earlier if each.writes & needed), last.text])


def recipes(notebook: Any) -> Iterator[tuple[Any, str]]:
    """Each code cell that ends in an expression, with the recipe for its value."""
    earlier: list[Statement] = []
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        nodes = ast.parse(as_python(cell.source)).body
        shown = nodes.pop() if nodes and isinstance(nodes[-1], ast.Expr) else None
        earlier += map(statement, nodes)
        if shown:
            yield cell, recipe(earlier, statement(shown))


def add_recipes(notebook: Any) -> None:
    """Only a widget says whether its recording is complete; a lone panel has nothing to compute."""
    for cell, text in recipes(notebook):
        for output in cell.outputs:
            shown = output.get("data", {}).get("text/html", "")
            if output.output_type == "execute_result" and ' data-complete="' in shown:
                ours = f'data-cell="{html.escape(cell.id)}" data-recipe="{html.escape(text)}" '
                output.data["text/html"] = shown.replace(ELEMENT, ELEMENT + ours, 1)
