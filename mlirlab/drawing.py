"""`mlirlab.draw`: the three diagrams of the core, and the memory timeline and the scene of the tools."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, Protocol, TypeVar, overload

from mlirlab.analysis.verifier import verify
from mlirlab.diagrams.aliasing import draw_aliasing
from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.dominance import draw_dominance
from mlirlab.diagrams.ops import draw_ops
from mlirlab.ir import Error, Module, require_module
from mlirlab.ir.errors import DominanceError
from mlirlab.parsing import parse

T = TypeVar("T")


class Drawing(Protocol):
    """What every view gives."""

    @property
    def svg(self) -> str: ...

    @property
    def description(self) -> str: ...


def draw_memory(module: Module, **options: Any) -> Diagram:
    from mlirlab.tools.account import timeline  # the other views work without the tools

    return _call(timeline.draw_memory, "memory", module, options)


def draw_scene(module: Module, **options: Any) -> Drawing:
    from mlirlab.tools import scenes

    return _call(scenes.draw_scene, "scene", module, options)


VIEWS: dict[str, Callable[..., Diagram]] = {
    "ops": draw_ops,
    "dominance": draw_dominance,
    "aliasing": draw_aliasing,
    "memory": draw_memory,
}
"""The views that are graphs. Each takes a module, then `focus`, `size` and its own options by keyword."""

ALL_VIEWS = [*VIEWS, "scene"]


@overload
def draw(module: Module, view: Literal["scene"], **options: Any) -> Drawing: ...
@overload
def draw(module: Module | str, view: str = "ops", **options: Any) -> Diagram: ...
def draw(module: Module | str, view: str = "ops", **options: Any) -> Drawing:
    """A picture of `module` that displays by itself in a notebook, and has `.svg` and `.dot`.

    `view` is `ops`, `dominance`, `aliasing` or `memory`. `focus` is the part to show and mark: a
    value, op or block, or its name (`"%sum"`, `"^loop"`, `"@main"`), or a line number. `size` is about
    how many nodes to draw; the rest of a larger program is folded.

    The dominance view also takes text, as `parse` refuses a program with a dominance error. It draws that
    error, and keeps it as the picture's `.error`.

    The view `scene` draws a run. It takes `version`, `step` and `animated`, and has no `.dot`.
    """
    if view not in ALL_VIEWS:
        raise Error(f"there is no view {view!r}; the views are {', '.join(ALL_VIEWS)}")
    if isinstance(module, str) and view == "dominance":
        try:
            module = parse(module)
        except DominanceError as error:
            if error.module is None:
                raise
            return replace(_call(draw_dominance, view, error.module, options), error=error)
    require_module(module)
    assert isinstance(module, Module)
    if view != "dominance":
        verify(module)
    if view == "scene":
        return draw_scene(module, **options)
    return _call(VIEWS[view], view, module, options)


def _call(drawer: Callable[..., T], view: str, module: Module, options: dict[str, Any]) -> T:
    try:
        inspect.signature(drawer).bind(module, **options)
    except TypeError as problem:
        raise Error(f"the {view} view {problem}") from None
    return drawer(module, **options)
