"""What the lessons define, so that tests can try a lesson's own programs."""

import ast
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import nbformat

import mlirlab
from mlirlab.classroom.course import lessons
from mlirlab_widgets import Widget
from mlirlab_widgets.magic import FIRST_LINE

BOOK = Path(__file__).parents[2] / "book"
WRITTEN = [*BOOK.glob("*.md"), *BOOK.glob("manual/*.md")]
PAGES = sorted(
    [page.relative_to(BOOK).with_suffix(".html").as_posix() for page in WRITTEN]
    + [f"lessons/{lesson.stem}.html" for lesson in lessons()]
)


@cache
def run_lesson(prefix):
    """The names that a lesson leaves behind, and in `widgets` those that its cells show."""
    (path,) = (lesson for lesson in lessons() if lesson.name.startswith(prefix))
    names, widgets = {}, []
    for source in (cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"):
        first, _, rest = source.partition("\n")
        if first.startswith("%%mlir"):
            name = first.removeprefix("%%mlir").replace("--cell-lines", "").strip()
            names[name] = mlirlab.parse(FIRST_LINE + rest if "--cell-lines" in first else rest)
            continue
        if first.startswith("%%answer"):
            continue
        tree = ast.parse(source)
        last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, path.name, "exec"), names)
        shown = last and eval(compile(ast.Expression(last.value), path.name, "eval"), names)
        if isinstance(shown, Widget):
            widgets.append(shown)
    return SimpleNamespace(**names | {"widgets": widgets})
