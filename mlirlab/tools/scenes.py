"""The scene of a program that comes with no versions and no arguments of its own."""

from functools import partial
from typing import Any

from mlirlab.ir import Error, Module, is_tensor
from mlirlab.releases import Release
from mlirlab.runtime import Schedule
from mlirlab.scene import standalone
from mlirlab.scene.replay import Version, replays
from mlirlab.scene.run import Run
from mlirlab.tools.check.inputs import Call, make_call
from mlirlab.transforms.bufferize import bufferize
from mlirlab.transforms.steps import Transformed


def draw_scene(
    module: Module, *, version: str | None = None, step: int | None = None, animated: bool = False
) -> standalone.Drawing:
    """A run on made-up inputs. A program on tensors has the versions `as written` and `on buffers`."""
    versions = {label: Version.of(made) for label, made in usual_versions(module).items()}
    made = replays(module, versions, partial(run_of, make_call(module)), Schedule())
    if error := next(iter(made.values())).meaning.outcome.error:
        raise error
    if not animated:
        return standalone.draw(made, version, step, label="It runs")
    if step is not None:
        raise Error("an animation shows the steps in turn, so it takes no step")
    return standalone.animate(made, version, label="It runs")


def usual_versions(module: Module) -> dict[str, Module | Transformed[Any]]:
    """A program that MLIR 22 cannot bufferize has only the first."""
    versions: dict[str, Module | Transformed[Any]] = {"as written": module}
    if any(is_tensor(value.type) for op in module.walk() for value in op.operands):
        try:
            versions["on buffers"] = on_buffers(module, 22)
        except Error:
            return versions
    return versions


def on_buffers(module: Module, release: int | Release) -> Transformed[Any]:
    layout = "identity-layout-map"
    return bufferize(
        module, release, allow_return_allocs_from_loops=True, function_boundary_type_conversion=layout
    )


def run_of(call: Call, module: Module, schedule: Schedule) -> Run:
    return Run(call.trace(module, schedule, events=True))
