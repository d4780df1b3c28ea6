"""Arguments to run a program on, which go on working after the learner has edited it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from mlirlab.ir import Module, ShapedType, Type, element_type, sizes_agree
from mlirlab.runtime.arguments import find_function, functions
from mlirlab.runtime.inputs import draw_arguments
from mlirlab_widgets.panels import Panel, details, grid, row

DYNAMIC_SIZE = 4


def call_for(module: Module, given: Sequence[Any] = (), function: str = "main") -> tuple[Any, ...]:
    """A function's name and its arguments, to pass on as in `run(module, *call)`.

    If the module has no `function`, its last one is called. An argument that is missing from `given`,
    or that no longer fits, is made up from small whole numbers.
    """
    known = functions(module)
    name = function if function in known or not known else list(known)[-1]
    entry = find_function(module, name)
    types = [parameter.type for parameter in entry.body.arguments]
    shapes = [[DYNAMIC_SIZE if size is None else size for size in _shape(type)] for type in types]
    arguments = draw_arguments(entry, shapes, "small", np.random.default_rng(0))
    for number, (argument, type) in enumerate(zip(given, types, strict=False)):
        if sizes_agree(np.shape(argument), _shape(type)):
            arguments[number] = np.array(argument)
    return name, *arguments


def _shape(type: Type) -> Sequence[int | None]:
    if isinstance(type, ShapedType):
        return type.shape
    return () if element_type(type) == type else (None,)


def argument_grids(module: Module, call: Sequence[Any]) -> list[Panel]:
    parameters = find_function(module, call[0]).body.arguments
    return [grid(array, title=f"`{name!r}`") for name, array in zip(parameters, call[1:], strict=True)]


def shown_arguments(module: Module, call: Sequence[Any]) -> Panel | None:
    """The arguments of a call, folded away."""
    grids = argument_grids(module, call)
    return details(f"The arguments of @{call[0]}", row(*grids, tight=True)) if grids else None
