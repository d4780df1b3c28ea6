"""`mlirlab.draw`: the three diagrams of the core, and the memory timeline of the tools."""

import inspect
from collections.abc import Callable
from typing import Any

from mlirlab.diagrams.aliasing import draw_aliasing
from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.dominance import draw_dominance
from mlirlab.diagrams.ops import draw_ops
from mlirlab.ir import Error, Module, require_module


def draw_memory(module: Module, **options: Any) -> Diagram:
    from mlirlab.tools.account import timeline  # the other views work without the tools

    return _call(timeline.draw_memory, "memory", module, options)


VIEWS: dict[str, Callable[..., Diagram]] = {
    "ops": draw_ops,
    "dominance": draw_dominance,
    "aliasing": draw_aliasing,
    "memory": draw_memory,
}
"""Each view takes a module, then `focus` and `size` and any options of its own by keyword."""


def draw(module: Module, view: str = "ops", **options: Any) -> Diagram:
    """A picture of `module` that displays by itself in a notebook, and has `.svg` and `.dot`.

    `view` is `ops`, `dominance`, `aliasing` or `memory`. `focus` is the part to show and mark: a
    value, op or block, or its name (`"%sum"`, `"^loop"`, `"@main"`), or a line number. `size` is about
    how many nodes to draw; the rest of a larger program is folded.
    """
    require_module(module)
    if view not in VIEWS:
        raise Error(f"there is no view {view!r}; the views are {', '.join(VIEWS)}")
    return _call(VIEWS[view], view, module, options)


def _call(drawer: Callable[..., Diagram], view: str, module: Module, options: dict[str, Any]) -> Diagram:
    try:
        inspect.signature(drawer).bind(module, **options)
    except TypeError as problem:
        raise Error(f"the {view} view {problem}") from None
    return drawer(module, **options)
