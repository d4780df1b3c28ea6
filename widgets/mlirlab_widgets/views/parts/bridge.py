"""The switch that lets a widget ask an installed `mlir-opt`."""

from __future__ import annotations

from functools import lru_cache

from mlirlab import real
from mlirlab.ir import Error, Module, Source
from mlirlab_widgets.core.controls import EDITOR, Controls, Program, parsed, text_of
from mlirlab_widgets.panels import Panel, code, details, problem


def real_source(
    ui: Controls, program: Program, release: int = 22, offered: bool = True
) -> tuple[Module, real.MlirOpt | None]:
    """Like `ui.source`. With the switch on, `mlir-opt` reads what we cannot, and is returned too."""
    asked = offered and ui.live and ui.toggle("real", "Ask mlir-opt")
    text = ui.text(text_of(program))
    mlir_opt = real.require(release) if asked else None
    return _brought_in(text, mlir_opt) if mlir_opt else parsed(text), mlir_opt


@lru_cache(maxsize=16)
def _brought_in(text: str, mlir_opt: real.MlirOpt) -> Module:
    return real.read(Source(text, EDITOR), mlir_opt)


def real_reading(module: Module, mlir_opt: real.MlirOpt) -> Panel:
    """How real MLIR prints the program, or why it refuses it."""
    try:
        printed = mlir_opt.run(Source(str(module), "<as mlirlab prints it>"))
    except Error as error:
        return problem(error)
    return details(f"{mlir_opt.name} accepts this program too, and prints it so", code(printed.rstrip()))
