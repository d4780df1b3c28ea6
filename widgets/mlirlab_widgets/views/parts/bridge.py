"""The switch that lets a widget ask an installed `mlir-opt`."""

from functools import lru_cache

from mlirlab.ir import Error, Module, Source
from mlirlab.tools import real
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program, Suits, read, text_of
from mlirlab_widgets.panels import Panel, code, details, problem
from mlirlab_widgets.panels.prose import NotApplicable


def real_source(
    ui: Controls, program: Program, release: int = 22, offered: bool = True, suits: Suits | None = None
) -> tuple[Module, real.MlirOpt | None]:
    """Like `ui.source`. With the switch on, `mlir-opt` reads what we cannot, and is returned too."""
    asked = offered and ui.live and ui.toggle("real", "Ask mlir-opt")
    source = ui.piece(ui.text(text_of(program)), suits, program)
    if not asked:
        return read(source), None
    try:
        mlir_opt = real.require(release)
    except Error as missing:
        raise NotApplicable(missing.message) from None
    return _brought_in(source, mlir_opt), mlir_opt


@lru_cache(maxsize=16)
def _brought_in(source: Source, mlir_opt: real.MlirOpt) -> Module:
    return real.read(source, mlir_opt)


def real_reading(module: Module, mlir_opt: real.MlirOpt) -> Panel:
    """How real MLIR prints the program, or why it refuses it."""
    try:
        printed = mlir_opt.run(Source(str(module), "<as mlirlab prints it>"))
    except Error as error:
        return problem(error)
    return details(f"{mlir_opt.name} accepts it too, and prints it like this", code(printed.rstrip()))
