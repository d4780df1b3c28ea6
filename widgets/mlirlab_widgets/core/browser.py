"""A widget in the book, once a reader edits it: Pyodide makes it again, and answers with its frames."""

import ast
import base64
import json
from collections.abc import Callable
from functools import cache

from mlirlab.runtime.progress import Progress
from mlirlab.syntax.text import decode
from mlirlab_widgets.core.frames import Renderer, answer


@cache
def revive(recipe: str) -> Renderer:
    """A recipe is Python from the book's own page. Its last statement is an expression for the widget."""
    *steps, last = ast.parse(recipe).body
    names: dict[str, object] = {"__name__": "__main__"}
    exec(compile(ast.Module(steps, []), "<lesson>", "exec"), names)
    widget: Renderer = eval(ast.unparse(last), names)
    return widget


def report_progress_to(listener: Callable[[str], None]) -> None:
    Progress.listener = listener


def frame(recipe: str, state: str) -> str:
    """The state and the frame are JSON."""
    return json.dumps(answer(revive(recipe), json.loads(state)).data())


def text_of_file(contents: str, name: str) -> str:
    """A dropped file, given in base 64, is read as the commands would read it."""
    return decode(base64.b64decode(contents), name)
